// SPDX-License-Identifier: GPL-2.0
/*
 * A write of 1 to kernel.nmi_watchdog succeeds even if the stock watchdog's perf
 * event gets no counter. The event is private, but one of ours on the same CPU
 * shares its context, and so can read its state.
 */

#include <linux/module.h>
#include <linux/perf_event.h>

#include "host/stock_counter.h"
#include "host/stock_sysctl.h"

/* The only pinned sampling event that core kernel code creates on a CPU's PMU. */
static bool is_stock_event(const struct perf_event *event, const struct pmu *pmu)
{
	/* The owner of a kernel event is TASK_TOMBSTONE, which is private. */
	return event->pmu == pmu && event->owner == (void *)-1L && event->attr.pinned &&
	       event->attr.sample_period &&
	       (unsigned long)event->overflow_handler < MODULES_VADDR;
}

static bool is_stock_event_active(struct perf_event *own_event)
{
	struct perf_event_context *context = own_event->ctx;
	struct perf_event *event;
	bool is_active = false;

	/* Not the RCU list walk: rescheduling makes every event inactive for a moment. */
	raw_spin_lock_irq(&context->lock);
	list_for_each_entry(event, &context->event_list, event_entry) {
		if (is_stock_event(event, own_event->pmu))
			is_active |= event->state == PERF_EVENT_STATE_ACTIVE;
	}
	raw_spin_unlock_irq(&context->lock);
	return is_active;
}

/**
 * nmiwatch_stock_counter_find_missing() - find where the stock watchdog has no counter
 * @missing_cpus: set to the watched CPUs without one
 *
 * Return: true if one of them has a free counter, so that a restart would help.
 */
bool nmiwatch_stock_counter_find_missing(struct cpumask *missing_cpus)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_HARDWARE,
		.config = PERF_COUNT_HW_CPU_CYCLES,
		.size = sizeof(attr),
		.pinned = 1,
		.disabled = 1,
		.exclude_guest = 1,
	};
	bool has_free_counter = false;
	int cpu;

	might_sleep();
	cpumask_clear(missing_cpus);
	if (!IS_ENABLED(CONFIG_HARDLOCKUP_DETECTOR_PERF))
		return false;

	for_each_cpu_and(cpu, nmiwatch_stock_sysctl_get_cpumask(), cpu_online_mask) {
		struct perf_event *event = perf_event_create_kernel_counter(&attr, cpu, NULL, NULL,
									    NULL);

		if (IS_ERR(event)) {
			if (cpu_online(cpu))
				cpumask_set_cpu(cpu, missing_cpus);
			continue;
		}
		if (!is_stock_event_active(event)) {
			cpumask_set_cpu(cpu, missing_cpus);
			perf_event_enable(event);
			has_free_counter |= READ_ONCE(event->state) == PERF_EVENT_STATE_ACTIVE;
		}
		perf_event_release_kernel(event);
	}
	return has_free_counter;
}
