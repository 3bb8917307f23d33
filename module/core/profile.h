/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Measures one CPU's stall, from the scan at which core/stall.c makes the CPU a
 * suspect to the scan at which it has recovered. No verdict depends on it.
 *
 * The timer that the CPU has missed dates the start. With warn_ns set, an NMI
 * samples the CPU just before warn_ns, and sets a marker that dates the end.
 * Without a marker the stall ends at the last scan that observed it.
 */
#ifndef _NMIWATCH_PROFILE_H
#define _NMIWATCH_PROFILE_H

#include "core/stall.h"

/* One bucket for each upper bound, and one for longer stalls. */
#define NMIWATCH_NEAR_MISS_BUCKETS	11

/* Actions for the caller, to be performed in this order. */
#define NMIWATCH_PROFILE_SAMPLE	BIT(0)
#define NMIWATCH_PROFILE_WARN	BIT(1)
#define NMIWATCH_PROFILE_RECORD	BIT(2)

struct nmiwatch_marker_observation {
	bool is_set;	/* by a sample of this stall */
	u64 end_ns;	/* when the CPU first took an interrupt after that sample; or 0 */
};

/* Only profile.c writes it. The durations exclude steal time and pauses. */
struct nmiwatch_profile {
	u64 duration_ns;
	u64 untouched_ns;	/* the part of it since the last touch */
	u64 peak_ns;		/* the longest part without a touch */
	u64 deferred_ns;	/* not yet counted, since it may be steal time */
	u64 own_steal_ns;
	u64 holder_steal_ns;
	u64 excluded_ns;	/* the steal time that has been subtracted */
	u64 last_seen_ns;	/* time is counted from here; the next stall starts no earlier */
	u32 irq_count;		/* at the last scan */
	bool has_stack;		/* the CPU's sample is from inside the stall */
	bool has_warned;
};

extern const u32 nmiwatch_near_miss_bounds_ms[NMIWATCH_NEAR_MISS_BUCKETS - 1];

unsigned int nmiwatch_profile_get_bucket(u64 duration_ns);
unsigned int nmiwatch_profile_begin(struct nmiwatch_profile *profile,
				    const struct nmiwatch_observation *observed,
				    u64 callback_due_ns, u64 touch_age_ns,
				    const struct nmiwatch_scan_context *context);
unsigned int nmiwatch_profile_update(struct nmiwatch_profile *profile,
				     const struct nmiwatch_observation *observed,
				     const struct nmiwatch_marker_observation *marker,
				     const struct nmiwatch_scan_context *context);
unsigned int nmiwatch_profile_end(struct nmiwatch_profile *profile,
				  const struct nmiwatch_observation *observed,
				  const struct nmiwatch_marker_observation *marker,
				  const struct nmiwatch_scan_context *context);
void nmiwatch_profile_set_ping_time(struct nmiwatch_profile *profile, u64 ping_ns);
u64 nmiwatch_profile_get_sample_timeout_ns(const struct nmiwatch_profile *profile,
					   const struct nmiwatch_timing *timing);
u64 nmiwatch_profile_get_next_scan_ns(const struct nmiwatch_profile *profile,
				      const struct nmiwatch_timing *timing);

#endif /* _NMIWATCH_PROFILE_H */
