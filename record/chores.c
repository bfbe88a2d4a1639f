#include "record/chores.h"

#include "common/log.h"

void chores_init(struct chores *chores, const struct recording *recording, bool print_stats,
		 bool watch_affinities)
{
	const struct writer_context *context = &recording->context;

	*chores = (struct chores){
		.context = context,
		.table = stats_table_new(context->board, recording->writers.count,
					 recording->ring_size, context->stats_period_ns),
		.stats_ns = print_stats ? context->start_ns + context->stats_period_ns : NEVER,
		.affinities_ns = watch_affinities ? 0 : NEVER,
	};
	stats_thread_enter();
}

static void show_stats(struct chores *chores, int64_t now_ns)
{
	const struct writer_context *context = chores->context;
	int64_t periods = (now_ns - context->start_ns) / context->stats_period_ns;
	struct bytes text = { 0 };

	stats_table_format(chores->table, periods - 1, &text);
	log_raw(bytes_text(&text));
	bytes_free(&text);
	chores->stats_ns = context->start_ns + (periods + 1) * context->stats_period_ns;
}

static void note_affinities(struct chores *chores)
{
	struct bytes notes = { 0 };

	if (!notary_keeps_up(chores->context->notary)) {
		chores->affinities_ns = monotonic_ns() + NS_PER_S;
		return;
	}
	chores->affinities_ns = affinity_scan(&chores->affinities, &notes);
	notary_add(chores->context->notary, &notes);
	bytes_free(&notes);
}

int64_t chores_run(struct chores *chores)
{
	int64_t now_ns = monotonic_ns();

	if (now_ns >= chores->stats_ns)
		show_stats(chores, now_ns);
	if (now_ns >= chores->affinities_ns)
		note_affinities(chores);
	return MIN(chores->stats_ns, chores->affinities_ns);
}

void chores_destroy(struct chores *chores)
{
	stats_thread_leave();
	stats_table_free(chores->table);
	affinity_watch_free(&chores->affinities);
}
