/* SPDX-License-Identifier: GPL-2.0 */
/* A CPU's timer and interrupt activity, read from any CPU and context without a lock. */
#ifndef _NMIWATCH_HEARTBEAT_H
#define _NMIWATCH_HEARTBEAT_H

#include <linux/percpu.h>

#include "compat/compat.h"
#include "core/stall.h"

/* Written by the CPU itself with interrupts off, or while it is offline. */
struct nmiwatch_heartbeat {
	u64 last_ns;	/* when its scan timer last ran */
	u64 due_ns;	/* when it must run again; NMIWATCH_NEVER if it is not started */
};

DECLARE_PER_CPU(struct nmiwatch_heartbeat, nmiwatch_heartbeat);

static inline void nmiwatch_heartbeat_record(u64 now_ns, u64 due_ns)
{
	lockdep_assert_irqs_disabled();
	this_cpu_write(nmiwatch_heartbeat.last_ns, now_ns);
	this_cpu_write(nmiwatch_heartbeat.due_ns, due_ns);
}

static inline void nmiwatch_heartbeat_reset(int cpu)
{
	WRITE_ONCE(per_cpu(nmiwatch_heartbeat.due_ns, cpu), NMIWATCH_NEVER);
}

static inline u64 nmiwatch_heartbeat_get_last_ns(int cpu)
{
	return READ_ONCE(per_cpu(nmiwatch_heartbeat.last_ns, cpu));
}

/* After an overrun, hrtimer_interrupt() delays the next interrupt by at most this. */
static inline u64 nmiwatch_heartbeat_get_hang_delay_ns(const struct hrtimer_cpu_base *base)
{
#ifdef CONFIG_HIGH_RES_TIMERS
	if (unlikely(base->hang_detected))
		return min_t(u64, READ_ONCE(base->max_hang_time), NMIWATCH_MAX_HANG_DELAY_NS);
#endif
	return 0;
}

/* When the next timer interrupt of @cpu is due. Usually reads one cache line. */
static inline u64 nmiwatch_heartbeat_get_due_ns(int cpu, const struct hrtimer_cpu_base *base)
{
	u64 due_ns = READ_ONCE(base->expires_next);

	/* Stale without high-resolution timers; KTIME_MAX inside a timer interrupt. */
	if (likely(base->hres_active && due_ns != KTIME_MAX))
		return due_ns + nmiwatch_heartbeat_get_hang_delay_ns(base);

	due_ns = READ_ONCE(per_cpu(nmiwatch_heartbeat.due_ns, cpu));
	return base->hres_active ? due_ns : min(due_ns + TICK_NSEC, NMIWATCH_NEVER);
}

u32 nmiwatch_heartbeat_get_irq_count(int cpu);
u64 nmiwatch_heartbeat_get_callback_due_ns(const struct hrtimer_cpu_base *base);

#endif /* _NMIWATCH_HEARTBEAT_H */
