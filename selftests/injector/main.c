// SPDX-License-Identifier: GPL-2.0
/*
 * A fault injector for testing lockup detectors. It knows none of them.
 *
 * Write one request to /proc/nmiwatch_inject; the write does not wait for it:
 *
 *	KIND cpus=LIST ms=N [OPTION=VALUE...]
 *
 *	cpus=		a CPU list, such as 0,2-3; they all begin together
 *	ms=		how long
 *	work_ms=	end a spin earlier, once its CPU has run for this long; time
 *			for which a hypervisor deschedules the CPU does not count
 *	delay_ms=	begin this long after the write
 *	touch_ms=	call touch_nmi_watchdog() for this much of the stall
 *	repeat=, gap_ms=	stall this many times, with this sleep between
 *	holder=		the CPU that holds the lock; by default the first
 *	target=		the CPU that goes online or offline
 *	name=		the name of the stalling task; \xHH is any byte
 *
 * Requests for different CPUs may overlap; a CPU that has one gives EBUSY.
 * Writing "stop" ends them all early.
 *
 * A read waits until everything but the background kinds (+) is over, then gives
 * one line for the latest stall of each CPU:
 *
 *	CPU KIND BEGIN_US TOUCH_US END_US COUNT ERROR
 *
 * The times are on the kernel log's clock. TOUCH_US is the last touch, or else
 * BEGIN_US: the moment from which a detector should count. Nothing is printed,
 * since a serial console touches the watchdog. Where the TSC is unstable the
 * log's clock stands still while IRQs are off; the durations still hold.
 *
 * Stalls, which spin in inject_spin() unless they halt or wait for a lock:
 *
 *	irqs-off	with IRQs off
 *	halt		cli; hlt. It takes an NMI to end it: a CPU that is not in
 *			the list sends one, and without such a CPU no CPU may
 *	nmi		inside an NMI handler
 *	idle		inside the idle path, where RCU is not watching
 *	hrtimer		inside a timer callback
 *	after-overrun	IRQs off, while the kernel puts off an overdue timer. One CPU
 *	timer-masked	IRQs on, the APIC timer masked
 *	irq-work	an irq_work that queues itself again
 *	blocked		IRQs on, every vector blocked by the task priority
 *	lock		the holder has a spinlock, the others wait; all IRQs off
 *	lock-irqs-on	the same, but the holder has IRQs on
 *	abba		two CPUs wait for each other's lock. It never ends
 *	console-lock, port-lock, rq-lock
 *			IRQs off, holding the console lock, ttyS0's port lock or
 *			the CPU's run-queue lock
 *	stop-machine	inside a stop_machine() callback
 *	print		IRQs off, printing a line every 100 ms
 *	kprobe-print	the same, from a kprobe's handler, inside which no other runs
 *	online-callback, offline-callback
 *			IRQs off on the target, in this module's hotplug callback.
 *			The CPU in the list starts the operation, and has the record
 *	during-offline	IRQs off on the CPU in the list, from the moment at which the
 *			target runs that callback on its way offline
 *	sysrq-t		IRQs off, listing COUNT sleeping tasks, for as long as it takes
 *	kgdb		at the kernel debugger's prompt, which stops every other CPU
 *	preempt-off, rcu-reader
 *			IRQs on: no hard lockup
 *
 * contexts.c has stalls with an unusual stack, and shapes.c lockups of several CPUs.
 *
 * Activity that is no lockup:
 *
 *	busy +		an ordinary task that hogs the CPU
 *	rcu-sync +	one RCU grace period after another, COUNT in all
 *	kprobe-log +	a kprobe's handler prints a line every gap_ms, COUNT in all
 *
 * Faults, which last for ms and stall nothing. Their victim is the first spare
 * HPET comparator that is enabled. The first two need tsc=reliable, or the
 * kernel blames the TSC and keeps its own time by the faulty HPET:
 *
 *	hpet-stop	the main counter stands still
 *	hpet-skip	the main counter jumps ms ahead, past any deadline
 *	hpet-take	/dev/hpet is opened and runs at 10 Hz
 *	isa-raise	another comparator raises the victim's line, COUNT times
 *	isa-request	a driver requests that line, and gets COUNT of the 10
 *			interrupts that are then raised
 *	pin-request	a driver requests the victim's IO-APIC pin, and then frees it
 *	hpet-disable	the victim's interrupt is disabled, and left so
 *	fsb-clobber	the victim's FSB message becomes an ordinary IPI, and is left so
 *	lvt0-mask	the CPU's LINT0 is masked, and left so
 *	spurious-nmi	one NMI without a source, as from a glitch on LINT0
 *	claim-nmis +	an NMI_UNKNOWN handler claims COUNT NMIs. On one CPU only
 *
 * Faults of the PMU, and others:
 *
 *	pmu-zero	the CPU's event selectors are zeroed, as some profilers do
 *	lvtpc-mask	the CPU's PMU interrupt is masked, and left so
 *	pmu-fill	COUNT pinned events take the CPU's free cycle counters
 *	pmu-release	releases those events
 *	turbo +		cpu_khz is a 16th of its value, as if every CPU ran at 16 times
 *			its nominal clock. On one CPU only
 *	panic-on-reboot	a reboot panics if it passes every reboot notifier within ms,
 *			so that a test can tell it from one that was late
 *
 * /proc/nmiwatch_registers shows the registers that a detector might change,
 * so that a test can see them put back. /proc/nmiwatch_hpet_counter shows the
 * low 32 bits of the HPET's counter, or 0.
 */
#include <linux/cpu.h>
#include <linux/fs.h>
#include <linux/kthread.h>
#include <linux/module.h>
#include <linux/proc_fs.h>
#include <linux/sched/clock.h>
#include <linux/sched/task.h>
#include <linux/seq_file.h>
#include <linux/slab.h>
#include <linux/string_helpers.h>
#include <linux/uaccess.h>
#include <asm/tsc.h>

#include "compat.h"
#include "inject.h"

#define REGISTERS_FILE "nmiwatch_registers"
#define STALL_FILE "nmiwatch_stall"
#define HPET_COUNTER_FILE "nmiwatch_hpet_counter"

DEFINE_PER_CPU(struct stall, inject_stalls);
bool inject_stopping;

static DEFINE_MUTEX(request_mutex);
static DECLARE_WAIT_QUEUE_HEAD(stall_ended);
static DECLARE_WAIT_QUEUE_HEAD(stop_requested);

void inject_begin(struct stall *stall)
{
	stall->begin_tsc = rdtsc();
	stall->begin_ns = local_clock();
	stall->touch_ns = stall->begin_ns;
}

void inject_end(struct stall *stall)
{
	WRITE_ONCE(stall->end_ns, local_clock());
}

static void sleep_until(ktime_t when)
{
	while (ktime_before(ktime_get(), when)) {
		set_current_state(TASK_IDLE);
		schedule_hrtimeout(&when, HRTIMER_MODE_ABS_PINNED);
	}
}

void inject_sleep_ms(unsigned int ms)
{
	sleep_until(ktime_add_ms(ktime_get(), ms));
}

/* For a background kind that only waits: until its time is up, or "stop" is written. */
void inject_sleep_until_end(struct stall *stall)
{
	inject_begin(stall);
	wait_event_idle_timeout(stop_requested, READ_ONCE(inject_stopping),
				msecs_to_jiffies(stall->request.ms));
	inject_end(stall);
}

/* Returns when every CPU of the request has called it as often as this one. */
void inject_rendezvous(struct stall *stall)
{
	atomic_t *arrivals = &per_cpu(inject_stalls, stall->request.holder).arrivals;
	unsigned int all = roundup(atomic_inc_return(arrivals), stall->request.nr_cpus);

	while (atomic_read(arrivals) < all)
		cpu_relax();
}

static int stall_thread(void *data)
{
	struct stall *stall = data;
	unsigned int left = stall->request.repeat;

	sleep_until(stall->request.start);
	for (;;) {
		inject_rendezvous(stall);
		stall->end_ns = 0;
		stall->error = PTR_ERR_OR_ZERO(stall->device) ?: stall->request.kind->run(stall);
		if (!--left)
			break;
		if (!READ_ONCE(inject_stopping))
			inject_sleep_ms(stall->request.gap_ms);
	}

	if (!IS_ERR_OR_NULL(stall->device))
		filp_close(stall->device, NULL);

	/* Publishes the record; pairs with stall_running(). */
	smp_store_release(&stall->running, false);
	wake_up_all(&stall_ended);
	return 0;
}

static bool stall_running(struct stall *stall)
{
	/* Pairs with stall_thread(). */
	return smp_load_acquire(&stall->running);
}

static bool all_ended(bool background_too)
{
	unsigned int cpu;

	for_each_possible_cpu(cpu) {
		struct stall *stall = &per_cpu(inject_stalls, cpu);

		if (stall_running(stall) && (background_too || !stall->request.kind->background))
			return false;
	}
	return true;
}

static void reap_threads(const struct cpumask *cpus)
{
	unsigned int cpu;

	for_each_cpu(cpu, cpus) {
		struct stall *stall = &per_cpu(inject_stalls, cpu);

		if (!stall->task)
			continue;
		kthread_stop(stall->task);
		put_task_struct(stall->task);
		stall->task = NULL;
	}
}

static int stop_all(void)
{
	WRITE_ONCE(inject_stopping, true);
	wake_up_all(&stop_requested);
	wait_event_idle(stall_ended, all_ended(true));
	WRITE_ONCE(inject_stopping, false);
	return 0;
}

static int create_threads(const struct stall_request *request, const struct cpumask *cpus)
{
	unsigned int cpu;

	reap_threads(cpus);
	for_each_cpu(cpu, cpus) {
		struct stall *stall = &per_cpu(inject_stalls, cpu);
		struct task_struct *task = kthread_create(stall_thread, stall, "%s", request->name);

		if (IS_ERR(task)) {
			reap_threads(cpus);
			return PTR_ERR(task);
		}
		stall->task = get_task_struct(task);
		kthread_bind(task, cpu);
		if (!request->kind->background)
			sched_set_fifo(task);
	}
	return 0;
}

static struct file *open_device(const struct stall_kind *kind)
{
	return kind->device ? filp_open(kind->device, O_RDONLY | O_NOCTTY | O_NONBLOCK, 0) : NULL;
}

static int launch(struct stall_request *request, const struct cpumask *cpus)
{
	unsigned int cpu;
	int err;

	if (!cpumask_subset(cpus, cpu_online_mask))
		return -ENXIO;
	for_each_cpu(cpu, cpus)
		if (stall_running(&per_cpu(inject_stalls, cpu)))
			return -EBUSY;

	err = request->kind->prepare ? request->kind->prepare() : 0;
	if (!err)
		err = create_threads(request, cpus);
	if (err)
		return err;

	for_each_cpu(cpu, cpus)
		per_cpu(inject_stalls, cpu).device = open_device(request->kind);

	request->nr_cpus = cpumask_weight(cpus);
	request->spare_cpu = nr_cpu_ids;
	for_each_online_cpu(cpu)
		if (!cpumask_test_cpu(cpu, cpus))
			request->spare_cpu = min(request->spare_cpu, cpu);
	request->start = ktime_add_ms(ktime_get(), request->delay_ms);
	atomic_set(&per_cpu(inject_stalls, request->holder).arrivals, 0);
	atomic_set(&per_cpu(inject_stalls, request->holder).victim_count, 0);

	/* This CPU's thread must not preempt us before the others are awake. */
	preempt_disable();
	for_each_cpu(cpu, cpus) {
		struct stall *stall = &per_cpu(inject_stalls, cpu);

		stall->request = *request;
		stall->count = 0;
		stall->running = true;
		wake_up_process(stall->task);
	}
	preempt_enable();
	return 0;
}

static const struct stall_kind *find_kind(const char *name)
{
	static const struct stall_kind * const tables[] = {
		inject_stall_kinds, inject_fault_kinds, inject_callback_kinds, inject_pmu_kinds,
		inject_context_kinds,
	};
	const struct stall_kind *kind;
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(tables); i++)
		for (kind = tables[i]; kind->name; kind++)
			if (!strcmp(kind->name, name))
				return kind;
	return inject_find_shape(name);
}

static int parse_option(char *option, struct stall_request *request, struct cpumask *cpus)
{
	const struct {
		const char *key;
		unsigned int *value;
	} numbers[] = {
		{ "ms", &request->ms },
		{ "work_ms", &request->work_ms },
		{ "delay_ms", &request->delay_ms },
		{ "touch_ms", &request->touch_ms },
		{ "repeat", &request->repeat },
		{ "gap_ms", &request->gap_ms },
		{ "holder", &request->holder },
		{ "target", &request->target },
	};
	char *key = strsep(&option, "=");
	unsigned int i;

	if (!option)
		return -EINVAL;
	if (!strcmp(key, "cpus"))
		return cpulist_parse(option, cpus);
	if (!strcmp(key, "name")) {
		string_unescape_inplace(option, UNESCAPE_HEX);
		return strscpy(request->name, option, sizeof(request->name)) < 0 ? -EINVAL : 0;
	}
	for (i = 0; i < ARRAY_SIZE(numbers); i++)
		if (!strcmp(key, numbers[i].key))
			return kstrtouint(option, 10, numbers[i].value);
	return -EINVAL;
}

static int submit(char *text)
{
	struct stall_request request = { .repeat = 1, .holder = UINT_MAX, .name = "inject" };
	static struct cpumask cpus;
	char *word = strsep(&text, " ");
	int err;

	lockdep_assert_held(&request_mutex);
	if (!strcmp(word, "stop") && !text)
		return stop_all();

	request.kind = find_kind(word);
	if (!request.kind)
		return -EINVAL;
	cpumask_clear(&cpus);
	while ((word = strsep(&text, " "))) {
		err = *word ? parse_option(word, &request, &cpus) : 0;
		if (err)
			return err;
	}
	if (request.holder == UINT_MAX)
		request.holder = cpumask_first(&cpus);
	if (!request.ms || !request.repeat || request.holder >= nr_cpu_ids ||
	    !cpumask_test_cpu(request.holder, &cpus))
		return -EINVAL;
	return launch(&request, &cpus);
}

static ssize_t inject_write(struct file *file, const char __user *buf, size_t size, loff_t *pos)
{
	char *text;
	int err;

	if (size >= PAGE_SIZE)
		return -EINVAL;
	text = memdup_user_nul(buf, size);
	if (IS_ERR(text))
		return PTR_ERR(text);

	mutex_lock(&request_mutex);
	err = submit(strim(text));
	mutex_unlock(&request_mutex);
	kfree(text);
	return err ?: size;
}

static int inject_show(struct seq_file *seq, void *unused)
{
	unsigned int cpu;

	if (wait_event_interruptible(stall_ended, all_ended(false)))
		return -ERESTARTSYS;

	mutex_lock(&request_mutex);
	for_each_possible_cpu(cpu) {
		struct stall *stall = &per_cpu(inject_stalls, cpu);

		if (stall->request.kind && !stall_running(stall))
			seq_printf(seq, "%u %s %llu %llu %llu %u %d\n", cpu,
				   stall->request.kind->name, stall->begin_ns / NSEC_PER_USEC,
				   stall->touch_ns / NSEC_PER_USEC, stall->end_ns / NSEC_PER_USEC,
				   stall->count, stall->error);
	}
	mutex_unlock(&request_mutex);
	return 0;
}

static int inject_open(struct inode *inode, struct file *file)
{
	return single_open(file, inject_show, NULL);
}

static const struct proc_ops inject_ops = {
	.proc_open = inject_open,
	.proc_read = seq_read,
	.proc_write = inject_write,
	.proc_lseek = seq_lseek,
	.proc_release = single_release,
};

static int __init inject_init(void)
{
	int err = inject_stalls_init();

	if (err)
		return err;
	err = inject_callbacks_init();
	if (err)
		goto err_stalls;
	inject_faults_init();
	err = -ENOMEM;
	if (!proc_create_single(REGISTERS_FILE, 0400, NULL, inject_registers_show))
		goto err_faults;
	if (!proc_create_single(HPET_COUNTER_FILE, 0400, NULL, inject_hpet_counter_show))
		goto err_registers;
	if (!proc_create_single(STALL_FILE, 0444, NULL, inject_stall_show))
		goto err_hpet_counter;
	if (!proc_create(KBUILD_MODNAME, 0600, NULL, &inject_ops))
		goto err_stall;
	return 0;

err_stall:
	remove_proc_entry(STALL_FILE, NULL);
err_hpet_counter:
	remove_proc_entry(HPET_COUNTER_FILE, NULL);
err_registers:
	remove_proc_entry(REGISTERS_FILE, NULL);
err_faults:
	inject_faults_exit();
	inject_callbacks_exit();
err_stalls:
	inject_stalls_exit();
	return err;
}
module_init(inject_init);

static void __exit inject_exit(void)
{
	remove_proc_entry(KBUILD_MODNAME, NULL);
	remove_proc_entry(STALL_FILE, NULL);
	remove_proc_entry(HPET_COUNTER_FILE, NULL);
	remove_proc_entry(REGISTERS_FILE, NULL);
	stop_all();
	reap_threads(cpu_possible_mask);
	inject_pmu_exit();
	inject_shapes_exit();
	inject_faults_exit();
	inject_callbacks_exit();
	inject_stalls_exit();
}
module_exit(inject_exit);

MODULE_DESCRIPTION("Fault injector for testing lockup detectors");
MODULE_LICENSE("GPL");
