// SPDX-License-Identifier: GPL-2.0
/*
 * The scan: observe every CPU, update its stall state machine, and perform the
 * actions that it returns. Runs in the scan timer's interrupt or the NMI
 * timer's NMI, and never waits.
 */

#include <linux/kgdb.h>
#include <linux/ktime.h>
#include <asm/tsc.h>

#include "detector/incident.h"
#include "detector/lease.h"
#include "detector/panic.h"
#include "detector/profiler.h"
#include "detector/scan.h"
#include "host/heartbeat.h"
#include "host/ipi.h"
#include "host/policy.h"
#include "host/rcu.h"
#include "host/sample.h"
#include "host/stats.h"
#include "host/steal_time.h"
#include "nmi_timer/nmi_timer.h"

/* Written under the lease. */
static struct {
	atomic64_t time_ns;
	u64 generation;
	u64 threshold_ns;
	u64 missed_ns;		/* its own duration, if the kernel's clock was stopped */
	u64 sample_timeout_ns;
	struct nmiwatch_panic_veto veto;
	bool are_touches_tracked;
	bool was_quiet;
} last_scan;

static u64 get_duration_ns(const struct nmiwatch_scan *scan, int cpu,
			   const struct nmiwatch_stall *ended)
{
	return nmiwatch_stall_get_duration_ns(ended, nmiwatch_heartbeat_get_last_ns(cpu),
					      &scan->context);
}

static void end_stall(struct nmiwatch_scan *scan, int cpu,
		      const struct nmiwatch_observation *observed, u64 duration_ns)
{
	struct nmiwatch_cpu_monitor *monitor = nmiwatch_monitor_get(cpu);
	bool is_logged = nmiwatch_incident_flush_cpu(scan, cpu);

	nmiwatch_profiler_end(scan, cpu, observed);
	if (!monitor->reported_verdicts)
		return;

	nmiwatch_report_recovery(cpu, duration_ns, is_logged);
	WRITE_ONCE(monitor->reported_verdicts, 0);
	monitor->has_reported_panic = false;
}

static void begin_stall(const struct nmiwatch_scan *scan, int cpu)
{
	struct nmiwatch_cpu_monitor *monitor = nmiwatch_monitor_get(cpu);
	u64 now_ns = scan->context.now_ns;

	nmiwatch_stall_set_ping_delay(&monitor->stall, ktime_get_mono_fast_ns() - now_ns);
	monitor->rcu_sequence = nmiwatch_rcu_get_sequence();
	nmiwatch_report_suspect(cpu, monitor->stall.stalled_ns);
}

static struct nmiwatch_stall_record make_stall_record(int cpu)
{
	const struct nmiwatch_cpu_monitor *monitor = nmiwatch_monitor_get(cpu);

	return (struct nmiwatch_stall_record) {
		.stuck_ns = monitor->stall.stalled_ns,
		.steal_ns = nmiwatch_steal_time_is_available() ? monitor->stall.excluded_ns :
								 NMIWATCH_NEVER,
		.rcu_state = nmiwatch_rcu_get_state_name(monitor->rcu_sequence),
		.verdict = monitor->stall.verdict,
		.sample_count = monitor->stall.sample_count,
		.same_ip = nmiwatch_sample_get(cpu)->same_ip,
	};
}

static void perform_actions(struct nmiwatch_scan *scan, int cpu, unsigned int actions)
{
	struct nmiwatch_stall_record record;

	if (actions & NMIWATCH_STALL_BEGAN)
		begin_stall(scan, cpu);
	if (actions & NMIWATCH_SEND_PING)
		nmiwatch_ipi_send_ping(cpu);

	record = make_stall_record(cpu);
	if (actions & NMIWATCH_SEND_NMI)
		nmiwatch_sample_request(cpu, scan->regs);
	if (actions & NMIWATCH_REPORT)
		nmiwatch_incident_add_cpu(scan, cpu, &record);
}

static u64 read_due_ns(const struct nmiwatch_scan *scan, int cpu,
		       const struct nmiwatch_cpu_monitor *monitor)
{
	if (scan->is_clock_stopped)
		return NMIWATCH_NEVER;
	return nmiwatch_heartbeat_get_due_ns(cpu, monitor->timer_base);
}

static void complete_observation(struct nmiwatch_observation *observed,
				 const struct nmiwatch_scan *scan, int cpu)
{
	const struct nmiwatch_cpu_monitor *monitor = nmiwatch_monitor_get(cpu);

	/* In this order, so that a CPU that recovers between the reads is not timer-dead. */
	observed->irq_count = nmiwatch_heartbeat_get_irq_count(cpu);
	observed->due_ns = read_due_ns(scan, cpu, monitor);
	observed->touch_age_ns = nmiwatch_touch_get_age_ns(cpu, &scan->touches,
							   scan->context.elapsed_ns);
	observed->has_rcu_advanced = nmiwatch_rcu_has_advanced(monitor->rcu_sequence);
	observed->is_nmi_pending = nmiwatch_ipi_is_request_pending(cpu);
	observed->has_irqs_enabled = nmiwatch_sample_get(cpu)->regs.flags & X86_EFLAGS_IF;
	observed->is_waiting_for_lock = nmiwatch_sample_get(cpu)->is_waiting_for_lock;
	nmiwatch_steal_time_observe(cpu, &observed->steal);
}

static void schedule_for_suspect(struct nmiwatch_scan *scan, const struct nmiwatch_stall *stall)
{
	scan->next_scan_ns = min(scan->next_scan_ns,
				 nmiwatch_stall_get_next_scan_ns(stall, &scan->context));
	scan->next_verdict_ns = min(scan->next_verdict_ns,
				    nmiwatch_stall_get_next_verdict_ns(stall, &scan->context));
}

/* Returns false if the lease has been preempted. */
static noinline bool update_cpu(struct nmiwatch_scan *scan, int cpu,
				struct nmiwatch_observation *observed)
{
	struct nmiwatch_cpu_monitor *monitor = nmiwatch_monitor_get(cpu);
	struct nmiwatch_stall old = monitor->stall, new = old;
	unsigned int actions;

	complete_observation(observed, scan, cpu);
	actions = nmiwatch_stall_update(&new, observed, &scan->context);
	if (!nmiwatch_lease_is_held(scan->lease))
		return false;

	monitor->stall = new;
	scan->has_updated_cpu = true;
	nmiwatch_panic_veto_update(&scan->veto, &old, &new, &scan->context);
	last_scan.veto = scan->veto;

	if (actions & NMIWATCH_STALL_ENDED)
		end_stall(scan, cpu, observed, get_duration_ns(scan, cpu, &old));
	if (actions)
		perform_actions(scan, cpu, actions);
	if (!nmiwatch_stall_is_suspect(&new))
		return true;

	schedule_for_suspect(scan, &new);
	if (actions & NMIWATCH_STALL_BEGAN)
		nmiwatch_profiler_begin(scan, cpu, observed);
	else
		nmiwatch_profiler_update(scan, cpu, observed);
	return true;
}

/* Such a CPU has recovered, since it has run a hotplug callback or an IPI. */
static void end_stale_stalls(struct nmiwatch_scan *scan)
{
	/* No scan reads the steal time of an offline CPU, so that is still pending. */
	static const struct nmiwatch_observation unobserved = {
		.touch_age_ns = NMIWATCH_NEVER,
		.steal.is_preempted = true,
	};
	int cpu;

	for_each_cpu(cpu, &nmiwatch_stale_cpus) {
		struct nmiwatch_cpu_monitor *monitor = nmiwatch_monitor_get(cpu);
		struct nmiwatch_stall ended = monitor->stall;

		cpumask_clear_cpu(cpu, &nmiwatch_stale_cpus);
		nmiwatch_stall_reset(&monitor->stall);
		if (!nmiwatch_stall_is_suspect(&ended))
			continue;
		/* The time for which scans were stopped is no part of it. */
		end_stall(scan, cpu, &unobserved, scan->context.elapsed_ns ?
			  get_duration_ns(scan, cpu, &ended) : ended.duration_ns);
	}
}

/* Reads one cache line of a healthy CPU with a tick, and two of an idle one. */
static bool update_all_cpus(struct nmiwatch_scan *scan)
{
	const struct nmiwatch_scan_context *context = &scan->context;
	int own_timer_cpu = in_nmi() ? -1 : smp_processor_id();
	int cpu;

	end_stale_stalls(scan);
	for_each_cpu(cpu, cpu_online_mask) {
		const struct nmiwatch_cpu_monitor *monitor = nmiwatch_monitor_get(cpu);
		bool is_suspect = nmiwatch_stall_is_suspect(&monitor->stall);
		struct nmiwatch_observation observed;

		observed.due_ns = read_due_ns(scan, cpu, monitor);
		if (!is_suspect &&
		    (cpu == own_timer_cpu || nmiwatch_stall_is_ticking(observed.due_ns, context)))
			continue;

		observed.is_watched = READ_ONCE(monitor->is_watched);
		observed.is_rcu_watching = compat_rcu_is_watching(cpu, &observed.rcu_counter);
		if (!is_suspect && nmiwatch_stall_is_rcu_idle(&observed, context))
			continue;

		if (!update_cpu(scan, cpu, &observed))
			return false;
	}
	return true;
}

static bool is_known_waiter(int cpu)
{
	return nmiwatch_monitor_get(cpu)->stall.sample_count &&
	       nmiwatch_sample_get(cpu)->is_waiting_for_lock;
}

static void update_steal_time(struct nmiwatch_scan *scan)
{
	struct nmiwatch_scan_context *context = &scan->context;
	struct nmiwatch_steal_observation steal;
	int cpu;

	for_each_cpu(cpu, cpu_online_mask) {
		/* A scan without the lease would consume steal time that no scan then excludes. */
		if (!nmiwatch_lease_is_held(scan->lease))
			return;
		nmiwatch_steal_time_update(cpu);
		nmiwatch_steal_time_observe(cpu, &steal);
		if ((!steal.delta_ns && !steal.is_preempted) || is_known_waiter(cpu) ||
		    !nmiwatch_steal_time_may_hold_lock(cpu))
			continue;
		context->holder_steal_ns = max(context->holder_steal_ns, steal.delta_ns);
		/*
		 * With a quota of 1% no scan may find it running, but a delta shows that it
		 * has run. Older hosts also flag a halted vCPU, which is no suspect.
		 */
		context->is_holder_preempted |= steal.is_preempted && !steal.delta_ns &&
			nmiwatch_stall_is_suspect(&nmiwatch_monitor_get(cpu)->stall);
	}
}

static bool is_debugger_active(void)
{
#ifdef CONFIG_KGDB
	return atomic_read(&kgdb_active) != -1;
#else
	return false;
#endif
}

/* A short interval is not sufficient: a standby may have scanned since the NMI timer was armed. */
static bool is_clock_stopped(const struct nmiwatch_expiry *expiry, u64 now_ns, s64 interval_ns)
{
	return expiry && expiry->waited_ns &&
	       max_t(s64, interval_ns, now_ns - expiry->armed_ns) < (s64)expiry->waited_ns / 2;
}

/* The NMI timer is armed after a scan, so its clock misses the time that a report takes. */
static u64 get_missed_ns(const struct nmiwatch_scan *scan)
{
	if (!scan->is_clock_stopped || !tsc_khz || check_tsc_unstable())
		return 0;
	return mul_u64_u32_div(rdtsc() - scan->touches.tsc, NSEC_PER_MSEC, tsc_khz);
}

static void complete_context(struct nmiwatch_scan *scan, s64 interval_ns,
			     const struct nmiwatch_expiry *expiry)
{
	struct nmiwatch_scan_context *context = &scan->context;
	bool are_touches_tracked = nmiwatch_touch_get_tracking() != NMIWATCH_TOUCH_UNTRACKED;

	scan->is_clock_stopped = is_clock_stopped(expiry, context->now_ns, interval_ns);
	context->interval_ns = max_t(s64, interval_ns, 0);
	if (scan->is_clock_stopped) {
		context->stopped_ns = last_scan.missed_ns + expiry->waited_ns -
				      context->interval_ns;
		context->interval_ns += context->stopped_ns;
	}
	context->elapsed_ns = nmiwatch_timing_get_elapsed_ns(&context->timing,
							     context->interval_ns);
	context->panic_ns = nmiwatch_policy_get_panic_delay_ns(&context->timing);
	context->is_guest = nmiwatch_policy_is_guest();
	context->restart = are_touches_tracked != last_scan.are_touches_tracked ||
			   context->timing.threshold_ns != last_scan.threshold_ns;
	context->has_cpu_resumed = last_scan.veto.has_cpu_resumed;
	context->is_panic_vetoed = last_scan.veto.is_cpu_not_running;

	scan->generation = ++last_scan.generation;
	last_scan.veto = scan->veto;
	last_scan.are_touches_tracked = are_touches_tracked;
	last_scan.threshold_ns = context->timing.threshold_ns;

	/* A tickless CPU needs two observations to become a suspect, so make the second early. */
	if (context->elapsed_ns > context->timing.late_scan_ns)
		scan->next_scan_ns = min(scan->next_scan_ns, context->timing.silence_ns);
}

/**
 * nmiwatch_scan_run() - scan every CPU once
 * @timing: the current timeouts
 * @regs: registers of the code that the calling interrupt or NMI interrupted
 * @expiry: in the NMI timer's NMI, the time by that timer's own clock; else NULL.
 *          While every CPU is stuck, a narrow clocksource wraps and jiffies stop.
 *
 * Return: the time from now until the next scan is due.
 */
u64 nmiwatch_scan_run(const struct nmiwatch_timing *timing, struct pt_regs *regs,
		      const struct nmiwatch_expiry *expiry)
{
	u64 last_ns = nmiwatch_scan_get_last_ns();
	u64 now_ns = ktime_get_mono_fast_ns();
	struct nmiwatch_scan scan = {
		.context = { .timing = *timing, .now_ns = now_ns },
		.regs = regs,
		.next_scan_ns = timing->scan_interval_ns,
		.next_verdict_ns = NMIWATCH_NEVER,
		.sample_timeout_ns = NMIWATCH_NEVER,
	};
	u64 duration_ns;

	lockdep_assert_irqs_disabled();
	if (nmiwatch_panic_is_in_progress())
		return timing->scan_interval_ns;
	scan.lease = nmiwatch_lease_acquire(now_ns, timing->lease_timeout_ns);
	if (!scan.lease)
		return timing->scan_interval_ns;

	/* If other CPUs scanned while this one was delayed, they have counted the interval. */
	if ((u64)atomic64_cmpxchg(&last_scan.time_ns, last_ns, now_ns) != last_ns) {
		nmiwatch_lease_release(scan.lease);
		return timing->scan_interval_ns;
	}

	complete_context(&scan, now_ns - last_ns, expiry);
	nmiwatch_stats_add_scan(scan.context.elapsed_ns);

	nmiwatch_touch_view_begin(&scan.touches);
	if (nmiwatch_steal_time_is_available())
		update_steal_time(&scan);
	if (!is_debugger_active() && update_all_cpus(&scan)) {
		nmiwatch_touch_view_end(&scan.touches);
		nmiwatch_incident_advance(&scan);
	}

	duration_ns = max_t(s64, ktime_get_mono_fast_ns() - now_ns, 0);
	if (duration_ns > nmiwatch_stats.scan_max_ns && duration_ns < timing->pause_ns)
		nmiwatch_stats.scan_max_ns = duration_ns;
	last_scan.missed_ns = get_missed_ns(&scan);
	WRITE_ONCE(last_scan.sample_timeout_ns, scan.sample_timeout_ns);
	WRITE_ONCE(last_scan.was_quiet,
		   !scan.has_updated_cpu && scan.next_scan_ns == timing->scan_interval_ns);
	nmiwatch_lease_release(scan.lease);

	/* Wait as long as the scan took, up to suspect_period_ns, so that this CPU can work. */
	duration_ns = min(duration_ns, timing->suspect_period_ns);
	return max(scan.next_scan_ns - min(duration_ns, scan.next_scan_ns), duration_ns);
}

u64 nmiwatch_scan_get_last_ns(void)
{
	return atomic64_read(&last_scan.time_ns);
}

/* From the start of the last scan until the profiler must have sampled a suspect; or never. */
u64 nmiwatch_scan_get_sample_timeout_ns(void)
{
	return READ_ONCE(last_scan.sample_timeout_ns) ?: NMIWATCH_NEVER;
}

/* Otherwise an early scan could find a silent CPU just short of silence_ns, and delay its ping. */
bool nmiwatch_scan_may_run_early(void)
{
	return READ_ONCE(last_scan.was_quiet);
}
