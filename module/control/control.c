// SPDX-License-Identifier: GPL-2.0
/*
 * After any change (a setting, a CPU, a source, the power state), apply() brings
 * the timers and the stock watchdog into line with the policy.
 *
 * The suspend and reboot notifiers take control_lock, so its holder never waits
 * for another CPU to schedule. Lock order: control_lock, then the hotplug lock.
 */

#include <linux/mutex.h>
#include <linux/workqueue.h>

#include "control/control.h"
#include "control/timers.h"
#include "host/policy.h"
#include "host/settings.h"
#include "host/stock_watchdog.h"
#include "host/update.h"
#include "nmi_timer/nmi_timer.h"
#include "nmi_timer/selection.h"

/* Protects nmiwatch_settings and the variables below. */
static DEFINE_MUTEX(control_lock);
static bool is_started;

static struct workqueue_struct *control_queue;
static struct work_struct requested_work;
static struct delayed_work periodic_work;

static void log_state(const struct nmiwatch_status *status)
{
	static struct nmiwatch_status logged;
	char panic[32] = "no";

	if (status->state == logged.state && status->reason == logged.reason &&
	    status->panic_ns == logged.panic_ns)
		return;
	logged = *status;

	if (status->panic_ns)
		snprintf(panic, sizeof(panic), "after-%llums", status->panic_ns / NSEC_PER_MSEC);
	pr_info("state=%s reason=%s panic=%s\n", nmiwatch_policy_get_state_name(status->state),
		status->reason, panic);
}

static void log_inactive_warning(const struct nmiwatch_timing *timing)
{
	static unsigned int logged_warn_ms;
	unsigned int warn_ms = timing->warn_ns ? 0 : nmiwatch_settings.warn_ms;

	if (warn_ms && warn_ms != logged_warn_ms)
		pr_warn("warn_ms=%u is inactive: it is not below the threshold of %llu ms\n",
			warn_ms, timing->threshold_ns / NSEC_PER_MSEC);
	logged_warn_ms = warn_ms;
}

static bool may_replace_stock(const struct nmiwatch_status *status)
{
	return status->state == NMIWATCH_WATCHING && nmiwatch_policy_is_enabled() &&
	       !nmiwatch_settings.is_suspending;
}

/* The perf detector sees a lockup of all CPUs. Without an NMI timer it stays, unless told. */
static bool detects_what_stock_does(void)
{
	return nmiwatch_nmi_timer_get_source() || !IS_ENABLED(CONFIG_HARDLOCKUP_DETECTOR_PERF) ||
	       nmiwatch_settings.source == NMIWATCH_SOURCE_APIC;
}

static int apply(unsigned int flags)
{
	struct nmiwatch_status status;
	bool may_replace;
	long delay;
	int err;

	lockdep_assert_held(&control_lock);
	if (!is_started)
		return 0;

	/* Detection continues until stock is restored, and starts before it is disabled. */
	nmiwatch_policy_get_status(&status);
	may_replace = may_replace_stock(&status);
	if (!may_replace) {
		nmiwatch_stock_set_replaced(false);
		nmiwatch_policy_get_status(&status);
	}
	err = nmiwatch_timers_update(&status.timing, flags, &delay);
	if (err)
		return err;
	if (may_replace && !nmiwatch_settings.is_rebooting)
		nmiwatch_stock_set_replaced(detects_what_stock_does());

	/* Omit the brief state during the first attempt to restore stock. */
	if (!nmiwatch_settings.is_unloading && !nmiwatch_stock_is_first_restore_pending())
		log_state(&status);
	if (nmiwatch_status_is_active(&status))
		log_inactive_warning(&status.timing);

	/* While paused, no scanner notices that the kprobes have been disarmed. */
	if (status.state == NMIWATCH_PAUSED ||
	    (status.state != NMIWATCH_DISABLED && nmiwatch_stock_needs_polling()))
		delay = min_t(long, delay, msecs_to_jiffies(NMIWATCH_STOCK_POLL_MS));
	if (delay != LONG_MAX)
		mod_delayed_work(control_queue, &periodic_work, delay);
	return 0;
}

static void run_apply_work(struct work_struct *work)
{
	mutex_lock(&control_lock);
	apply(0);
	mutex_unlock(&control_lock);
}

/* Lets the caller see the result of an apply() that has disabled or restored stock. */
static void wait_for_stock(unsigned int timeout_ms)
{
	nmiwatch_stock_wait(timeout_ms);
	run_apply_work(NULL);
}

static unsigned int get_source_flags(void)
{
	unsigned int source = nmiwatch_settings.source;

	if (source == NMIWATCH_SOURCE_AUTO || source == NMIWATCH_SOURCE_APIC)
		return NMIWATCH_RESELECT;
	return NMIWATCH_RESELECT | NMIWATCH_REQUIRE_SOURCE;
}

/* Changes one member of nmiwatch_settings. On failure it keeps its value. */
int nmiwatch_control_set_setting(unsigned int *setting, unsigned int value)
{
	unsigned int old_value;
	bool must_wait;
	int err;

	mutex_lock(&control_lock);
	must_wait = is_started;
	old_value = *setting;
	WRITE_ONCE(*setting, value);
	err = apply(setting == &nmiwatch_settings.source ? get_source_flags() : 0);
	if (err) {
		WRITE_ONCE(*setting, old_value);
		apply(NMIWATCH_RESELECT);
	}
	mutex_unlock(&control_lock);

	if (must_wait)
		wait_for_stock(NMIWATCH_STOCK_WAIT_MS);
	return err;
}

static void set_flag(bool *flag, bool value)
{
	mutex_lock(&control_lock);
	WRITE_ONCE(*flag, value);
	apply(0);
	mutex_unlock(&control_lock);
}

/* There is no NMI timer during suspend, so stock is restored if it can be. */
void nmiwatch_control_set_suspending(bool is_suspending)
{
	set_flag(&nmiwatch_settings.is_suspending, is_suspending);
	if (is_suspending)
		wait_for_stock(NMIWATCH_SUSPEND_WAIT_MS);
}

/* Stock is not restored: perf is about to remove every event, and the scan timers go on. */
void nmiwatch_control_set_rebooting(void)
{
	set_flag(&nmiwatch_settings.is_rebooting, true);
}

/* Sends an NMI to every watched CPU, and verifies the NMI timer again. */
int nmiwatch_control_run_selftest(void)
{
	const struct nmiwatch_source *source, *new_source;
	struct nmiwatch_status status;
	int err = -ENODEV;

	mutex_lock(&control_lock);
	source = nmiwatch_nmi_timer_get_source();
	nmiwatch_policy_get_status(&status);
	if (nmiwatch_status_is_active(&status))
		err = nmiwatch_timers_verify_ipis() ?: apply(NMIWATCH_RESELECT);

	/* The table is in order of preference. */
	new_source = nmiwatch_nmi_timer_get_source();
	if (!err && source && (!new_source || new_source > source))
		err = -EIO;
	mutex_unlock(&control_lock);
	return err;
}

/* On failure, the caller must still call nmiwatch_control_stop(). */
int nmiwatch_control_start(void)
{
	int err;

	mutex_lock(&control_lock);
	err = nmiwatch_timers_verify_ipis();
	if (!err) {
		is_started = true;
		err = apply(get_source_flags());
	}
	/* A queued apply() must not start what this one has refused to. */
	if (err)
		WRITE_ONCE(nmiwatch_settings.is_unloading, true);
	mutex_unlock(&control_lock);

	if (!err)
		nmiwatch_stock_wait(NMIWATCH_STOCK_WAIT_MS);
	return err;
}

/* Detection continues while this waits for a CPU that cannot schedule. */
void nmiwatch_control_stop(void)
{
	static const struct nmiwatch_timing stopped;
	long unused;

	set_flag(&nmiwatch_settings.is_unloading, true);
	nmiwatch_stock_finish_restore();

	mutex_lock(&control_lock);
	is_started = false;
	nmiwatch_timers_update(&stopped, 0, &unused);
	mutex_unlock(&control_lock);

	/* Again, since the source pmu may have held the last counter. */
	if (!nmiwatch_stock_finish_restore())
		pr_err("the stock watchdog is not running: write 0 and then 1 to kernel.nmi_watchdog once a PMU counter is free\n");
}

int nmiwatch_control_init(void)
{
	control_queue = alloc_ordered_workqueue("nmiwatch", 0);
	if (!control_queue)
		return -ENOMEM;
	INIT_WORK(&requested_work, run_apply_work);
	INIT_DELAYED_WORK(&periodic_work, run_apply_work);
	nmiwatch_update_init(control_queue, &requested_work);
	return 0;
}

void nmiwatch_control_exit(void)
{
	nmiwatch_update_exit();
	cancel_delayed_work_sync(&periodic_work);
	destroy_workqueue(control_queue);
}
