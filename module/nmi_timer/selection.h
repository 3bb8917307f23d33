/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _NMIWATCH_SELECTION_H
#define _NMIWATCH_SELECTION_H

#include "nmi_timer/source.h"

/* Under the control lock and the hotplug lock, or in a hotplug callback. */
void nmiwatch_selection_reset(void);
bool nmiwatch_selection_update(int cpu);
long nmiwatch_selection_get_retry_jiffies(void);
void nmiwatch_selection_log(void);
void nmiwatch_selection_log_refusal(void);

/* Any context. */
const char *nmiwatch_selection_get_name(void);
const char *nmiwatch_selection_get_outcome(const struct nmiwatch_source *source);

#endif /* _NMIWATCH_SELECTION_H */
