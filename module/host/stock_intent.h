/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _NMIWATCH_STOCK_INTENT_H
#define _NMIWATCH_STOCK_INTENT_H

#include "host/stock_sysctl.h"

void nmiwatch_stock_intent_init(void);
void nmiwatch_stock_intent_register_kprobes(void);
void nmiwatch_stock_intent_exit(void);

/* Any context. */
bool nmiwatch_stock_intent_is_tracked(void);
unsigned int nmiwatch_stock_intent_get_access_count(void);
bool nmiwatch_stock_intent_get_watchdog(void);
bool nmiwatch_stock_intent_get_nmi_watchdog(void);
bool nmiwatch_stock_intent_is_overridden(void);

/* One caller at a time, in process context. */
void nmiwatch_stock_intent_refresh(void);
int nmiwatch_stock_intent_override(void);
int nmiwatch_stock_intent_restore(void);
int nmiwatch_stock_intent_repair_watchdog(void);

#endif /* _NMIWATCH_STOCK_INTENT_H */
