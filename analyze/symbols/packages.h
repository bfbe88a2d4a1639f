/* Asks the system's package manager where a file's debug information is. */
#pragma once

#include "common/bytes.h"

/* Appends such as "install nginx-dbgsym". False if no package has the file. */
bool package_add_advice(const char *path, struct bytes *advice);
