/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _NMIWATCH_PANIC_H
#define _NMIWATCH_PANIC_H

#include "detector/monitor.h"

bool nmiwatch_panic_is_allowed(int cpu);
void nmiwatch_panic_add_candidate(int cpu);
void nmiwatch_panic_advance(struct nmiwatch_scan *scan);
void nmiwatch_panic_serve_request(struct pt_regs *regs);
void nmiwatch_panic_disable_detector(void);
bool nmiwatch_panic_is_in_progress(void);

#endif /* _NMIWATCH_PANIC_H */
