// SPDX-License-Identifier: GPL-2.0
/*
 * One pinned hrtimer on every watched CPU. One CPU, the scanner, runs the scan
 * from it. The others are standbys: their timers have enough slack to share the
 * soft-lockup timer's interrupt, and a standby that finds the scan overdue
 * becomes the scanner.
 */

#include <linux/ktime.h>
#include <linux/smp.h>
#include <asm/irq_regs.h>

#include "detector/monitor.h"
#include "detector/scan.h"
#include "detector/scan_timer.h"
#include "host/heartbeat.h"
#include "host/policy.h"
#include "host/sample.h"
#include "host/touch.h"
#include "nmi_timer/nmi_timer.h"

static DEFINE_PER_CPU(struct hrtimer, scan_timers);

/* Written under the hotplug lock. */
static struct cpumask configured_cpus, watched_cpus;

/* The CPU that advances @scan_due_ns from an overdue value writes @scanner_cpu. */
static atomic64_t scan_due_ns;
static int scanner_cpu = -1;

static bool is_housekeeping(int cpu)
{
	return housekeeping_cpu(cpu, HK_TYPE_TIMER) && housekeeping_cpu(cpu, HK_TYPE_DOMAIN);
}

/* A watched CPU, if possible a housekeeping one other than @avoided_cpu; or -1. */
int nmiwatch_scan_timer_pick_cpu(int avoided_cpu)
{
	int cpu, best_cpu = -1;

	for_each_cpu(cpu, &watched_cpus) {
		if (is_housekeeping(cpu) && cpu != avoided_cpu)
			return cpu;
		if (best_cpu < 0 || is_housekeeping(cpu))
			best_cpu = cpu;
	}
	return best_cpu;
}

/* With warn_ns, the first two housekeeping CPUs watch each other: one scans, one stands by. */
static bool is_in_profiling_pair(int cpu, const struct nmiwatch_timing *timing)
{
	int first_cpu;

	if (!timing->warn_ns)
		return false;
	first_cpu = nmiwatch_scan_timer_pick_cpu(-1);
	return cpu == first_cpu || cpu == nmiwatch_scan_timer_pick_cpu(first_cpu);
}

/* A scanner is replaced as soon as the timer of a CPU with a higher priority runs. */
static int get_priority(int cpu, const struct nmiwatch_timing *timing)
{
	return is_housekeeping(cpu) + is_in_profiling_pair(cpu, timing);
}

/* Returns true if @cpu is the scanner, or has just become it. */
static bool elect_scanner(int cpu, u64 now_ns, const struct nmiwatch_timing *timing)
{
	u64 due_ns = atomic64_read(&scan_due_ns);
	int scanner = READ_ONCE(scanner_cpu);

	if (scanner == cpu)
		return true;
	if (now_ns <= due_ns + timing->takeover_ns &&
	    (scanner < 0 || get_priority(cpu, timing) <= get_priority(scanner, timing)))
		return false;
	if (atomic64_cmpxchg(&scan_due_ns, due_ns, now_ns + timing->scan_interval_ns) != due_ns)
		return false;
	WRITE_ONCE(scanner_cpu, cpu);
	return true;
}

static void publish_next_scan(u64 now_ns, u64 due_ns)
{
	nmiwatch_heartbeat_record(now_ns, due_ns);
	/* A vCPU may have been descheduled in its scan, and replaced. */
	if (READ_ONCE(scanner_cpu) == smp_processor_id())
		atomic64_set(&scan_due_ns, due_ns);
}

/* It then runs in any timer interrupt that leaves it first in the queue, and wakes no CPU. */
static void set_expiry_with_slack(struct hrtimer *timer, u64 now_ns, u64 max_ns)
{
	hrtimer_set_expires_range_ns(timer, now_ns + max_ns / 16, max_ns - max_ns / 16);
}

static void run_scanner(struct hrtimer *timer, u64 now_ns, const struct nmiwatch_timing *timing)
{
	u64 delay_ns, end_ns, timeout_ns;

	/* Before the scan, so that another CPU takes over if the scan never returns. */
	publish_next_scan(now_ns, now_ns + timing->scan_interval_ns);
	nmiwatch_nmi_timer_rearm(timing->nmi_timer_delay_ns);

	delay_ns = nmiwatch_scan_run(timing, get_irq_regs(), NULL);
	end_ns = ktime_get_mono_fast_ns();
	publish_next_scan(now_ns, end_ns + delay_ns);
	/* If this CPU stalls too, the NMI timer must not miss a sample for warn_ns. */
	timeout_ns = nmiwatch_scan_get_sample_timeout_ns();
	if (timeout_ns < timing->nmi_timer_delay_ns)
		nmiwatch_nmi_timer_rearm(timeout_ns);
	/* With warn_ns, the slack would multiply a rate that is high already. */
	if (nmiwatch_scan_may_run_early() && !timing->warn_ns)
		set_expiry_with_slack(timer, end_ns, delay_ns);
	else
		hrtimer_set_expires(timer, end_ns + delay_ns);
	nmiwatch_policy_poll();
}

static void run_standby(struct hrtimer *timer, u64 now_ns, const struct nmiwatch_timing *timing)
{
	u64 max_ns = timing->standby_ns;

	/* One standby runs often enough to warn about the scanner within warn_ns. */
	if (is_in_profiling_pair(smp_processor_id(), timing))
		max_ns = timing->warn_standby_ns;

	nmiwatch_heartbeat_record(now_ns, now_ns + max_ns);
	set_expiry_with_slack(timer, now_ns, max_ns);
}

static enum hrtimer_restart scan_timer_expire(struct hrtimer *timer)
{
	u64 now_ns = ktime_get_mono_fast_ns();
	struct nmiwatch_timing timing;

	/* The timer of a CPU that has gone offline migrates. */
	if (timer != this_cpu_ptr(&scan_timers))
		return HRTIMER_NORESTART;

	/* An earlier touch belongs to no later stall, but it may to one that has just ended. */
	nmiwatch_touch_poll_flag(smp_processor_id());
	nmiwatch_sample_record_interrupt(get_irq_regs(), now_ns);
	nmiwatch_nmi_timer_check();

	if (!nmiwatch_policy_get_timing(&timing)) {
		nmiwatch_heartbeat_record(now_ns, now_ns + NMIWATCH_PAUSED_PERIOD_NS);
		hrtimer_set_expires(timer, now_ns + NMIWATCH_PAUSED_PERIOD_NS);
	} else if (elect_scanner(smp_processor_id(), now_ns, &timing)) {
		run_scanner(timer, now_ns, &timing);
	} else {
		run_standby(timer, now_ns, &timing);
	}
	return HRTIMER_RESTART;
}

/* Starts or cancels this CPU's timer. A started one expires at once, and elects its role. */
static void sync_local_timer(void *unused)
{
	struct hrtimer *timer = this_cpu_ptr(&scan_timers);
	u64 now_ns = ktime_get_mono_fast_ns();
	int cpu = smp_processor_id();
	bool is_watched = cpumask_test_cpu(cpu, &watched_cpus);

	nmiwatch_heartbeat_record(now_ns, is_watched ? now_ns : NMIWATCH_NEVER);
	WRITE_ONCE(nmiwatch_monitor_get(cpu)->is_watched, is_watched);
	if (is_watched)
		hrtimer_start(timer, now_ns, HRTIMER_MODE_ABS_PINNED_HARD);
	else
		hrtimer_cancel(timer);
}

static void set_scanner_cpu(int cpu)
{
	atomic64_set(&scan_due_ns, ktime_get_mono_fast_ns() + NMIWATCH_FIRST_SCAN_NS);
	WRITE_ONCE(scanner_cpu, cpu);
}

/* Under the hotplug lock. Watches @cpus, and restarts their timers with the current timing. */
void nmiwatch_scan_timer_set_cpus(const struct cpumask *cpus)
{
	static struct cpumask affected_cpus;

	might_sleep();
	cpumask_copy(&configured_cpus, cpus);
	cpumask_or(&affected_cpus, &watched_cpus, cpus);
	cpumask_and(&watched_cpus, cpus, cpu_online_mask);

	set_scanner_cpu(nmiwatch_scan_timer_pick_cpu(-1));
	on_each_cpu_mask(&affected_cpus, sync_local_timer, NULL, true);
	if (!cpumask_empty(&watched_cpus))
		return;
	WRITE_ONCE(scanner_cpu, -1);
	cpumask_or(&nmiwatch_stale_cpus, &nmiwatch_stale_cpus, &affected_cpus);
}

static void replace_scanner(int cpu)
{
	int next_cpu;

	if (READ_ONCE(scanner_cpu) != cpu)
		return;
	next_cpu = nmiwatch_scan_timer_pick_cpu(READ_ONCE(nmiwatch_nmi_timer_cpu));
	set_scanner_cpu(next_cpu);
	if (next_cpu >= 0)
		smp_call_function_single(next_cpu, sync_local_timer, NULL, true);
}

/* The hotplug callbacks, in their order. This one runs before @cpu is online. */
void nmiwatch_scan_timer_cpu_prepare(int cpu)
{
	nmiwatch_monitor_reset(cpu, cpumask_test_cpu(cpu, &configured_cpus));
}

void nmiwatch_scan_timer_cpu_online(int cpu)
{
	if (!cpumask_test_cpu(cpu, &configured_cpus))
		return;
	cpumask_set_cpu(cpu, &watched_cpus);
	smp_call_function_single(cpu, sync_local_timer, NULL, true);
}

/* The timer of a CPU that has just joined the profiling pair may be 0.41 T away. */
static void restart_second_timer(void)
{
	int cpu = nmiwatch_scan_timer_pick_cpu(nmiwatch_scan_timer_pick_cpu(-1));
	struct nmiwatch_timing timing;

	if (cpu >= 0 && nmiwatch_policy_get_timing(&timing) && timing.warn_ns)
		smp_call_function_single(cpu, sync_local_timer, NULL, true);
}

/* The timer of @cpu stays a standby, since other CPUs can lock up until @cpu is dead. */
void nmiwatch_scan_timer_cpu_offline(int cpu)
{
	cpumask_clear_cpu(cpu, &watched_cpus);
	replace_scanner(cpu);
	restart_second_timer();
}

void nmiwatch_scan_timer_cpu_dead(int cpu)
{
	hrtimer_cancel(per_cpu_ptr(&scan_timers, cpu));
	cpumask_set_cpu(cpu, &nmiwatch_stale_cpus);
	replace_scanner(cpu);
}

void nmiwatch_scan_timer_init(void)
{
	struct hrtimer *timer;
	long base_offset;
	int cpu;

	/* hrtimer_bases is not exported, but a new timer points into this CPU's instance. */
	preempt_disable();
	for_each_possible_cpu(cpu)
		hrtimer_setup(per_cpu_ptr(&scan_timers, cpu), scan_timer_expire, CLOCK_MONOTONIC,
			      HRTIMER_MODE_ABS_PINNED_HARD);
	timer = this_cpu_ptr(&scan_timers);
	base_offset = (void *)timer->base->cpu_base - (void *)timer;
	preempt_enable();

	for_each_possible_cpu(cpu) {
		timer = per_cpu_ptr(&scan_timers, cpu);
		nmiwatch_monitor_get(cpu)->timer_base = (void *)timer + base_offset;
		nmiwatch_monitor_reset(cpu, false);
	}
}

const struct cpumask *nmiwatch_scan_timer_get_cpus(void)
{
	return &watched_cpus;
}

int nmiwatch_scan_timer_get_scanner(void)
{
	return READ_ONCE(scanner_cpu);
}
