// SPDX-License-Identifier: GPL-2.0
/*
 * Measures what a lockup detector costs others. Reading a parameter gives:
 *
 *	touch, nmi	the least of ROUNDS timings of that path, in TSC ticks
 *	nmi_handler	the same for nmi, with one more handler that returns at once
 *	wakeups		how often any CPU has left the idle state
 */
#include <linux/module.h>
#include <linux/nmi.h>
#include <linux/sched/clock.h>
#include <trace/events/power.h>
#include <asm/apic.h>
#include <asm/nmi.h>
#include <asm/tsc.h>

#define ROUNDS 1000

/* Without TSC-deadline mode a long timer often fires a few microseconds early, then again. */
#define SAME_WAKEUP_NS (100 * NSEC_PER_USEC)

static DEFINE_PER_CPU(bool, nmi_owed);
static DEFINE_PER_CPU(u64, woke_ns);
static atomic_t wakeups;
module_param_named(wakeups, wakeups.counter, int, 0400);

static void count_wakeup(void *unused, unsigned int state, unsigned int cpu)
{
	u64 now_ns = local_clock();

	if (state != PWR_EVENT_EXIT || now_ns - this_cpu_read(woke_ns) < SAME_WAKEUP_NS)
		return;
	this_cpu_write(woke_ns, now_ns);
	atomic_inc(&wakeups);
}

static int claim_nmi(unsigned int type, struct pt_regs *regs)
{
	return this_cpu_xchg(nmi_owed, false) ? NMI_HANDLED : NMI_DONE;
}

static void take_nmi(void)
{
	this_cpu_write(nmi_owed, true);
	apic->send_IPI(smp_processor_id(), NMI_VECTOR);
	while (this_cpu_read(nmi_owed))
		barrier();
}

static void touch(void)
{
	touch_nmi_watchdog();
}

static int time_path(char *buffer, const struct kernel_param *parameter)
{
	void (*path)(void) = parameter->arg;
	u64 least = U64_MAX, begin;
	unsigned int round;

	for (round = 0; round < ROUNDS; round++) {
		local_irq_disable();
		begin = rdtsc_ordered();
		path();
		least = min(least, rdtsc_ordered() - begin);
		local_irq_enable();
	}
	return sysfs_emit(buffer, "%llu\n", least);
}

static const struct kernel_param_ops timed = { .get = time_path };
module_param_cb(touch, &timed, touch, 0400);
module_param_cb(nmi, &timed, take_nmi, 0400);

static int ignore_nmi(unsigned int type, struct pt_regs *regs)
{
	return NMI_DONE;
}

static int time_path_with_handler(char *buffer, const struct kernel_param *parameter)
{
	int result = register_nmi_handler(NMI_LOCAL, ignore_nmi, 0, "nmiwatch_probe_empty");

	if (result)
		return result;
	result = time_path(buffer, parameter);
	unregister_nmi_handler(NMI_LOCAL, "nmiwatch_probe_empty");
	return result;
}

static const struct kernel_param_ops timed_with_handler = { .get = time_path_with_handler };
module_param_cb(nmi_handler, &timed_with_handler, take_nmi, 0400);

static int __init probe_init(void)
{
	int error = register_nmi_handler(NMI_LOCAL, claim_nmi, 0, KBUILD_MODNAME);

	if (error)
		return error;
	error = register_trace_cpu_idle(count_wakeup, NULL);
	if (error)
		unregister_nmi_handler(NMI_LOCAL, KBUILD_MODNAME);
	return error;
}

static void __exit probe_exit(void)
{
	unregister_trace_cpu_idle(count_wakeup, NULL);
	tracepoint_synchronize_unregister();
	unregister_nmi_handler(NMI_LOCAL, KBUILD_MODNAME);
}

module_init(probe_init);
module_exit(probe_exit);
MODULE_DESCRIPTION("Measures what a lockup detector costs");
MODULE_LICENSE("GPL");
