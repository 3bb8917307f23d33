// SPDX-License-Identifier: GPL-2.0
/*
 * A spinning lock does not record its owner, so the holder is inferred. Every CPU's
 * evidence goes to add_waiter(), then every CPU's to add_holder(), and then to assign().
 */

#include <linux/bits.h>
#include <linux/kernel.h>

#include "core/roles.h"

/* The order of the report: a CPU comes before those that may be waiting for it. */
enum dependency_depth {
	WAITS_FOR_NO_OTHER_CPU,
	HOLDS_AND_WAITS,
	WAITS_FOR_LOCK,
	WAITS_FOR_REPLY,
	UNRELATED,
};

static bool is_lock_waiter(const struct nmiwatch_role_evidence *evidence)
{
	return nmiwatch_wait_is_for_lock(evidence->waits_for);
}

/* A function that takes two locks references both, whichever of them it holds. */
static bool is_recursive(const struct nmiwatch_role_evidence *evidence)
{
	return evidence->awaited_lock && evidence->referenced_locks == evidence->awaited_lock;
}

static bool is_not_preemptible(const struct nmiwatch_role_evidence *evidence)
{
	return evidence->is_stalled || evidence->same_atomic_section;
}

void nmiwatch_role_summary_add_waiter(struct nmiwatch_role_summary *summary,
				      const struct nmiwatch_role_evidence *evidence)
{
	unsigned int i;

	if (!evidence->is_stalled || !evidence->waits_for)
		return;
	summary->has_waiter = true;
	summary->contended_locks |= evidence->awaited_lock;
	for (i = 0; i < NMIWATCH_MAX_LOCKS; i++) {
		if (evidence->awaited_lock & BIT(i))
			summary->waited_ns[i] = max(summary->waited_ns[i], evidence->stalled_ns);
	}
}

/* A holder has been atomic since the first waiter began. The margin is for the two clocks. */
bool nmiwatch_role_may_hold_lock(const struct nmiwatch_role_summary *summary,
				 const struct nmiwatch_role_evidence *evidence)
{
	unsigned int i;

	for (i = 0; i < NMIWATCH_MAX_LOCKS && is_not_preemptible(evidence); i++) {
		if ((summary->contended_locks & BIT(i)) &&
		    evidence->atomic_ns >= summary->waited_ns[i] / 8 * 7)
			return true;
	}
	return false;
}

void nmiwatch_role_summary_add_holder(struct nmiwatch_role_summary *summary,
				      const struct nmiwatch_role_evidence *evidence)
{
	if (!nmiwatch_role_may_hold_lock(summary, evidence))
		return;
	summary->referenced_locks |= evidence->referenced_locks;
	summary->recursive_count += is_recursive(evidence);
	if (is_lock_waiter(evidence)) {
		summary->waiters_locks |= evidence->referenced_locks & ~evidence->awaited_lock;
		summary->has_possible_recursion |= evidence->is_lock_on_outer_stack;
		return;
	}
	summary->possible_count += !evidence->waits_for;
	summary->referencing_count += !!evidence->referenced_locks;
	summary->has_running_referencer |= !evidence->waits_for && evidence->referenced_locks;
	summary->has_possible_ipi_waiter |= evidence->waits_for == NMIWATCH_WAITS_FOR_IPI;
}

/* For a CPU that may hold a lock: HOLDER, CANDIDATE, or OTHER if the evidence is against it. */
static enum nmiwatch_role get_holder_role(const struct nmiwatch_role_summary *summary,
					  const struct nmiwatch_role_evidence *evidence)
{
	bool is_every_lock_referenced = !(summary->contended_locks & ~summary->referenced_locks);

	if (is_lock_waiter(evidence)) {
		/* The evidence is weak: its caller may have dropped the lock for the call. */
		if (!is_recursive(evidence) || summary->has_running_referencer)
			return NMIWATCH_OTHER;
		return summary->recursive_count == 1 && !summary->possible_count &&
		       !summary->referencing_count ? NMIWATCH_HOLDER : NMIWATCH_CANDIDATE;
	}
	if (evidence->referenced_locks && evidence->waits_for && summary->recursive_count)
		return NMIWATCH_CANDIDATE;
	if (evidence->referenced_locks)
		return summary->referencing_count == 1 &&
		       (evidence->referenced_locks & ~summary->waiters_locks) ?
		       NMIWATCH_HOLDER : NMIWATCH_CANDIDATE;
	if (evidence->waits_for || (is_every_lock_referenced && summary->referencing_count))
		return NMIWATCH_OTHER;

	/* By elimination, which needs proof that the CPU is atomic, and no other explanation. */
	if (summary->possible_count == 1 && !summary->referenced_locks &&
	    !summary->has_possible_recursion && !summary->has_possible_ipi_waiter &&
	    !evidence->is_unexamined && (evidence->is_stalled || evidence->is_resched_pending))
		return NMIWATCH_HOLDER;
	return NMIWATCH_CANDIDATE;
}

static enum nmiwatch_role get_role(const struct nmiwatch_role_summary *summary,
				   const struct nmiwatch_role_evidence *evidence)
{
	enum nmiwatch_role role = nmiwatch_role_may_hold_lock(summary, evidence) ?
				  get_holder_role(summary, evidence) : NMIWATCH_OTHER;

	if (role != NMIWATCH_OTHER || !is_not_preemptible(evidence))
		return role;
	if (evidence->waits_for)
		return NMIWATCH_WAITER;
	/* A stalled CPU that touches the watchdog gets no verdict, and can still be the cause. */
	return evidence->has_verdict || (evidence->is_stalled && summary->has_waiter) ?
	       NMIWATCH_STUCK : NMIWATCH_OTHER;
}

static enum dependency_depth get_depth(const struct nmiwatch_role_summary *summary,
				       const struct nmiwatch_role_evidence *evidence,
				       enum nmiwatch_role role)
{
	if (role == NMIWATCH_OTHER)
		return UNRELATED;
	if (role == NMIWATCH_WAITER) {
		if (evidence->referenced_locks & ~evidence->awaited_lock)
			return HOLDS_AND_WAITS;
		return is_lock_waiter(evidence) ? WAITS_FOR_LOCK : WAITS_FOR_REPLY;
	}
	/* If waiters reference every lock, they are deadlocked, and this CPU is a bystander. */
	if (role == NMIWATCH_CANDIDATE && !evidence->is_stalled && !evidence->referenced_locks &&
	    !(summary->contended_locks & ~summary->referenced_locks))
		return WAITS_FOR_REPLY;
	return !evidence->waits_for || is_recursive(evidence) ? WAITS_FOR_NO_OTHER_CPU :
								HOLDS_AND_WAITS;
}

/* The rank of one CPU. */
struct nmiwatch_rank nmiwatch_role_assign(const struct nmiwatch_role_summary *summary,
					  const struct nmiwatch_role_evidence *evidence)
{
	enum nmiwatch_role role = get_role(summary, evidence);

	return (struct nmiwatch_rank) {
		.dependency_depth = get_depth(summary, evidence, role),
		.role = role,
		.cpu_count = 1,
		.stalled_ns = evidence->is_stalled ? evidence->stalled_ns : 0,
		.atomic_ns = evidence->is_stalled ? 0 : evidence->atomic_ns,
	};
}

/* Negative if @a is reported before @b. */
int nmiwatch_rank_compare(const struct nmiwatch_rank *a, const struct nmiwatch_rank *b)
{
	if (a->dependency_depth != b->dependency_depth)
		return a->dependency_depth - b->dependency_depth;
	if (a->role != b->role)
		return a->role < b->role ? -1 : 1;
	if (a->cpu_count != b->cpu_count)
		return a->cpu_count < b->cpu_count ? -1 : 1;
	if (a->stalled_ns != b->stalled_ns)
		return a->stalled_ns > b->stalled_ns ? -1 : 1;
	/* Waiters usually arrive soon after the lock has been taken. */
	return (a->atomic_ns > b->atomic_ns) - (a->atomic_ns < b->atomic_ns);
}
