/* SPDX-License-Identifier: GPL-2.0 */
/* The role of each sampled CPU in an incident, and the order of the report. */
#ifndef _NMIWATCH_ROLES_H
#define _NMIWATCH_ROLES_H

#include <linux/types.h>

#define NMIWATCH_MAX_LOCKS	8

enum nmiwatch_role {
	NMIWATCH_HOLDER,
	NMIWATCH_CANDIDATE,
	NMIWATCH_STUCK,
	NMIWATCH_WAITER,
	NMIWATCH_OTHER,
};

enum nmiwatch_wait_kind {
	NMIWATCH_WAITS_FOR_NOTHING,
	NMIWATCH_WAITS_FOR_IPI,
	NMIWATCH_WAITS_FOR_STOP_MACHINE,
	/* From here on, a lock that some CPU holds. */
	NMIWATCH_WAITS_FOR_SPINLOCK,
	NMIWATCH_WAITS_FOR_RWLOCK,
	NMIWATCH_WAITS_FOR_SEQCOUNT,
	NMIWATCH_WAITS_FOR_BIT_LOCK,
};

static inline bool nmiwatch_wait_is_for_lock(enum nmiwatch_wait_kind kind)
{
	return kind >= NMIWATCH_WAITS_FOR_SPINLOCK;
}

/* Each lock that a stalled CPU waits for is one bit. */
struct nmiwatch_role_evidence {
	enum nmiwatch_wait_kind waits_for;
	u8 awaited_lock;
	u8 referenced_locks;		/* by its registers, its stack or its callers' code */
	bool is_lock_on_outer_stack;	/* the awaited one; too weak to be a reference */
	u64 stalled_ns;
	u64 atomic_ns;			/* since it was last preemptible, or more */
	bool has_verdict;
	bool is_stalled;		/* a suspect, with or without a verdict */
	bool is_unexamined;		/* it has neither a verdict nor a sample, so it may wait */
	bool same_atomic_section;	/* in both sampling rounds */
	bool is_resched_pending;	/* likewise, which proves that it cannot be preempted */
};

/* The evidence of all CPUs together. Starts as all zeroes; only roles.c writes it. */
struct nmiwatch_role_summary {
	/* From nmiwatch_role_summary_add_waiter(). */
	bool has_waiter;
	u8 contended_locks;
	u64 waited_ns[NMIWATCH_MAX_LOCKS];	/* by each lock's first waiter */

	/* From nmiwatch_role_summary_add_holder(). */
	u8 referenced_locks;		/* by a CPU that may hold one */
	u8 waiters_locks;		/* by a waiter for another lock */
	unsigned int possible_count;	/* of CPUs that wait for nothing */
	unsigned int referencing_count;	/* of CPUs that wait for no lock */
	unsigned int recursive_count;	/* of CPUs that wait for a lock that they reference */
	bool has_possible_ipi_waiter;
	bool has_possible_recursion;	/* see is_lock_on_outer_stack */
	bool has_running_referencer;	/* a CPU that waits for nothing references a lock */
};

/* Of a group of CPUs with one role and one stack. */
struct nmiwatch_rank {
	u8 dependency_depth;
	enum nmiwatch_role role;
	unsigned int cpu_count;
	u64 stalled_ns;			/* the longest */
	u64 atomic_ns;			/* of its first CPU, if that is not stalled */
};

void nmiwatch_role_summary_add_waiter(struct nmiwatch_role_summary *summary,
				      const struct nmiwatch_role_evidence *evidence);
bool nmiwatch_role_may_hold_lock(const struct nmiwatch_role_summary *summary,
				 const struct nmiwatch_role_evidence *evidence);
void nmiwatch_role_summary_add_holder(struct nmiwatch_role_summary *summary,
				      const struct nmiwatch_role_evidence *evidence);
struct nmiwatch_rank nmiwatch_role_assign(const struct nmiwatch_role_summary *summary,
					  const struct nmiwatch_role_evidence *evidence);
int nmiwatch_rank_compare(const struct nmiwatch_rank *a, const struct nmiwatch_rank *b);

#endif /* _NMIWATCH_ROLES_H */
