// SPDX-License-Identifier: GPL-2.0
/* Checks, with a timeout, that CPUs run work items: a real-time task can starve them. */

#include <linux/cpu.h>
#include <linux/sched.h>
#include <linux/wait.h>
#include <linux/workqueue.h>

#include "core/timing.h"
#include "host/schedulable.h"

static DEFINE_PER_CPU(struct work_struct, check_works);
static DECLARE_WAIT_QUEUE_HEAD(check_waitqueue);
static atomic_t pending_count;

static void complete_check(struct work_struct *work)
{
	if (atomic_dec_and_test(&pending_count))
		wake_up(&check_waitqueue);
}

static bool wait_for_works(void)
{
	return wait_event_idle_timeout(check_waitqueue, !atomic_read(&pending_count),
				       msecs_to_jiffies(NMIWATCH_SCHEDULE_TIMEOUT_MS));
}

/* One caller at a time, without the hotplug lock. */
bool nmiwatch_schedulable_check(const struct cpumask *cpus)
{
	int cpu;

	/* While an earlier check is incomplete, the other CPUs need not be woken. */
	if (!wait_for_works())
		return false;

	cpus_read_lock();
	for_each_cpu_and(cpu, cpus, cpu_online_mask) {
		atomic_inc(&pending_count);
		schedule_work_on(cpu, per_cpu_ptr(&check_works, cpu));
	}
	cpus_read_unlock();
	return wait_for_works();
}

void nmiwatch_schedulable_init(void)
{
	int cpu;

	for_each_possible_cpu(cpu)
		INIT_WORK(per_cpu_ptr(&check_works, cpu), complete_check);
}

void nmiwatch_schedulable_exit(void)
{
	int cpu;

	for_each_possible_cpu(cpu)
		cancel_work_sync(per_cpu_ptr(&check_works, cpu));
}
