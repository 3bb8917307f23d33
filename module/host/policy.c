// SPDX-License-Identifier: GPL-2.0
/*
 * Combines the module's settings with the stock watchdog's. Any context. Nothing
 * is cached, so a write takes effect at once.
 */

#include <linux/kernel.h>
#include <asm/cpufeature.h>

#include "compat/compat.h"
#include "core/panic_decision.h"
#include "host/policy.h"
#include "host/settings.h"
#include "host/stock_intent.h"
#include "host/stock_watchdog.h"
#include "host/touch.h"
#include "host/update.h"

enum shadow_reason {
	SHADOW_NONE,
	SHADOW_SETTING,
	SHADOW_TOUCHES_UNTRACKED,	/* a legitimate long stall would be a lockup */
	SHADOW_WRITES_UNTRACKED,	/* nmi_watchdog=0 would not turn panics off */
	SHADOW_SCHED_EXT,		/* stock would eject the scheduler, and not panic */
};

static const char * const shadow_reason_names[] = {
	[SHADOW_SETTING]		= "kernel.nmiwatch.shadow",
	[SHADOW_TOUCHES_UNTRACKED]	= "touches-untracked",
	[SHADOW_WRITES_UNTRACKED]	= "sysctl-writes-untracked",
	[SHADOW_SCHED_EXT]		= "sched_ext",
};

const char *nmiwatch_policy_get_state_name(enum nmiwatch_state state)
{
	static const char * const names[] = {
		[NMIWATCH_DISABLED]	= "disabled",
		[NMIWATCH_PAUSED]	= "paused",
		[NMIWATCH_SHADOW]	= "shadow",
		[NMIWATCH_WATCHING]	= "watching",
	};

	return names[state];
}

bool nmiwatch_policy_is_enabled(void)
{
	return READ_ONCE(nmiwatch_settings.enabled) && !READ_ONCE(nmiwatch_settings.is_unloading);
}

bool nmiwatch_policy_is_guest(void)
{
	return boot_cpu_has(X86_FEATURE_HYPERVISOR);
}

bool nmiwatch_policy_wants_all_backtraces(void)
{
	return nmiwatch_stock_sysctl_read(NMIWATCH_STOCK_ALL_BACKTRACES);
}

/* Returns false if kernel.watchdog or kernel.watchdog_thresh pauses detection. */
bool nmiwatch_policy_get_timing(struct nmiwatch_timing *timing)
{
	u32 threshold_ms = nmiwatch_stock_sysctl_read(NMIWATCH_STOCK_THRESH) * MSEC_PER_SEC;

	if (!threshold_ms || !nmiwatch_stock_intent_get_watchdog())
		return false;
	nmiwatch_timing_init(timing, READ_ONCE(nmiwatch_settings.threshold_ms) ?: threshold_ms,
			     READ_ONCE(nmiwatch_settings.warn_ms));
	return true;
}

/* The stock watchdog reports every stall of this length, whatever threshold_ms is. */
u64 nmiwatch_policy_get_stock_bound_ns(void)
{
	return 2ULL * nmiwatch_stock_sysctl_read(NMIWATCH_STOCK_THRESH) * NSEC_PER_SEC;
}

/* A disabled module detects only until stock is restored, and then acts as stock would. */
static enum nmiwatch_panic_setting get_panic_setting(void)
{
	enum nmiwatch_panic_setting setting = READ_ONCE(nmiwatch_settings.panic);

	if (setting == NMIWATCH_PANIC_ALWAYS && !nmiwatch_policy_is_enabled())
		return NMIWATCH_PANIC_AUTO;
	return setting;
}

static bool would_stock_panic(void)
{
	/* perf's reboot notifier removes every event, the stock watchdog's too. */
	if (IS_ENABLED(CONFIG_HARDLOCKUP_DETECTOR_PERF) &&
	    READ_ONCE(nmiwatch_settings.is_rebooting))
		return false;
	return nmiwatch_stock_sysctl_read(NMIWATCH_STOCK_PANIC) && nmiwatch_stock_is_enabled();
}

/* Shadow mode apart. */
u64 nmiwatch_policy_get_panic_delay_ns(const struct nmiwatch_timing *timing)
{
	return nmiwatch_panic_get_delay_ns(get_panic_setting(), would_stock_panic(), timing);
}

static enum shadow_reason get_shadow_reason(void)
{
	enum nmiwatch_panic_setting setting = get_panic_setting();

	if (READ_ONCE(nmiwatch_settings.shadow))
		return SHADOW_SETTING;
	if (setting == NMIWATCH_PANIC_NEVER)
		return SHADOW_NONE;
	if (nmiwatch_touch_get_tracking() == NMIWATCH_TOUCH_UNTRACKED &&
	    (setting == NMIWATCH_PANIC_ALWAYS || nmiwatch_stock_is_enabled()))
		return SHADOW_TOUCHES_UNTRACKED;
	if (setting == NMIWATCH_PANIC_AUTO && !nmiwatch_stock_intent_is_tracked() &&
	    would_stock_panic())
		return SHADOW_WRITES_UNTRACKED;
	if (compat_stock_ejects_scheduler() && nmiwatch_stock_is_enabled())
		return SHADOW_SCHED_EXT;
	return SHADOW_NONE;
}

bool nmiwatch_policy_is_shadow(void)
{
	return get_shadow_reason() != SHADOW_NONE;
}

bool nmiwatch_policy_can_panic(void)
{
	struct nmiwatch_timing timing;

	return nmiwatch_policy_get_timing(&timing) && nmiwatch_policy_get_panic_delay_ns(&timing) &&
	       !nmiwatch_policy_is_shadow();
}

/* By the scanner: nothing notifies us when kprobes are disarmed or a scheduler is loaded. */
void nmiwatch_policy_poll(void)
{
	static enum shadow_reason last_reason;
	static bool was_tracked;
	enum shadow_reason reason = get_shadow_reason();
	bool is_tracked = nmiwatch_stock_intent_is_tracked();

	if (reason == READ_ONCE(last_reason) && is_tracked == READ_ONCE(was_tracked))
		return;
	WRITE_ONCE(last_reason, reason);
	WRITE_ONCE(was_tracked, is_tracked);
	nmiwatch_update_request();
}

static const char *get_pause_reason(void)
{
	if (!nmiwatch_stock_sysctl_read(NMIWATCH_STOCK_THRESH))
		return "kernel.watchdog_thresh";
	if (!nmiwatch_stock_intent_get_watchdog())
		return "kernel.watchdog";
	if (!cpumask_intersects(nmiwatch_stock_sysctl_get_cpumask(), cpu_online_mask))
		return "kernel.watchdog_cpumask";
	if (READ_ONCE(nmiwatch_settings.is_suspending) &&
	    nmiwatch_stock_get_state() != NMIWATCH_STOCK_RESTORING)
		return "suspend";
	return NULL;
}

static const char *get_panic_decider(void)
{
	if (get_panic_setting() != NMIWATCH_PANIC_AUTO)
		return "kernel.nmiwatch.panic";
	return nmiwatch_stock_is_enabled() ? "kernel.hardlockup_panic" : "kernel.nmi_watchdog";
}

void nmiwatch_policy_get_status(struct nmiwatch_status *status)
{
	enum shadow_reason shadow_reason = get_shadow_reason();
	const char *pause_reason = get_pause_reason();
	bool is_enabled = nmiwatch_policy_is_enabled();

	*status = (struct nmiwatch_status) {};
	if (!is_enabled && nmiwatch_stock_get_state() != NMIWATCH_STOCK_RESTORING) {
		status->state = NMIWATCH_DISABLED;
		status->reason = "kernel.nmiwatch.enabled";
	} else if (pause_reason || !nmiwatch_policy_get_timing(&status->timing)) {
		status->state = NMIWATCH_PAUSED;
		status->reason = pause_reason ?: "kernel.watchdog";
	} else if (shadow_reason) {
		status->state = NMIWATCH_SHADOW;
		status->reason = shadow_reason_names[shadow_reason];
	} else {
		status->state = NMIWATCH_WATCHING;
		status->reason = is_enabled ? "enabled" : "stock-not-restored";
		status->panic_ns = nmiwatch_policy_get_panic_delay_ns(&status->timing);
	}
	status->panic_decider = status->state == NMIWATCH_WATCHING ? get_panic_decider() :
								     status->reason;
}
