// SPDX-License-Identifier: GPL-2.0

#include <linux/kernel.h>

#include "core/nmi_claim.h"
#include "core/timing.h"

/* @event has served a request or the NMI timer. */
void nmiwatch_nmi_claim_record(struct nmiwatch_nmi_claim *claim,
			       const struct nmiwatch_nmi_event *event, bool has_served_request)
{
	bool has_raced = has_served_request ? event->is_sending :
					      claim->state == NMIWATCH_CLAIM_RACED;

	claim->state = has_raced ? NMIWATCH_CLAIM_RACED : NMIWATCH_CLAIM_MADE;
	claim->ip = event->ip;
	claim->tsc = event->tsc;
}

/* In either direction: the TSC of the sending CPU may be ahead. */
static bool is_within_ms(const struct nmiwatch_nmi_event *event, u64 tsc, u64 ms)
{
	return min(event->tsc - tsc, tsc - event->tsc) < ms * event->cycles_per_ms;
}

/* @event has found nothing to serve. Returns true if it must be claimed regardless. */
bool nmiwatch_nmi_claim_back_to_back(struct nmiwatch_nmi_claim *claim,
				     const struct nmiwatch_nmi_event *event)
{
	enum nmiwatch_claim_state state = claim->state;
	/* A latched NMI is taken before the next instruction. */
	bool is_latched = event->ip == claim->ip;

	if (state == NMIWATCH_CLAIM_NONE)
		return false;
	/* Ours is this one, or is still to be sent. */
	if (state == NMIWATCH_CLAIM_RACED && event->is_sending)
		return true;

	nmiwatch_nmi_claim_reset(claim);
	if (state == NMIWATCH_CLAIM_RACED &&
	    is_within_ms(event, event->sent_tsc, NMIWATCH_NMI_LATCHED_MS))
		return true;
	return is_within_ms(event, claim->tsc,
			    is_latched ? NMIWATCH_NMI_LATCHED_MS : NMIWATCH_NMI_IN_FLIGHT_MS);
}

void nmiwatch_nmi_claim_reset(struct nmiwatch_nmi_claim *claim)
{
	claim->state = NMIWATCH_CLAIM_NONE;
}
