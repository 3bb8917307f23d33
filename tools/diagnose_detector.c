// SPDX-License-Identifier: GPL-2.0
/* Whether the loaded module is watching the host. */
#include "describe.h"
#include "diagnose.h"
#include "host.h"

/* How late a scan may be, as on a busy hypervisor, before the scan timer counts as stopped. */
#define SCAN_TOLERANCE_MS 1000

#define UNDO_STOCK_OFF "sysctl kernel.nmi_watchdog=1 undoes that"
#define RELOAD "modprobe -r nmiwatch && modprobe nmiwatch"

static void diagnose_paused(struct health *health, const char *reason)
{
	/* Never read kernel.watchdog: up to Linux 6.12 a read can set it to 0. */
	if (!reason && streq(host_read_value("/proc/sys/kernel/watchdog_thresh"), "0"))
		reason = "kernel.watchdog_thresh";

	if (streq(reason, "kernel.watchdog_thresh"))
		health_add_problem(health, "paused", "paused by kernel.watchdog_thresh=0",
				   "sysctl kernel.watchdog_thresh=10");
	else if (streq(reason, "kernel.watchdog"))
		health_add_problem(health, "paused", "paused by kernel.watchdog=0",
				   "sysctl kernel.watchdog=1");
	else if (streq(reason, "kernel.watchdog_cpumask"))
		health_add_problem(health, "paused",
				   "paused: kernel.watchdog_cpumask has no online CPU",
				   "sysctl kernel.watchdog_cpumask=$(cat /sys/devices/system/cpu/online)");
	else if (reason)
		health_add_problem(health, "paused", format("paused by %s", reason),
				   "run the check again; if it stays paused, " RELOAD);
	else
		health_add_problem(health, "paused",
				   "paused by kernel.watchdog or by kernel.watchdog_cpumask",
				   "sysctl kernel.watchdog=1, or add an online CPU to kernel.watchdog_cpumask");
}

static void diagnose_cpus(struct health *health, const struct detector *detector)
{
	if (detector_has_stuck_cpus(detector))
		health_add_problem(health, "stuck-cpus",
				   format("CPUs %s are locked up", detector->stuck_cpus),
				   "save the output of 'nmiwatchctl incidents'; reboot if they do not recover");
	if (detector->scan_age_ms > 2 * detector->period_ms + SCAN_TOLERANCE_MS)
		health_add_problem(health, "scan-stopped",
				   format("the scan timer has stopped: no scan for %lld ms",
					  detector->scan_age_ms),
				   "save the output of 'nmiwatchctl report', then " RELOAD);
	if (*detector->unreachable_cpus)
		health_add_problem(health, "unreachable-cpus",
				   format("the last selftest's NMI did not reach CPUs %s",
					  detector->unreachable_cpus),
				   "nmiwatchctl selftest; if it fails again, take those CPUs offline");
}

static void diagnose_missing_nmi_timer(struct health *health, const struct detector *detector)
{
	bool configured = streq(module_read_setting("source"), "apic");
	bool single_cpu = !strpbrk(detector->cpus, ",-");
	const char *cause = "no source is verified; 'nmiwatchctl status' says why";
	const char *fix = "add a second CPU to kernel.watchdog_cpumask, or provide an HPET";
	const char *message;

	if (configured) {
		cause = "kernel.nmiwatch.source=apic";
		fix = "sysctl kernel.nmiwatch.source=auto";
	} else if (streq(module_read_source_result("pit"), "only on request")) {
		cause = "kernel.nmiwatch.source=pit adds one, at about 18 NMIs a second";
		fix = "sysctl kernel.nmiwatch.source=pit";
	}
	message = format("no NMI timer: a lockup of %s is not detected (%s)",
			 single_cpu ? "the only watched CPU" : "all CPUs at once", cause);
	if (single_cpu)
		health_add_problem(health, "no-nmi-timer", message, fix);
	else
		health_add_note(health, "no-nmi-timer", message);
}

static void diagnose_shadow(struct health *health, const struct detector *detector)
{
	const char *reason = detector->panic_decided_by;
	const char *message = format("shadow mode, because of %s: lockups are only logged",
				     describe_reason(reason));

	if (streq(reason, "kernel.nmiwatch.shadow") || streq(reason, "sched_ext"))
		health_add_note(health, "shadow", message);
	else if (streq(reason, "touches-untracked"))
		health_add_problem(health, "shadow", message, "sysctl kernel.nmiwatch.panic=0");
	else
		health_add_problem(health, "shadow", message,
				   "enable kprobes (/sys/kernel/debug/kprobes/enabled), or sysctl kernel.nmiwatch.panic=0");
}

static void diagnose_stock(struct health *health, const struct detector *detector)
{
	bool watching = streq(detector->state, "watching");
	bool prevents_panic = streq(detector->panic_decided_by, "kernel.nmi_watchdog");

	if (streq(detector->stock, "restoring")) {
		const char *message = "the stock watchdog is being restored and may not run yet";

		if (watching)
			health_add_note(health, "stock-restoring",
					format("%s; nmiwatch keeps watching", message));
		else
			health_add_problem(health, "stock-restoring", message,
					   "free a PMU counter by ending the pinned perf events; nmiwatch retries");
	} else if (streq(detector->stock, "off") && detector_is_active(detector)) {
		health_add_note(health, "stock-off",
				format("kernel.nmi_watchdog was set to 0, so %s%s",
				       prevents_panic ? "panic=auto does not panic and " : "",
				       "the stock watchdog stays off; " UNDO_STOCK_OFF));
	} else if (streq(detector->stock, "unavailable") && prevents_panic &&
		   streq(host_read_value("/proc/sys/kernel/hardlockup_panic"), "1")) {
		health_add_note(health, "stock-unavailable",
				"kernel.hardlockup_panic=1 has no effect without a stock watchdog; kernel.nmiwatch.panic=1 panics");
	} else if (watching && streq(detector->counter, "stock")) {
		health_add_note(health, "stock-running",
				"the stock watchdog is running too, and holds a PMU counter");
	}
}

static void diagnose_active(struct health *health, const struct detector *detector)
{
	diagnose_cpus(health, detector);
	if (!detector_has_nmi_timer(detector))
		diagnose_missing_nmi_timer(health, detector);
	if (streq(detector->state, "shadow"))
		diagnose_shadow(health, detector);
	if (detector->configured_warn_ms && !detector->warn_ms)
		health_add_note(health, "warning-inactive",
				format("warn_ms=%lld is inactive: the threshold is %lld ms",
				       detector->configured_warn_ms, detector->threshold_ms));
}

void diagnose_detector(struct health *health, const struct detector *detector)
{
	if (detector_is_active(detector))
		diagnose_active(health, detector);
	else if (streq(detector->state, "paused"))
		diagnose_paused(health, detector->state_reason);
	else if (streq(detector->state, "disabled"))
		health_add_problem(health, "disabled", "disabled by kernel.nmiwatch.enabled=0",
				   "sysctl kernel.nmiwatch.enabled=1");
	else
		health_add_problem(health, "unknown-state",
				   format("the module's state, '%s', is unknown", detector->state),
				   "use the nmiwatchctl of the module's version");
	diagnose_stock(health, detector);

	if (detector->version && !streq(detector->version, VERSION))
		health_add_note(health, "version-mismatch",
				format("the loaded module is version %s, and nmiwatchctl is %s; %s",
				       detector->version, VERSION,
				       "to load the installed module: " RELOAD));
}
