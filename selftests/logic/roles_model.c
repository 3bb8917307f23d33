// SPDX-License-Identifier: GPL-2.0
/* The reference model of the roles in an incident's stacks. */

#include "reference_model.h"
#include "report/report.h"

static enum nmiwatch_role reported_roles[NR_CPUS];
static u64 incident_begin_ns, recovered_ns;

/* A recovery closes an incident at once, even before its sampling rounds. */
void roles_model_end_fault(void)
{
	recovered_ns = clock_ns;
}

void roles_model_reset(void)
{
	recovered_ns = 0;
}

void nmiwatch_report_begin(void)
{
	incident_begin_ns = clock_ns;
	for_each_sim_cpu()
		reported_roles[cpu->id] = NMIWATCH_OTHER;
}

bool nmiwatch_report_can_continue(void)
{
	return true;
}

bool nmiwatch_report_can_add_stack(int cpu)
{
	return true;
}

void nmiwatch_report_stack(const struct cpumask *group, enum nmiwatch_role role, int first_cpu)
{
	int cpu;

	for_each_cpu(cpu, group) {
		trace("cpu %d: role %d", cpu, role);
		reported_roles[cpu] = role;
	}
}

static bool is_healthy(const struct cpu *cpu)
{
	return !cpu->has_ever_stalled && !cpu->has_ever_held_lock;
}

/* Every CPU's sample shows what it does. The sampling timeout is T/50. */
static bool are_samples_complete(void)
{
	for_each_sim_cpu() {
		if (cpu->is_lock_disrupted)
			return false;
	}
	return scenario->nmi_latency_ns < scenario->threshold_ms * NSEC_PER_MSEC / 50 &&
	       clock_ns - recovered_ns > 2 * NSEC_PER_MSEC;
}

static bool is_only_possible_holder(const struct cpu *holder)
{
	for_each_sim_cpu() {
		if (cpu != holder && !is_healthy(cpu) && cpu->fault != LOCK_SPIN)
			return false;
	}
	return true;
}

static unsigned int get_allowed_roles(const struct cpu *cpu, const struct cpu *waiter)
{
	unsigned int roles = cpu->has_ever_waited_for_lock ? ~0U : ~BIT(NMIWATCH_WAITER);

	if (is_healthy(cpu))
		return BIT(NMIWATCH_OTHER);
	if (cpu == waiter)
		return BIT(NMIWATCH_WAITER);
	if (!waiter || !are_samples_complete())
		return roles;
	if (!cpu_holds_lock(cpu))
		return roles & ~BIT(NMIWATCH_HOLDER);
	return BIT(NMIWATCH_HOLDER) | (is_only_possible_holder(cpu) ? 0 : BIT(NMIWATCH_CANDIDATE));
}

/* After the stacks of an incident in which @stuck_cpu has @verdict. */
void model_check_roles(const struct cpu *stuck_cpu, enum nmiwatch_verdict verdict)
{
	bool is_waiter = stuck_cpu->fault == LOCK_SPIN && !stuck_cpu->is_lock_disrupted &&
			 verdict == NMIWATCH_IRQS_OFF;

	/* A CPU that joins an incident does not get the roles printed again. */
	if (incident_begin_ns != clock_ns)
		return;
	for_each_sim_cpu() {
		unsigned int roles = get_allowed_roles(cpu, is_waiter ? stuck_cpu : NULL);

		require(CORRECT_ROLES, roles & BIT(reported_roles[cpu->id]),
			"cpu %d: role %d, expected one of the bits %#x", cpu->id,
			reported_roles[cpu->id], roles);
	}
}
