/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The arithmetic of a one-shot HPET comparator. It fires when the counter equals
 * it, so a deadline that is written too late never fires. Counts are 64 bits
 * wide; an expiry of 0 means none.
 */
#ifndef _NMIWATCH_COMPARATOR_H
#define _NMIWATCH_COMPARATOR_H

#include <linux/types.h>

/* A write takes effect up to this many ticks late; arch/x86/kernel/hpet.c allows the same. */
#define NMIWATCH_COMPARATOR_MARGIN	128

u64 nmiwatch_comparator_extend_count(u64 earlier_count, u32 count);
u64 nmiwatch_comparator_get_deadline(u64 now, u64 ticks, bool is_64bit);
u64 nmiwatch_comparator_get_expiry(u64 now, u64 deadline, bool is_64bit);
u64 nmiwatch_comparator_get_next_expiry(u64 expiry, u64 deadline, bool is_64bit);
bool nmiwatch_comparator_may_fire(u64 expiry, u64 now);
bool nmiwatch_comparator_is_armed(u64 deadline, u64 expiry, u64 now);

#endif /* _NMIWATCH_COMPARATOR_H */
