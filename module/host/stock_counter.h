/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _NMIWATCH_STOCK_COUNTER_H
#define _NMIWATCH_STOCK_COUNTER_H

#include <linux/cpumask.h>

bool nmiwatch_stock_counter_find_missing(struct cpumask *missing_cpus);

#endif /* _NMIWATCH_STOCK_COUNTER_H */
