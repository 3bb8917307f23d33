// SPDX-License-Identifier: GPL-2.0
/*
 * Collects each CPU's evidence for core/roles.c, groups the CPUs that share a role and a
 * stack, and sorts the groups, the cause first. The caller holds the scan's lease.
 */

#include <linux/ktime.h>
#include <linux/sort.h>

#include "detector/cause.h"
#include "detector/lease.h"
#include "host/ipi.h"
#include "host/lock_reference.h"

static DEFINE_PER_CPU(struct nmiwatch_participant, participants);

/* A scan that has lost its lease can disturb these, but not take an index out of bounds. */
static int sorted_cpus[NR_CPUS];
static struct nmiwatch_lock_set contended_locks;

static struct nmiwatch_participant *get_participant(unsigned int index)
{
	return per_cpu_ptr(&participants, READ_ONCE(sorted_cpus[index]));
}

const struct nmiwatch_participant *nmiwatch_cause_get_participant(unsigned int index)
{
	return get_participant(index);
}

/* The last bit stands for the locks that are unknown, or do not fit in the set. */
static u8 add_contended_lock(unsigned long address)
{
	unsigned int count = READ_ONCE(contended_locks.count), i;

	for (i = 0; i < count; i++) {
		if (contended_locks.addresses[i] == address)
			return BIT(i);
	}
	if (!address || count == NMIWATCH_MAX_LOCKS - 1)
		return BIT(NMIWATCH_MAX_LOCKS - 1);
	contended_locks.addresses[count] = address;
	WRITE_ONCE(contended_locks.count, count + 1);
	return BIT(count);
}

static void collect_evidence(const struct nmiwatch_scan *scan, int cpu, bool has_verdict,
			     bool is_requested)
{
	struct nmiwatch_participant *participant = per_cpu_ptr(&participants, cpu);
	const struct nmiwatch_cpu_monitor *monitor = nmiwatch_monitor_get(cpu);
	struct nmiwatch_role_evidence *evidence = &participant->evidence;
	const struct nmiwatch_sample *sample = nmiwatch_sample_get(cpu);
	bool is_sampled = is_requested && !nmiwatch_ipi_is_request_pending(cpu);
	bool has_sample = has_verdict ? monitor->record.sample_count :
					is_sampled || monitor->stall.sample_count;
	bool is_in_guest = has_sample && sample->is_in_guest;
	/* A healthy CPU can be a suspect for a moment, until it replies to its ping. */
	bool is_late = monitor->stall.duration_ns > scan->context.timing.late_scan_ns;
	u64 now_ns = scan->context.now_ns;

	*participant = (struct nmiwatch_participant) { .cpu = cpu, .has_sample = has_sample };
	evidence->has_verdict = has_verdict;
	evidence->is_unexamined = !has_verdict && !has_sample;
	evidence->is_stalled = has_verdict || (is_late && !is_in_guest);
	evidence->stalled_ns = monitor->stall.duration_ns;
	evidence->atomic_ns = is_in_guest ? 0 : NMIWATCH_NEVER;
	if (!has_sample)
		return;

	if (!is_in_guest && sample->preemptible_ns)
		evidence->atomic_ns = max(now_ns - min(sample->preemptible_ns, now_ns),
					  monitor->stall.duration_ns);
	evidence->same_atomic_section = sample->same_atomic_section;
	evidence->is_resched_pending = sample->is_resched_pending;
	participant->wait.stack_hash = sample->callers_hash;
	if (evidence->is_stalled)
		nmiwatch_wait_identify(&participant->wait, sample, NMIWATCH_TIMERS_STALLED);
	else if (evidence->same_atomic_section)
		nmiwatch_wait_identify(&participant->wait, sample,
				       nmiwatch_stall_is_suspect(&monitor->stall) ?
				       NMIWATCH_TIMERS_OVERDUE : NMIWATCH_TIMERS_ON_TIME);
	evidence->waits_for = participant->wait.kind;
	if (evidence->is_stalled && nmiwatch_wait_is_for_lock(evidence->waits_for))
		evidence->awaited_lock = add_contended_lock(participant->wait.lock);
}

static int compare_u64(u64 a, u64 b)
{
	return (a > b) - (a < b);
}

/* 0 for two CPUs with one stack, that wait for the same lock or for none. */
static int compare_stacks(const struct nmiwatch_participant *a,
			  const struct nmiwatch_participant *b)
{
	if (!a->has_sample || !b->has_sample)
		return compare_u64(a->has_sample, b->has_sample) ?: a->cpu - b->cpu;
	return compare_u64(a->wait.stack_hash, b->wait.stack_hash) ?:
	       compare_u64(a->wait.lock, b->wait.lock);
}

static int compare_groups(const struct nmiwatch_participant *a,
			  const struct nmiwatch_participant *b)
{
	return compare_stacks(a, b) ?: compare_u64(a->rank.role, b->rank.role) ?:
	       compare_u64(a->rank.dependency_depth, b->rank.dependency_depth);
}

static int compare_by_group(const void *cpu_a, const void *cpu_b)
{
	const struct nmiwatch_participant *a = per_cpu_ptr(&participants, *(const int *)cpu_a);
	const struct nmiwatch_participant *b = per_cpu_ptr(&participants, *(const int *)cpu_b);

	return compare_groups(a, b) ?: a->cpu - b->cpu;
}

static int compare_by_rank(const void *cpu_a, const void *cpu_b)
{
	const struct nmiwatch_participant *a = per_cpu_ptr(&participants, *(const int *)cpu_a);
	const struct nmiwatch_participant *b = per_cpu_ptr(&participants, *(const int *)cpu_b);

	return nmiwatch_rank_compare(&a->rank, &b->rank) ?:
	       (a->first_cpu - b->first_cpu ?: a->cpu - b->cpu);
}

static void add_references(struct nmiwatch_participant *participant)
{
	const struct nmiwatch_sample *sample = nmiwatch_sample_get(participant->cpu);
	struct nmiwatch_role_evidence *evidence = &participant->evidence;

	evidence->referenced_locks =
		nmiwatch_lock_find_references(&contended_locks, sample, &participant->wait);
	evidence->is_lock_on_outer_stack =
		nmiwatch_lock_is_on_outer_stack(sample, &participant->wait);
}

static void remove_recursion(struct nmiwatch_role_evidence *evidence)
{
	evidence->referenced_locks &= ~evidence->awaited_lock;
	evidence->is_lock_on_outer_stack = false;
}

/* With the CPUs sorted by stack. */
static bool find_references(struct nmiwatch_scan *scan, const struct nmiwatch_role_summary *summary,
			    unsigned int count)
{
	struct nmiwatch_participant *previous = NULL;
	unsigned int i;

	for (i = 0; i < count; i++) {
		struct nmiwatch_participant *participant = get_participant(i);
		struct nmiwatch_role_evidence *evidence = &participant->evidence;
		bool is_repeat = previous && !compare_stacks(previous, participant);

		if (!nmiwatch_lease_renew(&scan->lease, ktime_get_mono_fast_ns()))
			return false;
		if (!participant->has_sample || !nmiwatch_role_may_hold_lock(summary, evidence))
			continue;
		if (!is_repeat || evidence->awaited_lock != summary->contended_locks)
			add_references(participant);
		/* They cannot both hold the lock that they wait for, so that stack holds none. */
		if (is_repeat) {
			remove_recursion(evidence);
			remove_recursion(&previous->evidence);
		}
		previous = participant;
	}
	return true;
}

/* With the CPUs sorted by group: gives each the rank of its group. */
static void rank_groups(unsigned int count)
{
	unsigned int begin, end, i;

	for (begin = 0; begin < count; begin = end) {
		const struct nmiwatch_participant *first = get_participant(begin);
		struct nmiwatch_rank rank = first->rank;

		for (end = begin + 1; end < count; end++) {
			const struct nmiwatch_participant *next = get_participant(end);

			if (compare_groups(first, next))
				break;
			rank.stalled_ns = max(rank.stalled_ns, next->rank.stalled_ns);
		}
		rank.cpu_count = end - begin;
		for (i = begin; i < end; i++) {
			get_participant(i)->rank = rank;
			get_participant(i)->first_cpu = first->cpu;
		}
	}
}

/**
 * nmiwatch_cause_sort_cpus() - put an incident's CPUs in the order of its report
 * @scan: the current scan
 * @stuck_cpus: those with a verdict
 * @sampled_cpus: the others that were sent a request for a sample
 *
 * Return: the number of participants, or 0 if the lease has been preempted.
 */
unsigned int nmiwatch_cause_sort_cpus(struct nmiwatch_scan *scan, const struct cpumask *stuck_cpus,
				      const struct cpumask *sampled_cpus)
{
	struct nmiwatch_role_summary summary = {};
	unsigned int count = 0, i;
	int cpu;

	WRITE_ONCE(contended_locks.count, 0);
	for_each_possible_cpu(cpu) {
		bool has_verdict = cpumask_test_cpu(cpu, stuck_cpus);
		bool is_requested = cpumask_test_cpu(cpu, sampled_cpus);

		/* A suspect gets no request while an earlier one is pending. */
		if (!has_verdict && !is_requested &&
		    !nmiwatch_stall_is_suspect(&nmiwatch_monitor_get(cpu)->stall))
			continue;
		if (!nmiwatch_lease_renew(&scan->lease, ktime_get_mono_fast_ns()))
			return 0;
		collect_evidence(scan, cpu, has_verdict, is_requested);
		nmiwatch_role_summary_add_waiter(&summary, &per_cpu(participants, cpu).evidence);
		sorted_cpus[count++] = cpu;
	}

	sort(sorted_cpus, count, sizeof(*sorted_cpus), compare_by_group, NULL);
	if (!find_references(scan, &summary, count))
		return 0;
	for (i = 0; i < count; i++)
		nmiwatch_role_summary_add_holder(&summary, &get_participant(i)->evidence);
	for (i = 0; i < count; i++)
		get_participant(i)->rank = nmiwatch_role_assign(&summary,
								&get_participant(i)->evidence);

	sort(sorted_cpus, count, sizeof(*sorted_cpus), compare_by_group, NULL);
	rank_groups(count);
	sort(sorted_cpus, count, sizeof(*sorted_cpus), compare_by_rank, NULL);
	return count;
}
