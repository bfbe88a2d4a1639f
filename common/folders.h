/* Folders that lrec makes for a while. */
#pragma once

/* $TMPDIR, or else /tmp. */
const char *temporary_root(void);
/* With all that is in it. It follows no link, and enters no other file system. */
void remove_tree(const char *path);
