// SPDX-License-Identifier: GPL-2.0

#include <linux/kernel.h>

#include "core/timing.h"
#include "host/stats.h"

struct nmiwatch_stats nmiwatch_stats;

static void update_maximum(atomic64_t *maximum, s64 value)
{
	if (value > atomic64_read(maximum))
		atomic64_set(maximum, value);
}

void nmiwatch_stats_add_stall(u64 stalled_ns, bool is_near_miss)
{
	/* A CPU that replied to its first ping did not stall. */
	if (stalled_ns < NMIWATCH_POLL_NS)
		return;
	update_maximum(&nmiwatch_stats.longest_stall_ns, stalled_ns);
	if (!is_near_miss)
		return;
	atomic64_add(1, &nmiwatch_stats.near_misses[nmiwatch_profile_get_bucket(stalled_ns)]);
	atomic64_add(stalled_ns, &nmiwatch_stats.near_miss_sum_ns);
}

/* @elapsed_ns: since the previous scan. */
void nmiwatch_stats_add_scan(u64 elapsed_ns)
{
	WRITE_ONCE(nmiwatch_stats.scans, nmiwatch_stats.scans + 1);
	update_maximum(&nmiwatch_stats.longest_scan_interval_ns, elapsed_ns);
}

void nmiwatch_stats_reset_stalls(void)
{
	unsigned int bucket;

	for (bucket = 0; bucket < NMIWATCH_NEAR_MISS_BUCKETS; bucket++)
		atomic64_set(&nmiwatch_stats.near_misses[bucket], 0);
	atomic64_set(&nmiwatch_stats.near_miss_sum_ns, 0);
	atomic64_set(&nmiwatch_stats.longest_stall_ns, 0);
	atomic64_set(&nmiwatch_stats.longest_scan_interval_ns, 0);
}
