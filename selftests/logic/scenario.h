/* SPDX-License-Identifier: GPL-2.0 */
/* A scenario: a machine, its settings, and a list of events. */
#ifndef _LOGIC_SCENARIO_H
#define _LOGIC_SCENARIO_H

#include "core/panic_decision.h"

#define MAX_EVENTS	12

enum workload {
	WORKLOAD_TICKING,
	WORKLOAD_IDLE,
	/* With the tick stopped, on a nohz_full CPU. */
	WORKLOAD_USER,
	WORKLOAD_SYSCALLS,
	WORKLOAD_KERNEL_LOOP,
	WORKLOAD_COUNT
};

enum event_type {
	NO_FAULT,

	/* Faults. Each is skipped if its CPU has a fault already, or is descheduled. */
	IRQS_OFF,
	AFTER_OVERRUN,		/* IRQs off, during a hang delay of @argument ns */
	IN_TIMER_CALLBACK,
	IN_IDLE_PATH,
	IN_NMI,
	VECTORS_BLOCKED,
	TIMER_MASKED,
	STORM,
	LOCK_WAIT,		/* only as a part of DESCHEDULE_HOLDER */
	LOCK_SPIN,		/* only as a part of HOLD_LOCK_* */

	/* The CPUs in the bit mask @argument spin on the lock, with IRQs off. */
	HOLD_LOCK_IRQS_OFF,
	HOLD_LOCK_IRQS_ON,

	DEAD_WHILE_IDLE,	/* on bare metal, or in an SMI; one CPU a scenario */

	/* In guests. */
	DESCHEDULE,		/* the host preempts the vCPU */
	BLOCK,			/* the host blocks it, which is not steal time */
	THROTTLE, /* it runs for @argument ns, and is preempted for @off_ns, in turn */
	DESCHEDULE_HOLDER,		/* ... of a lock that CPU @argument then waits for */
	DESCHEDULE_IN_SCAN,		/* the CPU that scans next */

	PAUSE,			/* no CPU runs but the clocks do; or the clocks jump */
	PAUSE_IN_SCAN,
	TOUCHES,		/* one every @argument nanoseconds */
	MISSED_TOUCHES,		/* likewise, and the kprobe misses each */
	BACKTRACE_NMI,		/* foreign, and it touches the watchdog */
	DEVICE_IRQ,
	SET_WORKLOAD,		/* @argument is the workload */
	HOTPLUG, /* offline for @duration_ns; each transition takes @argument ns */
	ENABLE_STOCK_PANIC,	/* kernel.hardlockup_panic=1 */
	EVENT_TYPE_COUNT
};

struct event {
	enum event_type type;
	int cpu;
	u64 start_ns;		/* excludes pauses, as does @duration_ns */
	u64 duration_ns;
	u64 argument;
	u64 off_ns;
};

struct scenario {
	u32 threshold_ms;
	u32 warn_ms;
	enum nmiwatch_panic_setting panic;
	bool shadow;
	bool hardlockup_panic;
	bool is_stock_enabled;
	bool has_kprobes;
	bool is_guest;
	bool has_steal_time;
	bool has_arat;
	bool has_nmi_timer;
	bool watch_nohz_full;	/* watchdog_cpumask includes them */
	int cpu_count;
	int housekeeping_count;	/* CPUs from this index on are nohz_full */
	enum workload workload[NR_CPUS];
	u64 tick_ns;
	u64 tick_skew_ns;
	u64 idle_timer_ns;	/* the period of a tickless CPU's other timers; 0: none */
	u64 irq_latency_ns;
	u64 nmi_latency_ns;
	u64 duration_ns;
	int event_count;
	struct event events[MAX_EVENTS];	/* sorted by start_ns */
};

static inline bool scenario_is_cpu_watched(const struct scenario *scenario, int cpu)
{
	return cpu < scenario->housekeeping_count || scenario->watch_nohz_full;
}

/* Without kprobes the module cannot see nmi_watchdog=0, which must turn panic=auto off. */
static inline bool scenario_is_shadow(const struct scenario *scenario)
{
	return scenario->shadow ||
	       (!scenario->has_kprobes && scenario->panic == NMIWATCH_PANIC_AUTO &&
		scenario->is_stock_enabled && scenario->hardlockup_panic);
}

static inline bool scenario_has_event(const struct scenario *scenario, enum event_type type)
{
	for (int i = 0; i < scenario->event_count; i++) {
		if (scenario->events[i].type == type)
			return true;
	}
	return false;
}

void scenario_generate(struct scenario *scenario, u64 seed);
void scenario_remove_event(struct scenario *scenario, int index);
void scenario_print(const struct scenario *scenario);

#endif /* _LOGIC_SCENARIO_H */
