/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _NMIWATCH_STATS_H
#define _NMIWATCH_STATS_H

#include <linux/atomic.h>
#include <linux/types.h>

#include "core/profile.h"

/* Output only: no decision reads them. Written under the scan's lease, except the atomic ones. */
struct nmiwatch_stats {
	u64 scans;
	u64 scan_max_ns;
	u64 pings;
	u64 lockups;
	u64 shadow_lockups;
	u64 last_lockup_time;	/* seconds since the epoch */
	u64 not_running;
	u64 warnings;
	u64 recoveries;
	atomic64_t nmis;

	/* Since the last nmiwatch_stats_reset_stalls(). */
	atomic64_t near_misses[NMIWATCH_NEAR_MISS_BUCKETS];
	atomic64_t near_miss_sum_ns;
	atomic64_t longest_stall_ns;
	atomic64_t longest_scan_interval_ns;
};

extern struct nmiwatch_stats nmiwatch_stats;

void nmiwatch_stats_add_stall(u64 stalled_ns, bool is_near_miss);
void nmiwatch_stats_add_scan(u64 elapsed_ns);
void nmiwatch_stats_reset_stalls(void);

#endif /* _NMIWATCH_STATS_H */
