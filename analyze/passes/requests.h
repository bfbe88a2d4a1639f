/* For a command that runs the `requests` pass with no command line. */
#pragma once

/* Its log then has a row for each request that a light recording only counted, too. */
void requests_list_counted(void *state);
