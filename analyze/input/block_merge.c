#include "analyze/input/block_merge.h"

#include "analyze/file/read_ahead.h"
#include "common/log.h"

enum {
	MOST_FINISHED = 16, /* in one read; their memory cannot be used again before the next */
	BLOCKS_AHEAD = 16,
	PREFETCHED_EVENTS = 16,
};

struct cursor {
	struct event_key next;
	uint32_t number, position;
	struct decoded_block block;
	void *storage_start;
	bool is_loaded;
};

typedef VECTOR(struct cursor *) cursor_list;

struct block_merge {
	struct block_index *index;
	block_decoder *decode;
	void *context;
	cursor_list heap, finished, spare;
	size_t next_block, next_gap, next_news, open_events;
	int64_t now_ns;

	struct read_ahead *read_ahead; /* may be NULL */
	struct cursor *ahead[BLOCKS_AHEAD];
	size_t decoded; /* the second thread's */
};

static inline int compare_keys(const struct event_key *a, const struct event_key *b)
{
	return a->time_ns != b->time_ns ? (a->time_ns < b->time_ns ? -1 : 1) : a->cpu - b->cpu;
}

static inline bool comes_first(const struct cursor *a, const struct cursor *b)
{
	if (likely(a->next.time_ns != b->next.time_ns))
		return a->next.time_ns < b->next.time_ns;
	return a->next.cpu != b->next.cpu ? a->next.cpu < b->next.cpu : a->number < b->number;
}

/* Returns the new top. */
static inline struct cursor *sift_down(cursor_list *heap)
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
	return heap->at[0];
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
	cursor->storage_start = obstack_take(&cursor->block.storage, 1);
	cursor->block.events.count = cursor->position = 0;
	return cursor;
}

static void decode_block(struct block_merge *merge, size_t position, struct cursor *cursor)
{
	const struct indexed_block *indexed = &merge->index->blocks.at[position];
	struct decoded_block *block = &cursor->block;

	cursor->number = indexed->number;
	cursor->is_loaded = block_index_load(merge->index, indexed, &block->data);
	if (cursor->is_loaded)
		merge->decode(merge->context, indexed, block);
	sort_keys(block->keys.at, block->events.count);
}

static bool decode_ahead(void *context, size_t slot)
{
	struct block_merge *merge = context;

	decode_block(merge, merge->decoded++, merge->ahead[slot]);
	return merge->decoded < merge->index->blocks.count;
}

void block_merge_decode_ahead(struct block_merge *merge)
{
	if (merge->index->blocks.count <= BLOCKS_AHEAD)
		return;
	for (size_t i = 0; i < BLOCKS_AHEAD; i++)
		merge->ahead[i] = empty_cursor(merge);
	merge->read_ahead = read_ahead_new(&(struct load_spec){ 0 });
	if (read_ahead_start(merge->read_ahead,
			     &(struct batch_spec){ merge, BLOCKS_AHEAD, decode_ahead }))
		return;
	read_ahead_free(merge->read_ahead);
	merge->read_ahead = NULL;
}

static struct cursor *take_next_block(struct block_merge *merge)
{
	struct cursor *empty = empty_cursor(merge), *decoded = empty;

	if (merge->read_ahead) {
		size_t slot = read_ahead_take_batch(merge->read_ahead);

		decoded = merge->ahead[slot];
		merge->ahead[slot] = empty;
	} else {
		decode_block(merge, merge->next_block, empty);
	}
	merge->next_block++;
	return decoded;
}

static bool open_next_block(struct block_merge *merge)
{
	struct cursor *cursor = take_next_block(merge);
	const struct decoded_block *block = &cursor->block;

	if (!block->events.count) {
		*vector_push(&merge->spare) = cursor;
		return cursor->is_loaded;
	}
	cursor->next = block->keys.at[0];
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

static void finish_top(struct block_merge *merge)
{
	struct cursor *top = *vector_push(&merge->finished) = merge->heap.at[0];

	merge->open_events -= top->block.events.count;
	merge->heap.at[0] = merge->heap.at[--merge->heap.count];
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

/* Events before this time need no look at the other blocks, or at the gaps. */
static int64_t next_interruption_ns(const struct block_merge *merge)
{
	const struct block_index *index = merge->index;
	int64_t time_ns = merge->next_block < index->blocks.count
				  ? index->blocks.at[merge->next_block].first_ns
				  : INT64_MAX;

	return merge->next_gap < index->gaps.count
		       ? MIN(time_ns, index->gaps.at[merge->next_gap].after_ns + 1)
		       : time_ns;
}

/* The heap is not empty, and its first event is due. It stops at news, and at a block's end. */
static size_t give_events(struct block_merge *merge, struct timed_event *events, size_t capacity)
{
	struct listed_threads *threads = &merge->index->threads;
	int64_t until_ns = next_interruption_ns(merge), now_ns = merge->now_ns;
	struct cursor *top = merge->heap.at[0];
	size_t count = 0;

	do {
		const struct event *event = &top->block.events.at[top->next.index];

		/* Another CPU may have written them. */
		prefetch((uintptr_t)event + PREFETCHED_EVENTS * sizeof(*event));
		prefetch((uintptr_t)&top->block.keys.at[top->position] +
			 PREFETCHED_EVENTS * sizeof(struct event_key));
		now_ns = MAX(now_ns, top->next.time_ns);
		listed_threads_look_at(threads, event);
		if (unlikely(threads->news.count))
			break;
		events[count++] = (struct timed_event){ now_ns, event };
		if (unlikely(++top->position == top->block.events.count)) {
			finish_top(merge);
			break;
		}
		top->next = top->block.keys.at[top->position];
		top = sift_down(&merge->heap);
	} while (count < capacity && top->next.time_ns < until_ns);
	merge->now_ns = now_ns;
	return count;
}

ssize_t block_merge_read(struct block_merge *merge, struct timed_event *events, size_t capacity)
{
	struct block_index *index = merge->index;
	size_t count = 0;

	while (merge->finished.count)
		*vector_push(&merge->spare) = merge->finished.at[--merge->finished.count];
	while (count < capacity && !index->threads.news.count &&
	       merge->finished.count < MOST_FINISHED) {
		while (is_block_due(merge))
			if (!open_next_block(merge))
				return -1;
		if (merge->next_gap < index->gaps.count &&
		    (!merge->heap.count ||
		     index->gaps.at[merge->next_gap].after_ns < merge->heap.at[0]->next.time_ns))
			events[count++] = give_gap(merge);
		else if (merge->heap.count)
			count += give_events(merge, events + count, capacity - count);
		else
			break;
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
	if (merge->read_ahead)
		read_ahead_free(merge->read_ahead);
	for (size_t i = 0; i < BLOCKS_AHEAD && merge->ahead[i]; i++)
		*vector_push(&merge->spare) = merge->ahead[i];
	free_cursors(&merge->heap);
	free_cursors(&merge->finished);
	free_cursors(&merge->spare);
	free(merge);
}
