/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _NMIWATCH_WAIT_H
#define _NMIWATCH_WAIT_H

#include "core/roles.h"
#include "host/sample.h"

struct nmiwatch_wait {
	enum nmiwatch_wait_kind kind;
	u8 context_index;		/* 0: in sample->regs; 1: in interrupted_regs[0]... */
	unsigned int outer_index;	/* of the first frame outside the function that waits */
	unsigned long lock;		/* 0 if unknown */
	u32 stack_hash;			/* the same wherever in the wait a sample falls */
};

/* Of the sampled CPU. */
enum nmiwatch_timer_state {
	NMIWATCH_TIMERS_ON_TIME,
	NMIWATCH_TIMERS_OVERDUE,	/* a healthy CPU's can be, until it replies to its ping */
	NMIWATCH_TIMERS_STALLED,
};

bool nmiwatch_wait_may_be_for_lock(const struct nmiwatch_sample *sample);
void nmiwatch_wait_identify(struct nmiwatch_wait *wait, const struct nmiwatch_sample *sample,
			    enum nmiwatch_timer_state timers);

#endif /* _NMIWATCH_WAIT_H */
