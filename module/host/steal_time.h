/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _NMIWATCH_STEAL_TIME_H
#define _NMIWATCH_STEAL_TIME_H

#include <linux/cpumask.h>

#include "core/stall.h"

/* Process context, under the hotplug lock. */
void nmiwatch_steal_time_add_cpus(const struct cpumask *cpus);

/* Under the scan's lease. */
bool nmiwatch_steal_time_is_available(void);
void nmiwatch_steal_time_update(int cpu);
void nmiwatch_steal_time_observe(int cpu, struct nmiwatch_steal_observation *observed);
bool nmiwatch_steal_time_may_hold_lock(int cpu);

#endif /* _NMIWATCH_STEAL_TIME_H */
