// SPDX-License-Identifier: GPL-2.0

#include <linux/kernel.h>

#include "core/panic_decision.h"

/* The blamed time at which a stall panics, or 0 for never. */
u64 nmiwatch_panic_get_delay_ns(enum nmiwatch_panic_setting setting, bool would_stock_panic,
				const struct nmiwatch_timing *timing)
{
	if (setting == NMIWATCH_PANIC_AUTO)
		return would_stock_panic ? timing->stock_panic_ns : 0;
	return setting == NMIWATCH_PANIC_ALWAYS ? timing->threshold_ns : 0;
}

/* Without ARAT another CPU serves an idle CPU's timers, so timer-dead may not be its fault. */
bool nmiwatch_panic_is_eligible(const struct nmiwatch_stall *stall, bool is_watched, bool has_arat)
{
	if (stall->stage != NMIWATCH_STAGE_PANIC ||
	    stall->verdict == NMIWATCH_NO_VERDICT || stall->verdict == NMIWATCH_NOT_RUNNING)
		return false;
	return is_watched && (stall->verdict != NMIWATCH_TIMER_DEAD || has_arat);
}

/* On bare metal a CPU that is not running may be dead, so its veto has a timeout. */
static bool is_vetoing(const struct nmiwatch_stall *stall,
		       const struct nmiwatch_scan_context *context)
{
	return stall->nmi_state == NMIWATCH_NMI_NOT_RUNNING &&
	       (context->is_guest || stall->peak_ns < context->timing.not_running_timeout_ns);
}

/* Adds one CPU, whose state this scan has changed from @old to @new. */
void nmiwatch_panic_veto_update(struct nmiwatch_panic_veto *veto,
				const struct nmiwatch_stall *old, const struct nmiwatch_stall *new,
				const struct nmiwatch_scan_context *context)
{
	bool was_vetoing = is_vetoing(old, context);

	veto->is_cpu_not_running |= was_vetoing || is_vetoing(new, context);
	veto->has_cpu_resumed |= was_vetoing && new->nmi_state != NMIWATCH_NMI_NOT_RUNNING;
	veto->is_nmi_pending |= old->was_nmi_pending || new->was_nmi_pending;
}

void nmiwatch_panic_request_reset(struct nmiwatch_panic_request *request)
{
	request->pending_ns = 0;
}

/* Once per scan, for the first eligible @candidate. @is_nmi_pending refers to its mailbox. */
enum nmiwatch_panic_action nmiwatch_panic_decide(struct nmiwatch_panic_request *request,
						 const struct nmiwatch_stall *candidate,
						 bool is_nmi_pending,
						 const struct nmiwatch_panic_veto *veto,
						 const struct nmiwatch_scan_context *context)
{
	if (veto->is_cpu_not_running)
		return NMIWATCH_PANIC_WAIT;
	/* A vCPU that has not replied may be descheduled with a lock that @candidate needs. */
	if (context->is_guest && veto->is_nmi_pending)
		return NMIWATCH_PANIC_WAIT;

	if (!is_nmi_pending) {
		nmiwatch_panic_request_reset(request);
		return NMIWATCH_PANIC_ON_CANDIDATE;
	}

	/* A CPU that takes no NMI cannot panic, but a vCPU may only be descheduled. */
	if (candidate->verdict == NMIWATCH_NO_RESPONSE ||
	    (!context->is_guest && request->pending_ns >= context->timing.nmi_timeout_ns))
		return NMIWATCH_PANIC_ON_SCANNER;
	request->pending_ns += min(context->elapsed_ns, context->timing.period_ns);
	return NMIWATCH_PANIC_WAIT;
}

/* The candidate's last check, with values that it has read itself. */
bool nmiwatch_panic_is_still_stuck(const struct nmiwatch_stall *stall, u64 due_ns, u32 irq_count,
				   bool is_touched)
{
	if (is_touched)
		return false;
	if (stall->irq_state == NMIWATCH_IRQ_SERVED)
		return due_ns == stall->due_ns;
	return irq_count == stall->irq_count;
}
