// SPDX-License-Identifier: GPL-2.0

#include <linux/kernel.h>

#include "core/profile.h"

const u32 nmiwatch_near_miss_bounds_ms[] = { 10, 20, 50, 100, 200, 500, 1000, 2000, 5000, 10000 };

static u64 get_bucket_bound_ns(unsigned int bucket)
{
	if (bucket == ARRAY_SIZE(nmiwatch_near_miss_bounds_ms))
		return NMIWATCH_NEVER;
	return (u64)nmiwatch_near_miss_bounds_ms[bucket] * NSEC_PER_MSEC;
}

unsigned int nmiwatch_profile_get_bucket(u64 duration_ns)
{
	unsigned int bucket = 0;

	while (duration_ns > get_bucket_bound_ns(bucket))
		bucket++;
	return bucket;
}

/* Returns the steal time that is new since the last scan. As in stall.c, it is not a sum. */
static u64 update_steal_time(struct nmiwatch_profile *profile,
			     const struct nmiwatch_observation *observed,
			     const struct nmiwatch_scan_context *context)
{
	bool is_waiter = profile->has_stack && observed->is_waiting_for_lock;
	u64 steal_ns;

	profile->own_steal_ns += observed->steal.delta_ns;
	profile->holder_steal_ns += context->holder_steal_ns;
	steal_ns = max(profile->own_steal_ns, is_waiter ? profile->holder_steal_ns : 0);
	steal_ns = nmiwatch_get_remaining_ns(steal_ns, profile->excluded_ns);
	profile->excluded_ns += steal_ns;
	return steal_ns;
}

/* @touch_age_ns is that of a touch within @elapsed_ns, or NMIWATCH_NEVER. */
static void add_time(struct nmiwatch_profile *profile, u64 elapsed_ns, u64 steal_ns,
		     u64 touch_age_ns)
{
	u64 added_ns = elapsed_ns + profile->deferred_ns;
	u64 untouched_ns = nmiwatch_get_remaining_ns(profile->untouched_ns + added_ns, steal_ns);

	if (touch_age_ns != NMIWATCH_NEVER) {
		profile->peak_ns = max(profile->peak_ns, min(profile->untouched_ns, untouched_ns));
		untouched_ns = min(untouched_ns, nmiwatch_get_remaining_ns(touch_age_ns, steal_ns));
	}
	profile->duration_ns = nmiwatch_get_remaining_ns(profile->duration_ns + added_ns, steal_ns);
	profile->untouched_ns = untouched_ns;
	profile->deferred_ns = 0;
}

/* The host adds the steal time of a vCPU that is preempted now only when it resumes. */
static bool is_steal_time_pending(const struct nmiwatch_observation *observed)
{
	return observed->steal.is_preempted && !observed->steal.delta_ns;
}

static void advance_time(struct nmiwatch_profile *profile, u64 elapsed_ns,
			 const struct nmiwatch_observation *observed,
			 const struct nmiwatch_scan_context *context)
{
	u64 steal_ns = update_steal_time(profile, observed, context);

	profile->last_seen_ns = context->now_ns;
	if (is_steal_time_pending(observed) && !steal_ns &&
	    observed->touch_age_ns == NMIWATCH_NEVER)
		profile->deferred_ns += elapsed_ns;
	else
		add_time(profile, elapsed_ns, steal_ns, observed->touch_age_ns);
}

static unsigned int check_sample(const struct nmiwatch_profile *profile,
				 const struct nmiwatch_timing *timing)
{
	return timing->warn_ns && profile->duration_ns >= timing->profile_sample_ns ?
	       NMIWATCH_PROFILE_SAMPLE : 0;
}

static unsigned int check_warning(struct nmiwatch_profile *profile,
				  const struct nmiwatch_timing *timing)
{
	if (!timing->warn_ns || profile->has_warned || !profile->has_stack ||
	    profile->untouched_ns < timing->warn_ns)
		return 0;
	profile->has_warned = true;
	return NMIWATCH_PROFILE_WARN;
}

/* The age of a missed expiry. One that is older than @max_age_ns was set in the past. */
static u64 get_age_ns(u64 due_ns, u64 max_age_ns, const struct nmiwatch_scan_context *context)
{
	u64 age_ns = nmiwatch_get_remaining_ns(context->now_ns, due_ns);

	return context->elapsed_ns && age_ns <= context->elapsed_ns + max_age_ns ? age_ns : 0;
}

/**
 * nmiwatch_profile_begin() - start to measure a stall
 * @profile: the state that the CPU's previous stall has left
 * @observed: the observation that has made the CPU a suspect
 * @callback_due_ns: the expiry of the timer whose callback it runs, or NMIWATCH_NEVER
 * @touch_age_ns: of its last touch, even one before the last scan; or NMIWATCH_NEVER
 * @context: the scan
 *
 * Return: the actions that the caller must perform.
 */
unsigned int nmiwatch_profile_begin(struct nmiwatch_profile *profile,
				    const struct nmiwatch_observation *observed,
				    u64 callback_due_ns, u64 touch_age_ns,
				    const struct nmiwatch_scan_context *context)
{
	const struct nmiwatch_timing *timing = &context->timing;
	u64 age_ns = max(get_age_ns(observed->due_ns, timing->timer_tolerance_ns, context),
			 get_age_ns(callback_due_ns, timing->callback_age_ns, context));

	/* A CPU that has just recovered runs the timers that its previous stall has delayed. */
	age_ns = min(age_ns, nmiwatch_get_remaining_ns(context->now_ns, profile->last_seen_ns));
	*profile = (struct nmiwatch_profile) { .irq_count = observed->irq_count };
	advance_time(profile, age_ns, observed, context);
	profile->untouched_ns = min(profile->untouched_ns, touch_age_ns);
	return check_sample(profile, timing);
}

/* After nmiwatch_profile_begin(): a stall that no timer dates starts at its first ping. */
void nmiwatch_profile_set_ping_time(struct nmiwatch_profile *profile, u64 ping_ns)
{
	if (!profile->duration_ns && !profile->deferred_ns)
		profile->last_seen_ns = max(profile->last_seen_ns, ping_ns);
}

/* A CPU that has replied to its ping was healthy until it missed its timer. */
static void apply_reply(struct nmiwatch_profile *profile,
			const struct nmiwatch_observation *observed,
			const struct nmiwatch_scan_context *context)
{
	if (observed->irq_count == profile->irq_count)
		return;
	profile->irq_count = observed->irq_count;
	profile->duration_ns = min(profile->duration_ns, context->now_ns - observed->due_ns);
	profile->untouched_ns = min(profile->untouched_ns, profile->duration_ns);
}

/* For each later scan that observes the stall. Returns the actions. */
unsigned int nmiwatch_profile_update(struct nmiwatch_profile *profile,
				     const struct nmiwatch_observation *observed,
				     const struct nmiwatch_marker_observation *marker,
				     const struct nmiwatch_scan_context *context)
{
	u64 unseen_ns = nmiwatch_get_remaining_ns(context->now_ns, profile->last_seen_ns);

	profile->has_stack = marker->is_set;
	advance_time(profile, min(context->elapsed_ns, unseen_ns + context->stopped_ns), observed,
		     context);
	apply_reply(profile, observed, context);
	if (!marker->is_set)
		return check_sample(profile, &context->timing);
	if (observed->is_nmi_pending ||
	    (observed->is_waiting_for_lock && context->is_holder_preempted))
		return 0;
	return check_warning(profile, &context->timing);
}

/* For the scan that observes the recovery. The durations are then final. Returns the actions. */
unsigned int nmiwatch_profile_end(struct nmiwatch_profile *profile,
				  const struct nmiwatch_observation *observed,
				  const struct nmiwatch_marker_observation *marker,
				  const struct nmiwatch_scan_context *context)
{
	const struct nmiwatch_timing *timing = &context->timing;
	u64 end_ns = max(profile->last_seen_ns, marker->is_set ? marker->end_ns : 0);
	u64 tail_ns = nmiwatch_timing_get_elapsed_ns(timing, end_ns - profile->last_seen_ns);
	/* A later touch is no part of the stall: printing its warning touches the watchdog. */
	bool is_touched = observed->touch_age_ns != NMIWATCH_NEVER &&
			  context->now_ns - observed->touch_age_ns < end_ns;
	unsigned int actions = 0;

	/* An NMI that was delayed until the stall had ended shows IRQs enabled. */
	profile->has_stack = marker->is_set && !observed->is_nmi_pending &&
			     (profile->has_stack || !observed->has_irqs_enabled);

	/* It has resumed since this scan read its steal time. */
	if (profile->deferred_ns && is_steal_time_pending(observed)) {
		profile->deferred_ns = 0;
		tail_ns = 0;
	}
	add_time(profile, tail_ns, update_steal_time(profile, observed, context),
		 is_touched ? 0 : NMIWATCH_NEVER);
	profile->peak_ns = max(profile->peak_ns, profile->untouched_ns);
	profile->last_seen_ns = end_ns;

	if (observed->touch_age_ns == NMIWATCH_NEVER)
		actions = check_warning(profile, timing);
	if (timing->warn_ns && profile->duration_ns >= timing->warn_ns)
		actions |= NMIWATCH_PROFILE_RECORD;
	return actions;
}

/* The time after which a sample would be too late for warn_ns, or NMIWATCH_NEVER. */
u64 nmiwatch_profile_get_sample_timeout_ns(const struct nmiwatch_profile *profile,
					   const struct nmiwatch_timing *timing)
{
	if (profile->duration_ns >= timing->profile_sample_ns)
		return NMIWATCH_NEVER;
	return timing->warn_ns - profile->duration_ns;
}

/* The time until the stall needs its next update, or NMIWATCH_NEVER. */
u64 nmiwatch_profile_get_next_scan_ns(const struct nmiwatch_profile *profile,
				      const struct nmiwatch_timing *timing)
{
	u64 untouched_ns = profile->untouched_ns;
	u64 next_ns = NMIWATCH_NEVER;

	if (profile->deferred_ns)
		return NMIWATCH_NEVER;
	/* Without a marker, only a scan after a bucket's bound shows that it has been exceeded. */
	if (!profile->has_stack)
		next_ns = get_bucket_bound_ns(nmiwatch_profile_get_bucket(untouched_ns)) -
			  untouched_ns + 1;
	if (!timing->warn_ns || profile->has_warned)
		return next_ns;
	if (profile->duration_ns < timing->profile_sample_ns)
		return min(next_ns, timing->profile_sample_ns - profile->duration_ns);
	if (untouched_ns < timing->warn_ns)
		return min(next_ns, timing->warn_ns - untouched_ns);
	/* The sample is pending. */
	return min(next_ns, max(untouched_ns - timing->warn_ns, NMIWATCH_POLL_NS));
}
