// SPDX-License-Identifier: GPL-2.0
/* Performs the actions of core/profile.c. The caller holds the scan's lease. */

#include <linux/ktime.h>

#include "detector/profiler.h"
#include "host/heartbeat.h"
#include "host/marker.h"
#include "host/rcu.h"
#include "host/sample.h"
#include "host/stats.h"
#include "host/steal_time.h"
#include "report/stalls.h"

static void report_warning(int cpu)
{
	struct nmiwatch_cpu_monitor *monitor = nmiwatch_monitor_get(cpu);
	struct nmiwatch_stall_record record = {
		.stuck_ns = monitor->profile.untouched_ns,
		.steal_ns = nmiwatch_steal_time_is_available() ? monitor->profile.excluded_ns :
								 NMIWATCH_NEVER,
		.rcu_state = nmiwatch_rcu_get_state_name(monitor->rcu_sequence),
		.sample_count = 1,
	};

	monitor->is_warning_logged = nmiwatch_report_warning(cpu, &record);
}

static void perform_actions(struct nmiwatch_scan *scan, int cpu, unsigned int actions)
{
	const struct nmiwatch_cpu_monitor *monitor = nmiwatch_monitor_get(cpu);

	if (actions & NMIWATCH_PROFILE_SAMPLE) {
		nmiwatch_marker_request(cpu);
		nmiwatch_sample_request(cpu, scan->regs);
	}
	if (actions & NMIWATCH_PROFILE_WARN)
		report_warning(cpu);
	if (actions & NMIWATCH_PROFILE_RECORD)
		nmiwatch_stalls_record(cpu, &monitor->profile, monitor->is_warning_logged);
}

static void schedule_update(struct nmiwatch_scan *scan, const struct nmiwatch_profile *profile)
{
	const struct nmiwatch_timing *timing = &scan->context.timing;

	scan->next_scan_ns = min(scan->next_scan_ns,
				 nmiwatch_profile_get_next_scan_ns(profile, timing));
	scan->sample_timeout_ns = min(scan->sample_timeout_ns,
				      nmiwatch_profile_get_sample_timeout_ns(profile, timing));
}

/* After the first ping has been sent. */
void nmiwatch_profiler_begin(struct nmiwatch_scan *scan, int cpu,
			     const struct nmiwatch_observation *observed)
{
	struct nmiwatch_cpu_monitor *monitor = nmiwatch_monitor_get(cpu);
	u64 callback_due_ns = nmiwatch_heartbeat_get_callback_due_ns(monitor->timer_base);
	u64 touch_age_ns = nmiwatch_touch_get_last_age_ns(cpu, &scan->touches);
	unsigned int actions;

	actions = nmiwatch_profile_begin(&monitor->profile, observed, callback_due_ns, touch_age_ns,
					 &scan->context);
	nmiwatch_profile_set_ping_time(&monitor->profile, ktime_get_mono_fast_ns());
	monitor->is_warning_logged = false;
	perform_actions(scan, cpu, actions);
	schedule_update(scan, &monitor->profile);
}

void nmiwatch_profiler_update(struct nmiwatch_scan *scan, int cpu,
			      const struct nmiwatch_observation *observed)
{
	struct nmiwatch_profile *profile = &nmiwatch_monitor_get(cpu)->profile;
	struct nmiwatch_marker_observation marker = nmiwatch_marker_observe(cpu);

	perform_actions(scan, cpu,
			nmiwatch_profile_update(profile, observed, &marker, &scan->context));
	schedule_update(scan, profile);
}

/* While reported_verdicts is still that of the stall. */
void nmiwatch_profiler_end(struct nmiwatch_scan *scan, int cpu,
			   const struct nmiwatch_observation *observed)
{
	struct nmiwatch_cpu_monitor *monitor = nmiwatch_monitor_get(cpu);
	struct nmiwatch_marker_observation marker = nmiwatch_marker_observe(cpu);

	nmiwatch_marker_clear(cpu);
	perform_actions(scan, cpu,
			nmiwatch_profile_end(&monitor->profile, observed, &marker, &scan->context));
	nmiwatch_stats_add_stall(monitor->profile.peak_ns, !monitor->reported_verdicts);
}
