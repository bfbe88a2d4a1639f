/* Packets were lost and sent again, dropped by a full listen queue, or held back by TCP. */
#include "analyze/stalls/causes/causes.h"
#include "common/units.h"

static bool claim(void *self, const segment_list *path, const struct segment *segment,
		  struct blame *blame)
{
	(void)self, (void)path, (void)blame;
	return segment->type == &segment_lost || segment->type == &segment_dropped ||
	       segment->type == &segment_unsent;
}

static void refine(void *self, struct walker *walker, struct verdict *verdict)
{
	(void)self;
	verdict->resource = walker->path.at[verdict->main_segment].resource;
}

static void describe(const struct finding *finding, struct explanation *out)
{
	const char *resource = finding->verdict->resource;
	const char *peer = resource && *resource ? resource : "a peer";

	if (finding->main->type == &segment_unsent) {
		bytes_printf(
			&out->verdict,
			"network: TCP held back a short write until %s acknowledged the one before",
			peer);
		bytes_puts(&out->observed,
			   "; the sockets were only sampled, and the times of requests lack this");
		out->inferred = "Nagle's algorithm, as there was room to send it";
		bytes_puts(&out->next_step, "set TCP_NODELAY, or write each answer in one call");
		return;
	}
	if (finding->main->type == &segment_dropped && !finding->like_count) {
		bytes_printf(&out->verdict, "network: a client had to send its SYN to %s again",
			     peer);
		bytes_puts(&out->next_step, "look for a full listen queue, or for packet loss");
		return;
	}
	if (finding->main->type == &segment_dropped) {
		bytes_printf(&out->verdict,
			     "network: the listen queue of %s was full, and dropped %s", peer,
			     format_counted(finding->like_count, "connection").text);
		out->inferred = "the wait, as a client tries again after a second or more";
		bytes_puts(&out->next_step, "accept connections sooner, or raise the backlog of "
					    "listen() and net.core.somaxconn");
		return;
	}
	bytes_printf(&out->verdict, "network: %s %s, after %s",
		     finding->main->awaited ? "it waited for" : "its answer was last sent to", peer,
		     format_counted(finding->verdict->steps, "retransmit").text);
	if (!finding->main->awaited)
		bytes_puts(&out->observed, "; the answer may have arrived later still");
	bytes_printf(&out->next_step, "look for packet loss or a full link on the way to %s%s",
		     peer, finding->main->awaited ? ", or a full listen queue there" : "");
}

const struct cause cause_network = {
	.name = "network",
	.doing = "waiting for a lost packet",
	.title = "Network",
	.meaning = "A packet was lost, dropped or held back.",
	.is_imposed = true,
	.claim = claim,
	.refine = refine,
	.describe = describe,
};
