#include "analyze/input/numeric_state.h"

/*
 * Before Linux 4.14 the bits were S D T t Z X x K W, then P from 3.9, N from 4.2 and n from 4.8.
 * The bit after the last marks a preemption. Since 4.14 they are S D T t X Z P I, then that mark.
 */
enum {
	OLD_SLEEPING = 0x01 | 0x04 | 0x08 | 0x80 | 0x100,
	OLD_DEAD = 0x10 | 0x20 | 0x40,
	OLD_PARKED = 0x200,
	OLD_NO_LOAD = 0x400,
	/* None of these is ever a whole state in an old kernel. */
	MODERN_SIGNS = 0x10 | 0x20 | 0x80 | 0x100,
};

void state_evidence_add(struct state_evidence *evidence, uint64_t state)
{
	evidence->all_bits |= state;
	if (!(state & (state - 1)))
		evidence->lone_bits |= state;
}

struct state_bits state_bits_from(const struct state_evidence *evidence)
{
	if (evidence->all_bits < OLD_PARKED && (evidence->lone_bits & MODERN_SIGNS))
		return modern_state_bits;
	return (struct state_bits){
		.sleeping = OLD_SLEEPING | (evidence->all_bits >= OLD_NO_LOAD ? OLD_PARKED : 0),
		.stopped = modern_state_bits.stopped,
		.blocked = modern_state_bits.blocked,
		.dead = OLD_DEAD,
		.no_load = evidence->lone_bits & OLD_NO_LOAD ? 0 : OLD_NO_LOAD,
	};
}
