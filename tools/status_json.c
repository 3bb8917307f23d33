// SPDX-License-Identifier: GPL-2.0
/* nmiwatchctl status --json */
#include <stdlib.h>

#include "commands.h"
#include "describe.h"
#include "histogram.h"
#include "output.h"

static void set_string(json_t *object, const char *key, const char *text)
{
	output_set(object, key, output_pack_optional_string(text));
}

static json_t *pack_sources(const struct snapshot *snapshot)
{
	json_t *sources = json_object();

	for (size_t i = 0; i < snapshot->source_count; i++)
		set_string(sources, snapshot->sources[i].name, snapshot->sources[i].result);
	return sources;
}

static json_t *pack_status(const struct snapshot *snapshot)
{
	const struct statistics *statistics = &snapshot->statistics;
	const struct detector *detector = &snapshot->detector;
	json_t *status = json_object();

	output_set(status, "loaded", json_true());
	set_string(status, "version", detector->version);
	set_string(status, "state", detector->state);
	set_string(status, "state_reason", detector->state_reason);
	set_string(status, "source", detector_is_active(detector) ? detector->source : NULL);
	set_string(status, "covers", describe_coverage(detector));
	output_set(status, "sources", pack_sources(snapshot));
	set_string(status, "stock", detector->stock);
	set_string(status, "counter", detector->counter);
	set_string(status, "touch_tracking", snapshot->touch_tracking);
	set_string(status, "cpus", detector->cpus);
	set_string(status, "stuck_cpus", detector->stuck_cpus);
	set_string(status, "unreachable_cpus", detector->unreachable_cpus);
	output_set_integer(status, "scanner_cpu", snapshot->scanner_cpu);
	output_set_integer(status, "nmi_timer_cpu", snapshot->nmi_timer_cpu);
	output_set_integer(status, "threshold_ms", detector->threshold_ms);
	set_string(status, "threshold_decided_by", snapshot->threshold_decided_by);
	output_set_integer(status, "period_ms", detector->period_ms);
	output_set_integer(status, "warn_ms", detector->warn_ms);
	output_set(status, "would_panic", json_boolean(detector->would_panic));
	output_set_integer(status, "panic_after_ms", snapshot->panic_after_ms);
	set_string(status, "panic_decided_by", detector->panic_decided_by);
	output_set_integer(status, "lockups", statistics->lockups);
	output_set_integer(status, "shadow_lockups", statistics->shadow_lockups);
	output_set_integer(status, "last_lockup_time", statistics->last_lockup_time);
	output_set_integer(status, "warnings", statistics->warnings);
	output_set_integer(status, "recoveries", statistics->recoveries);
	output_set_integer(status, "not_running", statistics->not_running);
	output_set_integer(status, "scans", statistics->scans);
	output_set_integer(status, "pings", statistics->pings);
	output_set_integer(status, "nmis", statistics->nmis);
	output_set_integer(status, "scan_age_ms", detector->scan_age_ms);
	output_set_integer(status, "scan_max_ns", statistics->scan_max_ns);
	histogram_add_json(status, statistics);
	return status;
}

int status_print_json(void)
{
	struct snapshot snapshot;

	/* The output is JSON in either case; snapshot_read() then exits with the error. */
	if (!module_is_loaded())
		output_print(json_pack("{sb}", "loaded", false));
	snapshot_read(&snapshot);
	output_print(pack_status(&snapshot));
	return EXIT_SUCCESS;
}
