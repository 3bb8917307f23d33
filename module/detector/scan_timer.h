/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _NMIWATCH_SCAN_TIMER_H
#define _NMIWATCH_SCAN_TIMER_H

#include <linux/cpumask.h>

void nmiwatch_scan_timer_init(void);
void nmiwatch_scan_timer_cpu_prepare(int cpu);
void nmiwatch_scan_timer_cpu_online(int cpu);
void nmiwatch_scan_timer_cpu_offline(int cpu);
void nmiwatch_scan_timer_cpu_dead(int cpu);
void nmiwatch_scan_timer_set_cpus(const struct cpumask *cpus);
const struct cpumask *nmiwatch_scan_timer_get_cpus(void);
int nmiwatch_scan_timer_get_scanner(void);
int nmiwatch_scan_timer_pick_cpu(int avoid);

#endif /* _NMIWATCH_SCAN_TIMER_H */
