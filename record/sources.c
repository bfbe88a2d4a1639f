#include "record/sources.h"

#include "record/code/source.h"
#include "record/ftrace/source.h"
#include "record/light/source.h"
#include "record/paths/source.h"

/* ftrace stays first: the format gives its streams their own notes and chunk types. light stays
 * last, since it steers the others. */
const struct source *const sources[] = {
	&ftrace_source, &code_source, &paths_source, &light_source, NULL,
};
