/* SPDX-License-Identifier: GPL-2.0 */
/* RCU's view of a CPU. Any context: nothing here starts a grace period or takes a lock. */
#ifndef _NMIWATCH_RCU_H
#define _NMIWATCH_RCU_H

#include "compat/compat.h"

/* The low bits of the sequence number, non-zero while a grace period is in progress. */
#define NMIWATCH_RCU_STATE_MASK	3UL

#ifdef CONFIG_TREE_RCU
/* Exported, but declared only in a header private to RCU. */
unsigned long rcu_get_gp_seq(void);

static inline unsigned long nmiwatch_rcu_get_sequence(void)
{
	return rcu_get_gp_seq();
}
#else
static inline unsigned long nmiwatch_rcu_get_sequence(void)
{
	return 0;
}
#endif

/* By a whole grace period: the one in progress at @sequence may not have needed the CPU. */
static inline bool nmiwatch_rcu_has_advanced(unsigned long sequence)
{
	unsigned long end = (sequence + 2 * NMIWATCH_RCU_STATE_MASK + 1) & ~NMIWATCH_RCU_STATE_MASK;

	return (long)(nmiwatch_rcu_get_sequence() - end) >= 0;
}

/* The value of the report's key rcu=, for a stall that began at @sequence. */
static inline const char *nmiwatch_rcu_get_state_name(unsigned long sequence)
{
	if (nmiwatch_rcu_has_advanced(sequence))
		return "advancing";
	return nmiwatch_rcu_get_sequence() & NMIWATCH_RCU_STATE_MASK ? "stalled" : "idle";
}

#endif /* _NMIWATCH_RCU_H */
