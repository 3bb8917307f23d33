/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _NMIWATCH_STOCK_SYSCTL_H
#define _NMIWATCH_STOCK_SYSCTL_H

#include <linux/cpumask.h>

enum nmiwatch_stock_sysctl {
	NMIWATCH_STOCK_WATCHDOG,
	NMIWATCH_STOCK_NMI_WATCHDOG,
	NMIWATCH_STOCK_SOFT_WATCHDOG,
	NMIWATCH_STOCK_THRESH,
	NMIWATCH_STOCK_PANIC,
	NMIWATCH_STOCK_ALL_BACKTRACES,
	NMIWATCH_STOCK_CPUMASK,
	NMIWATCH_STOCK_SYSCTL_COUNT
};

int nmiwatch_stock_sysctl_init(void);

/* Any context. */
int nmiwatch_stock_sysctl_read(enum nmiwatch_stock_sysctl sysctl);
const struct cpumask *nmiwatch_stock_sysctl_get_cpumask(void);
int nmiwatch_stock_sysctl_identify(const void *data);
bool nmiwatch_stock_sysctl_is_own_write(void);

/* One caller at a time. These take watchdog_mutex, and a write waits for every watched CPU. */
int nmiwatch_stock_sysctl_write(enum nmiwatch_stock_sysctl sysctl, bool value);
bool nmiwatch_stock_sysctl_is_writable(enum nmiwatch_stock_sysctl sysctl);
void nmiwatch_stock_sysctl_wait_for_writers(void);

#endif /* _NMIWATCH_STOCK_SYSCTL_H */
