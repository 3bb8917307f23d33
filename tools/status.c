// SPDX-License-Identifier: GPL-2.0
/* nmiwatchctl status */
#include <stdio.h>
#include <stdlib.h>

#include "commands.h"
#include "describe.h"
#include "histogram.h"

static void print_state(const struct snapshot *snapshot)
{
	const struct detector *detector = &snapshot->detector;

	printf("State:        %s", detector->state);
	if (detector->state_reason && !streq(detector->state_reason, "enabled"))
		printf(", because of %s", describe_reason(detector->state_reason));
	putchar('\n');
	if (detector->version)
		printf("Version:      %s\n", detector->version);
	if (detector_is_active(detector)) {
		printf("CPUs:         %s", detector->cpus);
		if (snapshot->scanner_cpu >= 0)
			printf(", scanner on CPU %lld", snapshot->scanner_cpu);
		putchar('\n');
	}
	if (detector_has_stuck_cpus(detector))
		printf("Stuck CPUs:   %s\n", detector->stuck_cpus);
	if (*detector->unreachable_cpus)
		printf("Unreachable:  %s, in the last selftest\n", detector->unreachable_cpus);
}

static void print_detection(const struct snapshot *snapshot)
{
	const struct detector *detector = &snapshot->detector;

	printf("Source:       %s", detector_is_active(detector) ? detector->source : "none");
	if (snapshot->nmi_timer_cpu >= 0)
		printf(", NMI timer on CPU %lld", snapshot->nmi_timer_cpu);
	printf("\nCovers:       %s\n", describe_coverage(detector));
	for (size_t i = 0; i < snapshot->source_count; i++)
		printf("%-13s %s: %s\n", i ? "" : "Sources:", snapshot->sources[i].name,
		       snapshot->sources[i].result);
	if (detector->stock)
		printf("Stock:        %s\n", describe_stock(detector));
	printf("PMU counter:  %s\n", describe_counter(snapshot));
	if (snapshot->touch_tracking)
		printf("Touches:      %s\n", streq(snapshot->touch_tracking, "none") ?
		       "not tracked" : format("tracked by %s", snapshot->touch_tracking));
}

static void print_settings(const struct snapshot *snapshot)
{
	const struct detector *detector = &snapshot->detector;

	if (detector_is_active(detector))
		printf("Threshold:    %lld ms, from %s\n", detector->threshold_ms,
		       snapshot->threshold_decided_by);

	if (detector->warn_ms)
		printf("Warning:      after %lld ms\n", detector->warn_ms);
	else if (detector->configured_warn_ms && detector_is_active(detector))
		printf("Warning:      inactive: warn_ms=%lld is not below the threshold\n",
		       detector->configured_warn_ms);
	else if (detector->configured_warn_ms)
		printf("Warning:      inactive while %s\n", detector->state);

	printf("Panic:        %s", detector->would_panic ? "yes" : "no");
	if (detector->panic_decided_by)
		printf(", decided by %s", describe_reason(detector->panic_decided_by));
	if (detector->would_panic && snapshot->panic_after_ms > 0)
		printf(", after %lld ms", snapshot->panic_after_ms);
	putchar('\n');
}

static void print_statistics(const struct detector *detector, const struct statistics *statistics)
{
	printf("Since load:   lockups %lld, warnings %lld, recoveries %lld, not running %lld\n",
	       statistics->lockups, statistics->warnings, statistics->recoveries,
	       statistics->not_running);
	if (statistics->shadow_lockups > 0)
		printf("              lockups in shadow mode %lld\n", statistics->shadow_lockups);
	printf("              scans %lld, pings %lld, NMIs %lld\n",
	       statistics->scans, statistics->pings, statistics->nmis);
	if (statistics->last_lockup_time > 0)
		printf("Last lockup:  %s\n", describe_time(statistics->last_lockup_time));
	printf("Scan:         longest %lld ns", statistics->scan_max_ns);
	if (detector_is_active(detector))
		printf(", at least every %lld ms, last %lld ms ago", detector->period_ms,
		       detector->scan_age_ms);
	putchar('\n');
}

int status_run(const struct options *options)
{
	struct snapshot snapshot;

	if (options->json)
		return status_print_json();
	snapshot_read(&snapshot);
	print_state(&snapshot);
	print_detection(&snapshot);
	print_settings(&snapshot);
	print_statistics(&snapshot.detector, &snapshot.statistics);
	histogram_print(&snapshot.statistics);
	return EXIT_SUCCESS;
}
