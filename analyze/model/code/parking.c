#include "analyze/model/code/parking.h"

/*
 * PARTS are parts of names, with spaces between them. Go has a copy of x/net/http2 whose types have
 * a prefix. Of all the rows that a stack matches, the last counts.
 */
static const struct {
	const char *parts, *label;
} reasons[] = {
	[PARKED_ELSEWHERE] = { "", "waiting" },
	[PARKED_IN_CALL] = { "syscall.Syscall runtime.cgocall", "in a system call or in C" },
	[PARKED_ON_CHANNEL] = { "runtime.chansend runtime.chanrecv runtime.selectgo",
				"waiting for a channel" },
	[PARKED_ON_CONDITION] = { "sync.(*Cond).Wait sync.(*WaitGroup).Wait",
				  "waiting for other goroutines" },
	[PARKED_ON_TIMER] = { "time.Sleep", "in time.Sleep" },
	[PARKED_ON_POOL] = { "database/sql.(*DB).conn net/http.(*Transport).getConn "
			     "semaphore.(*Weighted).Acquire",
			     "waiting for a pool" },
	[PARKED_ON_NETWORK] = { "poll.runtime_pollWait net/http.(*persistConn).roundTrip "
				"ClientConn).RoundTrip Stream).waitOnHeader",
				"waiting for the network" },
	[PARKED_ON_LOCK] = { "sync.runtime_SemacquireMutex sync.runtime_SemacquireRWMutex",
			     "waiting for a mutex" },
	[PARKED_ON_COLLECTOR] = { "runtime.gcAssistAlloc runtime.gcStart runtime.gcWaitOnMark",
				  "waiting for the collector" },
};

static const char handlers[] = "net/http.serverHandler.ServeHTTP";
static const char stream_handlers[] = "serverConn).runHandler grpc.(*Server).processUnaryRPC";
/* These keep pace with the client, for as long as that likes. */
static const char streaming[] =
	"requestBody).Read serverConn).writeDataFromHandler serverHandlerTransport) "
	"grpc.(*Server).processStreamingRPC net/http.(*body).Read checkConnErrorWriter.Write";

static bool has_any(const struct code_stack *stack, const char *parts)
{
	for (size_t length; (length = strcspn(parts, " ")); parts += length + !!parts[length]) {
		for (uint32_t i = 0; i < stack->depth; i++) {
			const char *name = stack->frames[i]->location.name;

			if (name && memmem(name, strlen(name), parts, length))
				return true;
		}
	}
	return false;
}

struct parking parking_of(const struct code_stack *stack)
{
	struct parking parking = { ARRAY_SIZE(reasons) - 1, PARKED_HELPER };

	while (parking.reason && !has_any(stack, reasons[parking.reason].parts))
		parking.reason--;
	/* A listener is idle for just as long as its clients are held up. */
	if (has_any(stack, "poll.(*FD).Accept"))
		parking.reason = PARKED_ELSEWHERE;
	if (!has_any(stack, streaming))
		parking.role = has_any(stack, stream_handlers) ? PARKED_STREAM_HANDLER
			       : has_any(stack, handlers)      ? PARKED_HANDLER
							       : PARKED_HELPER;
	return parking;
}

const char *parking_label(struct parking parking)
{
	return reasons[parking.reason].label;
}
