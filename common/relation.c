#include "common/relation.h"

#include <string.h>

const char *relation_parse(struct relation *relation, const char *text)
{
	text += strspn(text, " \t");
	if (!*text || !strchr("<=>!", *text) || (*text == '!' && text[1] != '='))
		return NULL;

	bool differs = *text == '!', has_two = text[1] == '=';

	*relation = (struct relation){ .less = *text == '<' || differs,
				       .equal = *text == '=' || (has_two && !differs),
				       .greater = *text == '>' || differs };
	text += 1 + has_two;
	return text + strspn(text, " \t");
}
