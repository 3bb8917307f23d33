// SPDX-License-Identifier: GPL-2.0
/*
 * core/comparator.c against a model of an HPET comparator. It fires when the
 * counter becomes equal to it, in 32 or 64 bits, and a 32-bit one also fires when
 * the counter wraps. A write takes effect up to MAX_WRITE_TICKS after it is issued.
 */

#include "core/comparator.h"
#include "unit.h"

#define MAX_WRITE_TICKS	128
#define WRAP_TICKS	BIT(32)

/* Often just before or after a wrap. */
static u64 generate_count(void)
{
	u64 wrap = (2 + random_below(4)) * WRAP_TICKS;
	u64 distance = random_log_uniform(random_choose(1024, WRAP_TICKS));

	return random_one_in(2) ? wrap - distance : wrap + distance;
}

/* The first count after @count that equals @compare; 0 if there is none. */
static u64 get_next_match(u64 count, u64 compare, bool is_64bit)
{
	u64 match = count / WRAP_TICKS * WRAP_TICKS + compare % WRAP_TICKS;

	if (is_64bit)
		return compare > count ? compare : 0;
	return match > count ? match : match + WRAP_TICKS;
}

static void test_arming(void)
{
	bool is_64bit = random_one_in(2);
	u64 start = generate_count();
	u64 ticks = 1 + random_log_uniform(random_choose(1024, 4 * WRAP_TICKS));
	u64 deadline = nmiwatch_comparator_get_deadline(start, ticks, is_64bit);
	u64 expiry = nmiwatch_comparator_get_expiry(start, deadline, is_64bit);
	/* An SMI, or the host, can delay the CPU between its read and its write. */
	u64 issued = start + random_log_uniform(random_choose(256, ticks));
	u64 landed = issued + random_choose(MAX_WRITE_TICKS, random_below(MAX_WRITE_TICKS));
	u64 match = get_next_match(landed, deadline, is_64bit);
	u64 wrap = is_64bit ? UINT64_MAX : get_next_match(start, 0, false);

	unit_expect(deadline <= start + ticks && deadline >= start + min(ticks, WRAP_TICKS / 2) &&
		    (!is_64bit || deadline == start + ticks),
		    "deadline is %lu ticks ahead, requested %lu", deadline - start, ticks);
	if (!nmiwatch_comparator_is_armed(deadline, expiry, issued)) {
		unit_expect(deadline <= issued + MAX_WRITE_TICKS || wrap <= issued,
			    "not armed, %lu ticks before the deadline", deadline - issued);
		return;
	}
	unit_expect(match == deadline, "armed, but it matches at %#lx, not at %#lx", match,
		    deadline);
	unit_expect(expiry == min(match, wrap), "expiry %#lx, but it first fires at %#lx", expiry,
		    min(match, wrap));
	unit_expect(expiry > issued, "armed, but expiry passed %lu ticks ago", issued - expiry);
}

static void test_old_expiry(void)
{
	u64 issued = generate_count();
	u64 expiry = issued - 256 + random_below(512);
	bool may_fire = nmiwatch_comparator_may_fire(expiry, issued);

	unit_expect(may_fire == (expiry <= issued + MAX_WRITE_TICKS),
		    "may_fire=%d for an expiry %ld ticks after the write", may_fire,
		    expiry - issued);
	unit_expect(!nmiwatch_comparator_may_fire(0, issued), "may_fire=1 without an expiry");
}

static void test_next_expiry(void)
{
	bool is_64bit = random_one_in(2);
	u64 start = generate_count();
	u64 deadline = start + 1 + random_log_uniform(WRAP_TICKS / 2);
	u64 expiry = nmiwatch_comparator_get_expiry(start, deadline, is_64bit);
	u64 next_expiry = nmiwatch_comparator_get_next_expiry(expiry, deadline, is_64bit);
	u64 expected = get_next_match(expiry, deadline, is_64bit);

	if (!is_64bit)
		expected = min(expected, get_next_match(expiry, 0, false));
	unit_expect(next_expiry == expected, "next expiry %#lx, but it next fires at %#lx",
		    next_expiry, expected);
}

static void test_count_extension(void)
{
	u64 earlier = generate_count();
	u64 expected = earlier + random_choose(0, WRAP_TICKS - 1, random_log_uniform(WRAP_TICKS));
	u64 count = nmiwatch_comparator_extend_count(earlier, expected % WRAP_TICKS);

	unit_expect(count == expected, "count %#lx, expected %#lx", count, expected);
}

UNIT_TEST(test_arming, "comparator: an armed comparator first fires at its expiry");
UNIT_TEST(test_old_expiry, "comparator: an old expiry can fire until the write lands");
UNIT_TEST(test_next_expiry, "comparator: after an expiry, it fires at the next one");
UNIT_TEST(test_count_extension, "comparator: a 32-bit count is extended across a wrap");
