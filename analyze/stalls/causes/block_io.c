/* A thread waited for a disk. The culprit is whoever kept that disk busy around then. */
#include "analyze/model/block/requests.h"
#include "analyze/stalls/causes/cause.h"
#include "analyze/stalls/path/sums_by_key.h"
#include "common/units.h"

enum {
	REMEMBERED_REQUESTS = 1 << 13,
	/* A disk's heaviest user is its culprit with this many times the waiter's own bytes. */
	HEAVY_USE_FACTOR = 4,
	HEAVY_USE_BYTES = 1 << 20,
	/* A kernel thread only writes what it was given, so a program with a share outranks it. */
	PROGRAM_WEIGHT = 16,
};

/* A device goes on working at writes that it has acknowledged, and a flush waits for them. */
#define LOOK_BACK_NS (250 * NS_PER_MS)
#define COMPLETION_TO_WAKEUP_NS (200 * NS_PER_US)
/* There is not much to learn from waiting for a bulk of one's own I/O. */
#define OWN_IO_WEIGHT 0.1

struct past_request {
	int64_t end_ns, start_ns, bytes;
	uint32_t device;
	bool is_write, by_program;
	struct thread_snapshot owner;
};

struct disks {
	struct model *model;
	struct block_requests *requests;
	struct time_ring recent;
	struct past_request storage[REMEMBERED_REQUESTS];
};

/* What one process moved. */
struct disk_user {
	struct sum weight;
	struct thread_snapshot owner;
	bool by_program;
	int64_t bytes, written;
};

/* The verdict's detail. */
struct disk_usage {
	bool known; /* the trace has requests from that time */
	uint32_t device;
	int64_t bytes, own_bytes; /* in all, and of the waiting thread */
	int64_t heaviest_bytes;   /* of any other process */
	bool heaviest_writes;
};
_Static_assert(sizeof(struct disk_usage) <= sizeof((struct verdict){ 0 }.detail), "it fits");

struct usage_count {
	const struct disks *disks;
	const struct segment *wait;
	struct disk_usage usage;
	struct sums users;
};

static struct past_request past_request_of(const struct disks *disks,
					   const struct block_request *request)
{
	const struct task *owner = model_find(disks->model, request->owner.tid);

	return (struct past_request){
		.start_ns = request->start_ns,
		.end_ns = request->completed_ns,
		.bytes = request->bytes,
		.device = request->device,
		.is_write = request->operation != BLOCK_READ,
		.by_program =
			request->owner.tid != TID_UNKNOWN && !(owner && is_kernel_worker(owner)),
		.owner = request->owner,
	};
}

static void take_request(void *context, const struct block_request *request)
{
	struct disks *disks = context;
	struct past_request *past =
		time_ring_push(NULL, &disks->recent, sizeof(*past), REMEMBERED_REQUESTS, NULL);

	*past = past_request_of(disks, request);
}

static void *start(struct walker *walker)
{
	struct disks *disks = xcalloc(1, sizeof(*disks));

	disks->model = walker->model;
	disks->requests = model_block_requests(walker->model);
	disks->recent = time_ring_fixed(disks->storage, REMEMBERED_REQUESTS);
	block_requests_listen(disks->requests, take_request, disks);
	model_observe(walker->model, &(struct observer){ .self = disks, .free = free });
	return disks;
}

static const struct past_request *request_at(const struct disks *disks, uint32_t index)
{
	return time_ring_at(&disks->recent, sizeof(struct past_request), index);
}

/* The last to complete by TIME_NS, or NULL. */
static const struct past_request *last_request(const struct disks *disks, int64_t time_ns)
{
	uint32_t after = time_ring_search(&disks->recent, sizeof(struct past_request), time_ns);

	return after ? request_at(disks, after - 1) : NULL;
}

/* Without a stack that says so, the completion that ended a sleep tells what it was. */
static bool claim(void *self, const segment_list *path, const struct segment *segment,
		  struct blame *blame)
{
	(void)path, (void)blame;
	if (segment->type != &segment_sleep || segment->class != WAIT_OTHER ||
	    segment->state != TASK_BLOCKED)
		return false;

	const struct past_request *last = last_request(self, segment->end_ns);

	return last && segment->end_ns - last->end_ns < COMPLETION_TO_WAKEUP_NS;
}

static void count_request(struct usage_count *count, const struct past_request *request)
{
	const struct thread_snapshot *owner = &request->owner;

	if (request->device != count->usage.device || request->start_ns > count->wait->end_ns ||
	    !request->bytes)
		return;
	count->usage.bytes += request->bytes;
	if (owner->tid == count->wait->thread.tid) {
		count->usage.own_bytes += request->bytes;
		return;
	}

	struct disk_user first = { .owner = *owner, .by_program = request->by_program };
	struct disk_user *user =
		sums_find(&count->users, pid_or_tid(owner->pid, owner->tid), &first, sizeof(first));

	user->bytes += request->bytes;
	user->written += request->is_write ? request->bytes : 0;
	sums_add(&count->users, &user->weight,
		 request->bytes * (user->by_program ? PROGRAM_WEIGHT : 1));
}

static void count_open_request(void *context, const struct block_request *request)
{
	struct usage_count *count = context;
	struct past_request open = past_request_of(count->disks, request);

	count_request(count, &open);
}

/* The disk is that of the last request to complete during the wait. */
static void count_usage(struct usage_count *count, int64_t *steps)
{
	const struct disks *disks = count->disks;
	const struct past_request *last = last_request(disks, count->wait->end_ns);

	if (!last || last->end_ns < count->wait->start_ns)
		return;
	count->usage.known = true;
	count->usage.device = last->device;
	for (uint32_t i = disks->recent.count;
	     i-- > 0 && request_at(disks, i)->end_ns >= count->wait->start_ns - LOOK_BACK_NS;
	     ++*steps)
		count_request(count, request_at(disks, i));
	block_requests_visit_open(disks->requests, count_open_request, count);
}

static void refine(void *self, struct walker *walker, struct verdict *verdict)
{
	struct usage_count count = { self, .wait = &walker->path.at[verdict->main_segment] };
	struct disk_usage *usage = &count.usage;

	count_usage(&count, &walker->steps);

	const struct disk_user *heaviest = (const struct disk_user *)count.users.largest;

	if (heaviest) {
		usage->heaviest_bytes = heaviest->bytes;
		usage->heaviest_writes = heaviest->written * 2 > heaviest->bytes;
		if (heaviest->bytes >= HEAVY_USE_BYTES &&
		    heaviest->bytes / HEAVY_USE_FACTOR >= usage->own_bytes)
			verdict->culprit = heaviest->owner;
	}
	if (count.wait->parent < 0 && usage->own_bytes >= HEAVY_USE_BYTES &&
	    usage->own_bytes > usage->heaviest_bytes)
		verdict->weight = OWN_IO_WEIGHT;
	verdict->resource = usage->known ? trace_disk(walker->model->trace, usage->device)
					 : count.wait->resource;
	memcpy(verdict->detail, usage, sizeof(*usage));
	sums_free(&count.users);
}

static void describe_culprit(const struct thread_snapshot *culprit, const struct disk_usage *usage,
			     struct explanation *out)
{
	bytes_printf(&out->verdict, ", behind the %s of ",
		     usage->heaviest_writes ? "writes" : "reads");
	describe_thread(culprit, &out->verdict);
	bytes_printf(&out->observed, ", %s of it for %s", format_size(usage->heaviest_bytes).text,
		     thread_name(culprit));
	out->inferred = "that the one delayed the other";
	bytes_printf(&out->next_step,
		     "limit the I/O of %s (io.max, ionice), or give it another device",
		     thread_name(culprit));
}

static void describe(const struct finding *finding, struct explanation *out)
{
	const struct segment *wait = finding->main;
	struct disk_usage usage;

	memcpy(&usage, finding->verdict->detail, sizeof(usage));

	const char *disk = usage.known ? trace_disk(finding->trace, usage.device) : "a disk";

	bytes_puts(&out->verdict, "disk I/O: ");
	if (wait->parent >= 0)
		bytes_printf(&out->verdict, "%s ", thread_name(&wait->thread));
	bytes_printf(&out->verdict, "waited for %s", disk);
	if (wait->resource)
		bytes_printf(&out->verdict, " on %s", wait->resource);
	if (!usage.known) {
		bytes_puts(&out->next_step,
			   "record with the block profile to see the device and who else uses it");
		return;
	}
	bytes_printf(&out->observed, "; %s moved %s around then", disk,
		     format_size(usage.bytes).text);
	if (finding->verdict->culprit.tid != TID_UNKNOWN)
		describe_culprit(&finding->verdict->culprit, &usage, out);
	else
		bytes_puts(&out->next_step, "nobody else stands out: do less I/O, or check the "
					    "device with 'lrec analyze block'");
}

const struct cause cause_block_io = {
	.name = "block_io",
	.doing = "waiting for a disk",
	.is_imposed = true,
	.title = "Disk I/O",
	.meaning = "It waited for a block device.",
	.need = { KIND(EVENT_BLOCK), "block events (who used the disk)", .profile = "block" },
	.waits = WAIT_CLASS(WAIT_BLOCK_IO),
	.includes_servers = true,
	.is_external = true,
	.start = start,
	.android_advice = "move the I/O off this thread; StrictMode finds it",
	.claim = claim,
	.refine = refine,
	.describe = describe,
};
