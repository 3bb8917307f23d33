/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Claiming back-to-back NMIs. An NMI does not identify its source, so a foreign
 * one can serve our request just before ours arrives, and ours would then be
 * unknown. Each claim therefore allows one more. The allowance has a timeout,
 * because a foreign NMI that we claim never reaches the NMI_UNKNOWN handlers.
 */
#ifndef _NMIWATCH_NMI_CLAIM_H
#define _NMIWATCH_NMI_CLAIM_H

#include <linux/types.h>

enum nmiwatch_claim_state {
	NMIWATCH_CLAIM_NONE,
	NMIWATCH_CLAIM_MADE,	/* the claimed NMI may have been foreign */
	NMIWATCH_CLAIM_RACED,	/* ... and it arrived while ours was being sent */
};

/* One per CPU. All zeroes is NMIWATCH_CLAIM_NONE; only nmi_claim.c writes it. */
struct nmiwatch_nmi_claim {
	enum nmiwatch_claim_state state;
	unsigned long ip;
	u64 tsc;
};

/* One NMI, as its handler finds it. */
struct nmiwatch_nmi_event {
	unsigned long ip;
	u64 tsc;
	u64 sent_tsc;		/* when the last request's NMI was sent */
	u32 cycles_per_ms;
	bool is_sending;	/* a request is set, and its NMI is not yet sent */
};

void nmiwatch_nmi_claim_record(struct nmiwatch_nmi_claim *claim,
			       const struct nmiwatch_nmi_event *event, bool has_served_request);
bool nmiwatch_nmi_claim_back_to_back(struct nmiwatch_nmi_claim *claim,
				     const struct nmiwatch_nmi_event *event);
void nmiwatch_nmi_claim_reset(struct nmiwatch_nmi_claim *claim);

#endif /* _NMIWATCH_NMI_CLAIM_H */
