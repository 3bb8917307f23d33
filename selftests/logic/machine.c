// SPDX-License-Identifier: GPL-2.0
/* The clock, the events and RCU's grace periods. */

#include "machine.h"
#include "reference_model.h"
#include "host/rcu.h"

#define GRACE_PERIOD_NS	(12 * NSEC_PER_MSEC)

const struct scenario *scenario;

static struct {
	u64 origin_ns;			/* of the scenario's times; a pause advances it */
	int next_event_index;
	const struct event *scan_event;	/* deferred to the next scan */
	bool is_scan_descheduled;
	bool is_stopped;

	unsigned long grace_periods;	/* as of @rcu_since_ns */
	u64 rcu_since_ns;
	bool is_rcu_blocked;
} machine;

bool housekeeping_cpu(int cpu, enum hk_type type)
{
	return cpu < scenario->housekeeping_count;
}

bool boot_cpu_has(enum cpu_feature feature)
{
	return feature == X86_FEATURE_ARAT ? scenario->has_arat : scenario->is_guest;
}

bool kvm_para_available(void)
{
	return scenario->has_steal_time;
}

static unsigned long get_grace_period_count(void)
{
	return machine.grace_periods +
	       (machine.is_rcu_blocked ? 0 : (clock_ns - machine.rcu_since_ns) / GRACE_PERIOD_NS);
}

unsigned long rcu_get_gp_seq(void)
{
	return get_grace_period_count() * (NMIWATCH_RCU_STATE_MASK + 1) + 1;
}

void machine_update_rcu(void)
{
	machine.grace_periods = get_grace_period_count();
	machine.rcu_since_ns = clock_ns;
	machine.is_rcu_blocked = false;
	for_each_sim_cpu()
		machine.is_rcu_blocked |= cpu_is_blocking_rcu(cpu);
}

void machine_stop(void)
{
	machine.is_stopped = true;
}

bool machine_is_stopped(void)
{
	return machine.is_stopped;
}

static void pause_all(u64 duration_ns)
{
	model_record_pause(duration_ns);
	machine_update_rcu();
	clock_ns += duration_ns;
	machine.origin_ns += duration_ns;
	machine.rcu_since_ns = clock_ns;
	for_each_sim_cpu()
		cpu_pause(cpu, duration_ns);
	steal_model_record_pause(duration_ns);
}

static void deschedule_holder(struct cpu *holder, struct cpu *waiter, u64 duration_ns)
{
	if (holder == waiter || !cpu_is_running_tasks(holder) || !cpu_is_running_tasks(waiter))
		return;
	if (holder->workload == WORKLOAD_IDLE || holder->workload == WORKLOAD_USER)
		cpu_set_workload(holder, holder->workload == WORKLOAD_IDLE ? WORKLOAD_TICKING
									   : WORKLOAD_SYSCALLS);
	holder->unlock_ns = clock_ns + 1;
	cpu_deschedule(holder, duration_ns, false);
	waiter->lock_holder = holder;
	cpu_start_fault(waiter, LOCK_WAIT, duration_ns + 2 * scenario->irq_latency_ns);
}

static void hold_lock(struct cpu *holder, const struct event *event)
{
	for_each_sim_cpu() {
		if (cpu_holds_lock(cpu))
			return;
	}
	if (!cpu_is_running_tasks(holder))
		return;
	cpu_set_workload(holder, WORKLOAD_TICKING);
	holder->unlock_ns = clock_ns + event->duration_ns;
	holder->has_ever_held_lock = true;
	if (event->type == HOLD_LOCK_IRQS_OFF)
		cpu_start_fault(holder, IRQS_OFF, event->duration_ns);
	for_each_sim_cpu() {
		if (cpu != holder && (event->argument & BIT(cpu->id)) &&
		    cpu_is_running_tasks(cpu)) {
			cpu->lock_holder = holder;
			cpu_start_fault(cpu, LOCK_SPIN, event->duration_ns);
		}
	}
}

static void start_event(const struct event *event)
{
	struct cpu *cpu = &cpus[event->cpu];

	switch (event->type) {
	case PAUSE:
		pause_all(event->duration_ns);
		break;
	case PAUSE_IN_SCAN:
	case DESCHEDULE_IN_SCAN:
		machine.scan_event = event;
		break;
	case DEAD_WHILE_IDLE:
		if (cpu_is_running_tasks(cpu) && cpu->workload == WORKLOAD_IDLE)
			cpu_deschedule(cpu, event->duration_ns, true);
		break;
	case AFTER_OVERRUN:
		if (!cpu_is_running_tasks(cpu) || cpu->workload != WORKLOAD_TICKING)
			break;
		cpu_start_hang_delay(cpu, event->argument);
		cpu_start_fault(cpu, AFTER_OVERRUN, event->duration_ns);
		break;
	case THROTTLE:
		if (!cpu->is_descheduled && !cpu->is_offline)
			cpu_start_throttle(cpu, event);
		break;
	case DESCHEDULE:
	case BLOCK:
		/* A vCPU that is blocked inside an NMI cannot be told from one that spins there. */
		if (!cpu->is_descheduled && !cpu->is_offline)
			cpu_deschedule(cpu, event->duration_ns,
				       event->type == BLOCK && cpu->fault != IN_NMI);
		break;
	case DESCHEDULE_HOLDER:
		deschedule_holder(cpu, &cpus[event->argument], event->duration_ns);
		break;
	case HOLD_LOCK_IRQS_OFF:
	case HOLD_LOCK_IRQS_ON:
		hold_lock(cpu, event);
		break;
	case TOUCHES:
	case MISSED_TOUCHES:
		if (cpu->is_descheduled || cpu->is_offline)
			break;
		cpu->is_kprobe_missed = event->type == MISSED_TOUCHES;
		cpu->touch_period_ns = event->argument;
		cpu->touches_end_ns = clock_ns + event->duration_ns;
		cpu_send_interrupt(cpu, &cpu->touch_ns, 0);
		break;
	case BACKTRACE_NMI:
		if (cpu_takes_nmis(cpu))
			cpu_take_nmi(cpu, true);
		break;
	case DEVICE_IRQ:
		cpu_take_device_irq(cpu);
		break;
	case SET_WORKLOAD:
		if (cpu_is_running_tasks(cpu))
			cpu_set_workload(cpu, event->argument);
		break;
	case HOTPLUG:
		hotplug_start(event);
		break;
	case ENABLE_STOCK_PANIC:
		if (!hardlockup_panic)
			model_enable_stock_panic();
		hardlockup_panic = true;
		break;
	default:
		if (cpu_is_running_tasks(cpu))
			cpu_start_fault(cpu, event->type, event->duration_ns);
	}
}

static u64 get_next_event_ns(void)
{
	if (machine.next_event_index == scenario->event_count)
		return NEVER;
	return machine.origin_ns + scenario->events[machine.next_event_index].start_ns;
}

static void advance_clock(void)
{
	u64 next_ns = min(get_next_event_ns(), nmi_timer_expiry_ns);

	next_ns = min(next_ns, hotplug_step_ns);
	for_each_sim_cpu()
		next_ns = min(next_ns, cpu->next_ns);
	next_ns = min(next_ns, machine.origin_ns + scenario->duration_ns);
	if (next_ns <= clock_ns)
		return;

	steal_model_advance(next_ns);
	clock_ns = next_ns;
	for_each_sim_cpu()
		cpu_account_ticks(cpu);
}

/* Until the scenario ends, or @descheduled_cpu resumes. */
static void run_events(const struct cpu *descheduled_cpu)
{
	while (!machine.is_stopped) {
		advance_clock();
		for_each_sim_cpu() {
			if (cpu->next_ns > clock_ns || machine.is_stopped)
				continue;
			cpu_step(cpu);
			if (cpu == descheduled_cpu)
				return;
		}

		if (machine.is_stopped)
			return;
		if (nmi_timer_expiry_ns <= clock_ns)
			stub_expire_nmi_timer();
		if (hotplug_step_ns <= clock_ns)
			hotplug_advance();
		if (get_next_event_ns() <= clock_ns)
			start_event(&scenario->events[machine.next_event_index++]);
		if (clock_ns >= machine.origin_ns + scenario->duration_ns) {
			bounds_check_deadlines();
			machine_stop();
		}
	}
}

/* A scan calls this once, after it has read the time and before it observes any CPU. */
u64 rdtsc_ordered(void)
{
	const struct event *event = machine.scan_event;
	struct cpu *scanner = &cpus[current_cpu];
	bool was_in_nmi = current_in_nmi;
	u64 tsc = clock_ns;

	machine.scan_event = NULL;
	if (event && event->type == PAUSE_IN_SCAN) {
		pause_all(event->duration_ns);
	} else if (event && !machine.is_scan_descheduled) {
		bounds_discard_scan();
		machine.is_scan_descheduled = true;
		current_in_nmi = false;
		cpu_deschedule(scanner, event->duration_ns, false);
		run_events(scanner);
		bounds_resume_scan(scanner);
		steal_model_resume_scan(event->duration_ns);
		current_cpu = scanner->id;
		current_in_nmi = was_in_nmi;
		machine.is_scan_descheduled = false;
	} else {
		model_begin_scan();
	}
	return tsc;
}

void machine_run(const struct scenario *new_scenario)
{
	scenario = new_scenario;
	clock_ns = BOOT_NS;
	tick_ns = scenario->tick_ns;
	machine = (typeof(machine)) { .origin_ns = BOOT_NS, .rcu_since_ns = BOOT_NS };
	kernel_reset(scenario->cpu_count);
	for_each_sim_cpu()
		cpu_boot(cpu, cpu - cpus, scenario->workload[cpu - cpus]);
	hotplug_reset();
	model_reset();
	stub_load_module();
	bounds_update_scanners();
	run_events(NULL);
}
