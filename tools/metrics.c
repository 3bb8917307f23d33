// SPDX-License-Identifier: GPL-2.0
/* nmiwatchctl metrics: Prometheus's text format. */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "commands.h"
#include "diagnose.h"
#include "previous_boot.h"

#define NS_PER_MS 1000000
#define NS_PER_SECOND 1000000000

static void print_header(FILE *out, const char *name, const char *type, const char *help)
{
	fprintf(out, "# HELP nmiwatch_%s %s\n# TYPE nmiwatch_%s %s\n", name, help, name, type);
}

static void print_gauge(FILE *out, const char *name, long long value, const char *help)
{
	print_header(out, name, "gauge", help);
	fprintf(out, "nmiwatch_%s %lld\n", name, value);
}

/* Exact, and several times faster than printing a double. */
static const char *format_seconds(long long ns)
{
	char *text = format("%lld.%09lld", ns / NS_PER_SECOND, ns % NS_PER_SECOND);
	char *last = text + strlen(text) - 1;

	while (*last == '0')
		last--;
	last[*last != '.'] = '\0';
	return text;
}

static void print_duration(FILE *out, const char *name, long long ns, const char *help)
{
	print_header(out, name, "gauge", help);
	fprintf(out, "nmiwatch_%s %s\n", name, format_seconds(ns));
}

static void print_counter(FILE *out, const char *name, long long value, const char *help)
{
	if (value == UNAVAILABLE)
		return;
	print_header(out, name, "counter", help);
	fprintf(out, "nmiwatch_%s %lld\n", name, value);
}

static void print_detector(FILE *out, const struct detector *detector)
{
	int *cpus;

	print_header(out, "info", "gauge",
		     "The state, the source, the holder of a PMU counter and the module's version.");
	fprintf(out, "nmiwatch_info{state=\"%s\",source=\"%s\",counter=\"%s\",version=\"%s\"} 1\n",
		detector->state, detector->source, detector->counter, detector->version ?: "");
	print_gauge(out, "would_panic", detector->would_panic,
		    "Whether a lockup would panic the host.");
	print_duration(out, "threshold_seconds", detector->threshold_ms * NS_PER_MS,
		       "The threshold; 0 while paused or disabled.");
	print_duration(out, "scan_age_seconds", detector->scan_age_ms * NS_PER_MS,
		       "Time since the last scan.");
	if (detector->stuck_cpus)
		print_gauge(out, "stuck_cpus", cpu_list_parse(detector->stuck_cpus, &cpus),
			    "CPUs that are reported as locked up and have not recovered.");
}

static void print_near_misses(FILE *out, const struct statistics *statistics)
{
	long long total = 0;

	print_header(out, "near_miss_seconds", "histogram", "Stalls that ended unreported.");
	for (size_t i = 0; i < statistics->bucket_count; i++) {
		long long bound_ms = statistics->buckets[i].bound_ms;

		total += statistics->buckets[i].count;
		fprintf(out, "nmiwatch_near_miss_seconds_bucket{le=\"%s\"} %lld\n",
			bound_ms == UNAVAILABLE ? "+Inf" : format_seconds(bound_ms * NS_PER_MS),
			total);
	}
	if (statistics->near_miss_sum_ms != UNAVAILABLE)
		fprintf(out, "nmiwatch_near_miss_seconds_sum %s\n",
			format_seconds(statistics->near_miss_sum_ms * NS_PER_MS));
	fprintf(out, "nmiwatch_near_miss_seconds_count %lld\n", total);
}

static void print_statistics(FILE *out, const struct statistics *statistics)
{
	print_counter(out, "lockups_total", statistics->lockups, "CPUs reported as locked up.");
	print_counter(out, "shadow_lockups_total", statistics->shadow_lockups,
		      "CPUs logged as locked up in shadow mode.");
	print_counter(out, "warnings_total", statistics->warnings, "Stalls longer than warn_ms.");
	print_counter(out, "recoveries_total", statistics->recoveries,
		      "Reported CPUs that ran again.");
	print_counter(out, "not_running_total", statistics->not_running,
		      "CPUs reported as not running.");
	print_counter(out, "scans_total", statistics->scans, "Scans of all CPUs.");
	print_counter(out, "pings_total", statistics->pings, "IPIs sent to suspect CPUs.");
	print_counter(out, "nmis_total", statistics->nmis, "NMIs raised, verification included.");
	print_duration(out, "scan_max_seconds", statistics->scan_max_ns, "The longest scan.");
	print_near_misses(out, statistics);
}

/* An absent module is a result, not an error: stale metrics would hide it. */
static void print_metrics(FILE *out)
{
	struct statistics statistics = {};
	bool loaded = module_is_loaded();
	struct detector detector;

	print_gauge(out, "loaded", loaded, "Whether the module is loaded.");
	if (loaded) {
		detector_read(&detector);
		statistics_read(&statistics);
		print_detector(out, &detector);
		print_statistics(out, &statistics);
	} else {
		warnx(NOT_LOADED);
	}
	/* A module that counts lockups but does not date them leaves the time unknown. */
	if (statistics.last_lockup_time != UNAVAILABLE || !statistics.lockups)
		print_gauge(out, "last_lockup_timestamp_seconds",
			    statistics.last_lockup_time > 0 ? statistics.last_lockup_time :
							      previous_boot_get_lockup_time(),
			    "The last lockup since the load, or else before this boot; 0 if none.");
	print_gauge(out, "healthy", !diagnose_host(loaded ? &detector : NULL).problem_count,
		    "Whether 'nmiwatchctl check' passes.");
}

static char *render_metrics(void)
{
	char *text;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	if (!out)
		errx(EXIT_FAILURE, "out of memory");
	print_metrics(out);
	if (fclose(out))
		errx(EXIT_FAILURE, "out of memory");
	return text;
}

/* By rename, so that the collector never reads a partial file. */
static int write_metrics_file(const char *path)
{
	char *temporary_path = format("%s.XXXXXX", path);
	const char *text = render_metrics();
	struct stat status;
	int fd;

	if (!lstat(path, &status) && !S_ISREG(status.st_mode))
		errx(EXIT_FAILURE, "%s is not a regular file", path);
	fd = mkstemp(temporary_path);
	if (fd < 0)
		err(EXIT_FAILURE, "cannot write %s", path);
	if (dprintf(fd, "%s", text) < 0 || fchmod(fd, 0644) || close(fd) ||
	    rename(temporary_path, path)) {
		warn("cannot write %s", path);
		unlink(temporary_path);
		return EXIT_FAILURE;
	}
	return EXIT_SUCCESS;
}

int metrics_run(const struct options *options)
{
	if (options->output_path)
		return write_metrics_file(options->output_path);
	fputs(render_metrics(), stdout);
	return EXIT_SUCCESS;
}
