// SPDX-License-Identifier: GPL-2.0
/*
 * CPU hotplug, with the module's callbacks in the order of control/timers.c. The
 * CPU is online, and any CPU can lock up, between the first two steps and
 * between the last two. One CPU at a time goes offline, and never the last housekeeping one.
 */

#include "detector/scan_timer.h"
#include "reference_model.h"

enum hotplug_step { STEP_OFFLINE_CALLBACK, STEP_DIE, STEP_PREPARE, STEP_ONLINE_CALLBACK };

static const struct event *current_event;
static enum hotplug_step next_step;

u64 hotplug_step_ns;

void hotplug_reset(void)
{
	current_event = NULL;
	hotplug_step_ns = NEVER;
}

/* stop_machine() needs every CPU. */
static bool are_all_running_tasks(void)
{
	for_each_sim_cpu() {
		if (!cpu->is_offline && !cpu_is_running_tasks(cpu))
			return false;
	}
	return true;
}

/* Returns the delay until the next step. */
static u64 perform_step(struct cpu *cpu)
{
	int control_cpu = cpu->id ? 0 : 1;

	switch (next_step++) {
	case STEP_OFFLINE_CALLBACK:
		cpu_set_workload(cpu, WORKLOAD_TICKING);
		current_cpu = cpu->id;
		nmiwatch_scan_timer_cpu_offline(cpu->id);
		stub_update_nmi_timer();
		return current_event->argument;
	case STEP_DIE:
		cpumask_clear_cpu(cpu->id, &online_cpus);
		cpu->is_offline = true;
		current_cpu = control_cpu;
		nmiwatch_scan_timer_cpu_dead(cpu->id);
		cpu_update_next_event(cpu);
		return current_event->duration_ns;
	case STEP_PREPARE:
		current_cpu = control_cpu;
		nmiwatch_scan_timer_cpu_prepare(cpu->id);
		cpu_boot(cpu, cpu->id, WORKLOAD_TICKING);
		cpu->is_coming_online = true;
		return current_event->argument;
	default:
		current_cpu = cpu->id;
		nmiwatch_scan_timer_cpu_online(cpu->id);
		cpu->is_coming_online = false;
		stub_update_nmi_timer();
		cpu_set_workload(cpu, scenario->workload[cpu->id]);
		current_event = NULL;
		return 0;
	}
}

void hotplug_advance(void)
{
	u64 delay_ns = scenario->threshold_ms * NSEC_PER_MSEC / 8;

	if (are_all_running_tasks()) {
		trace("cpu %d: hotplug step %d", current_event->cpu, next_step);
		bounds_check_deadlines();
		delay_ns = perform_step(&cpus[current_event->cpu]);
		bounds_update_scanners();
	}
	hotplug_step_ns = current_event ? clock_ns + delay_ns : NEVER;
}

void hotplug_start(const struct event *event)
{
	if ((!event->cpu && scenario->housekeeping_count == 1) || current_event)
		return;
	current_event = event;
	next_step = STEP_OFFLINE_CALLBACK;
	hotplug_advance();
}
