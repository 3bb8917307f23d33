// SPDX-License-Identifier: GPL-2.0

#include <linux/kernel.h>

#include "core/comparator.h"

#define WRAP_TICKS	0x100000000ULL

/* The 64-bit value of a 32-bit @count that is less than one wrap after @earlier_count. */
u64 nmiwatch_comparator_extend_count(u64 earlier_count, u32 count)
{
	return earlier_count + (u32)(count - (u32)earlier_count);
}

u64 nmiwatch_comparator_get_deadline(u64 now, u64 ticks, bool is_64bit)
{
	return now + (is_64bit ? ticks : min_t(u64, ticks, WRAP_TICKS / 2));
}

static u64 get_next_wrap(u64 count)
{
	return (count | (WRAP_TICKS - 1)) + 1;
}

/* The first count at which it fires: a 32-bit comparator also fires when the counter wraps. */
u64 nmiwatch_comparator_get_expiry(u64 now, u64 deadline, bool is_64bit)
{
	return is_64bit ? deadline : min_t(u64, deadline, get_next_wrap(now));
}

/* The count at which it fires after @expiry, unless it is armed again; 0 if it does not. */
u64 nmiwatch_comparator_get_next_expiry(u64 expiry, u64 deadline, bool is_64bit)
{
	if (is_64bit)
		return 0;
	return deadline > expiry ? deadline : get_next_wrap(expiry);
}

/* Can @expiry fire, although a write that replaces or disables it was issued by @now? */
bool nmiwatch_comparator_may_fire(u64 expiry, u64 now)
{
	return expiry && expiry <= now + NMIWATCH_COMPARATOR_MARGIN;
}

/* Does a write of @deadline that was issued by @now take effect in time, with @expiry ahead? */
bool nmiwatch_comparator_is_armed(u64 deadline, u64 expiry, u64 now)
{
	return expiry > now && deadline > now + NMIWATCH_COMPARATOR_MARGIN;
}
