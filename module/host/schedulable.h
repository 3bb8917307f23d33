/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _NMIWATCH_SCHEDULABLE_H
#define _NMIWATCH_SCHEDULABLE_H

#include <linux/cpumask.h>

void nmiwatch_schedulable_init(void);
void nmiwatch_schedulable_exit(void);
bool nmiwatch_schedulable_check(const struct cpumask *cpus);

#endif /* _NMIWATCH_SCHEDULABLE_H */
