/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _NMIWATCH_TIMERS_H
#define _NMIWATCH_TIMERS_H

#include <linux/bits.h>

#include "core/timing.h"

#define NMIWATCH_RESELECT	BIT(0)	/* verify the sources again */
#define NMIWATCH_REQUIRE_SOURCE	BIT(1)	/* fail if there is none */

int nmiwatch_timers_init(void);
void nmiwatch_timers_exit(void);

/* Under the control lock. */
int nmiwatch_timers_update(const struct nmiwatch_timing *timing, unsigned int flags,
			   long *retry_jiffies);
int nmiwatch_timers_verify_ipis(void);

#endif /* _NMIWATCH_TIMERS_H */
