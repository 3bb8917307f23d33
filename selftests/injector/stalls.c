// SPDX-License-Identifier: GPL-2.0
/* The ways to stall a CPU. main.c describes each. */
#include <linux/console.h>
#include <linux/kgdb.h>
#include <linux/kprobes.h>
#include <linux/kthread.h>
#include <linux/nmi.h>
#include <linux/sched/clock.h>
#include <linux/serial_core.h>
#include <linux/slab.h>
#include <linux/stop_machine.h>
#include <linux/sysrq.h>
#include <linux/tracepoint.h>
#include <linux/tty.h>
#include <trace/events/power.h>
#include <asm/apic.h>
#include <asm/nmi.h>
#include <asm/tsc.h>

#include "compat.h"
#include "inject.h"

#define PRINT_PERIOD_MS	100
#define NR_SLEEPERS	2000
#define OVERRUNS	3	/* as often as hrtimer_interrupt() tries */
#define OVERRUN_MS	15
#define DESCHEDULED_MS	10	/* no iteration of a spin takes this long while it runs */

static DEFINE_RAW_SPINLOCK(lock_a);
static DEFINE_RAW_SPINLOCK(lock_b);

/* By the TSC, since the kernel's clocks may need the very CPU that is stalled. */
static __always_inline bool lasted(const struct stall *stall, unsigned int ms)
{
	return rdtsc() - stall->begin_tsc >= (u64)ms * tsc_khz || READ_ONCE(inject_stopping);
}

static __always_inline bool expired(const struct stall *stall)
{
	return lasted(stall, stall->request.ms);
}

/*
 * An emulator that counts instructions runs its CPUs in turns. PAUSE ends the
 * turn, which is fair but costs the host dearly, while a NOP costs it nothing.
 */
static __always_inline void burn(void)
{
	unsigned int i;

	for (i = 0; i < 8; i++)
		asm volatile(".rept 256; nop; .endr");
	cpu_relax();
}

static void burn_for_a_while(void)
{
	unsigned int i;

	for (i = 0; i < 16; i++)
		burn();
}

static void burn_ms(unsigned int ms)
{
	u64 begin = rdtsc();

	while (rdtsc() - begin < (u64)ms * tsc_khz)
		burn();
}

static noinline __noclone void inject_spin(struct stall *stall)
{
	u64 work_limit = (u64)stall->request.work_ms * tsc_khz ?: U64_MAX;
	u64 work = 0, previous = rdtsc();

	while (!expired(stall) && work < work_limit) {
		u64 now = rdtsc();

		if (now - previous < (u64)DESCHEDULED_MS * tsc_khz)
			work += now - previous;
		previous = now;
		if (!lasted(stall, stall->request.touch_ms)) {
			touch_nmi_watchdog();
			stall->touch_ns = local_clock();
		}
		/* Twice, or every turn would begin at the same instruction. */
		burn();
		burn();
	}
}

void inject_stall_here(struct stall *stall)
{
	inject_begin(stall);
	inject_spin(stall);
	inject_end(stall);
}

/* A trap hands the stall from the thread to a handler on the same CPU. */
static void trap_set(struct stall *stall, const void *handler)
{
	WRITE_ONCE(stall->trap, handler);
}

static struct stall *trap_spring(const void *handler)
{
	struct stall *stall = this_cpu_ptr(&inject_stalls);

	if (READ_ONCE(stall->trap) != handler)
		return NULL;
	WRITE_ONCE(stall->trap, NULL);
	return stall;
}

int inject_wait_for_end(struct stall *stall)
{
	while (!READ_ONCE(stall->end_ns))
		inject_sleep_ms(100);
	return 0;
}

int inject_run_irqs_off(struct stall *stall)
{
	local_irq_disable();
	inject_stall_here(stall);
	/* Otherwise a soft lockup is reported now, unless this CPU happens to print first. */
	touch_softlockup_watchdog();
	local_irq_enable();
	return 0;
}

static enum hrtimer_restart overrun(struct hrtimer *timer)
{
	struct stall *stall = this_cpu_ptr(&inject_stalls);

	if (stall->count == OVERRUNS)
		return HRTIMER_NORESTART;
	burn_ms(OVERRUN_MS);
	WRITE_ONCE(stall->count, stall->count + 1);
	hrtimer_set_expires(timer, ktime_get());
	return HRTIMER_RESTART;
}

/* The kernel puts the next timer interrupt off for as long as the overruns took. */
static int run_after_overrun(struct stall *stall)
{
	static struct hrtimer timer;

	if (stall->request.nr_cpus != 1)
		return -EINVAL;
	hrtimer_setup(&timer, overrun, CLOCK_MONOTONIC, HRTIMER_MODE_REL_PINNED_HARD);
	hrtimer_start(&timer, NSEC_PER_MSEC, HRTIMER_MODE_REL_PINNED_HARD);
	while (READ_ONCE(stall->count) < OVERRUNS)
		burn();
	burn_ms(OVERRUN_MS * OVERRUNS / 2);
	inject_run_irqs_off(stall);
	hrtimer_cancel(&timer);
	return 0;
}

static int inject_nmi(unsigned int type, struct pt_regs *regs)
{
	struct stall *stall;

	if (!atomic_xchg(this_cpu_ptr(&inject_stalls.nmi_owed), 0))
		return NMI_DONE;
	stall = trap_spring(inject_nmi);
	if (stall)
		inject_stall_here(stall);
	return NMI_HANDLED;
}

static void send_nmi(struct stall *stall)
{
	preempt_disable();
	atomic_set(&stall->nmi_owed, 1);
	inject_send_nmi(stall->cpu);
	preempt_enable();
}

static int run_nmi(struct stall *stall)
{
	trap_set(stall, inject_nmi);
	send_nmi(stall);
	return inject_wait_for_end(stall);
}

static void wake_halted(struct work_struct *work)
{
	struct stall *stall = container_of(work, struct stall, waker);

	inject_sleep_ms(stall->request.ms);
	/* An NMI that lands just before the HLT wakes nothing. */
	do {
		inject_sleep_ms(10);
		if (!READ_ONCE(stall->end_ns))
			send_nmi(stall);
	} while (!READ_ONCE(stall->end_ns));
}

static noinline __noclone void inject_halt(struct stall *stall)
{
	while (!expired(stall))
		compat_halt();
}

/* The caller must then flush stall->waker. */
void inject_halt_here(struct stall *stall)
{
	if (stall->request.spare_cpu < nr_cpu_ids)
		queue_work_on(stall->request.spare_cpu, system_highpri_wq, &stall->waker);
	local_irq_disable();
	inject_begin(stall);
	inject_halt(stall);
	inject_end(stall);
	local_irq_enable();
}

static int run_halt(struct stall *stall)
{
	inject_halt_here(stall);
	flush_work(&stall->waker);
	return 0;
}

static void probe_idle(void *unused, unsigned int state, unsigned int cpu)
{
	struct stall *stall = state == PWR_EVENT_EXIT ? NULL : trap_spring(probe_idle);

	if (!stall)
		return;
	/* The tracepoint comes just before the idle path leaves RCU's sight. */
	inject_begin(stall);
	ct_idle_enter();
	inject_spin(stall);
	ct_idle_exit();
	inject_end(stall);
}

/* The scheduler holds the lock of the woken task's run queue. */
static void probe_wakeup(void *unused, struct task_struct *task)
{
	struct stall *stall;

	if (task != this_cpu_read(inject_stalls.task))
		return;
	stall = trap_spring(probe_wakeup);
	if (stall)
		inject_stall_here(stall);
}

/* Attached on first use, so that they add nothing to other measurements. */
static struct probe {
	const char *name;
	void *function;
	struct tracepoint *attached;
} idle_probe = { "cpu_idle", probe_idle }, wakeup_probe = { "sched_wakeup", probe_wakeup };

static void attach_if_named(struct tracepoint *tracepoint, void *data)
{
	struct probe *probe = data;

	if (!probe->attached && !strcmp(tracepoint->name, probe->name) &&
	    !tracepoint_probe_register(tracepoint, probe->function, NULL))
		probe->attached = tracepoint;
}

static int probe_attach(struct probe *probe)
{
	if (IS_ENABLED(CONFIG_TRACEPOINTS))
		for_each_kernel_tracepoint(attach_if_named, probe);
	return probe->attached ? 0 : -EOPNOTSUPP;
}

static void probe_detach(struct probe *probe)
{
	if (!IS_ENABLED(CONFIG_TRACEPOINTS) || !probe->attached)
		return;
	tracepoint_probe_unregister(probe->attached, probe->function, NULL);
	tracepoint_synchronize_unregister();
}

static int prepare_idle(void)
{
	return probe_attach(&idle_probe);
}

static int run_idle(struct stall *stall)
{
	trap_set(stall, probe_idle);
	/* No timer of ours may be near, or the stall would be easier to see. */
	inject_sleep_ms(stall->request.ms);
	return inject_wait_for_end(stall);
}

int inject_prepare_rq_lock(void)
{
	return probe_attach(&wakeup_probe);
}

/* The stall begins at the thread's next wake-up. */
void inject_trap_rq_lock(struct stall *stall)
{
	trap_set(stall, probe_wakeup);
}

static int run_rq_lock(struct stall *stall)
{
	inject_trap_rq_lock(stall);
	return inject_wait_for_end(stall);
}

static enum hrtimer_restart stall_in_timer(struct hrtimer *timer)
{
	inject_stall_here(container_of(timer, struct stall, timer));
	return HRTIMER_NORESTART;
}

static int run_hrtimer(struct stall *stall)
{
	hrtimer_start(&stall->timer, ms_to_ktime(1), HRTIMER_MODE_REL_PINNED_HARD);
	return inject_wait_for_end(stall);
}

static int run_timer_masked(struct stall *stall)
{
	preempt_disable();
	apic->write(APIC_LVTT, apic->read(APIC_LVTT) | APIC_LVT_MASKED);
	inject_stall_here(stall);
	apic->write(APIC_LVTT, apic->read(APIC_LVTT) & ~APIC_LVT_MASKED);
	/* The expiry that was masked is lost, and nothing else would re-arm the timer. */
	apic->send_IPI_self(LOCAL_TIMER_VECTOR);
	preempt_enable();
	return 0;
}

static void inject_storm(struct irq_work *work)
{
	struct stall *stall = container_of(work, struct stall, irq_work);

	burn_for_a_while();
	if (expired(stall))
		inject_end(stall);
	else
		irq_work_queue(work);
}

static int run_irq_work(struct stall *stall)
{
	inject_begin(stall);
	irq_work_queue(&stall->irq_work);
	return inject_wait_for_end(stall);
}

static int run_blocked(struct stall *stall)
{
	u32 priority;

	preempt_disable();
	priority = apic->read(APIC_TASKPRI);
	apic->write(APIC_TASKPRI, APIC_TPRI_MASK);
	inject_stall_here(stall);
	apic->write(APIC_TASKPRI, priority);
	preempt_enable();
	return 0;
}

noinline __noclone void inject_wait_for_lock(struct stall *stall, raw_spinlock_t *lock)
{
	unsigned long flags;

	inject_begin(stall);
	raw_spin_lock_irqsave(lock, flags);
	inject_end(stall);
	raw_spin_unlock_irqrestore(lock, flags);
}

static int contend(struct stall *stall, int (*hold)(struct stall *stall))
{
	if (stall->cpu == stall->request.holder) {
		raw_spin_lock(&lock_a);
		inject_rendezvous(stall);
		hold(stall);
		raw_spin_unlock(&lock_a);
	} else {
		inject_rendezvous(stall);
		inject_wait_for_lock(stall, &lock_a);
	}
	return 0;
}

static int run_preempt_off(struct stall *stall)
{
	preempt_disable();
	inject_stall_here(stall);
	preempt_enable();
	return 0;
}

static int run_lock(struct stall *stall)
{
	return contend(stall, inject_run_irqs_off);
}

static int run_lock_irqs_on(struct stall *stall)
{
	return contend(stall, run_preempt_off);
}

static int run_abba(struct stall *stall)
{
	bool first = stall->cpu == stall->request.holder;
	raw_spinlock_t *mine = first ? &lock_a : &lock_b;

	if (stall->request.nr_cpus != 2)
		return -EINVAL;
	raw_spin_lock_irq(mine);
	inject_rendezvous(stall);
	inject_wait_for_lock(stall, first ? &lock_b : &lock_a);
	raw_spin_unlock_irq(mine);
	return 0;
}

static int run_console_lock(struct stall *stall)
{
	console_lock();
	inject_run_irqs_off(stall);
	console_unlock();
	return 0;
}

static int run_port_lock(struct stall *stall)
{
	struct tty_file_private *private = stall->device->private_data;
	struct uart_state *uart = private->tty->driver_data;
	unsigned long flags;

	/* With PREEMPT_RT the lock sleeps, and is never held with IRQs off. */
	if (IS_ENABLED(CONFIG_PREEMPT_RT))
		return -EOPNOTSUPP;

	uart_port_lock_irqsave(uart->uart_port, &flags);
	inject_stall_here(stall);
	uart_port_unlock_irqrestore(uart->uart_port, flags);
	return 0;
}

static int stall_stopped_machine(void *stall)
{
	inject_stall_here(stall);
	return 0;
}

static int run_stop_machine(struct stall *stall)
{
	return stop_machine(stall_stopped_machine, stall, cpumask_of(stall->cpu));
}

static void print_line(struct stall *stall)
{
	pr_emerg("inject: line %u for a slow console\n", stall->count++);
}

static noinline __noclone void print_line_from_kprobe(struct stall *stall)
{
	/* The kprobe's handler does the work. This keeps the call from being removed. */
	barrier();
}

static int print_kprobe_handler(struct kprobe *probe, struct pt_regs *regs)
{
	print_line(this_cpu_ptr(&inject_stalls));
	return 0;
}

static struct kprobe print_kprobe = {
	.addr = (kprobe_opcode_t *)print_line_from_kprobe,
	.pre_handler = print_kprobe_handler,
};

static bool print_kprobe_registered;

/* Registering waits for every CPU, so it is done before any stalls, and only once. */
static int prepare_print_kprobe(void)
{
	int err = print_kprobe_registered ? 0 : register_kprobe(&print_kprobe);

	print_kprobe_registered = !err;
	return err;
}

static int print_with_irqs_off(struct stall *stall, void (*print)(struct stall *stall))
{
	local_irq_disable();
	inject_begin(stall);
	while (!expired(stall)) {
		if (lasted(stall, stall->count * PRINT_PERIOD_MS))
			print(stall);
		burn();
	}
	inject_end(stall);
	local_irq_enable();
	return 0;
}

static int run_print(struct stall *stall)
{
	return print_with_irqs_off(stall, print_line);
}

static int run_kprobe_print(struct stall *stall)
{
	return print_with_irqs_off(stall, print_line_from_kprobe);
}

static int run_kprobe_log(struct stall *stall)
{
	inject_begin(stall);
	while (!expired(stall)) {
		print_line_from_kprobe(stall);
		inject_sleep_ms(stall->request.gap_ms);
	}
	inject_end(stall);
	return 0;
}

static int sleep_until_stopped(void *unused)
{
	set_current_state(TASK_IDLE);
	while (!kthread_should_stop()) {
		schedule();
		set_current_state(TASK_IDLE);
	}
	__set_current_state(TASK_RUNNING);
	return 0;
}

static int run_sysrq_t(struct stall *stall)
{
	struct task_struct **tasks;
	unsigned int i;

	if (!IS_ENABLED(CONFIG_MAGIC_SYSRQ))
		return -EOPNOTSUPP;
	tasks = kcalloc(NR_SLEEPERS, sizeof(*tasks), GFP_KERNEL);
	if (!tasks)
		return -ENOMEM;
	for (; stall->count < NR_SLEEPERS; stall->count++) {
		tasks[stall->count] = kthread_run(sleep_until_stopped, NULL, "inject-sleeper");
		if (IS_ERR(tasks[stall->count]))
			break;
	}

	local_irq_disable();
	inject_begin(stall);
	handle_sysrq('t');
	inject_end(stall);
	local_irq_enable();

	for (i = 0; i < stall->count; i++)
		kthread_stop(tasks[i]);
	kfree(tasks);
	return 0;
}

#ifdef CONFIG_KGDB_KDB
static const char *typed;

/* A terminal at which the user types "go", in the end. */
static int debugger_read(void)
{
	burn();
	return expired(this_cpu_ptr(&inject_stalls)) && *typed ? *typed++ : NO_POLL_CHAR;
}

static void debugger_write(u8 c)
{
}

static int run_kgdb(struct stall *stall)
{
	/* Not const, for kgdb_register_io_module() takes no such pointer. */
	static typeof(*dbg_io_ops) terminal = {
		.name = KBUILD_MODNAME,
		.read_char = debugger_read,
		.write_char = debugger_write,
	};
	int err = kgdb_register_io_module(&terminal);

	if (err)
		return err;
	typed = "go\r";
	inject_begin(stall);
	kgdb_breakpoint();
	inject_end(stall);
	kgdb_unregister_io_module(&terminal);
	return 0;
}
#else
static int run_kgdb(struct stall *stall)
{
	return -EOPNOTSUPP;
}
#endif

static int run_rcu_reader(struct stall *stall)
{
	rcu_read_lock();
	inject_stall_here(stall);
	rcu_read_unlock();
	return 0;
}

static int run_busy(struct stall *stall)
{
	inject_begin(stall);
	while (!expired(stall)) {
		burn_for_a_while();
		/* Being preempted would not do: Tasks RCU waits for a voluntary switch. */
		schedule();
	}
	inject_end(stall);
	return 0;
}

static int run_rcu_sync(struct stall *stall)
{
	inject_begin(stall);
	for (; !expired(stall); stall->count++)
		synchronize_rcu();
	inject_end(stall);
	return 0;
}

const struct stall_kind inject_stall_kinds[] = {
	{ .name = "irqs-off", .run = inject_run_irqs_off },
	{ .name = "halt", .run = run_halt },
	{ .name = "nmi", .run = run_nmi },
	{ .name = "idle", .run = run_idle, .prepare = prepare_idle },
	{ .name = "hrtimer", .run = run_hrtimer },
	{ .name = "timer-masked", .run = run_timer_masked },
	{ .name = "irq-work", .run = run_irq_work },
	{ .name = "blocked", .run = run_blocked },
	{ .name = "lock", .run = run_lock },
	{ .name = "lock-irqs-on", .run = run_lock_irqs_on },
	{ .name = "abba", .run = run_abba },
	{ .name = "console-lock", .run = run_console_lock },
	{ .name = "port-lock", .run = run_port_lock, .device = "/dev/ttyS0" },
	{ .name = "rq-lock", .run = run_rq_lock, .prepare = inject_prepare_rq_lock },
	{ .name = "after-overrun", .run = run_after_overrun },
	{ .name = "stop-machine", .run = run_stop_machine },
	{ .name = "print", .run = run_print },
	{ .name = "kprobe-print", .run = run_kprobe_print, .prepare = prepare_print_kprobe },
	{ .name = "sysrq-t", .run = run_sysrq_t },
	{ .name = "kgdb", .run = run_kgdb },
	{ .name = "preempt-off", .run = run_preempt_off },
	{ .name = "rcu-reader", .run = run_rcu_reader },
	{ .name = "busy", .run = run_busy, .background = true },
	{ .name = "rcu-sync", .run = run_rcu_sync, .background = true },
	{ .name = "kprobe-log", .run = run_kprobe_log, .prepare = prepare_print_kprobe,
	  .background = true },
	{}
};

int inject_stalls_init(void)
{
	unsigned int cpu;

	if (!tsc_khz)
		return -ENODEV;
	for_each_possible_cpu(cpu) {
		struct stall *stall = &per_cpu(inject_stalls, cpu);

		stall->cpu = cpu;
		stall->irq_work = IRQ_WORK_INIT_HARD(inject_storm);
		INIT_WORK(&stall->waker, wake_halted);
		hrtimer_setup(&stall->timer, stall_in_timer, CLOCK_MONOTONIC,
			      HRTIMER_MODE_REL_PINNED_HARD);
	}
	return register_nmi_handler(NMI_LOCAL, inject_nmi, 0, KBUILD_MODNAME);
}

void inject_stalls_exit(void)
{
	unregister_nmi_handler(NMI_LOCAL, KBUILD_MODNAME);
	if (print_kprobe_registered)
		unregister_kprobe(&print_kprobe);
	probe_detach(&idle_probe);
	probe_detach(&wakeup_probe);
}
