/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _NMIWATCH_RATE_LIMIT_H
#define _NMIWATCH_RATE_LIMIT_H

#include <linux/types.h>

/* A token bucket. All zeroes is full; only rate_limit.c writes it. */
struct nmiwatch_rate_limit {
	u64 full_ns;	/* when the bucket is full again */
};

/* The largest value of the last NMIWATCH_WARNING_INTERVAL_S. All zeroes is none. */
struct nmiwatch_recent_max {
	u64 value;
	u64 expiry_ns;
};

bool nmiwatch_rate_limit_has_token(const struct nmiwatch_rate_limit *limit, u64 now_ns);
void nmiwatch_rate_limit_take_token(struct nmiwatch_rate_limit *limit, u64 now_ns);
bool nmiwatch_recent_max_update(struct nmiwatch_recent_max *recent, u64 value, u64 now_ns);

#endif /* _NMIWATCH_RATE_LIMIT_H */
