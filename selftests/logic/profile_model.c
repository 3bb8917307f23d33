// SPDX-License-Identifier: GPL-2.0
/* The reference model of the stall profiler. It replaces report/stalls.c. */

#include "host/ipi.h"
#include "reference_model.h"
#include "report/stalls.h"

/* The documented budget of the scanner and one standby: 1,000 a second at 10 ms. */
#define MAX_INTERRUPTS_PER_WARN_MS	10
#define STANDBY_PERCENT			41
#define MAX_NMI_LATENCY_NS		(300 * NSEC_PER_USEC)

#define HEALTHY_EVENTS	(BIT(BACKTRACE_NMI) | BIT(DEVICE_IRQ) | BIT(SET_WORKLOAD))
/* Every stall of these takes NMIs, and ends when its CPU enables interrupts. */
#define EXACT_EVENTS	(HEALTHY_EVENTS | BIT(IRQS_OFF) | BIT(IN_TIMER_CALLBACK) |	\
			 BIT(VECTORS_BLOCKED) | BIT(HOLD_LOCK_IRQS_OFF) |		\
			 BIT(HOLD_LOCK_IRQS_ON) | BIT(TOUCHES) | BIT(HOTPLUG))
#define STEAL_EVENTS	(EXACT_EVENTS | BIT(DESCHEDULE) | BIT(THROTTLE))

struct cpu_profile {
	u64 began_ns;		/* or NEVER; a touch does not advance it */
	u64 stolen_ns;		/* of this stall */
	u64 longest_run_ns;	/* of the stalls that have ended since its last record */
	bool has_overlapped;	/* with another CPU's stall */
	bool has_sample;	/* from inside this stall */

	/* The stall that must be recorded by the next scan. */
	u64 expected_ns;	/* or 0 */
	bool expected_has_sample;
	bool has_scan_begun;

	unsigned int interrupt_count;
};

static struct cpu_profile profiles[NR_CPUS];
static u64 warn_ns, longest_ever_ns;

static bool has_only_events(unsigned long types)
{
	for (int i = 0; i < scenario->event_count; i++) {
		if (!(BIT(scenario->events[i].type) & types))
			return false;
	}
	return scenario->nmi_latency_ns <= MAX_NMI_LATENCY_NS;
}

static void update_longest(const struct cpu_profile *profile)
{
	if (profile->began_ns != NEVER)
		longest_ever_ns = max(longest_ever_ns, clock_ns - profile->began_ns);
}

/* The longest stall so far, if touches do not restart it. */
u64 profile_model_get_longest_ns(void)
{
	for_each_sim_cpu()
		update_longest(&profiles[cpu->id]);
	return longest_ever_ns + 2 * scenario->irq_latency_ns;
}

void profile_model_begin_stall(const struct cpu *stalled_cpu)
{
	struct cpu_profile *profile = &profiles[stalled_cpu->id];

	if (profile->began_ns != NEVER)
		return;
	profile->stolen_ns = 0;
	profile->has_overlapped = false;
	profile->has_sample = false;
	for_each_sim_cpu() {
		if (profiles[cpu->id].began_ns == NEVER)
			continue;
		profiles[cpu->id].has_overlapped = true;
		profile->has_overlapped = true;
	}
	profile->began_ns = clock_ns;
}

static bool can_any_cpu_scan(const struct cpu_profile *profile)
{
	int offline_count = scenario_has_event(scenario, HOTPLUG);

	return scenario->has_nmi_timer ||
	       (!profile->has_overlapped && scenario->housekeeping_count - offline_count >= 2);
}

void profile_model_end_fault(const struct cpu *cpu)
{
	struct cpu_profile *profile = &profiles[cpu->id];
	u64 duration_ns = clock_ns - profile->began_ns;

	if (!warn_ns || duration_ns < warn_ns + 2 * tick_ns || !has_only_events(EXACT_EVENTS) ||
	    cpu->workload != WORKLOAD_TICKING || !can_any_cpu_scan(profile))
		return;
	require(PROFILED, !profile->expected_ns, "cpu %d: a stall of %.3f ms was not recorded",
		cpu->id, profile->expected_ns / 1e6);
	profile->expected_ns = duration_ns;
	profile->expected_has_sample = profile->has_sample;
	profile->has_scan_begun = false;
}

void profile_model_end_stall(const struct cpu *cpu)
{
	struct cpu_profile *profile = &profiles[cpu->id];

	if (profile->began_ns == NEVER)
		return;
	update_longest(profile);
	profile->longest_run_ns = max(profile->longest_run_ns,
				      clock_ns - profile->began_ns - profile->stolen_ns);
	profile->began_ns = NEVER;
}

void profile_model_resume_cpu(const struct cpu *cpu)
{
	if (cpu_is_preempted(cpu))
		profiles[cpu->id].stolen_ns += cpu->descheduled_ns;
}

void profile_model_record_sample(const struct cpu *cpu)
{
	profiles[cpu->id].has_sample = cpu->fault;
}

void profile_model_begin_scan(void)
{
	for_each_sim_cpu() {
		struct cpu_profile *profile = &profiles[cpu->id];

		if (!profile->expected_ns || (cpu->has_pending_timers && !cpu->fault))
			continue;
		require(PROFILED, !profile->has_scan_begun,
			"cpu %d: a stall of %.3f ms was not recorded", cpu->id,
			profile->expected_ns / 1e6);
		profile->has_scan_begun = true;
	}
}

/* The module's timer has caused an interrupt. The first follows the load. */
void profile_model_count_interrupt(const struct cpu *cpu)
{
	u64 run_ns = clock_ns - BOOT_NS, threshold_ns = scenario->threshold_ms * NSEC_PER_MSEC;
	unsigned int count = ++profiles[cpu->id].interrupt_count;
	u64 max_count = 2 + run_ns / (threshold_ns / 100 * STANDBY_PERCENT);

	/* Above T/2 the scans for T alone exceed the budget. */
	if (!warn_ns || warn_ns > threshold_ns / 2 || !has_only_events(HEALTHY_EVENTS))
		return;
	for (int id = 0; id < nr_cpu_ids; id++) {
		if (cpus[id].has_ever_looped_in_kernel)
			return;
	}
	if (cpu->id < min(scenario->housekeeping_count, 2)) {
		count = profiles[0].interrupt_count + profiles[1].interrupt_count;
		max_count = 4 + run_ns * MAX_INTERRUPTS_PER_WARN_MS / warn_ns;
	}
	require(INTERRUPT_BUDGET, count <= max_count, "cpu %d: %u interrupts, expected at most %lu",
		cpu->id, count, max_count);
}

/* Steal time is read once in each scan, and first when the stall is found. */
static void check_steal_time(int cpu, u64 duration_ns)
{
	const struct cpu_profile *profile = &profiles[cpu];
	u64 tolerance_ns = min_t(u64, warn_ns / 2, 10 * NSEC_PER_MSEC) + 4 * MAX_NMI_LATENCY_NS;
	u64 run_ns = profile->longest_run_ns;

	if (!scenario->has_steal_time || !has_only_events(STEAL_EVENTS))
		return;
	/* A stall in a timer callback is found up to two scans later. */
	if (scenario_has_event(scenario, IN_TIMER_CALLBACK))
		tolerance_ns += warn_ns / 5 * 2;
	if (profile->began_ns != NEVER)
		run_ns = max(run_ns, clock_ns - profile->began_ns - profile->stolen_ns);
	require(NO_STOLEN_PROFILE, duration_ns <= run_ns + tolerance_ns,
		"cpu %d: recorded %.3f ms for %.3f ms of run time", cpu, duration_ns / 1e6,
		run_ns / 1e6);
}

void nmiwatch_stalls_record(int cpu, const struct nmiwatch_profile *recorded,
			    bool is_warning_logged)
{
	struct cpu_profile *profile = &profiles[cpu];
	u64 threshold_ns = scenario->threshold_ms * NSEC_PER_MSEC;
	/* A lockup's later sample can arrive just after its end, and replace the stack. */
	bool is_resampled = nmiwatch_ipi_is_request_pending(cpu) &&
			    profile->expected_ns >= threshold_ns / 100 * 49;
	s64 error_ns = recorded->duration_ns - profile->expected_ns;

	trace("cpu %d: recorded %.3f ms", cpu, recorded->duration_ns / 1e6);
	check_steal_time(cpu, recorded->duration_ns);
	if (profile->expected_ns)
		require(PROFILED, max(error_ns, -error_ns) <= 2 * (s64)tick_ns &&
			(is_resampled || (recorded->has_stack && profile->expected_has_sample)),
			"cpu %d: recorded %.3f ms for %.3f ms; has_stack=%d, sampled inside=%d",
			cpu, recorded->duration_ns / 1e6, profile->expected_ns / 1e6,
			recorded->has_stack, profile->expected_has_sample);
	profile->expected_ns = 0;
	profile->longest_run_ns = 0;
}

void profile_model_reset(void)
{
	warn_ns = scenario->warn_ms * NSEC_PER_MSEC;
	longest_ever_ns = 0;
	memset(profiles, 0, sizeof(profiles));
	for_each_sim_cpu()
		profiles[cpu->id].began_ns = NEVER;
}
