/* SPDX-License-Identifier: GPL-2.0 */
/* Whether a stall panics, when, and on which CPU. */
#ifndef _NMIWATCH_PANIC_DECISION_H
#define _NMIWATCH_PANIC_DECISION_H

#include "core/stall.h"

enum nmiwatch_panic_setting {
	NMIWATCH_PANIC_NEVER,
	NMIWATCH_PANIC_ALWAYS,
	NMIWATCH_PANIC_AUTO,
};

/* What the suspects of one scan mean for a panic. Starts as all zeroes. */
struct nmiwatch_panic_veto {
	bool is_cpu_not_running;	/* other CPUs may be waiting for its locks */
	bool has_cpu_resumed;		/* it has replied, and those CPUs were not at fault */
	bool is_nmi_pending;		/* on a suspect, in this scan or the last */
};

/* Only panic_decision.c writes it. */
struct nmiwatch_panic_request {
	u64 pending_ns;			/* how long the candidate has not served an NMI */
};

enum nmiwatch_panic_action {
	NMIWATCH_PANIC_WAIT,
	NMIWATCH_PANIC_ON_CANDIDATE,
	NMIWATCH_PANIC_ON_SCANNER,
};

u64 nmiwatch_panic_get_delay_ns(enum nmiwatch_panic_setting setting, bool would_stock_panic,
				const struct nmiwatch_timing *timing);
bool nmiwatch_panic_is_eligible(const struct nmiwatch_stall *stall, bool is_watched,
				bool has_arat);
void nmiwatch_panic_veto_update(struct nmiwatch_panic_veto *veto,
				const struct nmiwatch_stall *old, const struct nmiwatch_stall *new,
				const struct nmiwatch_scan_context *context);
void nmiwatch_panic_request_reset(struct nmiwatch_panic_request *request);
enum nmiwatch_panic_action nmiwatch_panic_decide(struct nmiwatch_panic_request *request,
						 const struct nmiwatch_stall *candidate,
						 bool is_nmi_pending,
						 const struct nmiwatch_panic_veto *veto,
						 const struct nmiwatch_scan_context *context);
bool nmiwatch_panic_is_still_stuck(const struct nmiwatch_stall *stall, u64 due_ns, u32 irq_count,
				   bool is_touched);

#endif /* _NMIWATCH_PANIC_DECISION_H */
