// SPDX-License-Identifier: GPL-2.0

#include <linux/kernel_stat.h>
#include <linux/uaccess.h>

#include "host/heartbeat.h"

DEFINE_PER_CPU(struct nmiwatch_heartbeat, nmiwatch_heartbeat);

/* Changes when @cpu takes a maskable interrupt, and not when it takes an NMI. */
u32 nmiwatch_heartbeat_get_irq_count(int cpu)
{
	const irq_cpustat_t *stat = per_cpu_ptr(&irq_stat, cpu);
	u32 count = READ_ONCE(kstat_cpu(cpu).irqs_sum) + READ_ONCE(stat->COMPAT_IRQS_TIMER);

#ifdef CONFIG_SMP
	count += READ_ONCE(stat->COMPAT_IRQS_RESCHEDULE) + READ_ONCE(stat->COMPAT_IRQS_CALL);
#endif
	/* A paravirtual timer is in none of those counts. */
	return count + nmiwatch_heartbeat_get_last_ns(cpu);
}

/* The expiry of the timer whose callback the CPU of @base is running, or NMIWATCH_NEVER. */
u64 nmiwatch_heartbeat_get_callback_due_ns(const struct hrtimer_cpu_base *base)
{
	const struct hrtimer *running = READ_ONCE(base->clock_base[HRTIMER_BASE_MONOTONIC].running);
	struct hrtimer copy;

	/* The callback may have freed its timer. */
	if (!running || copy_from_kernel_nofault(&copy, running, sizeof(copy)))
		return NMIWATCH_NEVER;
	return hrtimer_get_expires(&copy);
}
