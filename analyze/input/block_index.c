#include "analyze/input/block_index.h"

#include <unistd.h>

#include "analyze/file/temporary.h"
#include "common/log.h"

enum {
	/* A block and its events should stay in the cache. */
	BLOCK_SIZE = 32 << 10,
	SPOOL_MEMORY = 2 << 20,
};

void block_index_add(struct block_index *index, struct indexed_block block)
{
	size_t *latest = &index->latest[block.fd == SPOOL_FD];
	struct indexed_block *last = *latest ? &index->blocks.at[*latest - 1] : NULL;

	if (likely(last && last->size < BLOCK_SIZE && last->fd == block.fd &&
		   last->offset + last->size == block.offset && last->state == block.state)) {
		last->size += block.size;
		last->first_ns = MIN(last->first_ns, block.first_ns);
		return;
	}
	block.number = (uint32_t)index->blocks.count;
	*vector_push(&index->blocks) = block;
	*latest = index->blocks.count;
}

bool block_index_spool(struct block_index *index, struct indexed_block block, const void *data)
{
	struct bytes *end = &index->spool_end;

	if (end->size >= SPOOL_MEMORY) {
		if (!index->spooled && (index->spool_fd = temporary_file_new(index->path)) < 0)
			return false;
		index->spooled += end->size;
		if (!temporary_file_write(index->spool_fd, end->data, end->size, index->path))
			return false;
		end->size = 0;
		index->latest[true] = 0;
	}
	block.fd = SPOOL_FD;
	block.offset = index->spooled + end->size;
	bytes_append(end, data, block.size);
	block_index_add(index, block);
	return true;
}

void block_index_add_gap(struct block_index *index, int cpu, int64_t after_ns, int64_t end_ns,
			 int64_t lost)
{
	if (index->gaps.count == MAX_GAPS) {
		struct indexed_gap *last = &index->gaps.at[MAX_GAPS - 1];

		last->after_ns = MIN(last->after_ns, after_ns);
		last->event.gap.end_ns = MAX(last->event.gap.end_ns, end_ns);
		last->event.gap.lost = -1;
		return;
	}
	*vector_push(&index->gaps) = (struct indexed_gap){
		after_ns,
		{ .kind = EVENT_GAP,
		  .cpu = (int16_t)cpu,
		  .tid = TID_UNKNOWN,
		  .gap = { end_ns, lost, GAP_ALL_EVENTS } },
	};
}

bool block_index_load(const struct block_index *index, const struct indexed_block *block,
		      struct bytes *out)
{
	out->size = 0;
	if (block->fd == SPOOL_FD && block->offset >= index->spooled) {
		bytes_append(out, index->spool_end.data + (block->offset - index->spooled),
			     block->size);
		return true;
	}
	return pread(block->fd == SPOOL_FD ? index->spool_fd : block->fd,
		     bytes_extend(out, block->size), block->size,
		     (off_t)block->offset) == (ssize_t)block->size ||
	       fail("cannot read %s a second time. Wait until it is written, and try again.",
		    index->path);
}

void block_index_free(struct block_index *index)
{
	if (index->spooled)
		close(index->spool_fd);
	bytes_free(&index->spool_end);
	free(index->blocks.at);
	free(index->gaps.at);
	listed_threads_free(&index->threads);
}
