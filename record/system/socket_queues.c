/* Asks sock_diag, as `ss` does: /proc has neither the times of a socket's data nor its drops. */
#include "record/system/socket_queues.h"

#include <fcntl.h>
#include <linux/inet_diag.h>
#include <linux/rtnetlink.h>
#include <linux/sock_diag.h>
#include <linux/tcp.h>
#include <linux/unix_diag.h>
#include <sched.h>
#include <sys/socket.h>
#include <unistd.h>

#include "common/address.h"
#include "common/format/notes.h"
#include "common/map.h"
#include "common/mem.h"
#include "record/system/clock.h"
#include "record/system/files.h"
#include "record/system/procfs.h"

enum {
	STATE_ESTABLISHED = 1,
	STATE_CLOSE_WAIT = 8,
	STATE_LISTEN = 10,
	PROTOCOL_TCP = 6,
	/* Younger data is only on its way. */
	SHORTEST_WAIT_MS = 20,
	/* By then, a client delays its acknowledgements. */
	SETTLED_SEGMENTS = 3,
};

struct owner {
	int32_t pid, fd;
};

struct scan {
	struct bytes *notes;
	bool with_unanswered;
	int64_t overflows;    /* of all listeners in the namespace that is being scanned */
	struct map owners;    /* by inode */
	struct map listeners; /* by port: its owner, or `nobody` if that is no target */
	struct owner nobody;
	size_t others; /* the targets' sockets that have not been found to be listeners or Unix's */
	bool has_backlog;
	unsigned families; /* that have a listener, as bits */
};

typedef void socket_visitor(struct scan *scan, const struct nlmsghdr *message);

/* Copies the attribute TYPE, which follows FIXED bytes of MESSAGE. Returns its size, or 0. */
static size_t attribute(const struct nlmsghdr *message, size_t fixed, unsigned type, void *out,
			size_t size)
{
	for (size_t offset = NLMSG_SPACE(fixed);
	     offset + sizeof(struct rtattr) <= message->nlmsg_len;) {
		const struct rtattr *at = (const void *)((const char *)message + offset);

		if (at->rta_len < sizeof(*at) || offset + at->rta_len > message->nlmsg_len)
			break;
		if (at->rta_type == type) {
			size = MIN(size, at->rta_len - sizeof(*at));
			memcpy(out, at + 1, size);
			return size;
		}
		offset += RTA_ALIGN(at->rta_len);
	}
	return 0;
}

/* A kernel without sock_diag for the family answers with an error, and nothing is noted. */
static void dump(struct scan *scan, int diag, const void *request, size_t size,
		 socket_visitor *visit)
{
	union {
		struct nlmsghdr header;
		char bytes[32768];
	} buffer;

	buffer.header = (struct nlmsghdr){ (uint32_t)NLMSG_LENGTH(size), SOCK_DIAG_BY_FAMILY,
					   .nlmsg_flags = NLM_F_REQUEST | NLM_F_DUMP };
	memcpy(buffer.bytes + NLMSG_HDRLEN, request, size);
	if (send(diag, &buffer, buffer.header.nlmsg_len, 0) < 0)
		return;
	for (ssize_t got; (got = recv(diag, &buffer, sizeof(buffer), MSG_DONTWAIT)) > 0;) {
		for (size_t offset = 0; offset + sizeof(struct nlmsghdr) <= (size_t)got;) {
			const struct nlmsghdr *at = (const void *)(buffer.bytes + offset);

			if (at->nlmsg_type != SOCK_DIAG_BY_FAMILY || at->nlmsg_len < sizeof(*at) ||
			    at->nlmsg_len > (size_t)got - offset)
				return;
			offset += NLMSG_ALIGN(at->nlmsg_len);
			visit(scan, at);
		}
		yield_every_millisecond();
	}
}

static int64_t time_before(uint32_t age_ms)
{
	return MAX(monotonic_ns() - age_ms * NS_PER_MS, 0);
}

static void note_queued(struct scan *scan, const struct owner *owner, const char *state,
			struct address local, struct address peer, uint32_t age_ms)
{
	note_add(scan->notes, "queued", note_int(owner->pid), note_int(owner->fd), note_text(state),
		 note_text(local.text), note_text(peer.text), note_int(time_before(age_ms)));
}

static struct address end_of(const struct inet_diag_msg *socket, bool is_local)
{
	const uint8_t *port =
		(const void *)(is_local ? &socket->id.idiag_sport : &socket->id.idiag_dport);

	return address_from(is_local ? socket->id.idiag_src : socket->id.idiag_dst,
			    socket->idiag_family == AF_INET ? 4 : 16,
			    (uint16_t)(port[0] << 8 | port[1]));
}

static void take_tcp_listener(struct scan *scan, const struct nlmsghdr *message)
{
	const struct inet_diag_msg *socket = NLMSG_DATA(message);
	struct owner *owner = map_get(&scan->owners, socket->idiag_inode, 0);
	uint32_t memory[SK_MEMINFO_VARS] = { 0 };

	if (owner || !map_get(&scan->listeners, socket->id.idiag_sport, 0))
		map_put(&scan->listeners, socket->id.idiag_sport, 0, owner ? owner : &scan->nobody);
	scan->families |= 1U << socket->idiag_family;
	if (!owner)
		return;
	scan->others--;
	scan->has_backlog |= socket->idiag_rqueue;
	if (attribute(message, sizeof(*socket), INET_DIAG_SKMEMINFO, memory, sizeof(memory)))
		note_add(scan->notes, "listen_drops", note_int(owner->pid),
			 note_text(end_of(socket, true).text), note_int(memory[SK_MEMINFO_DROPS]),
			 note_int(socket->idiag_inode), note_int(scan->overflows));
}

/*
 * The times are in jiffies, so a request often ties with the answer before it, or with its own.
 * The client acknowledges its own answer later.
 */
static bool is_unanswered(const struct tcp_info *info)
{
	return info->tcpi_data_segs_in && (info->tcpi_last_data_sent > info->tcpi_last_data_recv ||
					   !info->tcpi_data_segs_out ||
					   (info->tcpi_last_ack_recv == info->tcpi_last_data_recv &&
					    info->tcpi_data_segs_in >= SETTLED_SEGMENTS));
}

/* Less than a segment is unsent, though nothing is lost and both windows have room. */
static bool is_held_by_nagle(const struct tcp_info *info, uint32_t queued_bytes)
{
	return info->tcpi_notsent_bytes && info->tcpi_notsent_bytes < info->tcpi_snd_mss &&
	       info->tcpi_unacked && info->tcpi_unacked < info->tcpi_snd_cwnd &&
	       info->tcpi_ca_state == TCP_CA_Open && info->tcpi_snd_wnd > queued_bytes &&
	       info->tcpi_last_data_sent >= SHORTEST_WAIT_MS;
}

static void take_tcp_connection(struct scan *scan, const struct nlmsghdr *message)
{
	const struct inet_diag_msg *socket = NLMSG_DATA(message);
	const struct owner *listener = map_get(&scan->listeners, socket->id.idiag_sport, 0);
	const struct owner *owner =
		socket->idiag_inode ? map_get(&scan->owners, socket->idiag_inode, 0) : listener;
	struct tcp_info info = { 0 };

	if (!listener || !owner || !owner->pid ||
	    !attribute(message, sizeof(*socket), INET_DIAG_INFO, &info, sizeof(info)))
		return;
	if (is_held_by_nagle(&info, socket->idiag_wqueue))
		note_add(scan->notes, "unsent", note_int(owner->pid),
			 note_text(end_of(socket, false).text),
			 note_int(time_before(info.tcpi_last_data_sent)));
	if (info.tcpi_last_data_recv < SHORTEST_WAIT_MS ||
	    info.tcpi_last_data_sent < info.tcpi_last_data_recv)
		return;

	/* The peer's FIN counts as a byte. */
	bool has_data = socket->idiag_rqueue > (socket->idiag_state == STATE_CLOSE_WAIT);
	const char *state = !socket->idiag_inode ? "unaccepted"
			    : has_data           ? "unread"
						 : "unanswered";

	if (has_data || (socket->idiag_state == STATE_ESTABLISHED &&
			 (!socket->idiag_inode || (scan->with_unanswered && is_unanswered(&info)))))
		note_queued(scan, owner, state, end_of(socket, true), end_of(socket, false),
			    info.tcpi_last_data_recv);
}

/* An accepted socket has its listener's name. */
static void take_unix(struct scan *scan, const struct nlmsghdr *message)
{
	const struct unix_diag_msg *socket = NLMSG_DATA(message);
	const struct owner *owner = map_get(&scan->owners, socket->udiag_ino, 0);
	struct unix_diag_rqlen lengths = { 0 };
	char name[128] = "";

	scan->others -= owner != NULL;
	if (!owner || socket->udiag_type == SOCK_DGRAM ||
	    !attribute(message, sizeof(*socket), UNIX_DIAG_RQLEN, &lengths, sizeof(lengths)) ||
	    !lengths.udiag_rqueue ||
	    !attribute(message, sizeof(*socket), UNIX_DIAG_NAME, name, sizeof(name) - 1))
		return;
	if (!*name)
		*name = '@';
	note_queued(scan, owner, socket->udiag_state == STATE_LISTEN ? "unaccepted" : "unread",
		    address_named(name), address_named(""), 0);
}

static void dump_tcp(struct scan *scan, int diag, unsigned wanted, uint32_t states,
		     unsigned extension, socket_visitor *visit)
{
	static const uint8_t families[] = { AF_INET, AF_INET6 };

	for (size_t i = 0; i < ARRAY_SIZE(families); i++) {
		struct inet_diag_req_v2 request = { families[i], PROTOCOL_TCP,
						    (uint8_t)(1U << (extension - 1)),
						    .idiag_states = states };

		if (wanted >> families[i] & 1)
			dump(scan, diag, &request, sizeof(request), visit);
	}
}

/* A socket stays in the network namespace that it was made in. -1 if that cannot be entered. */
static int open_diag(int namespace, bool is_own)
{
	int own = is_own ? -1 : open("/proc/thread-self/ns/net", O_RDONLY | O_CLOEXEC), diag = -1;

	if (is_own || (own >= 0 && setns(namespace, CLONE_NEWNET) == 0))
		diag = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
	if (own >= 0)
		setns(own, CLONE_NEWNET);
	close_fd(&own);
	return diag;
}

/* A listener's own count of drops also has the ACKs that TCP_DEFER_ACCEPT ignores. */
static int64_t listen_overflows(int32_t pid)
{
	struct bytes text = { 0 };
	char *names = read_file(&text, "/proc/%d/net/netstat", pid);
	char *wanted = names ? strstr(names, " ListenOverflows ") : NULL;
	char *value = wanted ? strchr(wanted, '\n') : NULL;

	/* The first line has names, and is followed by one of values. */
	for (const char *at = names; value && at <= wanted; at++)
		value = *at == ' ' ? strchr(value + 1, ' ') : value;

	int64_t count = value ? strtoll(value, NULL, 10) : 0;

	bytes_free(&text);
	return count;
}

/* Unless SEEN has that of PID already. */
static void scan_namespace(struct scan *scan, int32_t pid, struct map *seen)
{
	struct unix_diag_req request = {
		.sdiag_family = AF_UNIX,
		.udiag_states = 1U << STATE_ESTABLISHED | 1U << STATE_LISTEN,
		.udiag_show = UDIAG_SHOW_NAME | UDIAG_SHOW_RQLEN,
	};
	char *path = xasprintf("/proc/%d/ns/net", pid);
	int namespace = open(path, O_RDONLY | O_CLOEXEC), diag = -1;
	struct stat its, own = { 0 };

	free(path);
	stat("/proc/thread-self/ns/net", &own);
	if (namespace >= 0 && fstat(namespace, &its) == 0 && !map_put(seen, its.st_ino, 0, scan))
		diag = open_diag(namespace, its.st_ino == own.st_ino);
	close_fd(&namespace);
	if (diag < 0)
		return;
	scan->overflows = listen_overflows(pid);
	dump_tcp(scan, diag, ~0U, 1U << STATE_LISTEN, INET_DIAG_SKMEMINFO, take_tcp_listener);
	dump(scan, diag, &request, sizeof(request), take_unix);
	/* The kernel walks a table of the whole machine's connections for each family. */
	if (scan->listeners.count && (scan->others || scan->has_backlog))
		dump_tcp(scan, diag, scan->families,
			 1U << STATE_ESTABLISHED | 1U << STATE_CLOSE_WAIT, INET_DIAG_INFO,
			 take_tcp_connection);
	map_clear(&scan->listeners, NULL);
	close_fd(&diag);
}

/* Of several owners the last counts, which is rather a worker than its master. */
static bool add_owner(struct scan *scan, int32_t pid)
{
	id_list fds = { 0 };
	bool has_sockets = false;

	list_descriptors(pid, &fds);
	for (size_t i = 0; i < fds.count; i++) {
		char link[64], target[64] = "";

		yield_every_millisecond();
		snprintf(link, sizeof(link), "/proc/%d/fd/%d", pid, fds.at[i]);
		if (readlink(link, target, sizeof(target) - 1) <= 0 ||
		    strncmp(target, "socket:[", strlen("socket:[")) != 0)
			continue;

		struct owner *owner = xmalloc(sizeof(*owner));

		*owner = (struct owner){ pid, fds.at[i] };
		free(map_put(&scan->owners, strtoull(target + strlen("socket:["), NULL, 10), 0,
			     owner));
		has_sockets = true;
	}
	free(fds.at);
	return has_sockets;
}

void note_socket_queues(const id_list *pids, bool with_unanswered, struct bytes *notes)
{
	struct scan scan = { notes, .with_unanswered = with_unanswered };
	struct map namespaces = { 0 };
	id_list with_sockets = { 0 };

	note_add(notes, "socket_queues", note_int(with_unanswered));
	for (size_t i = 0; i < pids->count; i++)
		if (add_owner(&scan, pids->at[i]))
			*vector_push(&with_sockets) = pids->at[i];
	scan.others = scan.owners.count;
	for (size_t i = 0; i < with_sockets.count; i++)
		scan_namespace(&scan, with_sockets.at[i], &namespaces);
	map_clear(&scan.owners, free);
	map_clear(&namespaces, NULL);
	free(with_sockets.at);
}
