/* SPDX-License-Identifier: GPL-2.0 */
/* A deadline in software, for a clock that can only raise NMIs at short intervals. */
#ifndef _NMIWATCH_DEADLINE_H
#define _NMIWATCH_DEADLINE_H

#include <linux/types.h>

void nmiwatch_deadline_set(u64 delay_ns, int cpu);
u64 nmiwatch_deadline_get_remaining_ns(u64 *waited_ns);

#endif /* _NMIWATCH_DEADLINE_H */
