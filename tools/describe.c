// SPDX-License-Identifier: GPL-2.0
/* Text for the module's values. A value that is not listed here is printed as it is. */
#include "describe.h"

struct description {
	const char *value;
	const char *text;
};

static const char *find_description(const struct description *table, const char *value)
{
	for (; table->value; table++)
		if (streq(value, table->value))
			return table->text;
	return value;
}

/* For state_reason and panic_decided_by. */
const char *describe_reason(const char *reason)
{
	static const struct description reasons[] = {
		{ "touches-untracked", "touch_nmi_watchdog() calls that cannot be tracked" },
		{ "sysctl-writes-untracked", "kernel.nmi_watchdog writes that cannot be tracked" },
		{ "sched_ext", "a sched_ext scheduler, which only the stock watchdog can eject" },
		{ "stock-not-restored", "the stock watchdog, which is not restored yet" },
		{ "kernel.nmi_watchdog",
		  "kernel.nmi_watchdog: panic=auto needs an enabled stock watchdog" },
		{}
	};

	return find_description(reasons, reason);
}

const char *describe_coverage(const struct detector *detector)
{
	if (!detector_is_active(detector))
		return "nothing";
	if (!detector_has_nmi_timer(detector))
		return "any lockup while a watched CPU runs, but not all CPUs stuck at once";
	if (streq(detector->source, "pmu"))
		return "one, several or all CPUs stuck, unless the NMI timer's CPU is halted too";
	return "one, several or all CPUs stuck";
}

const char *describe_counter(const struct snapshot *snapshot)
{
	static const struct description holders[] = {
		{ "stock", "held by the stock watchdog" },
		{ "nmiwatch", "held by nmiwatch, on the NMI timer's CPU only" },
		{ "none", "free" },
		{}
	};

	if (streq(snapshot->detector.counter, "nmiwatch") && snapshot->nmi_timer_cpu >= 0)
		return format("held by nmiwatch, on CPU %lld only", snapshot->nmi_timer_cpu);
	return find_description(holders, snapshot->detector.counter);
}

const char *describe_stock(const struct detector *detector)
{
	static const struct description states[] = {
		{ "replaced", "replaced by nmiwatch" },
		{ "unavailable", "unavailable (no PMU, or not built into this kernel)" },
		{ "restoring", "restoring (not confirmed to run on every CPU)" },
		{}
	};

	return find_description(states, detector->stock);
}

const char *describe_time(time_t time)
{
	char text[64] = "";
	struct tm fields;

	if (gmtime_r(&time, &fields))
		strftime(text, sizeof(text), "%FT%TZ", &fields);
	return format("%s", text);
}
