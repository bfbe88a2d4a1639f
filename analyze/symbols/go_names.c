#include "analyze/symbols/go_names.h"

#include <string.h>

#include "common/pattern.h"

/* A program's own module may have a path without a domain too, so they are listed. */
static const char libraries[] =
	"runtime. runtime/ internal/ syscall. sync. sync/ os. os/ time. net. net/ archive/ bufio. "
	"bytes. compress/ container/ context. crypto. crypto/ database/ encoding/ errors. fmt. "
	"hash/ html/ io. io/ iter. log. log/ maps. math. math/ mime/ path/ reflect. regexp. "
	"regexp/ slices. sort. strconv. strings. text/ unicode/ vendor/ "
	"golang.org/x/sys/ golang.org/x/net/ "
	"golang.org/x/sync/ google.golang.org/grpc. google.golang.org/grpc/";

bool go_is_library(const char *function)
{
	return text_starts_with_any(function, libraries);
}

/* The arguments of a generic function may have paths of their own. */
static const char *last_part(const char *function)
{
	const char *slash = memrchr(function, '/', strcspn(function, "[(< "));

	return slash ? slash + 1 : function;
}

bool go_share_package(const char *a, const char *b)
{
	const char *last = last_part(a);

	return strncmp(a, b, (size_t)(last - a) + strcspn(last, ".") + 1) == 0;
}

const char *go_short_name(const char *function)
{
	return memchr(function, '.', strcspn(function, "/")) ? last_part(function) : function;
}
