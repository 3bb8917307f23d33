// SPDX-License-Identifier: GPL-2.0
/*
 * Disabling and restoring the stock watchdog.
 *
 * A write to its sysctls holds the hotplug lock while it waits, with no timeout,
 * for every watched CPU to run a work item. So only a worker writes them, it
 * first checks that those CPUs can schedule, and callers wait with a timeout.
 */

#include <linux/sched.h>
#include <linux/wait.h>
#include <linux/workqueue.h>

#include "core/timing.h"
#include "host/schedulable.h"
#include "host/stock_counter.h"
#include "host/stock_intent.h"
#include "host/stock_watchdog.h"
#include "host/update.h"

static bool is_available;

/* Written under the control lock. */
static bool must_replace;
static unsigned int request_count;

/* Written by the worker. */
static unsigned int completed_count, handled_access_count, failure_count;
static bool is_unconfirmed;	/* we have disabled it, and not seen it run since */
static bool is_stopped;
static struct cpumask missing_cpus;

static struct workqueue_struct *stock_queue;
static struct delayed_work stock_work;
static DECLARE_WAIT_QUEUE_HEAD(stock_waitqueue);

static bool is_switched_on(void)
{
	return is_available && nmiwatch_stock_sysctl_read(NMIWATCH_STOCK_NMI_WATCHDOG);
}

/* Would it be running without the module? */
bool nmiwatch_stock_is_enabled(void)
{
	return is_available && nmiwatch_stock_intent_get_nmi_watchdog() &&
	       nmiwatch_stock_intent_get_watchdog() &&
	       nmiwatch_stock_sysctl_read(NMIWATCH_STOCK_THRESH) &&
	       cpumask_intersects(nmiwatch_stock_sysctl_get_cpumask(), cpu_online_mask);
}

/* Is it certain that it runs on no CPU, and so reads no touch flag? */
bool nmiwatch_stock_is_stopped(void)
{
	return READ_ONCE(is_stopped) && !is_switched_on();
}

enum nmiwatch_stock_state nmiwatch_stock_get_state(void)
{
	if (!is_available)
		return NMIWATCH_STOCK_UNAVAILABLE;
	if (!nmiwatch_stock_is_enabled())
		return NMIWATCH_STOCK_OFF;
	if (READ_ONCE(must_replace))
		return is_switched_on() ? NMIWATCH_STOCK_RUNNING : NMIWATCH_STOCK_REPLACED;
	return READ_ONCE(is_unconfirmed) ? NMIWATCH_STOCK_RESTORING : NMIWATCH_STOCK_RUNNING;
}

bool nmiwatch_stock_is_first_restore_pending(void)
{
	return nmiwatch_stock_get_state() == NMIWATCH_STOCK_RESTORING && !READ_ONCE(failure_count);
}

/* True if no kprobe reports writes, or if one that it reported is still blocked. */
bool nmiwatch_stock_needs_polling(void)
{
	return !nmiwatch_stock_intent_is_tracked() ||
	       nmiwatch_stock_intent_get_access_count() != READ_ONCE(handled_access_count);
}

static int check_cpus(void)
{
	return nmiwatch_schedulable_check(nmiwatch_stock_sysctl_get_cpumask()) ? 0 : -ETIMEDOUT;
}

static int repair_watchdog(void)
{
	if (nmiwatch_stock_sysctl_read(NMIWATCH_STOCK_WATCHDOG) ||
	    !nmiwatch_stock_intent_get_watchdog())
		return 0;
	return check_cpus() ?: nmiwatch_stock_intent_repair_watchdog();
}

static int disable_stock(void)
{
	int err;

	if (!is_switched_on())
		return 0;
	err = check_cpus();
	if (err)
		return err;

	/* Either the control layer sees this and keeps detecting, or we see its new request. */
	WRITE_ONCE(is_unconfirmed, true);
	smp_mb(); /* Pairs with nmiwatch_stock_set_replaced(). */
	WRITE_ONCE(is_stopped, false);
	return READ_ONCE(must_replace) ? nmiwatch_stock_intent_override() : 0;
}

static int confirm_stock(void)
{
	int err;

	if (!nmiwatch_stock_is_enabled())
		return 0;

	/* An event that found no counter stays in the error state until it is created again. */
	if (nmiwatch_stock_counter_find_missing(&missing_cpus)) {
		err = check_cpus() ?: nmiwatch_stock_intent_override();
		err = nmiwatch_stock_intent_restore() ?: err;
		if (err)
			return err;
		nmiwatch_stock_counter_find_missing(&missing_cpus);
	}
	if (cpumask_empty(&missing_cpus))
		return 0;
	if (!failure_count)
		pr_warn("the stock watchdog has no PMU counter on CPUs %*pbl; retrying\n",
			cpumask_pr_args(&missing_cpus));
	return -EBUSY;
}

static int restore_stock(void)
{
	int err = 0;

	if (!is_unconfirmed)
		return 0;
	if (nmiwatch_stock_intent_is_overridden() && !is_switched_on())
		err = check_cpus();
	if (!err)
		err = nmiwatch_stock_intent_restore() ?: confirm_stock();
	if (!err)
		WRITE_ONCE(is_unconfirmed, false);
	return err;
}

static void update_stock(struct work_struct *work)
{
	/* Pairs with nmiwatch_stock_set_replaced(). */
	unsigned int request = smp_load_acquire(&request_count);
	unsigned int access_count = nmiwatch_stock_intent_get_access_count();
	bool has_changed = access_count != handled_access_count;
	bool was_unconfirmed = is_unconfirmed;
	unsigned int delay_s;
	int err;

	if (has_changed)
		nmiwatch_stock_sysctl_wait_for_writers();
	WRITE_ONCE(handled_access_count, access_count);
	nmiwatch_stock_intent_refresh();

	err = repair_watchdog();
	if (!err)
		err = READ_ONCE(must_replace) ? disable_stock() : restore_stock();
	WRITE_ONCE(is_stopped, !is_switched_on());

	WRITE_ONCE(failure_count, err ? failure_count + 1 : 0);
	delay_s = nmiwatch_timing_get_retry_s(failure_count, NMIWATCH_STOCK_MAX_RETRY_S);
	if (err)
		queue_delayed_work(stock_queue, &stock_work, delay_s * HZ);

	smp_store_release(&completed_count, request); /* Pairs with nmiwatch_stock_wait(). */
	wake_up_all(&stock_waitqueue);
	if (has_changed || was_unconfirmed != is_unconfirmed || failure_count == 1)
		nmiwatch_update_request();
}

/* Under the control lock. Does not wait. */
void nmiwatch_stock_set_replaced(bool is_replaced)
{
	WRITE_ONCE(must_replace, is_replaced);
	smp_store_release(&request_count, request_count + 1); /* Pairs with update_stock(). */
	smp_mb(); /* Pairs with disable_stock(). */
	mod_delayed_work(stock_queue, &stock_work, 0);
}

/* Waits for at most @timeout_ms until the worker has made an attempt at the last request. */
void nmiwatch_stock_wait(unsigned int timeout_ms)
{
	unsigned int request = READ_ONCE(request_count);

	wait_event_idle_timeout(stock_waitqueue,
				/* Pairs with update_stock(). */
				(int)(smp_load_acquire(&completed_count) - request) >= 0,
				msecs_to_jiffies(timeout_ms));
}

/*
 * At unload, after a request to restore it: waits until the operator's settings
 * are back. Returns false if it should run, and is not confirmed to.
 */
bool nmiwatch_stock_finish_restore(void)
{
	do {
		mod_delayed_work(stock_queue, &stock_work, 0);
		flush_delayed_work(&stock_work);
	} while (nmiwatch_stock_intent_is_overridden() ||
		 (nmiwatch_stock_intent_get_watchdog() &&
		  !nmiwatch_stock_sysctl_read(NMIWATCH_STOCK_WATCHDOG)));
	return !READ_ONCE(is_unconfirmed);
}

int nmiwatch_stock_init(void)
{
	int err = nmiwatch_stock_sysctl_init();

	if (err)
		return err;
	stock_queue = alloc_ordered_workqueue("nmiwatch_stock", 0);
	if (!stock_queue)
		return -ENOMEM;
	INIT_DELAYED_WORK(&stock_work, update_stock);
	nmiwatch_schedulable_init();
	is_available = nmiwatch_stock_sysctl_is_writable(NMIWATCH_STOCK_NMI_WATCHDOG);
	nmiwatch_stock_intent_init();
	return 0;
}

void nmiwatch_stock_exit(void)
{
	cancel_delayed_work_sync(&stock_work);
	destroy_workqueue(stock_queue);
	nmiwatch_schedulable_exit();
	nmiwatch_stock_intent_exit();
}
