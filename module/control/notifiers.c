// SPDX-License-Identifier: GPL-2.0
/* The suspend, reboot and panic notifiers. None waits without a timeout for a CPU to schedule. */

#include <linux/reboot.h>
#include <linux/suspend.h>

#include "compat/compat.h"
#include "control/control.h"
#include "control/notifiers.h"
#include "detector/panic.h"

static int handle_pm_event(struct notifier_block *block, unsigned long event, void *unused)
{
	nmiwatch_control_set_suspending(event == PM_SUSPEND_PREPARE ||
					event == PM_HIBERNATION_PREPARE ||
					event == PM_RESTORE_PREPARE);
	return NOTIFY_OK;
}

static int handle_reboot(struct notifier_block *block, unsigned long event, void *unused)
{
	nmiwatch_control_set_rebooting();
	return NOTIFY_OK;
}

static int handle_panic(struct notifier_block *block, unsigned long event, void *unused)
{
	nmiwatch_panic_disable_detector();
	return NOTIFY_OK;
}

static struct notifier_block pm_notifier = { .notifier_call = handle_pm_event };

/* Just before perf's, which ends the stock watchdog's coverage and our pmu event. */
static struct notifier_block reboot_notifier = {
	.notifier_call = handle_reboot,
	.priority = INT_MIN + 1,
};

static struct notifier_block panic_notifier = {
	.notifier_call = handle_panic,
	.priority = INT_MAX,
};

void nmiwatch_notifiers_init(void)
{
	atomic_notifier_chain_register(&panic_notifier_list, &panic_notifier);
	register_reboot_notifier(&reboot_notifier);
	register_pm_notifier(&pm_notifier);
}

void nmiwatch_notifiers_exit(void)
{
	unregister_pm_notifier(&pm_notifier);
	unregister_reboot_notifier(&reboot_notifier);
	atomic_notifier_chain_unregister(&panic_notifier_list, &panic_notifier);
}
