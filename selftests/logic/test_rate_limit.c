// SPDX-License-Identifier: GPL-2.0
/* core/rate_limit.c against a bucket that is refilled second by second. */

#include "core/rate_limit.h"
#include "unit.h"

/* The documented limit: a burst of 20 incidents, then one in 6 s. */
#define BURST_COUNT	20
#define INTERVAL_S	6

static void test_token_bucket(void)
{
	u64 now_ns = random_below(1000) * NSEC_PER_SEC;
	u64 max_delay_s = random_choose(2, INTERVAL_S, 40);
	struct nmiwatch_rate_limit limit = {};
	int credit_s = BURST_COUNT * INTERVAL_S;

	for (int i = 0; i < 3 * BURST_COUNT; i++) {
		bool has_token = nmiwatch_rate_limit_has_token(&limit, now_ns);
		int delay_s = random_below(max_delay_s);

		unit_expect(has_token == (credit_s >= INTERVAL_S),
			    "incident %d: has_token=%d with %d s of credit", i, has_token,
			    credit_s);
		/* An incident that panics takes a token even if there is none. */
		if (has_token || random_one_in(2)) {
			nmiwatch_rate_limit_take_token(&limit, now_ns);
			credit_s = max(credit_s - INTERVAL_S, 0);
		}
		now_ns += delay_s * NSEC_PER_SEC;
		credit_s = min(credit_s + delay_s, BURST_COUNT * INTERVAL_S);
	}
}

static void test_recent_max(void)
{
	struct nmiwatch_recent_max recent = {};
	u64 now_s = 0, logged_s = 0, logged_value = 0;

	for (int i = 0; i < 20; i++) {
		u64 value = 1 + random_below(10);
		bool expected, is_maximum;

		now_s += random_below(40);
		expected = value > logged_value || now_s - logged_s >= 60;
		is_maximum = nmiwatch_recent_max_update(&recent, value, now_s * NSEC_PER_SEC);
		unit_expect(is_maximum == expected,
			    "%lu, %lu s after %lu: expected %d", value, now_s - logged_s,
			    logged_value, expected);
		logged_value = expected ? value : logged_value;
		logged_s = expected ? now_s : logged_s;
	}
}

UNIT_TEST(test_recent_max, "recent_max: a value passes if it exceeds all that passed in 60 s");
UNIT_TEST(test_token_bucket, "rate_limit: a burst of 20, then one in 6 s");
