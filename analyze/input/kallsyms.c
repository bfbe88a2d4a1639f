#include "analyze/input/kallsyms.h"

#define MAX_SYMBOLS 2000000

/* Lines of "ADDRESS TYPE NAME\t[MODULE]". */
void kallsyms_add(struct trace *trace, char *text, uint64_t shift)
{
	struct symbol_table *symbols = &trace->kernel_image.symbols;
	bool is_empty = !*text;

	for (char *rest = text; rest && symbols->all.count < MAX_SYMBOLS;) {
		char *type;
		uint64_t address = strtoull(strsep(&rest, "\n"), &type, 16);

		/* Absolute symbols are no places, and ARM's $a, $d and $x mark kinds of code. */
		if (strnlen(type, 4) < 4 || type[1] == 'A' || type[1] == 'a' || type[3] == '$')
			continue;
		*strchrnul(type + 3, '\t') = '\0';
		symbol_table_add(symbols, address ? address + shift : 0, 0, type + 3);
	}
	trace->symbols_hidden = !is_empty && !symbols->all.count;
}
