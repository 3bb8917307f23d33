// SPDX-License-Identifier: GPL-2.0

#include <linux/kernel.h>

#include "core/timing.h"

/*
 * The scanner and one standby take 7 interrupts in each @warn, and 2.5 more with the source pmu.
 * If the scanner stalls, that standby scans within 0.8 @warn; the NMI timer expires only if it
 * has stalled too.
 */
static void apply_warning_time(struct nmiwatch_timing *timing, u64 warn)
{
	u64 sample = warn - min_t(u64, warn / 10, 20 * NSEC_PER_MSEC);

	timing->warn_ns = warn;
	timing->profile_sample_ns = min(timing->first_sample_ns, sample);
	timing->scan_interval_ns = min(timing->period_ns, warn / 5);
	timing->suspect_period_ns = min(timing->suspect_period_ns, warn / 5);
	timing->takeover_ns = min(timing->takeover_ns, warn / 10);
	timing->warn_standby_ns = min(timing->standby_ns, warn / 2);
	timing->nmi_timer_delay_ns = min(timing->nmi_timer_delay_ns, warn / 10 * 9);
	timing->nmi_resolution_ns = min(timing->nmi_resolution_ns, warn / 5 * 2);
	timing->timer_tolerance_ns = min(timing->timer_tolerance_ns, warn / 2);
	timing->silence_ns = max_t(u64, warn / 20, NMIWATCH_MIN_SILENCE_NS);
}

/* @warn_ms is ignored unless it is below @threshold_ms. */
void nmiwatch_timing_init(struct nmiwatch_timing *timing, u32 threshold_ms, u32 warn_ms)
{
	u64 threshold = (u64)threshold_ms * NSEC_PER_MSEC;
	u64 period = threshold / 10;

	*timing = (struct nmiwatch_timing) { .threshold_ns = threshold };
	timing->stock_panic_ns = 2 * threshold;
	timing->period_ns = period;
	timing->scan_interval_ns = period;
	timing->suspect_period_ns = period / 4;
	timing->timer_tolerance_ns = min_t(u64, period / 2, NMIWATCH_MAX_TICK_NS);
	timing->silence_ns = period / 2;
	timing->first_sample_ns = threshold / 2;
	timing->sample_lead_ns = min_t(u64, period / 4, 20 * NSEC_PER_MSEC);
	timing->ping_timeout_ns = threshold / 2;
	timing->nmi_timeout_ns = threshold / 4;
	timing->not_running_timeout_ns = 2 * threshold;
	timing->coalesce_window_ns = threshold / 25;
	timing->incident_lifetime_ns = 60 * threshold;
	timing->sampling_timeout_ns = threshold / 50;
	timing->nmi_timer_delay_ns = threshold / 5;
	timing->nmi_resolution_ns = period / 4;
	timing->console_write_ns = timing->stock_panic_ns + threshold / 2;

	/*
	 * Just above the soft-lockup timer's 2T/5, so that both share one
	 * interrupt. standby_ns + P + takeover_ns must stay below pause_ns, or
	 * a stuck scanner would count as a VM pause.
	 */
	timing->standby_ns = threshold / 100 * 41;
	timing->takeover_ns = period / 2;
	timing->late_scan_ns = period + timing->takeover_ns;
	timing->pause_ns = threshold / 10 * 6;

	if (warn_ms && warn_ms < threshold_ms)
		apply_warning_time(timing, (u64)warn_ms * NSEC_PER_MSEC);
	timing->lease_timeout_ns = max_t(u64, timing->scan_interval_ns, 25 * NSEC_PER_MSEC);
	/* It is skipped while its scan timer is due within a tick, and then observed twice. */
	timing->callback_age_ns = NMIWATCH_MAX_TICK_NS + timing->timer_tolerance_ns +
				  timing->silence_ns + 2 * timing->scan_interval_ns;
}

/* The part of @interval_ns between two scans that counts as stall time. */
u64 nmiwatch_timing_get_elapsed_ns(const struct nmiwatch_timing *timing, u64 interval_ns)
{
	return interval_ns > timing->pause_ns ? 0 : interval_ns;
}

/* The delay after @failure_count consecutive failures: 0, 2, 4, 8, ... seconds. */
unsigned int nmiwatch_timing_get_retry_s(unsigned int failure_count, unsigned int max_s)
{
	return failure_count < 2 ? 0 : min(1U << min(failure_count - 1, 31U), max_s);
}
