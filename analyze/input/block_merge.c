#include "analyze/input/block_merge.h"

#include "common/log.h"

#define obstack_chunk_alloc xmalloc
#define obstack_chunk_free free

enum {
	MOST_FINISHED = 16 /* in one read; their memory cannot be used again before the next */
};

struct cursor {
	struct event_key next;
	uint32_t number, position;
	struct decoded_block block;
	void *storage_start;
};

typedef VECTOR(struct cursor *) cursor_list;

struct block_merge {
	struct block_index *index;
	block_decoder *decode;
	void *context;
	cursor_list heap, finished, spare;
	size_t next_block, next_gap, next_news, open_events;
	int64_t now_ns;
};

static inline int compare_keys(const struct event_key *a, const struct event_key *b)
{
	return a->time_ns != b->time_ns ? (a->time_ns < b->time_ns ? -1 : 1) : a->cpu - b->cpu;
}

static inline bool comes_first(const struct cursor *a, const struct cursor *b)
{
	int order = compare_keys(&a->next, &b->next);

	return order ? order < 0 : a->number < b->number;
}

static inline void sift_down(cursor_list *heap)
{
	struct cursor *top = heap->at[0];
	size_t at = 0;

	for (size_t child; (child = 2 * at + 1) < heap->count; at = child) {
		child += child + 1 < heap->count &&
			 comes_first(heap->at[child + 1], heap->at[child]);
		if (comes_first(top, heap->at[child]))
			break;
		heap->at[at] = heap->at[child];
	}
	heap->at[at] = top;
}

static void heap_add(cursor_list *heap, struct cursor *cursor)
{
	size_t at = heap->count;

	*vector_push(heap) = cursor;
	for (; at && comes_first(cursor, heap->at[(at - 1) / 2]); at = (at - 1) / 2)
		heap->at[at] = heap->at[(at - 1) / 2];
	heap->at[at] = cursor;
}

static int by_key(const void *left, const void *right)
{
	const struct event_key *a = left, *b = right;
	int order = compare_keys(a, b);

	return order ? order : a->index < b->index ? -1 : 1;
}

static void sort_keys(struct event_key *keys, size_t count)
{
	for (size_t i = 1; i < count; i++) {
		if (unlikely(compare_keys(&keys[i - 1], &keys[i]) > 0)) {
			qsort(keys, count, sizeof(*keys), by_key);
			return;
		}
	}
}

static struct cursor *empty_cursor(struct block_merge *merge)
{
	struct cursor *cursor;

	if (merge->spare.count) {
		cursor = merge->spare.at[--merge->spare.count];
		obstack_free(&cursor->block.storage, cursor->storage_start);
	} else {
		cursor = xcalloc(1, sizeof(*cursor));
		obstack_init(&cursor->block.storage);
	}
	cursor->storage_start = obstack_alloc(&cursor->block.storage, 1);
	cursor->block.events.count = cursor->position = 0;
	return cursor;
}

static bool open_next_block(struct block_merge *merge)
{
	const struct indexed_block *indexed = &merge->index->blocks.at[merge->next_block++];
	struct cursor *cursor = empty_cursor(merge);
	struct decoded_block *block = &cursor->block;
	bool loaded = block_index_load(merge->index, indexed, &block->data);

	if (loaded)
		merge->decode(merge->context, indexed, block);
	if (!block->events.count) {
		*vector_push(&merge->spare) = cursor;
		return loaded;
	}
	sort_keys(block->keys.at, block->events.count);
	cursor->next = block->keys.at[0];
	cursor->number = indexed->number;
	heap_add(&merge->heap, cursor);
	merge->open_events += block->events.count;
	return (merge->heap.count <= MAX_OPEN_BLOCKS && merge->open_events <= MAX_OPEN_EVENTS) ||
	       fail("the events of %s are too far out of order to sort in memory. If several "
		    "traces "
		    "were joined, give them one at a time.",
		    merge->index->path);
}

static bool is_block_due(const struct block_merge *merge)
{
	return merge->next_block < merge->index->blocks.count &&
	       (!merge->heap.count || merge->index->blocks.at[merge->next_block].first_ns <=
					      merge->heap.at[0]->next.time_ns);
}

static inline void advance(struct block_merge *merge, struct cursor *top)
{
	if (likely(++top->position < top->block.events.count)) {
		top->next = top->block.keys.at[top->position];
	} else {
		*vector_push(&merge->finished) = top;
		merge->open_events -= top->block.events.count;
		merge->heap.at[0] = merge->heap.at[--merge->heap.count];
	}
	if (merge->heap.count > 1)
		sift_down(&merge->heap);
}

/* News have a read to themselves, since more of them would move these. */
static size_t give_news(struct block_merge *merge, struct timed_event *events, size_t capacity)
{
	struct listed_threads *threads = &merge->index->threads;
	size_t count = MIN(capacity, threads->news.count - merge->next_news);

	for (size_t i = 0; i < count; i++)
		events[i] = (struct timed_event){ merge->now_ns,
						  &threads->news.at[merge->next_news++] };
	if (merge->next_news == threads->news.count)
		merge->next_news = threads->news.count = 0;
	return count;
}

static struct timed_event give_gap(struct block_merge *merge)
{
	struct indexed_gap *gap = &merge->index->gaps.at[merge->next_gap++];

	merge->now_ns = MAX(merge->now_ns, gap->after_ns);
	gap->event.gap.end_ns = MAX(gap->event.gap.end_ns, merge->now_ns);
	return (struct timed_event){ merge->now_ns, &gap->event };
}

ssize_t block_merge_read(struct block_merge *merge, struct timed_event *events, size_t capacity)
{
	struct block_index *index = merge->index;
	size_t count = 0;

	while (merge->finished.count)
		*vector_push(&merge->spare) = merge->finished.at[--merge->finished.count];
	while (count < capacity && !index->threads.news.count &&
	       merge->finished.count < MOST_FINISHED) {
		while (unlikely(is_block_due(merge)))
			if (!open_next_block(merge))
				return -1;

		struct cursor *top = merge->heap.count ? merge->heap.at[0] : NULL;

		if (unlikely(merge->next_gap < index->gaps.count) &&
		    (!top || index->gaps.at[merge->next_gap].after_ns < top->next.time_ns)) {
			events[count++] = give_gap(merge);
			continue;
		}
		if (!top)
			break;

		const struct event *event = &top->block.events.at[top->next.index];

		merge->now_ns = MAX(merge->now_ns, top->next.time_ns);
		listed_threads_look_at(&index->threads, event);
		if (unlikely(index->threads.news.count))
			break;
		events[count++] = (struct timed_event){ merge->now_ns, event };
		advance(merge, top);
	}
	return (ssize_t)(count ? count : give_news(merge, events, capacity));
}

static int by_first_time(const void *left, const void *right)
{
	const struct indexed_block *a = left, *b = right;

	return (a->first_ns > b->first_ns) - (a->first_ns < b->first_ns);
}

static int by_start(const void *left, const void *right)
{
	const struct indexed_gap *a = left, *b = right;

	return a->after_ns != b->after_ns ? (a->after_ns < b->after_ns ? -1 : 1)
					  : a->event.cpu - b->event.cpu;
}

struct block_merge *block_merge_new(struct block_index *index, block_decoder *decode, void *context)
{
	struct block_merge *merge = xmalloc(sizeof(*merge));

	*merge = (struct block_merge){ .index = index, .decode = decode, .context = context };
	listed_threads_rewind(&index->threads);
	if (!index->blocks.count) {
		index->gaps.count = 0;
		return merge;
	}
	qsort(index->blocks.at, index->blocks.count, sizeof(*index->blocks.at), by_first_time);
	if (index->gaps.count)
		qsort(index->gaps.at, index->gaps.count, sizeof(*index->gaps.at), by_start);
	merge->now_ns = index->blocks.at[0].first_ns;
	return merge;
}

double block_merge_progress(const struct block_merge *merge)
{
	return (double)merge->next_block / (double)MAX(merge->index->blocks.count, 1);
}

static void free_cursors(cursor_list *list)
{
	for (size_t i = 0; i < list->count; i++) {
		struct decoded_block *block = &list->at[i]->block;

		bytes_free(&block->data);
		obstack_free(&block->storage, NULL);
		free(block->events.at);
		free(block->keys.at);
		free(list->at[i]);
	}
	free(list->at);
}

void block_merge_free(struct block_merge *merge)
{
	if (!merge)
		return;
	free_cursors(&merge->heap);
	free_cursors(&merge->finished);
	free_cursors(&merge->spare);
	free(merge);
}
