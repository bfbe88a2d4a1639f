/* Choosing events by name and by their fields: "sys_exit if ret < 0 && id == 0". */
#pragma once

#include "analyze/model/model.h"
#include "common/relation.h"

struct field_test {
	char *field, *text;
	bool is_number, is_negative;
	uint64_t number;
	enum {
		TEST_COMPARE,
		TEST_GLOB,
		TEST_BITS,
	} kind;
	struct relation relation; /* of TEST_COMPARE */
	bool starts_alternative;  /* it follows "||" */
};

/* Tests joined by && and ||, of which && binds tighter. Starts as { 0 }, which always holds. */
typedef VECTOR(struct field_test) event_condition;

struct event_selector {
	char *pattern; /* "NAME" or "SYSTEM:NAME", with globs; NULL if none was given */
	event_condition condition;
};

/* These return NULL, or what they expected. Free the result either way. */
const char *event_condition_parse(event_condition *condition, const char *text);
const char *event_selector_parse(struct event_selector *selector, const char *text);
void event_condition_free(event_condition *condition);
void event_selector_free(struct event_selector *selector);

bool event_selector_names(const struct event_selector *selector, const struct event_type *type);

/* An event to look at. The text that field_of() finds is valid until it is called again. */
struct event_view {
	const struct event *event;
	const struct task *task; /* may be NULL */
	struct bytes text;
};

void event_view_init(struct event_view *view, struct model *model);
void event_view_free(struct event_view *view);

/* Every event also has these fields, unless it has its own of the same name. */
#define COMMON_FIELD_NAMES "tid", "cpu", "comm"

/* False if there is none. A list becomes text. */
bool field_of(struct event_view *view, const char *name, struct field *field);
/* A test of a field that the event lacks fails. */
bool event_condition_holds(const event_condition *condition, struct event_view *view);
