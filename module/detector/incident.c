// SPDX-License-Identifier: GPL-2.0
/*
 * An incident is the verdicts within one coalescing window. It stays open for a
 * few scans, to collect them and to sample the other CPUs, and is then reported
 * as a whole, the likely cause first. While one of its CPUs stays stuck, later
 * verdicts are added to it. The caller holds the scan's lease.
 */

#include <linux/ktime.h>

#include "compat/compat.h"
#include "core/rate_limit.h"
#include "detector/cause.h"
#include "detector/incident.h"
#include "detector/lease.h"
#include "detector/panic.h"
#include "host/ipi.h"
#include "host/policy.h"
#include "host/sample.h"

/* Two samples distinguish a CPU that stays in one atomic section from one that leaves it. */
#define SAMPLING_ROUNDS		2

/* panic() flushes the log to the console first, so a report before a panic is limited. */
#define PANIC_MAX_CPU_LINES	4

#define MAX_LOGGED_STACKS	16

static struct {
	struct cpumask stuck_cpus;	/* with a verdict that is not yet reported */
	struct cpumask sampled_cpus;	/* the others that have been sent a request */
	struct cpumask scratch_cpus;
	u64 age_ns;
	u64 first_generation;
	u64 rcu_generation;		/* of the scan that last recorded the RCU counters */
	u64 round_age_ns;
	unsigned int round_count;
	bool is_open;
} incident;

/* What the log has of the last incident. */
static struct {
	struct cpumask stuck_cpus;	/* with a verdict, and not yet recovered */
	struct cpumask stack_cpus;	/* whose stack it has */
	u64 stack_keys[MAX_LOGGED_STACKS];
	unsigned int stack_count;
	u64 begin_ns;
	bool has_panic_report;
} logged;

static struct nmiwatch_rate_limit rate_limit;
static unsigned int unlogged_count;

static bool would_panic(const struct nmiwatch_scan *scan, int cpu)
{
	return !scan->veto.is_cpu_not_running && nmiwatch_panic_is_allowed(cpu);
}

static bool would_any_cpu_panic(const struct nmiwatch_scan *scan)
{
	int cpu;

	for_each_cpu(cpu, &incident.stuck_cpus) {
		if (would_panic(scan, cpu))
			return true;
	}
	return false;
}

static bool is_round_complete(void)
{
	int cpu;

	for_each_cpu(cpu, &incident.sampled_cpus) {
		if (nmiwatch_ipi_is_request_pending(cpu))
			return false;
	}
	return true;
}

static void record_rcu_counters(const struct nmiwatch_scan *scan)
{
	int cpu;

	for_each_cpu(cpu, cpu_online_mask)
		compat_rcu_is_watching(cpu, &nmiwatch_monitor_get(cpu)->rcu_counter);
	incident.rcu_generation = scan->generation;
}

/*
 * RCU does not watch an idle CPU, or a nohz_full one in user space, and those hold no lock.
 * A verdict is due at a tick, so it often finds an idle CPU in its timer interrupt.
 */
static bool was_rcu_idle_since_last_scan(const struct nmiwatch_scan *scan, int cpu)
{
	u32 rcu_counter;

	if (!compat_rcu_is_watching(cpu, &rcu_counter))
		return true;
	return incident.rcu_generation + 1 == scan->generation &&
	       rcu_counter != nmiwatch_monitor_get(cpu)->rcu_counter;
}

static bool needs_sample(const struct nmiwatch_scan *scan, int cpu)
{
	const struct nmiwatch_stall *stall = &nmiwatch_monitor_get(cpu)->stall;

	if (cpumask_test_cpu(cpu, &incident.stuck_cpus))
		return false;
	/* It gets no second request, but the round waits for a suspect's first sample. */
	if (nmiwatch_ipi_is_request_pending(cpu))
		return !incident.round_count && nmiwatch_stall_is_suspect(stall) &&
		       !stall->sample_count;
	if (incident.round_count)
		return cpumask_test_cpu(cpu, &incident.sampled_cpus) &&
		       nmiwatch_sample_get(cpu)->is_atomic;
	return nmiwatch_policy_wants_all_backtraces() || nmiwatch_stall_is_suspect(stall) ||
	       !was_rcu_idle_since_last_scan(scan, cpu);
}

/* Returns true when no sampling round is left. */
static bool advance_sampling(struct nmiwatch_scan *scan)
{
	bool has_requested = false;
	int cpu;

	incident.round_age_ns += scan->context.elapsed_ns;
	if (!is_round_complete() &&
	    incident.round_age_ns < scan->context.timing.sampling_timeout_ns)
		return false;
	if (incident.round_count == SAMPLING_ROUNDS)
		return true;

	for_each_cpu(cpu, cpu_online_mask) {
		if (!needs_sample(scan, cpu))
			continue;
		cpumask_set_cpu(cpu, &incident.sampled_cpus);
		nmiwatch_sample_request(cpu, scan->regs);
		/* This CPU's own sample is complete at once. */
		has_requested |= cpu != smp_processor_id() || nmiwatch_sample_get(cpu)->is_atomic;
	}
	incident.round_count = has_requested ? incident.round_count + 1 : SAMPLING_ROUNDS;
	if (has_requested)
		incident.round_age_ns = 0;
	return !has_requested;
}

static bool renew_lease(struct nmiwatch_scan *scan)
{
	return nmiwatch_lease_renew(&scan->lease, ktime_get_mono_fast_ns());
}

static bool report_verdicts(struct nmiwatch_scan *scan, unsigned int cpu_count, bool is_limited)
{
	struct cpumask *omitted_cpus = &incident.scratch_cpus;
	unsigned int line_count = 0, i;

	cpumask_clear(omitted_cpus);
	for (i = 0; i < cpu_count; i++) {
		const struct nmiwatch_participant *participant = nmiwatch_cause_get_participant(i);
		int cpu = participant->cpu;
		struct nmiwatch_stall_record *record = &nmiwatch_monitor_get(cpu)->record;
		bool will_panic = would_panic(scan, cpu);

		if (!participant->evidence.has_verdict)
			continue;
		if (!renew_lease(scan))
			return false;
		record->waits_for = participant->wait.kind;
		record->lock = participant->wait.lock;
		if (is_limited && line_count++ >= PANIC_MAX_CPU_LINES)
			cpumask_set_cpu(cpu, omitted_cpus);
		else
			nmiwatch_report_verdict(cpu, record, will_panic);
		if (will_panic)
			nmiwatch_panic_add_candidate(cpu);
	}
	/* The lease's next holder overwrites @omitted_cpus. */
	if (!renew_lease(scan))
		return false;
	if (!cpumask_empty(omitted_cpus))
		nmiwatch_report_also_stuck(omitted_cpus);
	return true;
}

/* Returns false if the incident has this stack, or another of these CPUs and no new verdict. */
static bool add_logged_stack(const struct nmiwatch_wait *wait, const struct cpumask *cpus,
			     unsigned int old_count)
{
	bool is_new = cpumask_intersects(cpus, &incident.stuck_cpus) ||
		      !cpumask_subset(cpus, &logged.stack_cpus);
	u64 key = wait->lock + ((u64)wait->stack_hash << 32);
	unsigned int i;

	for (i = 0; i < min_t(unsigned int, old_count, MAX_LOGGED_STACKS); i++)
		is_new &= logged.stack_keys[i] != key;
	cpumask_or(&logged.stack_cpus, &logged.stack_cpus, cpus);
	if (is_new)
		logged.stack_keys[logged.stack_count++ % MAX_LOGGED_STACKS] = key;
	return is_new;
}

static bool report_stacks(struct nmiwatch_scan *scan, unsigned int cpu_count, bool is_limited)
{
	bool wants_all = nmiwatch_policy_wants_all_backtraces();
	struct cpumask *group = &incident.scratch_cpus;
	unsigned int old_count = logged.stack_count, i = 0;

	while (i < cpu_count) {
		const struct nmiwatch_participant *first = nmiwatch_cause_get_participant(i);

		cpumask_clear(group);
		do {
			cpumask_set_cpu(nmiwatch_cause_get_participant(i++)->cpu, group);
		} while (i < cpu_count &&
			 nmiwatch_cause_get_participant(i)->first_cpu == first->cpu);

		if (!renew_lease(scan))
			return false;
		if (!first->has_sample || (first->rank.role == NMIWATCH_OTHER && !wants_all))
			continue;
		if (is_limited && !wants_all && !nmiwatch_report_can_add_stack(first->cpu))
			break;
		if (add_logged_stack(&first->wait, group, old_count))
			nmiwatch_report_stack(group, first->rank.role, first->cpu);
	}
	return true;
}

static bool was_reported(int cpu, enum nmiwatch_verdict verdict)
{
	return nmiwatch_monitor_get(cpu)->reported_verdicts & BIT(verdict);
}

static void count_verdict(const struct nmiwatch_scan *scan, int cpu)
{
	struct nmiwatch_cpu_monitor *monitor = nmiwatch_monitor_get(cpu);
	enum nmiwatch_verdict verdict = monitor->record.verdict;
	bool is_repeat = verdict == NMIWATCH_NOT_RUNNING ? was_reported(cpu, verdict) :
							   nmiwatch_monitor_is_locked_up(cpu);

	nmiwatch_report_count(cpu, &monitor->record, is_repeat);
	WRITE_ONCE(monitor->reported_verdicts, monitor->reported_verdicts | BIT(verdict));
	monitor->has_reported_panic |= would_panic(scan, cpu);
	cpumask_clear_cpu(cpu, &incident.stuck_cpus);
	incident.is_open = !cpumask_empty(&incident.stuck_cpus);
}

/* The incident then stays open. A panic, and a stall that stock would report, never wait. */
static bool is_rate_limited(const struct nmiwatch_scan *scan)
{
	int cpu;

	if (nmiwatch_rate_limit_has_token(&rate_limit, scan->context.now_ns) ||
	    (would_any_cpu_panic(scan) && !nmiwatch_policy_is_shadow()))
		return false;
	for_each_cpu(cpu, &incident.stuck_cpus) {
		if (nmiwatch_monitor_get(cpu)->stall.stalled_ns >=
		    nmiwatch_policy_get_stock_bound_ns())
			return false;
	}
	return true;
}

static void report_unlogged(void)
{
	if (unlogged_count)
		nmiwatch_report_unlogged(unlogged_count);
	unlogged_count = 0;
}

/* A panic gets a fresh report. So does the first one that shadow mode has only predicted. */
static bool continues_logged_incident(const struct nmiwatch_scan *scan, bool is_panic_due)
{
	if (is_panic_due && !(nmiwatch_policy_is_shadow() && logged.has_panic_report))
		return false;
	return !cpumask_empty(&logged.stuck_cpus) && nmiwatch_report_can_continue() &&
	       scan->context.now_ns - logged.begin_ns < scan->context.timing.incident_lifetime_ns;
}

static bool has_new_verdict(void)
{
	int cpu;

	for_each_cpu(cpu, &incident.stuck_cpus) {
		if (!was_reported(cpu, nmiwatch_monitor_get(cpu)->record.verdict))
			return true;
	}
	return false;
}

/* If the lease is preempted meanwhile, its next holder starts the report again. */
static void close_incident(struct nmiwatch_scan *scan)
{
	bool is_panic_due = would_any_cpu_panic(scan);
	bool is_limited = is_panic_due && !nmiwatch_policy_is_shadow();
	unsigned int cpu_count;
	int cpu;

	/* Steal time or a veto has cancelled the panic that these verdicts were repeated for. */
	if (!is_panic_due && !has_new_verdict()) {
		cpumask_clear(&incident.stuck_cpus);
		incident.is_open = false;
		return;
	}

	cpu_count = nmiwatch_cause_sort_cpus(scan, &incident.stuck_cpus, &incident.sampled_cpus);
	if (!cpu_count)
		return;
	report_unlogged();
	nmiwatch_rate_limit_take_token(&rate_limit, scan->context.now_ns);
	if (!continues_logged_incident(scan, is_panic_due)) {
		memset(&logged, 0, sizeof(logged));
		logged.begin_ns = scan->context.now_ns;
		logged.has_panic_report = is_panic_due;
		nmiwatch_report_begin();
	}
	/* In a guest, the NMI whose reply has just been seen vetoes the panic for this scan. */
	if (is_limited)
		scan->next_scan_ns = min(scan->next_scan_ns, NMIWATCH_POLL_NS);
	if (!report_verdicts(scan, cpu_count, is_limited) ||
	    !report_stacks(scan, cpu_count, is_limited))
		return;

	for_each_cpu(cpu, &incident.stuck_cpus) {
		if (nmiwatch_monitor_get(cpu)->record.verdict != NMIWATCH_NOT_RUNNING)
			cpumask_set_cpu(cpu, &logged.stuck_cpus);
		count_verdict(scan, cpu);
	}
}

void nmiwatch_incident_add_cpu(struct nmiwatch_scan *scan, int cpu,
			       const struct nmiwatch_stall_record *record)
{
	struct nmiwatch_cpu_monitor *monitor = nmiwatch_monitor_get(cpu);

	/* A repeated verdict is reported only before a panic; in shadow mode, once. */
	if (was_reported(cpu, record->verdict) &&
	    (!would_panic(scan, cpu) ||
	     (monitor->has_reported_panic && nmiwatch_policy_is_shadow())))
		return;

	if (!incident.is_open) {
		cpumask_clear(&incident.sampled_cpus);
		incident.age_ns = 0;
		incident.first_generation = scan->generation;
		incident.round_count = 0;
		incident.is_open = true;
	}
	monitor->record = *record;
	cpumask_set_cpu(cpu, &incident.stuck_cpus);
}

/*
 * @cpu has recovered, so a pending report of it must be made now. Returns false if
 * the rate limit has kept its stall out of the log.
 */
bool nmiwatch_incident_flush_cpu(struct nmiwatch_scan *scan, int cpu)
{
	bool is_logged = true;

	if (cpumask_test_cpu(cpu, &incident.stuck_cpus)) {
		is_logged = nmiwatch_monitor_get(cpu)->reported_verdicts || !is_rate_limited(scan);
		if (is_logged) {
			close_incident(scan);
		} else {
			count_verdict(scan, cpu);
			unlogged_count++;
		}
	}
	cpumask_clear_cpu(cpu, &logged.stuck_cpus);
	cpumask_clear_cpu(cpu, &logged.stack_cpus);
	return is_logged;
}

/* No CPU takes an interrupt, so no console gets the report, and no panic will flush it. */
static bool is_host_hung(const struct nmiwatch_scan *scan)
{
	int cpu;

	for_each_cpu(cpu, cpu_online_mask) {
		const struct nmiwatch_stall *stall = &nmiwatch_monitor_get(cpu)->stall;

		if (stall->irq_state == NMIWATCH_IRQ_SERVED ||
		    stall->stalled_ns < scan->context.timing.console_write_ns)
			return false;
	}
	return true;
}

/* At the end of every scan. */
void nmiwatch_incident_advance(struct nmiwatch_scan *scan)
{
	u64 window_ns = scan->context.timing.coalesce_window_ns;

	if (incident.is_open && !is_rate_limited(scan)) {
		if (incident.first_generation != scan->generation)
			incident.age_ns += scan->context.elapsed_ns;

		if (!advance_sampling(scan))
			scan->next_scan_ns = min(scan->next_scan_ns, NMIWATCH_POLL_NS);
		else if (incident.age_ns + scan->next_verdict_ns < window_ns)
			scan->next_scan_ns = min(scan->next_scan_ns, window_ns - incident.age_ns);
		else
			close_incident(scan);
	}
	if (!nmiwatch_lease_is_held(scan->lease))
		return;

	if (scan->next_verdict_ns <= scan->context.timing.period_ns)
		record_rcu_counters(scan);
	if (!incident.is_open || is_rate_limited(scan))
		nmiwatch_panic_advance(scan);
	if (unlogged_count && nmiwatch_rate_limit_has_token(&rate_limit, scan->context.now_ns))
		report_unlogged();
	if (in_nmi() && is_host_hung(scan))
		nmiwatch_report_write_unprinted();
}
