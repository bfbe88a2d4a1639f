#include "analyze/model/syscalls/fd_table.h"

#define for_each_bit(index, bits)                                                                  \
	for (uint64_t rest_ = (bits), index;                                                       \
	     rest_ && ((index) = (uint64_t)__builtin_ctzll(rest_), true); rest_ &= rest_ - 1)

struct fd_table *fd_table_new(void)
{
	struct fd_table *table = xcalloc(1, sizeof(*table));

	table->references = 1;
	table->exact_since_ns = -1;
	return table;
}

struct fd_table *fd_table_copy(const struct fd_table *table)
{
	struct fd_table *copy = fd_table_new();

	for (size_t i = 0; i < table->blocks.capacity; i++) {
		struct fd_block *block = table->blocks.slots[i].value;

		if (block) {
			block->references++;
			map_put(&copy->blocks, table->blocks.slots[i].a, 0, block);
		}
	}
	copy->exact_since_ns = table->changing ? -1 : table->exact_since_ns;
	return copy;
}

static void close_file(struct file *file)
{
	if (file)
		file->descriptors--;
	file_release(file);
}

static void put(struct fd_block *block, uint64_t index, struct descriptor descriptor)
{
	if (descriptor.file)
		descriptor.file->descriptors++;
	block->at[index] = descriptor;
}

static void release_block(void *value)
{
	struct fd_block *block = value;

	if (--block->references)
		return;
	for_each_bit(index, block->used)
		close_file(block->at[index].file);
	free(block);
}

void fd_table_release(struct fd_table *table)
{
	if (!table || --table->references)
		return;
	map_clear(&table->blocks, release_block);
	free(table);
}

void fd_table_unshare(struct fd_table **table)
{
	struct fd_table *shared = *table;

	if (shared->references == 1)
		return;
	*table = fd_table_copy(shared);
	shared->references--;
}

/* Makes the block, or a copy that is this table's alone. */
static struct fd_block *own_block(struct fd_table *table, uint64_t number)
{
	struct fd_block *shared = map_get(&table->blocks, number, 0);

	if (shared && shared->references == 1)
		return shared;

	struct fd_block *block = xmalloc(sizeof(*block));

	block->references = 1;
	block->used = shared ? shared->used : 0;
	map_put(&table->blocks, number, 0, block);
	if (!shared)
		return block;
	for_each_bit(index, shared->used) {
		put(block, index, shared->at[index]);
		file_hold(block->at[index].file);
	}
	shared->references--;
	return block;
}

void fd_table_set(struct fd_table *table, int32_t fd, struct descriptor descriptor)
{
	struct fd_block *block = own_block(table, (uint32_t)fd / FDS_PER_BLOCK);
	uint32_t index = (uint32_t)fd % FDS_PER_BLOCK;

	if (block->used >> index & 1)
		close_file(block->at[index].file);
	put(block, index, descriptor);
	block->used |= UINT64_C(1) << index;
}

/* Closes the descriptors of one block that have a bit in BITS. True if that leaves none. */
static bool close_bits(struct fd_table *table, uint64_t number, uint64_t bits)
{
	struct fd_block *block = map_get(&table->blocks, number, 0);

	if (!block || !(bits &= block->used))
		return false;
	if (bits == block->used) {
		release_block(map_remove(&table->blocks, number, 0));
		return true;
	}
	block = own_block(table, number);
	block->used &= ~bits;
	for_each_bit(index, bits)
		close_file(block->at[index].file);
	return false;
}

void fd_table_close(struct fd_table *table, int32_t fd)
{
	close_bits(table, (uint32_t)fd / FDS_PER_BLOCK,
		   UINT64_C(1) << (uint32_t)fd % FDS_PER_BLOCK);
}

static uint64_t bits_within(uint64_t number, uint64_t first, uint64_t last)
{
	uint64_t lowest = number * FDS_PER_BLOCK, highest = lowest + FDS_PER_BLOCK - 1;

	if (first > highest || last < lowest)
		return 0;
	return (UINT64_MAX << (MAX(first, lowest) - lowest)) &
	       (UINT64_MAX >> (highest - MIN(last, highest)));
}

static void mark_close_on_exec(struct fd_table *table, uint64_t number, uint64_t bits)
{
	const struct fd_block *before = map_get(&table->blocks, number, 0);

	for_each_bit(index, bits & before->used)
		own_block(table, number)->at[index].cloexec = CLOEXEC_YES;
}

/* Removing a block moves later ones back, so its slot is looked at again. */
void fd_table_close_range(struct fd_table *table, uint32_t first, uint32_t last, bool on_exec)
{
	for (size_t i = 0; i < table->blocks.capacity;) {
		struct map_slot slot = table->blocks.slots[i];
		uint64_t bits = slot.value ? bits_within(slot.a, first, last) : 0;

		if (bits && on_exec)
			mark_close_on_exec(table, slot.a, bits);
		i += on_exec || !close_bits(table, slot.a, bits);
	}
}

void fd_table_exec(struct fd_table *table)
{
	for (size_t i = 0; i < table->blocks.capacity;) {
		const struct fd_block *block = table->blocks.slots[i].value;
		uint64_t closed = 0;

		for_each_bit(index, block ? block->used : 0) {
			closed |= (uint64_t)(block->at[index].cloexec != CLOEXEC_NO) << index;
			if (block->at[index].cloexec == CLOEXEC_UNKNOWN)
				table->exact_since_ns = -1;
		}
		i += !close_bits(table, table->blocks.slots[i].a, closed);
	}
}

int32_t fd_table_lowest_free(const struct fd_table *table)
{
	for (uint32_t number = 0; number < COUNTED_FDS / FDS_PER_BLOCK; number++) {
		const struct fd_block *block = map_get(&table->blocks, number, 0);
		uint64_t unused = block ? ~block->used : 1;

		if (unused)
			return (int32_t)number * FDS_PER_BLOCK + __builtin_ctzll(unused);
	}
	return -1;
}
