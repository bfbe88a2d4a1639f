/* What the name of a Go function says. It begins with the path of its package. */
#pragma once

#include "common/base.h"

/* It is of the standard library, or of one that only carries requests, as gRPC does. */
bool go_is_library(const char *function);
bool go_share_package(const char *a, const char *b);
/* Without the folders of a path that begins with a domain, as Go's source would call it. */
const char *go_short_name(const char *function);
