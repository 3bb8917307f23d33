// SPDX-License-Identifier: GPL-2.0
/*
 * nmiwatch: a hard-lockup detector that holds no PMU counter.
 *
 * One CPU's hrtimer scans every CPU's heartbeat, without interrupting any. A CPU
 * whose timer is overdue, or that is silent while RCU is watching it, gets a ping
 * and then NMIs that sample it, and core/stall.c gives the verdict. If the scanner
 * stalls, any healthy CPU replaces it. If none is left, the NMI timer expires, and
 * its NMI runs the same scan.
 *
 * It does not detect a lockup before it is loaded, nor one of every CPU while
 * there is no NMI timer or while that timer's CPU takes no NMI.
 */

#include <linux/async.h>
#include <linux/crash_dump.h>
#include <linux/module.h>

#include "compat/headline.h"
#include "control/control.h"
#include "control/kprobes.h"
#include "control/notifiers.h"
#include "control/sysctl.h"
#include "control/sysfs.h"
#include "control/timers.h"
#include "detector/nmi_dispatch.h"
#include "host/ipi.h"
#include "host/marker.h"
#include "host/sample.h"
#include "host/stock_watchdog.h"
#include "host/touch.h"
#include "nmi_timer/hpet.h"
#include "nmi_timer/ioapic.h"
#include "report/report.h"
#include "report/stalls.h"

static void call_exit_function(void *function, async_cookie_t cookie)
{
	((void (*)(void))function)();
}

/* Each of these waits for RCU grace periods, and none depends on another, so they overlap. */
static void unregister_callbacks(void)
{
	ASYNC_DOMAIN_EXCLUSIVE(domain);

	async_schedule_domain(call_exit_function, nmiwatch_notifiers_exit, &domain);
	async_schedule_domain(call_exit_function, nmiwatch_nmi_dispatch_exit, &domain);
	async_schedule_domain(call_exit_function, nmiwatch_touch_exit, &domain);
	nmiwatch_stock_exit();
	async_synchronize_full_domain(&domain);
}

static int __init nmiwatch_init(void)
{
	int err;

	if (is_kdump_kernel()) {
		pr_err("cannot load: this is a kdump kernel\n");
		return -EPERM;
	}

	err = nmiwatch_ipi_init() ?: nmiwatch_sample_init();
	if (err)
		return err;
	err = nmiwatch_report_init();
	if (err)
		goto err_report;
	err = nmiwatch_stalls_init();
	if (err)
		goto err_stalls;
	err = nmiwatch_control_init();
	if (err)
		goto err_control;
	err = nmiwatch_stock_init();
	if (err)
		goto err_stock;
	compat_headline_init();
	nmiwatch_touch_init();
	nmiwatch_kprobes_init();
	nmiwatch_hpet_init();
	nmiwatch_ioapic_init();
	nmiwatch_marker_init();
	nmiwatch_nmi_dispatch_init();
	err = nmiwatch_timers_init();
	if (err)
		goto err_timers;
	nmiwatch_notifiers_init();
	err = nmiwatch_control_start() ?: nmiwatch_sysfs_init();
	if (err)
		goto err_sysfs;
	err = nmiwatch_sysctl_init();
	if (err)
		goto err_sysctl;
	return 0;

err_sysctl:
	nmiwatch_sysfs_exit();
err_sysfs:
	nmiwatch_control_stop();
	nmiwatch_notifiers_exit();
	nmiwatch_timers_exit();
err_timers:
	nmiwatch_nmi_dispatch_exit();
	nmiwatch_marker_exit();
	nmiwatch_ioapic_exit();
	nmiwatch_hpet_exit();
	nmiwatch_kprobes_prepare_exit();
	nmiwatch_touch_exit();
	nmiwatch_stock_exit();
err_stock:
	nmiwatch_control_exit();
err_control:
	nmiwatch_stalls_exit();
err_stalls:
	nmiwatch_report_exit();
err_report:
	nmiwatch_sample_exit();
	return err;
}

static void __exit nmiwatch_exit(void)
{
	nmiwatch_kprobes_prepare_exit();
	nmiwatch_sysctl_exit();
	nmiwatch_sysfs_exit();
	nmiwatch_control_stop();
	nmiwatch_timers_exit();
	unregister_callbacks();
	nmiwatch_marker_exit();
	nmiwatch_ioapic_exit();
	nmiwatch_hpet_exit();
	nmiwatch_control_exit();
	nmiwatch_stalls_exit();
	nmiwatch_report_exit();
	nmiwatch_sample_exit();
}

module_init(nmiwatch_init);
module_exit(nmiwatch_exit);

MODULE_DESCRIPTION("Hard-lockup detector that holds no PMU counter");
MODULE_LICENSE("GPL");
MODULE_VERSION(NMIWATCH_VERSION);
