// SPDX-License-Identifier: GPL-2.0
/*
 * Carries out what core/panic_decision.c decides. The stuck CPU panics itself,
 * so that it is the crashing CPU of the dump. Nothing here takes a lock.
 */

#include <linux/kernel.h>
#include <asm/cpufeature.h>

#include "detector/panic.h"
#include "host/heartbeat.h"
#include "host/ipi.h"
#include "host/policy.h"
#include "nmi_timer/nmi_timer.h"

/* Written under the scan's lease. */
static struct cpumask candidates;
static int first_candidate = -1;	/* in the order of the report */
static struct nmiwatch_panic_request request;

/* The touch epoch of the scan that requested the panic; written before the request. */
static DEFINE_PER_CPU(u64, request_epoch);

static bool is_in_progress;

bool nmiwatch_panic_is_in_progress(void)
{
	return READ_ONCE(is_in_progress);
}

/* At any panic: an NMI that is latched now would reset the kdump kernel. */
void nmiwatch_panic_disable_detector(void)
{
	WRITE_ONCE(is_in_progress, true);
	nmiwatch_nmi_timer_halt();
}

static void panic_locally(struct pt_regs *regs)
{
	nmiwatch_panic_disable_detector();
	nmi_panic(regs, "Hard LOCKUP");
}

/* Did the last scan find that @cpu must panic, shadow mode apart? */
bool nmiwatch_panic_is_allowed(int cpu)
{
	const struct nmiwatch_cpu_monitor *monitor = nmiwatch_monitor_get(cpu);

	return cpu_online(cpu) &&
	       nmiwatch_panic_is_eligible(&monitor->stall, READ_ONCE(monitor->is_watched),
					  boot_cpu_has(X86_FEATURE_ARAT));
}

static bool must_panic(int cpu)
{
	return nmiwatch_panic_is_allowed(cpu) && nmiwatch_policy_can_panic();
}

/* On the candidate, in an NMI or in its own scan. */
void nmiwatch_panic_serve_request(struct pt_regs *regs)
{
	int cpu = smp_processor_id();
	const struct nmiwatch_cpu_monitor *monitor = nmiwatch_monitor_get(cpu);
	bool is_touched = nmiwatch_touch_has_occurred_since(this_cpu_read(request_epoch));

	lockdep_assert_irqs_disabled();
	if (must_panic(cpu) &&
	    nmiwatch_panic_is_still_stuck(&monitor->stall,
					  nmiwatch_heartbeat_get_due_ns(cpu, monitor->timer_base),
					  nmiwatch_heartbeat_get_irq_count(cpu), is_touched))
		panic_locally(regs);
}

static bool is_first_candidate_valid(void)
{
	int cpu = READ_ONCE(first_candidate);

	return cpu >= 0 && must_panic(cpu);
}

/* In the order of the report, so that the cause is the CPU that panics. */
void nmiwatch_panic_add_candidate(int cpu)
{
	if (!nmiwatch_policy_is_shadow()) {
		cpumask_set_cpu(cpu, &candidates);
		if (!is_first_candidate_valid())
			first_candidate = cpu;
	}
	nmiwatch_panic_request_reset(&request);
}

/* The first candidate that must still panic, or -1. Removes those before it. */
static int find_candidate(void)
{
	int cpu;

	if (is_first_candidate_valid())
		return first_candidate;
	first_candidate = -1;
	for_each_cpu(cpu, &candidates) {
		if (must_panic(cpu))
			return cpu;
		cpumask_clear_cpu(cpu, &candidates);
	}
	return -1;
}

/* After each scan: one candidate may recover before it panics, while others stay stuck. */
void nmiwatch_panic_advance(struct nmiwatch_scan *scan)
{
	int cpu = find_candidate();

	if (cpu < 0)
		return;

	switch (nmiwatch_panic_decide(&request, &nmiwatch_monitor_get(cpu)->stall,
				      nmiwatch_ipi_is_request_pending(cpu), &scan->veto,
				      &scan->context)) {
	case NMIWATCH_PANIC_WAIT:
		break;
	case NMIWATCH_PANIC_ON_CANDIDATE:
		per_cpu(request_epoch, cpu) = scan->touches.epoch;
		if (cpu == smp_processor_id())
			nmiwatch_panic_serve_request(scan->regs);
		else
			nmiwatch_ipi_send_request(cpu, NMIWATCH_REQUEST_PANIC);
		break;
	case NMIWATCH_PANIC_ON_SCANNER:
		panic_locally(scan->regs);
		break;
	}
}
