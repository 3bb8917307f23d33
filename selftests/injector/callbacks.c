// SPDX-License-Identifier: GPL-2.0
/* Faults inside a driver's CPU hotplug and reboot callbacks. main.c describes each. */
#include <linux/cpu.h>
#include <linux/reboot.h>
#include <linux/smp.h>

#include "inject.h"

static enum cpuhp_state hotplug_state;

/* Set by the thread that starts the hotplug operation, for the length of it. */
static struct stall *hotplug_stall;
static unsigned int hotplug_stall_cpu;

static ktime_t reboot_deadline;

static void stall_in_ipi(void *stall)
{
	inject_stall_here(stall);
}

/* Process context, on @cpu. */
static int hotplug_callback(unsigned int cpu)
{
	struct stall *stall = READ_ONCE(hotplug_stall);

	if (!stall || cpu != stall->request.target)
		return 0;
	if (hotplug_stall_cpu == cpu)
		return inject_run_irqs_off(stall);
	return smp_call_function_single(hotplug_stall_cpu, stall_in_ipi, stall, false);
}

static int run_hotplug(struct stall *stall, int (*operation)(unsigned int), unsigned int stall_cpu)
{
	int err;

	if (stall->request.nr_cpus != 1 || stall->request.target >= nr_cpu_ids ||
	    stall->request.target == stall->cpu)
		return -EINVAL;
	hotplug_stall_cpu = stall_cpu;
	WRITE_ONCE(hotplug_stall, stall);
	err = operation(stall->request.target);
	WRITE_ONCE(hotplug_stall, NULL);

	/* 1: the CPU was in that state already, so no callback ran. */
	return err > 0 ? -EALREADY : err;
}

static int run_online_callback(struct stall *stall)
{
	return run_hotplug(stall, add_cpu, stall->request.target);
}

static int run_offline_callback(struct stall *stall)
{
	return run_hotplug(stall, remove_cpu, stall->request.target);
}

static int run_during_offline(struct stall *stall)
{
	return run_hotplug(stall, remove_cpu, stall->cpu);
}

static int reboot_callback(struct notifier_block *block, unsigned long action, void *unused)
{
	if (ktime_before(ktime_get(), READ_ONCE(reboot_deadline)))
		panic("inject: every reboot notifier has returned");
	return NOTIFY_DONE;
}

static struct notifier_block reboot_notifier = {
	.notifier_call = reboot_callback,
	.priority = INT_MIN,
};

static int run_panic_on_reboot(struct stall *stall)
{
	inject_begin(stall);
	WRITE_ONCE(reboot_deadline, ktime_add_ms(ktime_get(), stall->request.ms));
	inject_end(stall);
	return 0;
}

const struct stall_kind inject_callback_kinds[] = {
	{ .name = "online-callback", .run = run_online_callback },
	{ .name = "offline-callback", .run = run_offline_callback },
	{ .name = "during-offline", .run = run_during_offline },
	{ .name = "panic-on-reboot", .run = run_panic_on_reboot },
	{}
};

int inject_callbacks_init(void)
{
	int state = cpuhp_setup_state_nocalls(CPUHP_AP_ONLINE_DYN, KBUILD_MODNAME ":online",
					      hotplug_callback, hotplug_callback);

	if (state < 0)
		return state;
	hotplug_state = state;
	register_reboot_notifier(&reboot_notifier);
	return 0;
}

void inject_callbacks_exit(void)
{
	unregister_reboot_notifier(&reboot_notifier);
	cpuhp_remove_state_nocalls(hotplug_state);
}
