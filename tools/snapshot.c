// SPDX-License-Identifier: GPL-2.0
/*
 * Reads the loaded module's state. An upgrade leaves the previous module
 * running, so a file that some release lacks is optional. A missing required
 * file or a malformed value ends the program.
 */
#include <dirent.h>
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>

#include "host.h"
#include "snapshot.h"

static int sysfs_fd = -1;

bool module_is_loaded(void)
{
	if (sysfs_fd < 0)
		sysfs_fd = open(host_get_path(SYSFS_DIR), O_PATH | O_DIRECTORY);
	if (sysfs_fd < 0 && errno != ENOENT)
		err(EXIT_FAILURE, "cannot open " SYSFS_DIR);
	return sysfs_fd >= 0;
}

void module_require(void)
{
	if (!module_is_loaded())
		errx(EXIT_FAILURE, NOT_LOADED "; 'nmiwatchctl check' says why");
}

static char *read_attribute(const char *name, bool required)
{
	char *text = host_read_line(sysfs_fd, name);

	if (!text && (required || errno != ENOENT))
		err(EXIT_FAILURE, "cannot read " SYSFS_DIR "/%s", name);
	return text;
}

static char *read_text(const char *name)
{
	return read_attribute(name, true);
}

static char *read_optional_text(const char *name)
{
	return read_attribute(name, false);
}

static long long parse_number(const char *name, const char *text)
{
	long long number;
	char *end;

	errno = 0;
	number = strtoll(text, &end, 10);
	if (errno || end == text || *end)
		errx(EXIT_FAILURE, "the module's %s is not a number: '%s'", name, text);
	return number;
}

static long long read_number(const char *name)
{
	return parse_number(name, read_text(name));
}

static long long read_optional_number(const char *name)
{
	const char *text = read_optional_text(name);

	return text ? parse_number(name, text) : UNAVAILABLE;
}

const char *module_read_setting(const char *name)
{
	const char *text = host_read_value(format("/proc/sys/kernel/nmiwatch/%s", name));

	if (!text)
		err(EXIT_FAILURE, "cannot read kernel.nmiwatch.%s", name);
	return text;
}

/* "verified", "not tried" or the reason for a failure; NULL if the module does not say. */
const char *module_read_source_result(const char *source)
{
	return read_optional_text(format("sources/%s", source));
}

static void read_timing(struct detector *detector)
{
	long long warn_ms = parse_number("warn_ms", module_read_setting("warn_ms"));

	detector->configured_warn_ms = warn_ms;
	detector->scan_age_ms = read_number("scan_age_ms");
	if (!detector_is_active(detector))
		return;
	detector->threshold_ms = read_number("threshold_ms");
	detector->period_ms = read_number("period_ms");
	detector->warn_ms = warn_ms < detector->threshold_ms ? warn_ms : 0;
}

void detector_read(struct detector *detector)
{
	*detector = (struct detector){ .state = read_text("state") };
	detector->version = host_read_value("/sys/module/nmiwatch/version");
	detector->state_reason = read_optional_text("state_reason");
	detector->stock = read_optional_text("stock");
	detector->source = read_text("source");
	detector->counter = read_text("counter");
	detector->cpus = read_text("cpus");
	detector->unreachable_cpus = read_text("unreachable_cpus");
	detector->stuck_cpus = read_optional_text("stuck_cpus");
	detector->would_panic = streq(detector->state, "watching") && read_number("would_panic");
	detector->panic_decided_by = detector_is_active(detector) ? read_text("panic_decided_by") :
								    detector->state_reason;
	read_timing(detector);
}

bool detector_is_active(const struct detector *detector)
{
	return streq(detector->state, "watching") || streq(detector->state, "shadow");
}

bool detector_has_nmi_timer(const struct detector *detector)
{
	return !streq(detector->source, "apic");
}

bool detector_has_stuck_cpus(const struct detector *detector)
{
	return detector->stuck_cpus && *detector->stuck_cpus;
}

static int is_bucket(const struct dirent *entry)
{
	return *entry->d_name != '.';
}

static void read_buckets(struct statistics *statistics)
{
	struct dirent **entries;
	/* This order is numeric, with "inf" last. */
	int count = scandirat(sysfs_fd, "near_misses", &entries, is_bucket, versionsort);

	if (count < 0)
		err(EXIT_FAILURE, "cannot read " SYSFS_DIR "/near_misses");
	statistics->buckets = NULL;
	statistics->bucket_count = count;
	for (int i = 0; i < count; i++) {
		const char *name = entries[i]->d_name;

		statistics->buckets = array_reserve(statistics->buckets, i, sizeof(struct bucket));
		statistics->buckets[i] = (struct bucket){
			streq(name, "inf") ? UNAVAILABLE : parse_number("bucket bound", name),
			read_number(format("near_misses/%s", name)),
		};
	}
}

void statistics_read(struct statistics *statistics)
{
	statistics->lockups = read_number("lockups");
	statistics->shadow_lockups = read_optional_number("shadow_lockups");
	statistics->last_lockup_time = read_optional_number("last_lockup_time");
	statistics->warnings = read_number("warnings");
	statistics->recoveries = read_number("recoveries");
	statistics->not_running = read_number("not_running");
	statistics->scans = read_number("scans");
	statistics->pings = read_number("pings");
	statistics->nmis = read_number("nmis");
	statistics->scan_max_ns = read_number("scan_max_ns");
	statistics->near_miss_sum_ms = read_optional_number("near_miss_sum_ms");
	statistics->longest_stall_ms = read_optional_number("longest_stall_ms");
	statistics->max_missed_stall_ms =
		read_optional_number("max_missed_stall_ms") ?: UNAVAILABLE;
	read_buckets(statistics);
}

static void read_sources(struct snapshot *snapshot)
{
	char *names = read_optional_text("available_sources");
	const char *name;

	while ((name = strsep(&names, " ")) && *name) {
		snapshot->sources = array_reserve(snapshot->sources, snapshot->source_count,
						  sizeof(struct source));
		snapshot->sources[snapshot->source_count++] =
			(struct source){ name, module_read_source_result(name) ?: "unknown" };
	}
}

void snapshot_read(struct snapshot *snapshot)
{
	module_require();
	*snapshot = (struct snapshot){};
	detector_read(&snapshot->detector);
	statistics_read(&snapshot->statistics);
	read_sources(snapshot);
	snapshot->touch_tracking = read_optional_text("touch_tracking");
	snapshot->threshold_decided_by = streq(module_read_setting("threshold_ms"), "0") ?
					 "kernel.watchdog_thresh" : "kernel.nmiwatch.threshold_ms";
	snapshot->panic_after_ms = read_optional_number("panic_after_ms");
	snapshot->scanner_cpu = read_optional_number("scanner_cpu");
	snapshot->nmi_timer_cpu = read_optional_number("nmi_timer_cpu");
}
