/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The stall state machine of one CPU. Each scan passes it one observation.
 *
 * phase      HEALTHY -> SUSPECT         its timer is overdue, or it is silent for silence_ns
 *            SUSPECT -> HEALTHY         its timer interrupt has run; resets every field
 *
 * irq_state  MASKED -> BLOCKED          a sample shows interrupts enabled
 *            any -> SERVED              it replies to a ping
 *            SERVED -> MASKED           no reply for ping_timeout_ns
 *            BLOCKED -> MASKED          the stall time restarts
 *
 * nmi_state  IDLE -> SENT               a sample is due, or another vCPU has resumed
 *            SENT -> NOT_RUNNING        no reply for nmi_timeout_ns, and it is a
 *                                       vCPU or does not hold up RCU
 *            NOT_RUNNING -> SENT        steal time shows it running inside an NMI
 *            any -> IDLE                it replies
 *
 * verdict    NONE -> any                T of stall time, with two samples or an NMI timeout
 *            any -> NONE                the stall time restarts, SERVED begins or ends, or
 *                                       the stage becomes PANIC, which needs a new sample
 *
 * stage      REPORT -> PANIC            the blamed time is about to reach panic_ns
 *            PANIC -> REPORT            it restarts, or the panic is vetoed or turned off
 *            any -> EXEMPT              it passes 2 T with panics off; stock would not panic later
 *            EXEMPT -> REPORT           it restarts
 *
 * The stall time excludes steal time: the vCPU's own or, if it waits for a lock, that
 * of the possible holders. It restarts at touch_nmi_watchdog(), and when NOT_RUNNING
 * ends without steal time to explain it. The blamed time restarts with it, and also
 * when another vCPU resumes.
 */
#ifndef _NMIWATCH_STALL_H
#define _NMIWATCH_STALL_H

#include <linux/bits.h>
#include <linux/limits.h>
#include <linux/types.h>

#include "core/timing.h"

/* No timer is due, or there was no touch. */
#define NMIWATCH_NEVER	((u64)S64_MAX)

enum nmiwatch_phase {
	NMIWATCH_PHASE_HEALTHY,
	NMIWATCH_PHASE_SUSPECT,
};

enum nmiwatch_irq_state {
	NMIWATCH_IRQ_MASKED,
	NMIWATCH_IRQ_BLOCKED,
	NMIWATCH_IRQ_SERVED,
};

enum nmiwatch_nmi_state {
	NMIWATCH_NMI_IDLE,
	NMIWATCH_NMI_SENT,
	NMIWATCH_NMI_NOT_RUNNING,
};

enum nmiwatch_verdict {
	NMIWATCH_NO_VERDICT,
	NMIWATCH_IRQS_OFF,
	NMIWATCH_IRQS_BLOCKED,
	NMIWATCH_TIMER_DEAD,
	NMIWATCH_NO_RESPONSE,
	NMIWATCH_NOT_RUNNING,
};

enum nmiwatch_stage {
	NMIWATCH_STAGE_REPORT,
	NMIWATCH_STAGE_PANIC,
	NMIWATCH_STAGE_EXEMPT,
};

/* Actions for the caller of nmiwatch_stall_update(), to be performed in this order. */
#define NMIWATCH_STALL_ENDED	BIT(0)
#define NMIWATCH_STALL_BEGAN	BIT(1)
#define NMIWATCH_SEND_PING	BIT(2)
#define NMIWATCH_SEND_NMI	BIT(3)
#define NMIWATCH_REPORT		BIT(4)

/* The inputs that are the same for every CPU in one scan. */
struct nmiwatch_scan_context {
	struct nmiwatch_timing timing;
	u64 now_ns;
	u64 interval_ns;	/* since the last scan */
	u64 elapsed_ns;		/* the same, but 0 across a pause */
	u64 stopped_ns;		/* the part of interval_ns that the kernel's clock has missed */
	u64 panic_ns;		/* the blamed time at which a stall panics; 0: never */
	bool restart;		/* the settings have changed: restart every CPU's stall time */
	bool has_cpu_resumed;	/* in the last scan; see struct nmiwatch_panic_veto */
	bool is_panic_vetoed;	/* likewise */
	bool is_guest;

	/* Of the vCPUs that may hold a lock, and wait for none. */
	u64 holder_steal_ns;	/* the most since the last scan */
	bool is_holder_preempted;
};

/* All zeroes without steal time. */
struct nmiwatch_steal_observation {
	u64 delta_ns;		/* since the last scan */
	bool is_preempted;
	bool is_running_in_nmi;
};

struct nmiwatch_observation {
	u64 due_ns;		/* the CPU's next timer interrupt */
	u64 touch_age_ns;	/* of a touch since the last scan, or NMIWATCH_NEVER */
	u32 irq_count;
	u32 rcu_counter;
	bool is_watched;	/* it is in kernel.watchdog_cpumask */
	bool is_rcu_watching;
	bool has_rcu_advanced;	/* by a whole grace period within the stall */
	bool is_nmi_pending;
	bool has_irqs_enabled;	/* in its latest sample */
	bool is_waiting_for_lock;	/* likewise */
	struct nmiwatch_steal_observation steal;
};

/* All zeroes is a healthy CPU. Only stall.c writes it. */
struct nmiwatch_stall {
	enum nmiwatch_phase phase;
	enum nmiwatch_irq_state irq_state;
	enum nmiwatch_nmi_state nmi_state;
	enum nmiwatch_verdict verdict;
	enum nmiwatch_stage stage;

	u64 stalled_ns;		/* the stall time */
	u64 blamed_ns;		/* the part of it that counts towards a panic */
	u64 duration_ns;	/* since the stall began; never restarts */
	u64 peak_ns;		/* the maximum of stalled_ns */
	u64 silent_ns;		/* since its last interrupt */
	u64 sample_age_ns;	/* since an NMI was last sent or served */
	u64 ping_delay_ns;	/* from the start of a scan to the first ping */
	u64 not_running_ns;	/* since it last replied, or was known to be running */
	u64 own_steal_ns;	/* in this stall */
	u64 holder_steal_ns;	/* likewise */
	u64 excluded_ns;	/* the steal time that has been subtracted */
	u8 sample_count;	/* at most 2 */

	/* From earlier observations. */
	u64 due_ns;
	u32 irq_count;
	u32 rcu_counter;
	bool was_nmi_pending;
};

static inline bool nmiwatch_stall_is_suspect(const struct nmiwatch_stall *stall)
{
	return stall->phase != NMIWATCH_PHASE_HEALTHY;
}

static inline bool nmiwatch_stall_is_overdue(u64 due_ns,
					     const struct nmiwatch_scan_context *context)
{
	return due_ns + context->timing.timer_tolerance_ns < context->now_ns;
}

/* A healthy CPU with a tick needs no update: the next scan can date a stall by @due_ns. */
static inline bool nmiwatch_stall_is_ticking(u64 due_ns,
					     const struct nmiwatch_scan_context *context)
{
	return !nmiwatch_stall_is_overdue(due_ns, context) &&
	       due_ns <= context->now_ns + NMIWATCH_MAX_TICK_NS;
}

/* Nor does one that is idle, in user space or in a guest, unless its timer is overdue. */
static inline bool nmiwatch_stall_is_rcu_idle(const struct nmiwatch_observation *observed,
					      const struct nmiwatch_scan_context *context)
{
	return !observed->is_rcu_watching &&
	       !(observed->is_watched && nmiwatch_stall_is_overdue(observed->due_ns, context));
}

unsigned int nmiwatch_stall_update(struct nmiwatch_stall *stall,
				   const struct nmiwatch_observation *observed,
				   const struct nmiwatch_scan_context *context);
void nmiwatch_stall_reset(struct nmiwatch_stall *stall);
void nmiwatch_stall_set_ping_delay(struct nmiwatch_stall *stall, s64 delay_ns);
u64 nmiwatch_stall_get_next_scan_ns(const struct nmiwatch_stall *stall,
				    const struct nmiwatch_scan_context *context);
u64 nmiwatch_stall_get_next_verdict_ns(const struct nmiwatch_stall *stall,
				       const struct nmiwatch_scan_context *context);
u64 nmiwatch_stall_get_duration_ns(const struct nmiwatch_stall *ended, u64 heartbeat_ns,
				   const struct nmiwatch_scan_context *context);

#endif /* _NMIWATCH_STALL_H */
