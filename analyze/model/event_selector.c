#include "analyze/model/event_selector.h"

#include <ctype.h>
#include <errno.h>
#include <fnmatch.h>

#include "analyze/model/prefetch.h"
#include "analyze/trace/fields.h"

#define BLANKS " \t"
#define EXPECTED_CONDITION "a condition such as 'ret < 0 && comm ~ \"db*\"'"

static const char *skip_blanks(const char *text)
{
	return text + strspn(text, BLANKS);
}

static const char *parse_operator(struct field_test *test, const char *text)
{
	*test = (struct field_test){ .kind = *text == '~'   ? TEST_GLOB
					     : *text == '&' ? TEST_BITS
							    : TEST_COMPARE };
	return test->kind == TEST_COMPARE ? relation_parse(&test->relation, text) : text + 1;
}

static void parse_number(struct field_test *test)
{
	const char *digits = test->text + (*test->text == '-');
	char *end;

	errno = 0;
	test->number = strtoull(test->text, &end, strncasecmp(digits, "0x", 2) == 0 ? 16 : 10);
	test->is_number = isdigit((unsigned char)*digits) && !*end && !errno;
	test->is_negative = digits != test->text && test->number;
}

/* Returns what follows the value, or NULL. */
static const char *parse_value(struct field_test *test, const char *text)
{
	bool quoted = *text == '"' || *text == '\'';
	const char *end = quoted ? strchr(text + 1, *text) : text + strcspn(text, BLANKS "&|=<>");

	if (!end || end == text)
		return NULL;
	test->text = xstrndup(text + quoted, (size_t)(end - text) - quoted);
	parse_number(test);
	return test->kind != TEST_BITS || test->is_number ? end + quoted : NULL;
}

const char *event_condition_parse(event_condition *condition, const char *text)
{
	for (bool alternative = false;; text += 2) {
		struct field_test *test = vector_push(condition);
		const char *name = skip_blanks(text), *end = name;

		while (isalnum((unsigned char)*end) || *end == '_')
			end++;
		text = parse_operator(test, skip_blanks(end));
		if (end == name || !text || !(text = parse_value(test, skip_blanks(text))))
			return EXPECTED_CONDITION;
		test->field = xstrndup(name, (size_t)(end - name));
		test->starts_alternative = alternative;
		text = skip_blanks(text);
		if (!*text)
			return NULL;
		alternative = strncmp(text, "||", 2) == 0;
		if (!alternative && strncmp(text, "&&", 2) != 0)
			return EXPECTED_CONDITION;
	}
}

const char *event_selector_parse(struct event_selector *selector, const char *text)
{
	text = skip_blanks(text);

	size_t length = strcspn(text, BLANKS);
	const char *rest = skip_blanks(text + length);

	event_selector_free(selector);
	selector->pattern = xstrndup(text, length);
	if (length && !strpbrk(selector->pattern, "=<>~") &&
	    (!*rest || (strncmp(rest, "if ", 3) == 0 &&
			!event_condition_parse(&selector->condition, rest + 3))))
		return NULL;
	return "an event such as sched:sched_waking, or 'sys_exit if id == 0 && ret < 0'";
}

void event_condition_free(event_condition *condition)
{
	for (size_t i = 0; i < condition->count; i++) {
		free(condition->at[i].field);
		free(condition->at[i].text);
	}
	free(condition->at);
	*condition = (event_condition){ 0 };
}

void event_selector_free(struct event_selector *selector)
{
	free(selector->pattern);
	selector->pattern = NULL;
	event_condition_free(&selector->condition);
}

bool event_selector_names(const struct event_selector *selector, const struct event_type *type)
{
	if (!selector->pattern)
		return false;

	size_t system_length = strcspn(selector->pattern, ":/");
	bool has_system = selector->pattern[system_length];
	char *system = xstrndup(selector->pattern, system_length);
	/* Text traces do not name the system. */
	bool matches = (!has_system || !*type->system || fnmatch(system, type->system, 0) == 0) &&
		       fnmatch(selector->pattern + (has_system ? system_length + 1 : 0), type->name,
			       0) == 0;

	free(system);
	return matches;
}

void event_view_init(struct event_view *view, struct model *model)
{
	*view = (struct event_view){ 0 };
	model_prefetch_payloads(model);
}

void event_view_free(struct event_view *view)
{
	bytes_free(&view->text);
}

struct search {
	const char *name;
	struct bytes *text;
	struct field *field;
	bool found;
};

static void consider(void *context, const struct field *field)
{
	struct search *search = context;

	if (search->found || *field->name != *search->name ||
	    strcmp(field->name, search->name) != 0)
		return;
	search->found = true;
	*search->field = (struct field){ search->name, field->kind, .number = field->number };
	if (field->kind == FIELD_TEXT || field->kind == FIELD_LIST) {
		search->text->size = 0;
		field_format(field, search->text);
		search->field->kind = FIELD_TEXT;
		search->field->text = bytes_text(search->text);
	}
}

bool field_of(struct event_view *view, const char *name, struct field *field)
{
	const struct event *event = view->event;
	struct search search = { name, &view->text, field, false };
	int32_t tid = view->task ? view->task->tid : event->tid;

	if (event->type->visit_field)
		event->type->visit_field(event, name, consider, &search);
	else
		event->type->visit_fields(event, consider, &search);
	if (search.found)
		return true;
	consider(&search, &(struct field){ "cpu", FIELD_SIGNED, .number = (uint64_t)event->cpu });
	if (tid != TID_UNKNOWN)
		consider(&search, &(struct field){ "tid", FIELD_SIGNED, .number = (uint64_t)tid });
	if (view->task)
		consider(&search,
			 &(struct field){ "comm", FIELD_TEXT, .text = view->task->comm.text });
	return search.found;
}

static int compare_numbers(const struct field *field, const struct field_test *test)
{
	bool is_negative = field->kind == FIELD_SIGNED && (int64_t)field->number < 0;

	/* Kernels declare some fields unsigned that hold -1. */
	if (field->number == test->number)
		return 0;
	if (is_negative != test->is_negative)
		return is_negative ? -1 : 1;
	return field->number < test->number ? -1 : 1;
}

static bool passes(const struct field_test *test, struct event_view *view)
{
	struct field field;

	if (!field_of(view, test->field, &field))
		return false;
	if (test->kind == TEST_BITS)
		return field.kind != FIELD_TEXT && (field.number & test->number);

	bool as_numbers = field.kind != FIELD_TEXT && test->is_number && test->kind != TEST_GLOB;

	if (field.kind != FIELD_TEXT && !as_numbers) {
		view->text.size = 0;
		field_format(&field, &view->text);
		field.text = bytes_text(&view->text);
	}
	if (test->kind == TEST_GLOB)
		return fnmatch(test->text, field.text, 0) == 0;

	int order = as_numbers ? compare_numbers(&field, test) : strcmp(field.text, test->text);

	return relation_holds(test->relation, order);
}

bool event_condition_holds(const event_condition *condition, struct event_view *view)
{
	bool holds = true;

	for (size_t i = 0; i < condition->count; i++) {
		const struct field_test *test = &condition->at[i];

		if (test->starts_alternative && holds)
			return true;
		holds = (holds || test->starts_alternative) && passes(test, view);
	}
	return holds;
}
