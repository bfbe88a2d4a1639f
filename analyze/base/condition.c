#include "analyze/base/condition.h"

#include <ctype.h>
#include <stdio.h>

#include "common/units.h"

bool condition_parse(const char *text, struct condition *condition)
{
	const char *name = text + strspn(text, " ");
	size_t length = strcspn(name, "<>=! ");
	const char *relation = name + length + strspn(name + length, " ");
	size_t relation_length = strspn(relation, "<>=!");
	const char *value = relation + relation_length + strspn(relation + relation_length, " ");

	if (!length || length > 40 || !*value || !relation_length || relation_length > 2 ||
	    (relation_length == 2 ? relation[1] != '=' : relation[0] == '!'))
		return false;

	bool differs = relation[0] == '!', signed_value = *value == '+' || *value == '-';
	bool percent = value[strlen(value) - 1] == '%';

	*condition = (struct condition){
		.text = text,
		.less = relation[0] == '<' || differs,
		.greater = relation[0] == '>' || differs,
		.equal = relation[relation_length - 1] == '=' && !differs,
		.value = value,
	};
	if (signed_value && length > 3 && strncmp(name + length - 3, "_ns", 3) == 0)
		length -= 3;
	snprintf(condition->column, sizeof(condition->column), "%.*s%s", (int)length, name,
		 !signed_value ? ""
		 : percent     ? "_change"
			       : "_delta");
	return true;
}

bool condition_threshold(const struct condition *condition, enum column_type type, double *value)
{
	const char *text = condition->value;
	double sign = *text == '-' ? -1 : 1;
	int64_t integer = 0;
	char *end;

	text += *text == '+' || *text == '-';
	*value = sign * strtod(text, &end);
	if (!isdigit((unsigned char)*text) && *text != '.')
		return false;

	switch (type) {
	case COLUMN_DURATION:
		/* A bare number could mean anything from nanoseconds to seconds. */
		if (!*end)
			return *value == 0 || strstr(condition->column, "_ns");
		/* fall through */
	case COLUMN_TIME:
	case COLUMN_BYTES:
		if (!(type == COLUMN_BYTES ? parse_size : parse_duration)(text, &integer))
			return false;
		*value = sign * (double)integer;
		return true;
	case COLUMN_SHARE:
		*value /= *end == '%' ? 100 : 1;
		return !end[*end == '%'];
	case COLUMN_TEXT:
	case COLUMN_FIELDS:
		return false;
	default:
		return !*end;
	}
}

bool condition_met(const struct condition *condition, double value, double threshold)
{
	return value < threshold   ? condition->less
	       : value > threshold ? condition->greater
				   : condition->equal;
}
