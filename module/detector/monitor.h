/* SPDX-License-Identifier: GPL-2.0 */
/* The state that scans keep for each CPU, and the state of one scan. */
#ifndef _NMIWATCH_MONITOR_H
#define _NMIWATCH_MONITOR_H

#include <linux/cpumask.h>
#include <linux/percpu.h>

#include "core/panic_decision.h"
#include "core/profile.h"
#include "host/touch.h"
#include "report/report.h"

struct hrtimer_cpu_base;
struct pt_regs;

/* Written under the scan's lease, except where noted. */
struct nmiwatch_cpu_monitor {
	const struct hrtimer_cpu_base *timer_base;	/* set at load */
	bool is_watched;				/* set under the hotplug lock */
	u32 rcu_counter;				/* shortly before a verdict on any CPU */
	struct nmiwatch_stall stall;
	unsigned long rcu_sequence;			/* when the stall began */
	unsigned long reported_verdicts;		/* in this stall, as bits */
	bool has_reported_panic;			/* in this stall */
	bool is_warning_logged;				/* likewise */
	struct nmiwatch_stall_record record;
	struct nmiwatch_profile profile;
};

struct nmiwatch_scan {
	struct nmiwatch_scan_context context;
	struct nmiwatch_touch_view touches;
	struct nmiwatch_panic_veto veto;
	struct pt_regs *regs;	/* of the code that the scan interrupted */
	u64 generation;		/* differs from that of every other scan */
	u64 lease;
	u64 next_scan_ns;	/* relative to context.now_ns */
	u64 next_verdict_ns;	/* likewise: the earliest that is still to come */
	u64 sample_timeout_ns;	/* likewise: the profiler must have sampled a suspect by then */
	bool is_clock_stopped;
	bool has_updated_cpu;	/* one was neither ticking nor idle */
};

DECLARE_PER_CPU(struct nmiwatch_cpu_monitor, nmiwatch_monitors);

/* CPUs that have gone offline, or whose scans have stopped. The next scan ends their stalls. */
extern struct cpumask nmiwatch_stale_cpus;

static inline struct nmiwatch_cpu_monitor *nmiwatch_monitor_get(int cpu)
{
	return per_cpu_ptr(&nmiwatch_monitors, cpu);
}

/* Has @cpu been reported as locked up, and not yet as recovered? */
static inline bool nmiwatch_monitor_is_locked_up(int cpu)
{
	return READ_ONCE(nmiwatch_monitor_get(cpu)->reported_verdicts) & ~BIT(NMIWATCH_NOT_RUNNING);
}

void nmiwatch_monitor_reset(int cpu, bool is_watched);

#endif /* _NMIWATCH_MONITOR_H */
