// SPDX-License-Identifier: GPL-2.0
/* Not __ratelimit(), which has no query that takes no token. */

#include <linux/kernel.h>

#include "core/rate_limit.h"
#include "core/timing.h"

#define BURST		20
#define CAPACITY_NS	(BURST * NMIWATCH_INCIDENT_INTERVAL_NS)

bool nmiwatch_rate_limit_has_token(const struct nmiwatch_rate_limit *limit, u64 now_ns)
{
	return limit->full_ns + NMIWATCH_INCIDENT_INTERVAL_NS <= now_ns + CAPACITY_NS;
}

/* An empty bucket stays empty, and goes into no debt. */
void nmiwatch_rate_limit_take_token(struct nmiwatch_rate_limit *limit, u64 now_ns)
{
	limit->full_ns = min_t(u64, max(limit->full_ns, now_ns) + NMIWATCH_INCIDENT_INTERVAL_NS,
			       now_ns + CAPACITY_NS);
}

/* Returns true if @value is the new maximum. */
bool nmiwatch_recent_max_update(struct nmiwatch_recent_max *recent, u64 value, u64 now_ns)
{
	if (value <= recent->value && now_ns < recent->expiry_ns)
		return false;
	recent->value = value;
	recent->expiry_ns = now_ns + (u64)NMIWATCH_WARNING_INTERVAL_S * NSEC_PER_SEC;
	return true;
}
