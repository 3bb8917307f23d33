/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _NMIWATCH_STOCK_WATCHDOG_H
#define _NMIWATCH_STOCK_WATCHDOG_H

#include <linux/types.h>

enum nmiwatch_stock_state {
	NMIWATCH_STOCK_UNAVAILABLE,	/* not built, or no PMU */
	NMIWATCH_STOCK_OFF,		/* by the operator or the kernel */
	NMIWATCH_STOCK_RUNNING,
	NMIWATCH_STOCK_REPLACED,	/* off, because the module does its job */
	NMIWATCH_STOCK_RESTORING,	/* needed again, and not confirmed to run */
};

/* Process context. */
int nmiwatch_stock_init(void);
void nmiwatch_stock_exit(void);
void nmiwatch_stock_set_replaced(bool is_replaced);
void nmiwatch_stock_wait(unsigned int timeout_ms);
bool nmiwatch_stock_finish_restore(void);

/* Any context. */
enum nmiwatch_stock_state nmiwatch_stock_get_state(void);
bool nmiwatch_stock_is_enabled(void);
bool nmiwatch_stock_is_stopped(void);
bool nmiwatch_stock_is_first_restore_pending(void);
bool nmiwatch_stock_needs_polling(void);

#endif /* _NMIWATCH_STOCK_WATCHDOG_H */
