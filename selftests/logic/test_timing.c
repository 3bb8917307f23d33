// SPDX-License-Identifier: GPL-2.0
/* The parts of core/timing.c that no scenario reaches. */

#include "core/timing.h"
#include "unit.h"

static void test_retry_delay(void)
{
	unsigned int failure_count = random_log_uniform(200);
	unsigned int max_s = random_choose(4, 1024);
	unsigned int delay_s = nmiwatch_timing_get_retry_s(failure_count, max_s);
	unsigned int expected_s = 0;

	for (unsigned int failure = 2; failure <= failure_count; failure++)
		expected_s = min(expected_s ? 2 * expected_s : 2, max_s);
	unit_expect(delay_s == expected_s, "%u s after %u failures, expected %u s", delay_s,
		    failure_count, expected_s);
}

UNIT_TEST(test_retry_delay, "timing: the retry delay is 0, then doubles from 2 s to its maximum");
