// SPDX-License-Identifier: GPL-2.0
/*
 * KVM's steal time: how long a vCPU was runnable and the host did not run it. The
 * host adds each interval when the vCPU resumes, so the current one is not included.
 */

#include <linux/io.h>
#include <linux/kvm_para.h>
#include <linux/smp.h>

#include "compat/compat.h"
#include "host/steal_time.h"

struct steal_clock {
	const struct kvm_steal_time *shared;	/* the host writes it; NULL without one */
	u64 total_ns;				/* at the last update */
	u64 delta_ns;				/* since the update before */
	unsigned long progress;			/* see get_progress() */
	bool has_progressed;			/* since the update before */
	bool is_preempted;
	bool is_preempted_in_atomic;
	bool was_preempted_in_atomic;		/* at the update before */
};

static DEFINE_PER_CPU(struct steal_clock, steal_clocks);
static bool is_available;

/* The kernel's per-CPU variable is private, but it has given the host its address. */
static void find_shared_area(void *unused)
{
	struct steal_clock *clock = this_cpu_ptr(&steal_clocks);
	const struct kvm_steal_time *shared;
	u64 msr;

	if (clock->shared || compat_read_msr_safe(MSR_KVM_STEAL_TIME, &msr) ||
	    !(msr & KVM_MSR_ENABLED))
		return;
	shared = phys_to_virt(msr & KVM_STEAL_VALID_BITS);
	clock->total_ns = READ_ONCE(shared->steal);
	smp_store_release(&clock->shared, shared); /* Pairs with nmiwatch_steal_time_update(). */
	WRITE_ONCE(is_available, true);
}

void nmiwatch_steal_time_add_cpus(const struct cpumask *cpus)
{
	if (IS_ENABLED(CONFIG_KVM_GUEST) && kvm_para_available() && !compat_guest_is_encrypted())
		on_each_cpu_mask(cpus, find_shared_area, NULL, true);
}

bool nmiwatch_steal_time_is_available(void)
{
	return READ_ONCE(is_available);
}

/* Changes when @cpu switches tasks or accounts user time, which no lock holder does. */
static unsigned long get_progress(int cpu)
{
	const struct task_struct *task = compat_get_cpu_task(cpu);

	return (unsigned long)task + READ_ONCE(task->nvcsw) + READ_ONCE(task->nivcsw) +
	       READ_ONCE(task->utime);
}

/* Is @cpu in code that cannot be preempted, other than the idle loop? */
static bool is_in_atomic_section(int cpu)
{
	u32 count = compat_get_preempt_count(cpu);

	if (count & ~PREEMPT_MASK)
		return true;
	if (is_idle_task(compat_get_cpu_task(cpu)))
		return false;
	return IS_ENABLED(CONFIG_PREEMPT_COUNT) ? count :
						  !per_cpu(steal_clocks, cpu).has_progressed;
}

/* Once per scan. The count is one aligned word, so its version is not needed. */
void nmiwatch_steal_time_update(int cpu)
{
	struct steal_clock *clock = per_cpu_ptr(&steal_clocks, cpu);
	/* Pairs with find_shared_area(). */
	const struct kvm_steal_time *shared = smp_load_acquire(&clock->shared);
	unsigned long progress;
	u64 total_ns;

	if (!shared)
		return;
	total_ns = READ_ONCE(shared->steal);
	clock->delta_ns = total_ns - min(clock->total_ns, total_ns);
	clock->total_ns = total_ns;
	clock->is_preempted = READ_ONCE(shared->preempted) & KVM_VCPU_PREEMPTED;

	/* Only without a preemption count: this reads the other CPU's task. */
	if (!IS_ENABLED(CONFIG_PREEMPT_COUNT)) {
		progress = get_progress(cpu);
		clock->has_progressed = progress != clock->progress;
		clock->progress = progress;
	}
	clock->was_preempted_in_atomic = clock->is_preempted_in_atomic;
	clock->is_preempted_in_atomic = clock->is_preempted && is_in_atomic_section(cpu);
}

/*
 * The host does not flag a vCPU that it has blocked, on a page fault for example.
 * So one that takes no NMI counts as running only if it is inside an NMI handler.
 */
void nmiwatch_steal_time_observe(int cpu, struct nmiwatch_steal_observation *observed)
{
	const struct steal_clock *clock = per_cpu_ptr(&steal_clocks, cpu);

	observed->delta_ns = clock->delta_ns;
	observed->is_preempted = clock->is_preempted;
	observed->is_running_in_nmi = READ_ONCE(clock->shared) &&
				      (clock->delta_ns || !clock->is_preempted) &&
				      (compat_get_preempt_count(cpu) & NMI_MASK);
}

/* Now, or while it was preempted at the update before: it may have unlocked since it resumed. */
bool nmiwatch_steal_time_may_hold_lock(int cpu)
{
	const struct steal_clock *clock = per_cpu_ptr(&steal_clocks, cpu);

	return clock->was_preempted_in_atomic || is_in_atomic_section(cpu);
}
