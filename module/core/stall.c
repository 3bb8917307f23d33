// SPDX-License-Identifier: GPL-2.0
/*
 * stall.h has the transition table. Stall time is the sum of the intervals
 * between scans, not a difference of timestamps, so that a pause can count as 0.
 */

#include <linux/kernel.h>

#include "core/stall.h"

static void discard_samples(struct nmiwatch_stall *stall)
{
	stall->sample_count = 0;
	if (stall->irq_state == NMIWATCH_IRQ_BLOCKED)
		stall->irq_state = NMIWATCH_IRQ_MASKED;
	stall->verdict = NMIWATCH_NO_VERDICT;
}

static void restart_stall_time(struct nmiwatch_stall *stall, u64 age_ns)
{
	stall->stalled_ns = min(stall->stalled_ns, age_ns);
	stall->silent_ns = min(stall->silent_ns, age_ns);
	stall->own_steal_ns = 0;
	stall->holder_steal_ns = 0;
	stall->excluded_ns = 0;
	discard_samples(stall);
}

static void update_silence(struct nmiwatch_stall *stall,
			   const struct nmiwatch_observation *observed, u64 elapsed_ns)
{
	bool has_progress = observed->irq_count != stall->irq_count ||
			    observed->rcu_counter != stall->rcu_counter;

	stall->irq_count = observed->irq_count;
	stall->rcu_counter = observed->rcu_counter;
	stall->silent_ns = has_progress ? 0 : stall->silent_ns + elapsed_ns;
}

static bool is_suspicious(const struct nmiwatch_stall *stall,
			  const struct nmiwatch_observation *observed,
			  const struct nmiwatch_scan_context *context)
{
	if (nmiwatch_stall_is_ticking(observed->due_ns, context) ||
	    nmiwatch_stall_is_rcu_idle(observed, context))
		return false;
	if (nmiwatch_stall_is_overdue(observed->due_ns, context))
		return true;
	/* After a late scan, a second observation would exceed the latency bound. */
	if (observed->is_watched && context->elapsed_ns > context->timing.late_scan_ns)
		return true;
	return stall->silent_ns >= context->timing.silence_ns;
}

static unsigned int update_healthy(struct nmiwatch_stall *stall,
				   const struct nmiwatch_observation *observed,
				   const struct nmiwatch_scan_context *context)
{
	u64 age_ns = 0, duration_ns;

	update_silence(stall, observed, context->elapsed_ns);
	if (!is_suspicious(stall, observed, context))
		return 0;

	/* An expiry that was overdue at the last scan was set in the past, and dates nothing. */
	if (nmiwatch_stall_is_overdue(observed->due_ns, context) &&
	    !nmiwatch_stall_is_overdue(observed->due_ns + context->elapsed_ns, context))
		age_ns = min(context->now_ns - observed->due_ns, context->elapsed_ns);
	duration_ns = age_ns ?: max(stall->silent_ns, context->stopped_ns);
	age_ns = context->restart ? 0 : min(age_ns, observed->touch_age_ns);
	age_ns -= min(observed->steal.delta_ns, age_ns);

	*stall = (struct nmiwatch_stall) {
		.phase = NMIWATCH_PHASE_SUSPECT,
		.stalled_ns = age_ns,
		.blamed_ns = context->has_cpu_resumed ? 0 : age_ns,
		.duration_ns = duration_ns,
		.silent_ns = age_ns,
		.peak_ns = age_ns,
		.holder_steal_ns = min(context->holder_steal_ns, age_ns),
		.due_ns = observed->due_ns,
		.irq_count = observed->irq_count,
	};
	return NMIWATCH_STALL_BEGAN | NMIWATCH_SEND_PING;
}

/* Only the timer interrupt ends a stall, so an interrupt storm does not. */
static bool has_recovered(const struct nmiwatch_stall *stall,
			  const struct nmiwatch_observation *observed,
			  const struct nmiwatch_scan_context *context)
{
	return observed->irq_count != stall->irq_count &&
	       (observed->due_ns != stall->due_ns ||
		!nmiwatch_stall_is_overdue(observed->due_ns, context));
}

static unsigned int update_irq_state(struct nmiwatch_stall *stall,
				     const struct nmiwatch_observation *observed,
				     const struct nmiwatch_scan_context *context)
{
	bool has_replied = observed->irq_count != stall->irq_count;
	bool was_served = stall->irq_state == NMIWATCH_IRQ_SERVED;
	bool is_served;

	if (has_replied) {
		stall->irq_count = observed->irq_count;
		stall->silent_ns = 0;
		stall->stalled_ns = min(stall->stalled_ns, context->now_ns - observed->due_ns);
	}

	/*
	 * A CPU that recovers or resumes takes the ping before its timer, so
	 * samples from before the transition do not describe the new state.
	 */
	is_served = has_replied ||
		    (was_served && stall->silent_ns < context->timing.ping_timeout_ns);
	if (is_served != was_served) {
		stall->irq_state = is_served ? NMIWATCH_IRQ_SERVED : NMIWATCH_IRQ_MASKED;
		discard_samples(stall);
	}
	return has_replied ? NMIWATCH_SEND_PING : 0;
}

static bool has_nmi_timed_out(const struct nmiwatch_stall *stall,
			      const struct nmiwatch_timing *timing)
{
	return stall->nmi_state != NMIWATCH_NMI_IDLE &&
	       stall->sample_age_ns >= timing->nmi_timeout_ns;
}

static bool is_not_running(const struct nmiwatch_stall *stall,
			   const struct nmiwatch_observation *observed,
			   const struct nmiwatch_scan_context *context)
{
	if (context->is_guest)
		return stall->not_running_ns >= context->timing.nmi_timeout_ns;
	return !observed->is_rcu_watching || observed->has_rcu_advanced;
}

static void update_nmi_state(struct nmiwatch_stall *stall,
			     const struct nmiwatch_observation *observed,
			     const struct nmiwatch_scan_context *context)
{
	/* Add at most period_ns per scan, so that one VM pause cannot reach nmi_timeout_ns. */
	u64 elapsed_ns = min(context->elapsed_ns, context->timing.period_ns);
	bool is_running = observed->steal.is_running_in_nmi;

	stall->sample_age_ns += elapsed_ns;
	stall->was_nmi_pending = observed->is_nmi_pending && !is_running;
	if (stall->nmi_state == NMIWATCH_NMI_IDLE)
		return;
	stall->not_running_ns = is_running ? 0 : stall->not_running_ns + elapsed_ns;

	if (!observed->is_nmi_pending) {
		if (stall->irq_state == NMIWATCH_IRQ_MASKED && observed->has_irqs_enabled)
			stall->irq_state = NMIWATCH_IRQ_BLOCKED;
		stall->nmi_state = NMIWATCH_NMI_IDLE;
		stall->sample_age_ns = 0;
		stall->not_running_ns = 0;
		stall->sample_count = min(stall->sample_count + 1, 2);
	} else if (has_nmi_timed_out(stall, &context->timing) &&
		   is_not_running(stall, observed, context)) {
		stall->nmi_state = NMIWATCH_NMI_NOT_RUNNING;
	} else if (is_running) {
		stall->nmi_state = NMIWATCH_NMI_SENT;
	}
}

static bool is_waiter(const struct nmiwatch_stall *stall,
		      const struct nmiwatch_observation *observed)
{
	return stall->sample_count && observed->is_waiting_for_lock;
}

/* The host adds the steal time of a vCPU that is preempted now only when it resumes. */
static bool is_steal_time_pending(const struct nmiwatch_stall *stall,
				  const struct nmiwatch_observation *observed,
				  const struct nmiwatch_scan_context *context)
{
	if (stall->nmi_state == NMIWATCH_NMI_NOT_RUNNING)
		return false;
	if (stall->nmi_state == NMIWATCH_NMI_SENT && observed->steal.is_preempted &&
	    !observed->steal.is_running_in_nmi)
		return true;
	return is_waiter(stall, observed) && context->is_holder_preempted;
}

/* Not the sum of both steal times: a waiter and a holder may be descheduled together. */
static void exclude_steal_time(struct nmiwatch_stall *stall,
			       const struct nmiwatch_observation *observed,
			       const struct nmiwatch_scan_context *context)
{
	u64 steal_ns;

	stall->own_steal_ns += observed->steal.delta_ns;
	stall->holder_steal_ns += context->holder_steal_ns;
	steal_ns = max(stall->own_steal_ns,
		       is_waiter(stall, observed) ? stall->holder_steal_ns : 0);
	steal_ns = nmiwatch_get_remaining_ns(steal_ns, stall->excluded_ns);

	stall->excluded_ns += steal_ns;
	stall->stalled_ns = nmiwatch_get_remaining_ns(stall->stalled_ns, steal_ns);
	stall->blamed_ns = nmiwatch_get_remaining_ns(stall->blamed_ns, steal_ns);
	stall->peak_ns = nmiwatch_get_remaining_ns(stall->peak_ns, steal_ns);

	/* Steal time is current only once the vCPU has run, so a verdict needs a late sample. */
	if (stall->excluded_ns && !stall->verdict && stall->sample_count > 1 &&
	    nmiwatch_stall_get_next_verdict_ns(stall, context) > context->timing.sample_lead_ns) {
		stall->sample_count = 1;
		if (stall->nmi_state == NMIWATCH_NMI_IDLE)
			stall->sample_age_ns = context->timing.period_ns;
	}
}

static void update_stage(struct nmiwatch_stall *stall, const struct nmiwatch_scan_context *context)
{
	const struct nmiwatch_timing *timing = &context->timing;

	if (stall->blamed_ns >= timing->stock_panic_ns &&
	    (!context->panic_ns || stall->stage == NMIWATCH_STAGE_EXEMPT)) {
		stall->stage = NMIWATCH_STAGE_EXEMPT;
	} else if (!context->panic_ns || context->is_panic_vetoed ||
		   stall->blamed_ns + timing->sample_lead_ns < context->panic_ns) {
		stall->stage = NMIWATCH_STAGE_REPORT;
	} else if (stall->stage != NMIWATCH_STAGE_PANIC) {
		stall->stage = NMIWATCH_STAGE_PANIC;
		if (stall->verdict)
			stall->sample_count = min_t(u8, stall->sample_count, 1);
		stall->verdict = NMIWATCH_NO_VERDICT;
	}
}

static bool is_sample_due(const struct nmiwatch_stall *stall, const struct nmiwatch_timing *timing)
{
	if (stall->nmi_state != NMIWATCH_NMI_IDLE || stall->verdict)
		return false;
	if (!stall->sample_count)
		return stall->stalled_ns >= timing->first_sample_ns;
	return stall->sample_count == 1 && stall->sample_age_ns >= timing->period_ns &&
	       stall->stalled_ns + timing->sample_lead_ns >= timing->threshold_ns;
}

/* The time towards a panic restarts now. This vCPU may have stopped since its last sample. */
static bool must_check_running(const struct nmiwatch_stall *stall,
			       const struct nmiwatch_scan_context *context)
{
	return context->has_cpu_resumed && context->is_guest && context->panic_ns &&
	       stall->verdict && stall->nmi_state == NMIWATCH_NMI_IDLE;
}

static enum nmiwatch_verdict get_verdict(const struct nmiwatch_stall *stall,
					 const struct nmiwatch_scan_context *context)
{
	if (nmiwatch_stall_get_next_verdict_ns(stall, context))
		return NMIWATCH_NO_VERDICT;
	if (has_nmi_timed_out(stall, &context->timing))
		return stall->nmi_state == NMIWATCH_NMI_NOT_RUNNING ? NMIWATCH_NOT_RUNNING :
								      NMIWATCH_NO_RESPONSE;
	if (stall->sample_count < 2)
		return NMIWATCH_NO_VERDICT;
	if (stall->irq_state == NMIWATCH_IRQ_SERVED)
		return NMIWATCH_TIMER_DEAD;
	return stall->irq_state == NMIWATCH_IRQ_BLOCKED ? NMIWATCH_IRQS_BLOCKED : NMIWATCH_IRQS_OFF;
}

/* The steal time since the last scan may have come after the touch. */
static void apply_touch(struct nmiwatch_stall *stall, const struct nmiwatch_observation *observed,
			const struct nmiwatch_scan_context *context)
{
	u64 age_ns = nmiwatch_get_remaining_ns(observed->touch_age_ns, observed->steal.delta_ns);

	restart_stall_time(stall, age_ns);
	stall->holder_steal_ns = min(context->holder_steal_ns, age_ns);
}

static unsigned int update_suspect(struct nmiwatch_stall *stall,
				   const struct nmiwatch_observation *observed,
				   const struct nmiwatch_scan_context *context)
{
	const struct nmiwatch_timing *timing = &context->timing;
	/* A vCPU that the host has blocked, and not preempted, gets no steal time. */
	bool was_blocked = stall->nmi_state == NMIWATCH_NMI_NOT_RUNNING &&
			   observed->steal.delta_ns < stall->not_running_ns / 2;
	u64 elapsed_ns = context->elapsed_ns;
	unsigned int actions;

	/* A stall that no timer dates starts when its first ping was sent. */
	if (!stall->stalled_ns)
		elapsed_ns -= min(stall->ping_delay_ns, elapsed_ns);
	stall->ping_delay_ns = 0;

	stall->stalled_ns += elapsed_ns;
	stall->blamed_ns += elapsed_ns;
	stall->silent_ns += elapsed_ns;
	stall->duration_ns += context->interval_ns;
	actions = update_irq_state(stall, observed, context);
	update_nmi_state(stall, observed, context);
	if (stall->verdict == NMIWATCH_NOT_RUNNING && stall->nmi_state != NMIWATCH_NMI_NOT_RUNNING)
		stall->verdict = NMIWATCH_NO_VERDICT;
	exclude_steal_time(stall, observed, context);

	if (context->restart || (was_blocked && stall->nmi_state != NMIWATCH_NMI_NOT_RUNNING))
		restart_stall_time(stall, 0);
	else if (observed->touch_age_ns != NMIWATCH_NEVER)
		apply_touch(stall, observed, context);
	stall->peak_ns = max(stall->peak_ns, stall->stalled_ns);
	stall->blamed_ns = context->has_cpu_resumed ? 0 : min(stall->blamed_ns, stall->stalled_ns);
	update_stage(stall, context);

	if (is_sample_due(stall, timing) || must_check_running(stall, context)) {
		stall->nmi_state = NMIWATCH_NMI_SENT;
		stall->sample_age_ns = 0;
		actions |= NMIWATCH_SEND_NMI;
	}
	if (!stall->verdict && !is_steal_time_pending(stall, observed, context)) {
		stall->verdict = get_verdict(stall, context);
		if (stall->verdict)
			actions |= NMIWATCH_REPORT;
	}
	return actions;
}

/* Returns the actions that the caller must perform. */
unsigned int nmiwatch_stall_update(struct nmiwatch_stall *stall,
				   const struct nmiwatch_observation *observed,
				   const struct nmiwatch_scan_context *context)
{
	if (!nmiwatch_stall_is_suspect(stall))
		return update_healthy(stall, observed, context);
	if (!has_recovered(stall, observed, context))
		return update_suspect(stall, observed, context);

	/* The next stall may have begun already. */
	*stall = (struct nmiwatch_stall) { .irq_count = stall->irq_count };
	return NMIWATCH_STALL_ENDED | update_healthy(stall, observed, context);
}

void nmiwatch_stall_reset(struct nmiwatch_stall *stall)
{
	*stall = (struct nmiwatch_stall) {};
}

/* For NMIWATCH_STALL_BEGAN: the first ping is sent @delay_ns after context->now_ns. */
void nmiwatch_stall_set_ping_delay(struct nmiwatch_stall *stall, s64 delay_ns)
{
	stall->ping_delay_ns = max_t(s64, delay_ns, 0);
}

/* The time until a suspect can get its next verdict, or NMIWATCH_NEVER. */
u64 nmiwatch_stall_get_next_verdict_ns(const struct nmiwatch_stall *stall,
				       const struct nmiwatch_scan_context *context)
{
	u64 until_panic_ns = nmiwatch_get_remaining_ns(context->panic_ns, stall->blamed_ns);

	if (stall->verdict)
		return until_panic_ns ?: NMIWATCH_NEVER;
	if (stall->stage == NMIWATCH_STAGE_PANIC)
		return until_panic_ns;
	return nmiwatch_get_remaining_ns(context->timing.threshold_ns, stall->stalled_ns);
}

/* The time until a suspect needs its next update. */
u64 nmiwatch_stall_get_next_scan_ns(const struct nmiwatch_stall *stall,
				    const struct nmiwatch_scan_context *context)
{
	const struct nmiwatch_timing *timing = &context->timing;
	u64 verdict_ns = nmiwatch_stall_get_next_verdict_ns(stall, context);
	const u64 events_ns[] = {
		nmiwatch_get_remaining_ns(timing->first_sample_ns, stall->stalled_ns),
		nmiwatch_get_remaining_ns(verdict_ns, timing->sample_lead_ns),
		verdict_ns,
	};
	/* Proportional to the stall time, so that a near miss is measured to within 25%. */
	u64 next_ns = clamp(stall->stalled_ns / 4, NMIWATCH_POLL_NS, timing->suspect_period_ns);
	size_t i;

	for (i = 0; i < ARRAY_SIZE(events_ns); i++) {
		if (events_ns[i])
			next_ns = min(next_ns, events_ns[i]);
	}
	if (!stall->verdict && stall->nmi_state != NMIWATCH_NMI_IDLE)
		next_ns = min(next_ns, max(stall->sample_age_ns, NMIWATCH_POLL_NS));
	return next_ns;
}

/*
 * For NMIWATCH_STALL_ENDED, with the state before the update. A scan timer that
 * was overdue ran when the stall ended, at @heartbeat_ns.
 */
u64 nmiwatch_stall_get_duration_ns(const struct nmiwatch_stall *ended, u64 heartbeat_ns,
				   const struct nmiwatch_scan_context *context)
{
	u64 healthy_ns = context->now_ns - heartbeat_ns;

	return ended->duration_ns + context->interval_ns -
	       (healthy_ns <= context->interval_ns ? healthy_ns : 0);
}
