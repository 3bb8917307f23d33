/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _NMIWATCH_SCAN_H
#define _NMIWATCH_SCAN_H

#include "core/timing.h"

struct nmiwatch_expiry;
struct pt_regs;

u64 nmiwatch_scan_run(const struct nmiwatch_timing *timing, struct pt_regs *regs,
		      const struct nmiwatch_expiry *expiry);
u64 nmiwatch_scan_get_last_ns(void);
u64 nmiwatch_scan_get_sample_timeout_ns(void);
bool nmiwatch_scan_may_run_early(void);

#endif /* _NMIWATCH_SCAN_H */
