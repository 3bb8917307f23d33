// SPDX-License-Identifier: GPL-2.0
/* /sys/kernel/nmiwatch/. No read takes a lock, so all work while a CPU is stuck. */

#include <linux/kobject.h>
#include <linux/ktime.h>
#include <linux/sysfs.h>

#include "compat/compat.h"
#include "control/control.h"
#include "control/sysfs.h"
#include "detector/monitor.h"
#include "detector/scan.h"
#include "detector/scan_timer.h"
#include "host/ipi.h"
#include "host/policy.h"
#include "host/stats.h"
#include "host/stock_watchdog.h"
#include "nmi_timer/hpet.h"
#include "nmi_timer/nmi_timer.h"
#include "nmi_timer/selection.h"
#include "nmi_timer/sources.h"
#include "report/stalls.h"

#define VALUE_FILE(name, ...)								\
static ssize_t name##_show(struct kobject *kobj, struct kobj_attribute *attr, char *page)\
{											\
	return sysfs_emit(page, __VA_ARGS__);						\
}											\
static struct kobj_attribute name##_file = __ATTR_RO(name)

static const char * const stock_state_names[] = {
	[NMIWATCH_STOCK_UNAVAILABLE]	= "unavailable",
	[NMIWATCH_STOCK_OFF]		= "off",
	[NMIWATCH_STOCK_RUNNING]	= "running",
	[NMIWATCH_STOCK_REPLACED]	= "replaced",
	[NMIWATCH_STOCK_RESTORING]	= "restoring",
};

static const char * const touch_tracking_names[] = {
	[NMIWATCH_TOUCH_UNTRACKED]	= "none",
	[NMIWATCH_TOUCH_BY_FLAG]	= "flag",
	[NMIWATCH_TOUCH_BY_KPROBE]	= "kprobe",
};

static struct nmiwatch_status get_status(void)
{
	struct nmiwatch_status status;

	nmiwatch_policy_get_status(&status);
	return status;
}

static const char *get_counter_holder(void)
{
	const struct nmiwatch_source *source = nmiwatch_nmi_timer_get_source();

	if (IS_ENABLED(CONFIG_HARDLOCKUP_DETECTOR_PERF) &&
	    nmiwatch_stock_get_state() == NMIWATCH_STOCK_RUNNING)
		return "stock";
	return source && source->clock->counts_cycles ? "nmiwatch" : "none";
}

static u64 get_scan_age_ns(void)
{
	u64 last_ns = nmiwatch_scan_get_last_ns();

	return max_t(s64, ktime_get_mono_fast_ns() - last_ns, 0);
}

static u64 read_ms(const atomic64_t *ns)
{
	return DIV_ROUND_CLOSEST_ULL(atomic64_read(ns), NSEC_PER_MSEC);
}

/* A stall is counted if a scan falls within it, once its first missed tick is overdue. */
static u64 get_max_missed_stall_ms(void)
{
	struct nmiwatch_timing timing = get_status().timing;
	u64 interval_ns = max_t(u64, atomic64_read(&nmiwatch_stats.longest_scan_interval_ns),
				timing.scan_interval_ns);

	if (!timing.threshold_ns)
		return 0;
	return DIV_ROUND_UP_ULL(TICK_NSEC + timing.timer_tolerance_ns + interval_ns, NSEC_PER_MSEC);
}

VALUE_FILE(state, "%s\n", nmiwatch_policy_get_state_name(get_status().state));
VALUE_FILE(state_reason, "%s\n", get_status().reason);
VALUE_FILE(source, "%s\n", nmiwatch_selection_get_name());
VALUE_FILE(stock, "%s\n", stock_state_names[nmiwatch_stock_get_state()]);
VALUE_FILE(counter, "%s\n", get_counter_holder());
VALUE_FILE(touch_tracking, "%s\n", touch_tracking_names[nmiwatch_touch_get_tracking()]);
VALUE_FILE(threshold_ms, "%llu\n", get_status().timing.threshold_ns / NSEC_PER_MSEC);
VALUE_FILE(warn_ms, "%llu\n", get_status().timing.warn_ns / NSEC_PER_MSEC);
VALUE_FILE(period_ms, "%llu\n", get_status().timing.scan_interval_ns / NSEC_PER_MSEC);
VALUE_FILE(would_panic, "%d\n", !!get_status().panic_ns);
VALUE_FILE(panic_after_ms, "%llu\n", get_status().panic_ns / NSEC_PER_MSEC);
VALUE_FILE(panic_decided_by, "%s\n", get_status().panic_decider);
VALUE_FILE(cpus, "%*pbl\n", cpumask_pr_args(nmiwatch_scan_timer_get_cpus()));
VALUE_FILE(unreachable_cpus, "%*pbl\n", cpumask_pr_args(nmiwatch_ipi_get_unreachable()));
VALUE_FILE(scanner_cpu, "%d\n", nmiwatch_scan_timer_get_scanner());
VALUE_FILE(nmi_timer_cpu, "%d\n", READ_ONCE(nmiwatch_nmi_timer_cpu));
VALUE_FILE(scan_age_ms, "%llu\n", get_scan_age_ns() / NSEC_PER_MSEC);
VALUE_FILE(nmis, "%lld\n", (s64)atomic64_read(&nmiwatch_stats.nmis));
VALUE_FILE(scans, "%llu\n", READ_ONCE(nmiwatch_stats.scans));
VALUE_FILE(scan_max_ns, "%llu\n", READ_ONCE(nmiwatch_stats.scan_max_ns));
VALUE_FILE(pings, "%llu\n", READ_ONCE(nmiwatch_stats.pings));
VALUE_FILE(lockups, "%llu\n", READ_ONCE(nmiwatch_stats.lockups));
VALUE_FILE(shadow_lockups, "%llu\n", READ_ONCE(nmiwatch_stats.shadow_lockups));
VALUE_FILE(last_lockup_time, "%llu\n", READ_ONCE(nmiwatch_stats.last_lockup_time));
VALUE_FILE(not_running, "%llu\n", READ_ONCE(nmiwatch_stats.not_running));
VALUE_FILE(warnings, "%llu\n", READ_ONCE(nmiwatch_stats.warnings));
VALUE_FILE(recoveries, "%llu\n", READ_ONCE(nmiwatch_stats.recoveries));
VALUE_FILE(near_miss_sum_ms, "%llu\n", read_ms(&nmiwatch_stats.near_miss_sum_ns));
VALUE_FILE(longest_stall_ms, "%llu\n", read_ms(&nmiwatch_stats.longest_stall_ns));
VALUE_FILE(max_missed_stall_ms, "%llu\n", get_max_missed_stall_ms());

static ssize_t available_sources_show(struct kobject *kobj, struct kobj_attribute *attr, char *page)
{
	int length = nmiwatch_sources_format_names(page, PAGE_SIZE);

	return length + sysfs_emit_at(page, length, "\n");
}

static ssize_t hpet_show(struct kobject *kobj, struct kobj_attribute *attr, char *page)
{
	return nmiwatch_hpet_format_capabilities(page, PAGE_SIZE);
}

static ssize_t stuck_cpus_show(struct kobject *kobj, struct kobj_attribute *attr, char *page)
{
	struct nmiwatch_status status = get_status();
	cpumask_var_t cpus;
	int cpu, length;

	if (!zalloc_cpumask_var(&cpus, GFP_KERNEL))
		return -ENOMEM;
	for_each_online_cpu(cpu) {
		if (nmiwatch_status_is_active(&status) && nmiwatch_monitor_is_locked_up(cpu))
			cpumask_set_cpu(cpu, cpus);
	}
	length = sysfs_emit(page, "%*pbl\n", cpumask_pr_args(cpus));
	free_cpumask_var(cpus);
	return length;
}

static bool is_true(const char *text)
{
	bool value;

	return !kstrtobool(skip_spaces(text), &value) && value;
}

static ssize_t selftest_store(struct kobject *kobj, struct kobj_attribute *attr,
			      const char *text, size_t size)
{
	if (!is_true(text))
		return -EINVAL;
	return nmiwatch_control_run_selftest() ?: size;
}

static ssize_t reset_stalls_store(struct kobject *kobj, struct kobj_attribute *attr,
				  const char *text, size_t size)
{
	if (!is_true(text))
		return -EINVAL;
	nmiwatch_stalls_reset();
	return size;
}

static struct kobj_attribute available_sources_file = __ATTR_RO(available_sources);
static struct kobj_attribute hpet_file = __ATTR_RO(hpet);
static struct kobj_attribute stuck_cpus_file = __ATTR_RO(stuck_cpus);
static struct kobj_attribute selftest_file = __ATTR_WO(selftest);
static struct kobj_attribute reset_stalls_file = __ATTR_WO(reset_stalls);

static struct attribute *value_files[] = {
	&state_file.attr, &state_reason_file.attr, &source_file.attr, &available_sources_file.attr,
	&stock_file.attr, &counter_file.attr, &touch_tracking_file.attr,
	&threshold_ms_file.attr, &warn_ms_file.attr, &period_ms_file.attr,
	&would_panic_file.attr, &panic_after_ms_file.attr, &panic_decided_by_file.attr,
	&cpus_file.attr, &unreachable_cpus_file.attr, &stuck_cpus_file.attr,
	&scanner_cpu_file.attr, &nmi_timer_cpu_file.attr, &hpet_file.attr,
	&scans_file.attr, &scan_age_ms_file.attr, &scan_max_ns_file.attr,
	&pings_file.attr, &nmis_file.attr,
	&lockups_file.attr, &shadow_lockups_file.attr, &last_lockup_time_file.attr,
	&not_running_file.attr, &warnings_file.attr, &recoveries_file.attr,
	&near_miss_sum_ms_file.attr, &longest_stall_ms_file.attr, &max_missed_stall_ms_file.attr,
	&selftest_file.attr, &reset_stalls_file.attr,
	NULL
};

/* The files of sources/ and near_misses/ are generated from tables, at load. */
struct table_file {
	struct kobj_attribute file;
	const void *data;
	char name[16];
};

static struct table_file source_table[NMIWATCH_MAX_SOURCES];
static struct attribute *source_files[NMIWATCH_MAX_SOURCES + 1];
static struct table_file bucket_table[NMIWATCH_NEAR_MISS_BUCKETS];
static struct attribute *bucket_files[NMIWATCH_NEAR_MISS_BUCKETS + 1];

static const void *get_file_data(struct kobj_attribute *attr)
{
	return container_of(attr, struct table_file, file)->data;
}

static ssize_t outcome_show(struct kobject *kobj, struct kobj_attribute *attr, char *page)
{
	return sysfs_emit(page, "%s\n", nmiwatch_selection_get_outcome(get_file_data(attr)));
}

static ssize_t bucket_show(struct kobject *kobj, struct kobj_attribute *attr, char *page)
{
	return sysfs_emit(page, "%lld\n", (s64)atomic64_read(get_file_data(attr)));
}

static struct attribute *table_file_init(struct table_file *entry, const void *data,
					 const struct kobj_attribute *template)
{
	entry->file = *template;
	entry->file.attr.name = entry->name;
	entry->data = data;
	return &entry->file.attr;
}

static void init_tables(void)
{
	static const struct kobj_attribute outcome_template = __ATTR_RO(outcome);
	static const struct kobj_attribute bucket_template = __ATTR_RO(bucket);
	size_t i;

	for (i = 0; i < nmiwatch_source_count; i++) {
		struct table_file *entry = &source_table[i];

		source_files[i] = table_file_init(entry, &nmiwatch_sources[i], &outcome_template);
		strscpy(entry->name, nmiwatch_sources[i].name, sizeof(entry->name));
	}
	for (i = 0; i < NMIWATCH_NEAR_MISS_BUCKETS; i++) {
		struct table_file *entry = &bucket_table[i];

		bucket_files[i] = table_file_init(entry, &nmiwatch_stats.near_misses[i],
						  &bucket_template);
		if (i < ARRAY_SIZE(nmiwatch_near_miss_bounds_ms))
			snprintf(entry->name, sizeof(entry->name), "%u",
				 nmiwatch_near_miss_bounds_ms[i]);
		else
			strscpy(entry->name, "inf", sizeof(entry->name));
	}
}

static const struct attribute_group value_group = { .attrs = value_files };
static const struct attribute_group source_group = { .name = "sources", .attrs = source_files };
static const struct attribute_group bucket_group = { .name = "near_misses", .attrs = bucket_files };
static const struct attribute_group *groups[] = {
	&value_group, &source_group, &bucket_group, NULL
};

static struct kobject *directory;

int nmiwatch_sysfs_init(void)
{
	int err;

	init_tables();
	directory = kobject_create_and_add("nmiwatch", kernel_kobj);
	if (!directory)
		return -ENOMEM;
	err = sysfs_create_groups(directory, groups);
	if (err)
		kobject_put(directory);
	return err;
}

void nmiwatch_sysfs_exit(void)
{
	sysfs_remove_groups(directory, groups);
	kobject_put(directory);
}
