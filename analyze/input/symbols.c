#include "analyze/input/symbols.h"

#include <inttypes.h>

#define LAST_SYMBOL_REACH 4096

void symbols_add(struct symbols *symbols, uint64_t address, uint64_t size, const char *name)
{
	if (address)
		*vector_push(&symbols->all) = (struct symbol){ address, size, name };
}

void symbols_defer(struct symbols *symbols, void (*load)(void *context), void *context)
{
	symbols->load = load;
	symbols->context = context;
}

static int by_address(const void *left, const void *right)
{
	const struct symbol *a = left, *b = right;

	return a->address != b->address ? (a->address > b->address) - (a->address < b->address)
					: strcmp(a->name, b->name);
}

void symbols_settle(struct symbols *symbols)
{
	if (symbols->load) {
		symbols->load(symbols->context);
		symbols->load = NULL;
	}
	if (symbols->sorted != symbols->all.count) {
		qsort(symbols->all.at, symbols->all.count, sizeof(struct symbol), by_address);
		symbols->sorted = symbols->all.count;
	}
}

const struct symbol *symbols_find(struct symbols *symbols, uint64_t address)
{
	symbols_settle(symbols);

	size_t low = 0, high = symbols->all.count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (symbols->all.at[middle].address <= address)
			low = middle + 1;
		else
			high = middle;
	}

	const struct symbol *symbol = low ? &symbols->all.at[low - 1] : NULL;
	uint64_t unsized_reach = low < symbols->all.count ? UINT64_MAX : LAST_SYMBOL_REACH;

	return symbol && address - symbol->address < (symbol->size ? symbol->size : unsized_reach)
		       ? symbol
		       : NULL;
}

const char *symbols_caller(struct symbols *symbols, struct trace *trace, uint64_t address)
{
	const struct symbol *symbol = symbols_find(symbols, address);
	char number[24];

	/* After a call that never returns, the address is already past the function's end. */
	if (!symbol)
		symbol = symbols_find(symbols, address - 1);
	if (symbol)
		return trace_string(trace, symbol->name);
	snprintf(number, sizeof(number), "0x%" PRIx64, address);
	return trace_string(trace, number);
}

void symbols_free(struct symbols *symbols)
{
	free(symbols->all.at);
}
