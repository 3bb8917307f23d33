/* SPDX-License-Identifier: GPL-2.0 */
/* SplitMix64: independent of the C library, and consecutive seeds are uncorrelated. */
#ifndef _LOGIC_RANDOM_H
#define _LOGIC_RANDOM_H

void random_set_seed(u64 seed);

/* Uniform in [0, @limit); 0 if @limit is 0. */
u64 random_below(u64 limit);

static inline bool random_one_in(u64 denominator)
{
	return !random_below(denominator);
}

/* In [0, @limit), and roughly log-uniform over 12 binary orders of magnitude. */
static inline u64 random_log_uniform(u64 limit)
{
	return random_below(limit >> random_below(12));
}

#define random_choose(...) \
	({ const u64 choices[] = { __VA_ARGS__ }; choices[random_below(ARRAY_SIZE(choices))]; })

#endif /* _LOGIC_RANDOM_H */
