// SPDX-License-Identifier: GPL-2.0
/*
 * One simulated CPU. It takes pending interrupts by priority (NMI, ping,
 * timer), irq_latency_ns apart, so a scan can run between them. Ticks are not
 * events: they are accounted whenever the clock advances.
 */

#include "machine.h"
#include "reference_model.h"

struct cpu cpus[NR_CPUS];

static DEFINE_PER_CPU(struct hrtimer_cpu_base, hrtimer_bases);

static u64 get_kernel_timer_period_ns(const struct cpu *cpu)
{
	if (cpu->workload == WORKLOAD_TICKING)
		return tick_ns;
	return scenario_is_cpu_watched(scenario, cpu->id) ? scenario->idle_timer_ns : 0;
}

static void restart_kernel_timer(struct cpu *cpu)
{
	u64 period_ns = get_kernel_timer_period_ns(cpu);
	u64 since_ns = clock_ns - BOOT_NS + cpu->id * scenario->tick_skew_ns;

	cpu->kernel_timer_ns = period_ns ? clock_ns + period_ns - since_ns % period_ns : NEVER;
}

static void program_timer_interrupt(struct cpu *cpu)
{
	cpu->timers->expires_next =
		min(cpu->kernel_timer_ns, cpu->timer ? cpu->timer->hard_ns : NEVER);
}

/* A timer with slack runs early only in an interrupt that leaves it first in the queue. */
static void update_timer_queue(struct cpu *cpu)
{
	const struct hrtimer *timer = cpu->timer;

	program_timer_interrupt(cpu);
	cpu->timer_ns = timer ? timer->hard_ns : NEVER;
	if (timer && timer->soft_ns < timer->hard_ns && cpu->kernel_timer_ns < timer->hard_ns) {
		u64 ahead_ns = timer->hard_ns - cpu->kernel_timer_ns;
		u64 shared_ns = timer->hard_ns - ahead_ns % get_kernel_timer_period_ns(cpu);

		if (shared_ns >= timer->soft_ns)
			cpu->timer_ns = shared_ns;
	}
	cpu_update_next_event(cpu);
}

void hrtimer_setup(struct hrtimer *timer, enum hrtimer_restart (*function)(struct hrtimer *),
		   int clock, int mode)
{
	*timer = (struct hrtimer) { .function = function, .base = &cpus[current_cpu].clock };
}

void hrtimer_start(struct hrtimer *timer, u64 ns, int mode)
{
	hrtimer_set_expires(timer, ns);
	cpus[current_cpu].timer = timer;
	update_timer_queue(&cpus[current_cpu]);
}

void hrtimer_cancel(struct hrtimer *timer)
{
	for_each_sim_cpu() {
		if (cpu->timer != timer)
			continue;
		cpu->timer = NULL;
		update_timer_queue(cpu);
	}
}

static void run_irq_work(struct cpu *cpu)
{
	struct irq_work *work = cpu->irq_work;

	if (!work || !cpu_takes_pings(cpu))
		return;
	cpu->irq_work = NULL;
	work->function(work);
}

void irq_work_queue(struct irq_work *work)
{
	cpus[current_cpu].irq_work = work;
	run_irq_work(&cpus[current_cpu]);
}

struct pt_regs *get_irq_regs(void)
{
	enum event_type fault = cpus[current_cpu].fault;
	bool irqs_on = !fault || fault == VECTORS_BLOCKED || fault == TIMER_MASKED;
	static struct pt_regs regs;

	regs.flags = irqs_on ? X86_EFLAGS_IF : 0;
	return &regs;
}

u32 compat_get_preempt_count(int id)
{
	const struct cpu *cpu = &cpus[id];

	if (cpu->fault == IN_NMI || (id == current_cpu && current_in_nmi))
		return NMI_MASK;
	if (cpu->fault == IN_TIMER_CALLBACK || cpu->fault == STORM || id == current_cpu)
		return HARDIRQ_OFFSET;
	return cpu_holds_lock(cpu) || cpu_is_waiting_for_lock(cpu);
}

const struct task_struct *compat_get_cpu_task(int id)
{
	static struct task_struct task;

	task.is_idle = cpus[id].workload == WORKLOAD_IDLE && !cpus[id].fault;
	return &task;
}

bool cpu_is_rcu_watching(const struct cpu *cpu)
{
	if (cpu->fault && cpu->fault != TIMER_MASKED)
		return cpu->fault != IN_IDLE_PATH;
	return cpu->workload != WORKLOAD_IDLE && cpu->workload != WORKLOAD_USER;
}

bool cpu_is_blocking_rcu(const struct cpu *cpu)
{
	return cpu_is_rcu_watching(cpu) &&
	       (cpu->is_descheduled || (cpu->fault && cpu->fault != TIMER_MASKED));
}

static void update_rcu_state(const struct cpu *cpu)
{
	u32 *state = per_cpu_ptr(&rcu_state, cpu->id);

	*state += (*state & 1) != cpu_is_rcu_watching(cpu);
}

static void count_interrupt(const struct cpu *cpu, u32 *count)
{
	++*count;
	if (cpu->has_pending_timers && !cpu->fault)
		model_record_interrupt(cpu);
	if (!cpu_is_rcu_watching(cpu))
		per_cpu(rcu_state, cpu->id) += 2;
}

void cpu_update_next_event(struct cpu *cpu)
{
	u64 next_ns = NEVER;

	if (cpu_takes_timers(cpu))
		next_ns = cpu->has_pending_timers ? clock_ns : cpu->timer_ns;
	if (cpu_takes_pings(cpu))
		next_ns = max(min(next_ns, cpu->ping_ns), cpu->ready_ns);
	if (cpu_takes_nmis(cpu))
		next_ns = min(next_ns, cpu->nmi_ns);
	next_ns = min(next_ns, min(cpu->recovery_ns, cpu->touch_ns));
	next_ns = min(next_ns, cpu->throttle_ns);

	if (cpu->is_descheduled)
		next_ns = cpu->resume_ns;
	cpu->next_ns = cpu->is_offline ? NEVER : next_ns;
}

void cpu_account_ticks(struct cpu *cpu)
{
	if (cpu->is_descheduled || cpu->is_offline)
		return;
	if (cpu->fault == STORM)
		kstat_cpu(cpu->id).irqs_sum++;
	else if (cpu->workload == WORKLOAD_SYSCALLS && cpu_takes_pings(cpu))
		per_cpu(rcu_state, cpu->id) += 2;

	if (cpu->fault || cpu->has_pending_timers || cpu->kernel_timer_ns > clock_ns)
		return;
	count_interrupt(cpu, per_cpu_ptr(&irq_stat.timer, cpu->id));
	restart_kernel_timer(cpu);
	program_timer_interrupt(cpu);
}

static void end_stall(struct cpu *cpu)
{
	if (cpu->has_pending_timers)
		model_end_stall(cpu);
	cpu->has_pending_timers = false;
}

static void serve_timers(struct cpu *cpu)
{
	struct hrtimer *timer = cpu->timer;

	end_stall(cpu);
	if (cpu->timers->hang_detected ||
	    cpu->kernel_timer_ns <= clock_ns || cpu->timer_ns <= clock_ns)
		count_interrupt(cpu, per_cpu_ptr(&irq_stat.timer, cpu->id));
	cpu->timers->hang_detected = false;
	if (cpu->kernel_timer_ns <= clock_ns)
		restart_kernel_timer(cpu);

	if (cpu->timer_ns <= clock_ns) {
		u32 is_rcu_idle = !cpu_is_rcu_watching(cpu);

		if (timer->hard_ns <= clock_ns)
			profile_model_count_interrupt(cpu);
		per_cpu(rcu_state, cpu->id) += is_rcu_idle;
		cpu->timers->expires_next = KTIME_MAX;
		cpu->timer_ns = NEVER;
		current_cpu = cpu->id;
		if (timer->function(timer) == HRTIMER_NORESTART)
			cpu->timer = NULL;
		per_cpu(rcu_state, cpu->id) += is_rcu_idle;
	}
	update_timer_queue(cpu);
}

static void serve_ping(struct cpu *cpu)
{
	cpu->ping_ns = NEVER;
	cpu->ready_ns = clock_ns + scenario->irq_latency_ns;
	count_interrupt(cpu, per_cpu_ptr(&irq_stat.reschedule, cpu->id));
	if (!cpu->fault && (u64)cpu->timers->expires_next > clock_ns)
		end_stall(cpu);
}

void cpu_take_device_irq(struct cpu *cpu)
{
	if (cpu_takes_pings(cpu))
		count_interrupt(cpu, per_cpu_ptr(&kstat.irqs_sum, cpu->id));
}

void cpu_take_nmi(struct cpu *cpu, bool backtrace)
{
	u32 is_rcu_idle = !(per_cpu(rcu_state, cpu->id) & 1);

	per_cpu(rcu_state, cpu->id) += is_rcu_idle;
	current_cpu = cpu->id;
	current_in_nmi = true;
	stub_handle_nmi(backtrace);
	current_in_nmi = false;
	per_cpu(rcu_state, cpu->id) += is_rcu_idle;
}

/* An interrupt merges with one of the same vector that is in flight. */
void cpu_send_interrupt(struct cpu *cpu, u64 *arrival_ns, u64 latency_ns)
{
	*arrival_ns = min(*arrival_ns, clock_ns + latency_ns);
	cpu_update_next_event(cpu);
}

void cpu_set_workload(struct cpu *cpu, enum workload workload)
{
	cpu->workload = workload;
	cpu->has_ever_looped_in_kernel |= workload == WORKLOAD_KERNEL_LOOP;
	update_rcu_state(cpu);
	restart_kernel_timer(cpu);
	update_timer_queue(cpu);
}

void cpu_start_fault(struct cpu *cpu, enum event_type fault, u64 duration_ns)
{
	if (fault == IN_IDLE_PATH)
		cpu_set_workload(cpu, WORKLOAD_IDLE);
	if (fault == IN_TIMER_CALLBACK) {
		per_cpu(irq_stat.timer, cpu->id)++;
		cpu->timers->expires_next = KTIME_MAX;
		hrtimer_set_expires(&cpu->stuck_timer, clock_ns);
		cpu->timers->clock_base[HRTIMER_BASE_MONOTONIC].running = &cpu->stuck_timer;
	}
	bounds_check_deadlines();
	cpu->fault = fault;
	cpu->is_lock_disrupted |= cpu->has_ever_stalled;
	cpu->has_ever_stalled = true;
	cpu->has_ever_waited_for_lock |= cpu_is_waiting_for_lock(cpu);
	cpu->has_pending_timers = true;
	cpu->recovery_ns = clock_ns + duration_ns;
	model_begin_fault(cpu);
	update_rcu_state(cpu);
	machine_update_rcu();
	cpu_update_next_event(cpu);
}

/* Starts in the middle of a hang delay, during property expires_next is in the past. */
void cpu_start_hang_delay(struct cpu *cpu, u64 hang_delay_ns)
{
	cpu->timers->hang_detected = true;
	cpu->timers->max_hang_time = hang_delay_ns;
	cpu->timers->expires_next = clock_ns - hang_delay_ns / 2;
}

static void end_fault(struct cpu *cpu)
{
	enum event_type fault = cpu->fault;

	bounds_check_deadlines();
	if (fault == IN_TIMER_CALLBACK)
		program_timer_interrupt(cpu);
	cpu->timers->clock_base[HRTIMER_BASE_MONOTONIC].running = NULL;
	cpu->fault = NO_FAULT;
	run_irq_work(cpu);
	cpu->recovery_ns = NEVER;
	model_end_fault(cpu, fault);
	cpu->ready_ns = clock_ns + scenario->irq_latency_ns;
	update_rcu_state(cpu);
	machine_update_rcu();
}

static void postpone_time(u64 *ns, u64 delay_ns)
{
	if (*ns != NEVER)
		*ns += delay_ns;
}

static void postpone_tasks(struct cpu *cpu, u64 delay_ns)
{
	postpone_time(&cpu->touch_ns, delay_ns);
	postpone_time(&cpu->touches_end_ns, delay_ns);
	postpone_time(&cpu->throttle_ns, delay_ns);
	cpu->has_pending_timers = !cpu->is_offline;
	cpu->has_ever_stalled = true;
	cpu->is_lock_disrupted = true;
}

static void postpone_unlock(struct cpu *holder, u64 delay_ns)
{
	holder->unlock_ns += delay_ns;
	for_each_sim_cpu() {
		if (!cpu_is_waiting_for_lock(cpu) || cpu->lock_holder != holder)
			continue;
		postpone_time(&cpu->recovery_ns, delay_ns);
		cpu_update_next_event(cpu);
	}
}

void cpu_deschedule(struct cpu *cpu, u64 duration_ns, bool is_blocked)
{
	bounds_check_deadlines();
	cpu->is_descheduled = true;
	cpu->descheduled_ns = duration_ns;
	per_cpu(steal_time.preempted, cpu->id) = scenario->has_steal_time && !is_blocked;
	model_deschedule_cpu(cpu);
	cpu->resume_ns = clock_ns + duration_ns;
	postpone_tasks(cpu, duration_ns);
	if (cpu_holds_lock(cpu))
		postpone_unlock(cpu, duration_ns);
	/* A lock wait ends when the holder unlocks, even if the waiter is descheduled. */
	if (!cpu_is_waiting_for_lock(cpu))
		postpone_time(&cpu->recovery_ns, duration_ns);
	machine_update_rcu();
	cpu_update_next_event(cpu);
}

/* The host adds the steal time only now. */
static void resume_cpu(struct cpu *cpu)
{
	struct kvm_steal_time *steal = per_cpu_ptr(&steal_time, cpu->id);

	bounds_check_deadlines();
	cpu->is_descheduled = false;
	model_resume_cpu(cpu);
	steal->steal += steal->preempted ? cpu->descheduled_ns : 0;
	steal->preempted = 0;
	cpu->is_throttled = false;
	cpu->resume_ns = NEVER;
	cpu->ready_ns = clock_ns + scenario->irq_latency_ns;
	machine_update_rcu();
}

void cpu_start_throttle(struct cpu *cpu, const struct event *event)
{
	cpu->throttle = event;
	cpu->throttle_end_ns = clock_ns + event->duration_ns;
	cpu_send_interrupt(cpu, &cpu->throttle_ns, 0);
}

static void throttle_cpu(struct cpu *cpu)
{
	cpu->throttle_ns =
		clock_ns < cpu->throttle_end_ns ? clock_ns + cpu->throttle->argument : NEVER;
	cpu->is_throttled = true;
	cpu_deschedule(cpu, cpu->throttle->off_ns, false);
}

/* The clock has just advanced by @duration_ns. The CPUs resume in any order. */
void cpu_pause(struct cpu *cpu, u64 duration_ns)
{
	postpone_tasks(cpu, duration_ns);
	if (clock_ns - duration_ns < cpu->unlock_ns)
		cpu->unlock_ns += duration_ns;
	postpone_time(&cpu->recovery_ns, duration_ns);
	postpone_time(&cpu->resume_ns, duration_ns);
	cpu->ready_ns = clock_ns + (duration_ns + cpu->id) % 3 * scenario->irq_latency_ns / 2;
	cpu_update_next_event(cpu);
}

static void touch_watchdog(struct cpu *cpu)
{
	current_cpu = cpu->id;
	kernel_touch_watchdog(cpu->is_kprobe_missed);
	model_record_touch(cpu);
	cpu->touch_ns += cpu->touch_period_ns;
	if (cpu->touch_ns > cpu->touches_end_ns)
		cpu->touch_ns = NEVER;
}

/* Handles the pending event with the highest priority. */
void cpu_step(struct cpu *cpu)
{
	if (cpu->is_descheduled) {
		resume_cpu(cpu);
	} else if (cpu->nmi_ns <= clock_ns && cpu_takes_nmis(cpu)) {
		cpu->nmi_ns = NEVER;
		cpu_take_nmi(cpu, false);
	} else if (cpu->throttle_ns <= clock_ns) {
		throttle_cpu(cpu);
	} else if (cpu->touch_ns <= clock_ns) {
		touch_watchdog(cpu);
	} else if (cpu->recovery_ns <= clock_ns) {
		end_fault(cpu);
	} else if (cpu->ping_ns <= clock_ns) {
		serve_ping(cpu);
	} else {
		serve_timers(cpu);
	}
	cpu_update_next_event(cpu);
}

void cpu_boot(struct cpu *cpu, int id, enum workload workload)
{
	*cpu = (struct cpu) {
		.id = id,
		.timers = per_cpu_ptr(&hrtimer_bases, id),
		.clock.cpu_base = per_cpu_ptr(&hrtimer_bases, id),
		.ping_ns = NEVER,
		.nmi_ns = NEVER,
		.recovery_ns = NEVER,
		.resume_ns = NEVER,
		.touch_ns = NEVER,
		.throttle_ns = NEVER,
	};
	*cpu->timers = (struct hrtimer_cpu_base) { .hres_active = true };
	cpu_set_workload(cpu, workload);
	cpumask_set_cpu(id, &online_cpus);
}
