/* The servers in $DEBUGINFOD_URLS. The process that reads debug information cannot reach them. */
#pragma once

/* The path of the file in libdebuginfod's cache, which the caller frees; or NULL. */
char *debuginfod_download(const char *build_id);
