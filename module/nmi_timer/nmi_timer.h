/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _NMIWATCH_NMI_TIMER_H
#define _NMIWATCH_NMI_TIMER_H

#include <linux/compiler.h>
#include <linux/smp.h>

#include "nmi_timer/source.h"

struct nmiwatch_expiry {
	u64 waited_ns;		/* a lower bound of the time since it was armed */
	u64 armed_ns;		/* the kernel's clock at that time, or earlier */
	bool has_expired;	/* the caller must scan, and re-arm it */
};

/* -1 without a source. */
extern int nmiwatch_nmi_timer_cpu;

/* Process context, under the hotplug lock. None waits for another CPU to schedule. */
const char *nmiwatch_nmi_timer_open(const struct nmiwatch_source *source, int cpu,
				    bool *is_transient);
void nmiwatch_nmi_timer_start(const struct nmiwatch_timing *timing);
void nmiwatch_nmi_timer_close(void);

/* Any context. */
const struct nmiwatch_source *nmiwatch_nmi_timer_get_source(void);
const char *nmiwatch_nmi_timer_get_failure(void);
void nmiwatch_nmi_timer_halt(void);

/* Interrupts off. */
void nmiwatch_nmi_timer_rearm(u64 delay_ns);
void nmiwatch_nmi_timer_check(void);
bool nmiwatch_nmi_timer_claim(bool may_be_unknown, struct nmiwatch_expiry *expiry);

static inline bool nmiwatch_nmi_timer_is_on_this_cpu(void)
{
	return READ_ONCE(nmiwatch_nmi_timer_cpu) == raw_smp_processor_id();
}

/* In every NMI. Returns true if the source has raised it, or may have. */
static inline bool nmiwatch_nmi_timer_handle_nmi(bool may_be_unknown,
						 struct nmiwatch_expiry *expiry)
{
	return nmiwatch_nmi_timer_is_on_this_cpu() &&
	       nmiwatch_nmi_timer_claim(may_be_unknown, expiry);
}

#endif /* _NMIWATCH_NMI_TIMER_H */
