// SPDX-License-Identifier: GPL-2.0
/* core/roles.c: incidents with known roles and a known order, with their CPUs shuffled. */

#include "core/roles.h"
#include "unit.h"

#define MAX_CPUS	4
#define LONG_NS		NSEC_PER_SEC

#define LOCK_A		BIT(0)
#define LOCK_B		BIT(1)

/* The members of a CPU's evidence. Without LONG, it was preemptible after the waiters began. */
#define LONG		.atomic_ns = LONG_NS
#define ATOMIC		.same_atomic_section = true, .is_resched_pending = true
#define SUSPECT		.is_stalled = true, .stalled_ns = LONG_NS
#define STUCK		SUSPECT, .has_verdict = true
#define IPI		.waits_for = NMIWATCH_WAITS_FOR_IPI
#define WAITS(lock)	.waits_for = NMIWATCH_WAITS_FOR_SPINLOCK, .awaited_lock = (lock)
#define USES(lock)	.referenced_locks = (lock)

#define CPU(role, ...)	{ true, NMIWATCH_##role, { __VA_ARGS__ } }

/* The CPUs are in the order of the report. Only the first must be strictly before the rest. */
static const struct incident {
	const char *name;
	struct {
		bool is_present;
		enum nmiwatch_role role;
		struct nmiwatch_role_evidence evidence;
	} cpus[MAX_CPUS];
} incidents[] = {
	{ "no lock", {
		CPU(STUCK, STUCK, LONG), CPU(OTHER, SUSPECT, LONG), CPU(OTHER, ATOMIC, LONG),
		CPU(OTHER, LONG) } },
	{ "a brief wait is no contention", {
		CPU(STUCK, STUCK, LONG), CPU(OTHER, WAITS(LOCK_A), LONG) } },
	{ "the earlier stall", {
		CPU(STUCK, .has_verdict = true, .is_stalled = true, .stalled_ns = 2 * LONG_NS),
		CPU(STUCK, STUCK) } },
	{ "a stuck holder, before its waiters have verdicts", {
		CPU(HOLDER, STUCK, LONG), CPU(WAITER, SUSPECT, WAITS(LOCK_A)), CPU(OTHER, LONG) } },
	{ "a holder with IRQs enabled", {
		CPU(HOLDER, ATOMIC, LONG), CPU(WAITER, STUCK, WAITS(LOCK_A)),
		CPU(WAITER, ATOMIC, WAITS(0), LONG), CPU(OTHER, ATOMIC) } },
	{ "no proof that it cannot be preempted", {
		CPU(CANDIDATE, .same_atomic_section = true, LONG),
		CPU(WAITER, STUCK, WAITS(LOCK_A)) } },
	{ "a suspect whose sample has not arrived", {
		CPU(CANDIDATE, SUSPECT, LONG, .is_unexamined = true),
		CPU(WAITER, STUCK, WAITS(LOCK_A)) } },
	{ "two possible holders", {
		CPU(CANDIDATE, SUSPECT, LONG), CPU(CANDIDATE, ATOMIC, LONG),
		CPU(WAITER, STUCK, WAITS(LOCK_A)) } },
	{ "one of two has the lock's address", {
		CPU(HOLDER, ATOMIC, LONG, USES(LOCK_A)), CPU(STUCK, STUCK, LONG),
		CPU(WAITER, STUCK, WAITS(LOCK_A)), CPU(OTHER, ATOMIC, LONG) } },
	{ "both have it", {
		CPU(CANDIDATE, STUCK, LONG, USES(LOCK_A)),
		CPU(CANDIDATE, ATOMIC, LONG, USES(LOCK_A)), CPU(WAITER, STUCK, WAITS(LOCK_A)) } },
	{ "a stuck CPU that has started after the waiters", {
		CPU(STUCK, STUCK), CPU(WAITER, STUCK, WAITS(LOCK_A)) } },
	{ "a late waiter for the same lock", {
		CPU(HOLDER, ATOMIC, LONG), CPU(WAITER, STUCK, WAITS(LOCK_A)),
		CPU(WAITER, .is_stalled = true, WAITS(LOCK_A)), CPU(OTHER, ATOMIC) } },
	{ "recursion, and a CPU that waits for an IPI", {
		CPU(HOLDER, STUCK, LONG, WAITS(LOCK_A), USES(LOCK_A)),
		CPU(WAITER, STUCK, LONG, WAITS(LOCK_A)), CPU(WAITER, ATOMIC, LONG, IPI) } },
	{ "recursion without evidence", {
		CPU(WAITER, STUCK, LONG, WAITS(LOCK_A)), CPU(WAITER, ATOMIC, LONG, IPI) } },
	{ "recursion, and an atomic CPU", {
		CPU(CANDIDATE, STUCK, LONG, WAITS(LOCK_A), USES(LOCK_A)),
		CPU(CANDIDATE, ATOMIC, LONG) } },
	{ "recursion that only the waiter's outer stack suggests", {
		CPU(CANDIDATE, ATOMIC, LONG),
		CPU(WAITER, STUCK, LONG, WAITS(LOCK_A), .is_lock_on_outer_stack = true) } },
	{ "recursion, and a stale address on another CPU", {
		CPU(CANDIDATE, STUCK, LONG, WAITS(LOCK_A), USES(LOCK_A)),
		CPU(CANDIDATE, ATOMIC, LONG, IPI, USES(LOCK_A)) } },
	{ "a holder, and a waiter whose caller names the lock", {
		CPU(HOLDER, STUCK, LONG, USES(LOCK_A)),
		CPU(WAITER, STUCK, LONG, WAITS(LOCK_A), USES(LOCK_A)) } },
	{ "an IPI under the lock", {
		CPU(HOLDER, ATOMIC, LONG, IPI, USES(LOCK_A)), CPU(WAITER, STUCK, WAITS(LOCK_A)) } },
	{ "an IPI under the lock, to a stuck CPU", {
		CPU(STUCK, STUCK, LONG), CPU(HOLDER, ATOMIC, LONG, IPI, USES(LOCK_A)),
		CPU(WAITER, STUCK, WAITS(LOCK_A)) } },
	{ "the same without the lock's address", {
		CPU(CANDIDATE, STUCK, LONG), CPU(WAITER, STUCK, WAITS(LOCK_A)),
		CPU(WAITER, ATOMIC, LONG, IPI) } },
	{ "an IPI to a CPU that touches the watchdog", {
		CPU(STUCK, SUSPECT, LONG), CPU(WAITER, STUCK, LONG, IPI) } },
	{ "a chain of two locks", {
		CPU(HOLDER, STUCK, LONG, USES(LOCK_B)),
		CPU(WAITER, STUCK, LONG, WAITS(LOCK_B), USES(LOCK_A)),
		CPU(WAITER, STUCK, LONG, WAITS(LOCK_A)) } },
	{ "a waiter that holds the other lock", {
		CPU(WAITER, STUCK, LONG, WAITS(LOCK_A), USES(LOCK_A | LOCK_B)),
		CPU(WAITER, STUCK, LONG, WAITS(LOCK_B)) } },
};

static void test_role_assignment(void)
{
	const struct incident *incident = &incidents[random_below(ARRAY_SIZE(incidents))];
	struct nmiwatch_role_summary summary = {};
	struct nmiwatch_rank ranks[MAX_CPUS];
	int first_index = random_below(MAX_CPUS);

	for (int i = 0; i < 2 * MAX_CPUS; i++) {
		int index = (first_index + i) % MAX_CPUS;

		if (i < MAX_CPUS)
			nmiwatch_role_summary_add_waiter(&summary, &incident->cpus[index].evidence);
		else
			nmiwatch_role_summary_add_holder(&summary, &incident->cpus[index].evidence);
	}
	for (int i = 0; i < MAX_CPUS && incident->cpus[i].is_present; i++) {
		ranks[i] = nmiwatch_role_assign(&summary, &incident->cpus[i].evidence);
		unit_expect(ranks[i].role == incident->cpus[i].role,
			    "%s: CPU index %d has role %d, expected %d", incident->name, i,
			    ranks[i].role, incident->cpus[i].role);
		unit_expect(!i || nmiwatch_rank_compare(&ranks[i - 1], &ranks[i]) < (i > 1),
			    "%s: CPU index %d is reported too early", incident->name, i);
	}
}

UNIT_TEST(test_role_assignment, "roles: each CPU of a known incident has its role and rank");

static void test_rare_stack(void)
{
	struct nmiwatch_rank rare = { .cpu_count = 1 + random_below(4) }, common = rare;

	common.cpu_count += 1 + random_below(4);
	common.stalled_ns = random_below(LONG_NS);
	unit_expect(nmiwatch_rank_compare(&rare, &common) < 0 &&
		    nmiwatch_rank_compare(&common, &rare) > 0,
		    "a stack of %u CPUs is not before one of %u", rare.cpu_count, common.cpu_count);
}

UNIT_TEST(test_rare_stack, "roles: the rare stack comes before the common one");
