// SPDX-License-Identifier: GPL-2.0
/*
 * Lockups of several CPUs, each with a known cause: the CPU holder=. The CPU target= has a
 * second part in some, and the rest of cpus= are victims. They arrive gap_ms apart. A deadlock
 * is broken after ms by a CPU that is not in the list. The table at the end describes each.
 */
#include <linux/delay.h>
#include <linux/kprobes.h>
#include <linux/pvclock_gtod.h>
#include <linux/sched.h>
#include <linux/seqlock.h>
#include <linux/slab.h>
#include <linux/smp.h>
#include <linux/timekeeping.h>
/* It needs cpu_relax(), and does not include it. */
#include <linux/bit_spinlock.h>

#include "compat.h"
#include "inject.h"

#define SHAPE		static noinline __noclone void
#define LOCKED_BIT	5
#define DEEP_CALLS	40

struct shape {
	struct stall_kind kind;
	/* Each calls inject_rendezvous() once, when it has what the others are to wait for. */
	void (*cause)(struct stall *stall);
	void (*target)(struct stall *stall);
	/* Starts after that. */
	void (*victim)(struct stall *stall);
};

/* As in a driver, its locks have no symbol. */
static struct device_state {
	unsigned long flags;
	raw_spinlock_t locks[2];
	seqcount_t sequence;
	rwlock_t rwlock;
	bool is_busy;
} *device;

static DEFINE_RAW_SPINLOCK(outer_lock);
static DEFINE_RAW_SPINLOCK(inner_lock);

static struct {
	struct hrtimer timer;	/* a work item could need kthreadd, on a stuck CPU */
	raw_spinlock_t *lock;
	bool is_done;
} rescue;

static struct stall *get_cause(const struct stall *stall)
{
	return &per_cpu(inject_stalls, stall->request.holder);
}

/* Breaking a deadlock: another CPU releases the lock, and its owner later takes it back. */

static enum hrtimer_restart release_lock(struct hrtimer *timer)
{
	WRITE_ONCE(rescue.is_done, true);
	arch_spin_unlock(&rescue.lock->raw_lock);
	return HRTIMER_NORESTART;
}

static void start_rescue_timer(void *stall_pointer)
{
	const struct stall *stall = stall_pointer;

	hrtimer_start(&rescue.timer, ms_to_ktime(stall->request.ms), HRTIMER_MODE_REL_PINNED_HARD);
}

static void schedule_rescue(struct stall *stall, raw_spinlock_t *lock)
{
	rescue.lock = lock;
	rescue.is_done = false;
	smp_call_function_single(stall->request.spare_cpu, start_rescue_timer, stall, true);
}

SHAPE retake_rescued_lock(void)
{
	arch_spin_lock(&rescue.lock->raw_lock);
}

/* Victims. */

SHAPE wait_for_outer_lock(struct stall *stall)
{
	inject_wait_for_lock(stall, &outer_lock);
}

SHAPE wait_for_device_lock(struct stall *stall)
{
	inject_wait_for_lock(stall, &device->locks[0]);
}

SHAPE wait_to_read(struct stall *stall)
{
	read_lock_irq(&device->rwlock);
	read_unlock_irq(&device->rwlock);
}

SHAPE wait_to_write(struct stall *stall)
{
	write_lock_irq(&device->rwlock);
	write_unlock_irq(&device->rwlock);
}

SHAPE wait_for_sequence(struct stall *stall)
{
	seqcount_t *sequence = &device->sequence;

	local_irq_disable();
	stall->count = raw_read_seqcount_begin(sequence);
	local_irq_enable();
}

SHAPE wait_for_bit(struct stall *stall)
{
	unsigned long *flags = &device->flags;

	local_irq_disable();
	bit_spin_lock(LOCKED_BIT, flags);
	bit_spin_unlock(LOCKED_BIT, flags);
	local_irq_enable();
}

SHAPE wait_for_flag(struct stall *stall)
{
	local_irq_disable();
	while (READ_ONCE(device->is_busy))
		cpu_relax();
	local_irq_enable();
}

static void do_nothing(void *unused)
{
}

SHAPE wait_for_cause_reply(struct stall *stall)
{
	/* Until it has disabled its interrupts. */
	inject_sleep_ms(10);
	smp_call_function_single(stall->request.holder, do_nothing, NULL, true);
}

SHAPE wait_for_run_queue(struct stall *stall)
{
	struct stall *cause = get_cause(stall);

	while (READ_ONCE(cause->trap))
		inject_sleep_ms(10);
	set_user_nice(cause->task, task_nice(cause->task) ? 0 : MAX_NICE);
}

SHAPE wait_for_time(struct stall *stall)
{
	while (!READ_ONCE(get_cause(stall)->end_ns))
		inject_sleep_ms(1);
}

/* It is already waiting, with IRQs on, when its timer interrupt arrives and waits too. */
SHAPE read_time_repeatedly(struct stall *stall)
{
	while (!READ_ONCE(get_cause(stall)->end_ns)) {
		ktime_get();
		udelay(9);
		cond_resched();
	}
}

static void pass_inner_lock(void *unused)
{
	raw_spin_lock(&inner_lock);
	raw_spin_unlock(&inner_lock);
}

/* A target: the cause spends most of its time in interrupts, each waiting briefly for a lock. */
SHAPE delay_cause_interrupts(struct stall *stall)
{
	inject_rendezvous(stall);
	while (!READ_ONCE(get_cause(stall)->end_ns)) {
		raw_spin_lock(&inner_lock);
		smp_call_function_single(stall->request.holder, pass_inner_lock, NULL, false);
		mdelay(1);
		raw_spin_unlock(&inner_lock);
		cond_resched();
	}
}

/* Causes that hold something, and do not let go. */

SHAPE stall_after_rendezvous(struct stall *stall)
{
	inject_rendezvous(stall);
	inject_stall_here(stall);
}

SHAPE hold_lock_irqs_off(struct stall *stall)
{
	unsigned long flags;

	raw_spin_lock_irqsave(&outer_lock, flags);
	stall_after_rendezvous(stall);
	raw_spin_unlock_irqrestore(&outer_lock, flags);
}

SHAPE hold_lock_irqs_on(struct stall *stall)
{
	raw_spin_lock(&outer_lock);
	stall_after_rendezvous(stall);
	raw_spin_unlock(&outer_lock);
}

SHAPE hold_device_lock(struct stall *stall)
{
	raw_spin_lock_irq(&device->locks[0]);
	stall_after_rendezvous(stall);
	raw_spin_unlock_irq(&device->locks[0]);
}

SHAPE hold_device_lock_bh(struct stall *stall)
{
	raw_spinlock_t *lock = &device->locks[0];

	raw_spin_lock_bh(lock);
	stall_after_rendezvous(stall);
	raw_spin_unlock_bh(lock);
}

SHAPE hold_lock_in_irq(struct stall *stall)
{
	inject_stall_in_irq(stall, hold_lock_irqs_off);
}

SHAPE hold_lock_in_work(struct stall *stall)
{
	inject_stall_in_work(stall, hold_device_lock_bh);
}

SHAPE hold_lock_and_touch(struct stall *stall)
{
	stall->request.touch_ms = stall->request.ms;
	hold_device_lock(stall);
}

SHAPE hold_lock_and_halt(struct stall *stall)
{
	raw_spin_lock(&outer_lock);
	inject_rendezvous(stall);
	inject_halt_here(stall);
	raw_spin_unlock(&outer_lock);
	flush_work(&stall->waker);
}

SHAPE hold_lock_deeply(struct stall *stall)
{
	raw_spin_lock(&outer_lock);
	inject_rendezvous(stall);
	inject_stall_deeply(stall, DEEP_CALLS);
	raw_spin_unlock(&outer_lock);
}

SHAPE hold_lock_without_orc(struct stall *stall)
{
	raw_spin_lock(&outer_lock);
	inject_rendezvous(stall);
	inject_stall_without_orc(stall);
	raw_spin_unlock(&outer_lock);
}

SHAPE hold_write_lock(struct stall *stall)
{
	write_lock_irq(&device->rwlock);
	stall_after_rendezvous(stall);
	write_unlock_irq(&device->rwlock);
}

SHAPE hold_read_lock(struct stall *stall)
{
	read_lock(&device->rwlock);
	stall_after_rendezvous(stall);
	read_unlock(&device->rwlock);
}

SHAPE hold_sequence(struct stall *stall)
{
	preempt_disable();
	raw_write_seqcount_begin(&device->sequence);
	stall_after_rendezvous(stall);
	raw_write_seqcount_end(&device->sequence);
	preempt_enable();
}

SHAPE hold_bit(struct stall *stall)
{
	bit_spin_lock(LOCKED_BIT, &device->flags);
	stall_after_rendezvous(stall);
	bit_spin_unlock(LOCKED_BIT, &device->flags);
}

SHAPE hold_flag(struct stall *stall)
{
	local_irq_disable();
	WRITE_ONCE(device->is_busy, true);
	stall_after_rendezvous(stall);
	WRITE_ONCE(device->is_busy, false);
	local_irq_enable();
}

SHAPE hold_nothing(struct stall *stall)
{
	local_irq_disable();
	stall_after_rendezvous(stall);
	local_irq_enable();
}

SHAPE hold_inner_lock(struct stall *stall)
{
	raw_spin_lock(&inner_lock);
	stall_after_rendezvous(stall);
	raw_spin_unlock(&inner_lock);
}

SHAPE hold_run_queue(struct stall *stall)
{
	inject_trap_rq_lock(stall);
	inject_rendezvous(stall);
	inject_wait_for_end(stall);
}

/* The timekeeper calls this with its sequence count odd. */
static int stall_in_timekeeper(struct notifier_block *block, unsigned long was_set, void *unused)
{
	struct stall *stall = this_cpu_ptr(&inject_stalls);

	if (cmpxchg(&stall->trap, stall_in_timekeeper, NULL) == stall_in_timekeeper)
		inject_stall_here(stall);
	return NOTIFY_DONE;
}

SHAPE hold_timekeeper_after(struct stall *stall, unsigned int delay_ms)
{
	struct notifier_block notifier = { .notifier_call = stall_in_timekeeper };
	struct timespec64 now;

	pvclock_gtod_register_notifier(&notifier);
	inject_rendezvous(stall);
	mdelay(delay_ms);
	WRITE_ONCE(stall->trap, stall_in_timekeeper);
	ktime_get_real_ts64(&now);
	do_settimeofday64(&now);
	pvclock_gtod_unregister_notifier(&notifier);
}

SHAPE hold_timekeeper(struct stall *stall)
{
	hold_timekeeper_after(stall, 0);
}

/* By then every victim has left the rendezvous. */
SHAPE hold_timekeeper_later(struct stall *stall)
{
	hold_timekeeper_after(stall, 20);
}

/* Targets: victims that others wait for. */

SHAPE hold_outer_wait_for_inner(struct stall *stall)
{
	raw_spin_lock_irq(&outer_lock);
	inject_rendezvous(stall);
	raw_spin_lock(&inner_lock);
	raw_spin_unlock(&inner_lock);
	raw_spin_unlock_irq(&outer_lock);
}

SHAPE hold_outer_wait_for_reply(struct stall *stall)
{
	raw_spin_lock(&outer_lock);
	inject_rendezvous(stall);
	smp_call_function_single(stall->request.holder, do_nothing, NULL, true);
	raw_spin_unlock(&outer_lock);
}

/* Deadlocks. */

/* Once rescued, this leaves the lock to its caller's unlock. */
SHAPE lock_again(struct stall *stall)
{
	inject_rendezvous(stall);
	raw_spin_lock(rescue.lock);
	__release(rescue.lock);
	preempt_enable();
}

SHAPE lock_recursively(struct stall *stall)
{
	schedule_rescue(stall, &outer_lock);
	raw_spin_lock_irq(&outer_lock);
	lock_again(stall);
	raw_spin_unlock_irq(&outer_lock);
}

SHAPE lock_again_in_irq(struct stall *stall)
{
	raw_spinlock_t *lock = &device->locks[0];

	schedule_rescue(stall, lock);
	raw_spin_lock(lock);
	inject_stall_in_irq(stall, lock_again);
	raw_spin_unlock(lock);
}

SHAPE call_probed_function(void)
{
	/* The kretprobe's handler does the work. This keeps the call from being removed. */
	barrier();
}

static int lock_again_on_return(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	lock_again(this_cpu_ptr(&inject_stalls));
	return 0;
}

static struct kretprobe return_probe = {
	.kp.addr = (kprobe_opcode_t *)call_probed_function,
	.handler = lock_again_on_return,
};

static bool is_return_probe_registered;

SHAPE lock_again_in_kretprobe(struct stall *stall)
{
	raw_spinlock_t *lock = &device->locks[1];

	schedule_rescue(stall, lock);
	raw_spin_lock_irq(lock);
	call_probed_function();
	raw_spin_unlock_irq(lock);
}

SHAPE send_ipi_to_waiter(struct stall *stall)
{
	schedule_rescue(stall, &outer_lock);
	raw_spin_lock(&outer_lock);
	inject_rendezvous(stall);
	/* The first call can return before a victim has disabled its interrupts. */
	while (!READ_ONCE(rescue.is_done))
		smp_call_function(do_nothing, NULL, true);
	retake_rescued_lock();
	raw_spin_unlock(&outer_lock);
}

SHAPE lock_both(struct stall *stall, raw_spinlock_t *first, raw_spinlock_t *second)
{
	raw_spin_lock_irq(first);
	inject_rendezvous(stall);
	raw_spin_lock(second);
	raw_spin_unlock(second);
	if (first == rescue.lock)
		retake_rescued_lock();
	raw_spin_unlock_irq(first);
}

/* Both CPUs have the same callers. */
SHAPE lock_in_either_order(struct stall *stall)
{
	bool is_cause = stall == get_cause(stall);

	if (is_cause)
		schedule_rescue(stall, &device->locks[0]);
	lock_both(stall, &device->locks[!is_cause], &device->locks[is_cause]);
}

static int run_shape(struct stall *stall)
{
	const struct shape *shape = container_of(stall->request.kind, struct shape, kind);
	void (*part)(struct stall *stall) = NULL;

	/* With PREEMPT_RT an rwlock sleeps. */
	if (IS_ENABLED(CONFIG_PREEMPT_RT))
		return -EOPNOTSUPP;
	if (stall->request.spare_cpu >= nr_cpu_ids)
		return -EINVAL;

	inject_begin(stall);
	if (stall == get_cause(stall))
		part = shape->cause;
	else if (stall->cpu == stall->request.target)
		part = shape->target;
	if (!part) {
		unsigned int position = atomic_inc_return(&get_cause(stall)->victim_count);

		inject_rendezvous(stall);
		inject_sleep_ms(position * stall->request.gap_ms);
		part = shape->victim;
	}
	part(stall);
	inject_end(stall);
	return 0;
}

static int prepare_shape(void)
{
	if (device)
		return 0;
	device = kzalloc(sizeof(*device), GFP_KERNEL);
	if (!device)
		return -ENOMEM;
	raw_spin_lock_init(&device->locks[0]);
	raw_spin_lock_init(&device->locks[1]);
	seqcount_init(&device->sequence);
	rwlock_init(&device->rwlock);
	hrtimer_setup(&rescue.timer, release_lock, CLOCK_MONOTONIC, HRTIMER_MODE_REL_PINNED_HARD);
	return 0;
}

static int prepare_kretprobe(void)
{
	int err = is_return_probe_registered ? 0 : register_kretprobe(&return_probe);

	is_return_probe_registered = !err;
	return err ?: prepare_shape();
}

static int prepare_run_queue(void)
{
	return inject_prepare_rq_lock() ?: prepare_shape();
}

#define KIND(text, function)	{ .name = "shape-" text, .prepare = function, .run = run_shape }
#define PLAIN(text)		KIND(text, prepare_shape)

static const struct shape shapes[] = {
	/* The holder of a spinlock spins: with IRQs off, on, or with softirqs off. */
	{ PLAIN("irqs-off"), hold_lock_irqs_off, NULL, wait_for_outer_lock },
	{ PLAIN("irqs-on"), hold_lock_irqs_on, NULL, wait_for_outer_lock },
	{ PLAIN("device"), hold_device_lock, NULL, wait_for_device_lock },
	{ PLAIN("bh"), hold_device_lock_bh, NULL, wait_for_device_lock },
	/* It does so in an interrupt, in a work item, or while it touches the watchdog. */
	{ PLAIN("irq"), hold_lock_in_irq, NULL, wait_for_outer_lock },
	{ PLAIN("work"), hold_lock_in_work, NULL, wait_for_device_lock },
	{ PLAIN("touch"), hold_lock_and_touch, NULL, wait_for_device_lock },
	/* It halts, is many calls below the lock, or is in code without unwind data. */
	{ PLAIN("halt"), hold_lock_and_halt, NULL, wait_for_outer_lock },
	{ PLAIN("deep"), hold_lock_deeply, NULL, wait_for_outer_lock },
	{ PLAIN("no-orc"), hold_lock_without_orc, NULL, wait_for_outer_lock },
	/* Other kinds of lock, and a flag that is none. */
	{ PLAIN("writer"), hold_write_lock, NULL, wait_to_read },
	{ PLAIN("reader"), hold_read_lock, NULL, wait_to_write },
	{ PLAIN("seqcount"), hold_sequence, NULL, wait_for_sequence },
	{ PLAIN("bit-lock"), hold_bit, NULL, wait_for_bit },
	{ PLAIN("flag"), hold_flag, NULL, wait_for_flag },
	/* The kernel's own: a run queue's lock, and the timekeeper's sequence count. */
	{ KIND("run-queue", prepare_run_queue), hold_run_queue, NULL, wait_for_run_queue },
	{ PLAIN("timekeeper"), hold_timekeeper, NULL, wait_for_time },
	{ PLAIN("time-readers"), hold_timekeeper_later, NULL, read_time_repeatedly },
	/* The victims wait for a reply to an IPI; or for the target, which waits for the cause. */
	{ PLAIN("ipi"), hold_nothing, NULL, wait_for_cause_reply },
	{ PLAIN("ipi-chain"), hold_nothing, hold_outer_wait_for_reply, wait_for_outer_lock },
	{ PLAIN("lock-chain"), hold_inner_lock, hold_outer_wait_for_inner, wait_for_outer_lock },
	/* The holder takes its lock again: in a callee, an interrupt, or a kretprobe. */
	{ PLAIN("recursion"), lock_recursively, NULL, wait_for_outer_lock },
	{ PLAIN("irq-recursion"), lock_again_in_irq, NULL, wait_for_device_lock },
	{ KIND("kretprobe", prepare_kretprobe), lock_again_in_kretprobe, NULL,
	  wait_for_cause_reply },
	/* The holder has IRQs on, and its interrupts wait briefly for the target. */
	{ PLAIN("brief-waits"), hold_lock_irqs_on, delay_cause_interrupts, wait_for_outer_lock },
	/* The holder sends an IPI to its waiters. */
	{ PLAIN("ipi-under-lock"), send_ipi_to_waiter, NULL, wait_for_outer_lock },
	/* The cause and the target wait for each other's lock, so either is the cause. */
	{ PLAIN("abba"), lock_in_either_order, lock_in_either_order, wait_for_device_lock },
};

const struct stall_kind *inject_find_shape(const char *name)
{
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(shapes); i++)
		if (!strcmp(shapes[i].kind.name, name))
			return &shapes[i].kind;
	return NULL;
}

void inject_shapes_exit(void)
{
	if (is_return_probe_registered)
		unregister_kretprobe(&return_probe);
	if (device)
		hrtimer_cancel(&rescue.timer);
	kfree(device);
}
