/* SPDX-License-Identifier: GPL-2.0 */
/* The simulated machine, property runs the module through a scenario. */
#ifndef _LOGIC_MACHINE_H
#define _LOGIC_MACHINE_H

#include "core/stall.h"
#include "scenario.h"

#define NEVER		NMIWATCH_NEVER
#define BOOT_NS		(1000 * NSEC_PER_SEC)

/* Times are on the machine's clock, and NEVER for an event that is not scheduled. */
struct cpu {
	int id;
	enum workload workload;
	enum event_type fault;
	bool is_descheduled;
	bool is_offline;
	bool is_coming_online;	/* the module's online callback has not run yet */
	bool has_pending_timers;	/* it has not served its timers since a fault or a pause */

	struct hrtimer_cpu_base *timers;
	struct hrtimer_clock_base clock;
	struct hrtimer *timer;	/* the module's, while it is queued */
	struct hrtimer stuck_timer;	/* that of IN_TIMER_CALLBACK */
	struct irq_work *irq_work;	/* while it is queued */
	u64 timer_ns;		/* when @timer runs, unless the CPU stalls */
	u64 kernel_timer_ns;	/* the tick, or the next timer of a tickless CPU */

	u64 ready_ns;		/* for its next maskable interrupt */
	u64 ping_ns, nmi_ns;
	u64 recovery_ns, resume_ns;
	u64 touch_ns, touch_period_ns, touches_end_ns;
	bool is_kprobe_missed;	/* by its touches */
	u64 throttle_ns, throttle_end_ns;
	const struct event *throttle;
	bool is_throttled;	/* it is descheduled by @throttle */
	u64 descheduled_ns;	/* the length of its last descheduling */
	const struct cpu *lock_holder;	/* while it waits for a lock */
	u64 next_ns;		/* its next event */
	u64 unlock_ns;		/* it holds the lock of HOLD_LOCK_* until this time */

	/* For the reference model of roles. */
	bool has_ever_stalled;
	bool has_ever_held_lock;
	bool has_ever_waited_for_lock;
	bool has_ever_looped_in_kernel;
	bool is_lock_disrupted;	/* it has been descheduled or paused, or has stalled twice */
};

extern const struct scenario *scenario;
extern struct cpu cpus[NR_CPUS];

/* Declares cpu. */
#define for_each_sim_cpu() \
	for (struct cpu *cpu = cpus; cpu < cpus + nr_cpu_ids; cpu++)

static inline bool cpu_takes_nmis(const struct cpu *cpu)
{
	return !cpu->is_descheduled && !cpu->is_offline && cpu->fault != IN_NMI;
}

static inline bool cpu_takes_timers(const struct cpu *cpu)
{
	return cpu_takes_nmis(cpu) && !cpu->fault;
}

static inline bool cpu_takes_pings(const struct cpu *cpu)
{
	return cpu_takes_nmis(cpu) &&
	       (!cpu->fault || cpu->fault == TIMER_MASKED || cpu->fault == STORM);
}

static inline bool cpu_holds_lock(const struct cpu *cpu)
{
	return clock_ns < cpu->unlock_ns;
}

static inline bool cpu_is_waiting_for_lock(const struct cpu *cpu)
{
	return cpu->fault == LOCK_WAIT || cpu->fault == LOCK_SPIN;
}

static inline bool cpu_is_preempted(const struct cpu *cpu)
{
	return per_cpu(steal_time.preempted, cpu->id);
}

/* A CPU runs tasks only once it has taken its pending interrupts. */
static inline bool cpu_is_running_tasks(const struct cpu *cpu)
{
	return cpu_takes_timers(cpu) && !cpu->has_pending_timers && cpu->next_ns > clock_ns &&
	       !cpu_holds_lock(cpu);
}

/* cpu.c */
void cpu_boot(struct cpu *cpu, int id, enum workload workload);
bool cpu_is_rcu_watching(const struct cpu *cpu);
void cpu_update_next_event(struct cpu *cpu);
void cpu_account_ticks(struct cpu *cpu);
void cpu_step(struct cpu *cpu);
void cpu_set_workload(struct cpu *cpu, enum workload workload);
void cpu_start_fault(struct cpu *cpu, enum event_type fault, u64 duration_ns);
void cpu_start_hang_delay(struct cpu *cpu, u64 hang_delay_ns);
void cpu_deschedule(struct cpu *cpu, u64 duration_ns, bool is_blocked);
void cpu_start_throttle(struct cpu *cpu, const struct event *event);
void cpu_pause(struct cpu *cpu, u64 duration_ns);
void cpu_take_device_irq(struct cpu *cpu);
void cpu_take_nmi(struct cpu *cpu, bool backtrace);
void cpu_send_interrupt(struct cpu *cpu, u64 *arrival_ns, u64 latency_ns);
bool cpu_is_blocking_rcu(const struct cpu *cpu);

/* machine.c */
void machine_run(const struct scenario *new_scenario);
void machine_stop(void);
bool machine_is_stopped(void);
void machine_update_rcu(void);

/* hotplug.c */
extern u64 hotplug_step_ns;

void hotplug_reset(void);
void hotplug_start(const struct event *event);
void hotplug_advance(void);

/* stubs.c */
extern bool hardlockup_panic;
extern u64 nmi_timer_expiry_ns;

void stub_load_module(void);
void stub_update_nmi_timer(void);
void stub_expire_nmi_timer(void);
void stub_handle_nmi(bool backtrace);

#endif /* _LOGIC_MACHINE_H */
