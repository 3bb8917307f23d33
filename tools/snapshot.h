/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SNAPSHOT_H
#define SNAPSHOT_H

#include "util.h"

#define SYSFS_DIR "/sys/kernel/nmiwatch"
#define NOT_LOADED "the nmiwatch module is not loaded"

/* An optional number that the loaded module does not provide. An optional string is NULL. */
#define UNAVAILABLE (-1)

/* Whether and how the host is watched. */
struct detector {
	const char *version;		/* optional */
	const char *state;
	const char *state_reason;	/* optional */
	const char *stock;		/* optional */
	const char *source;
	const char *counter;
	const char *cpus;
	const char *unreachable_cpus;
	const char *stuck_cpus;		/* optional */
	const char *panic_decided_by;	/* optional */
	bool would_panic;
	long long threshold_ms;		/* this and the next two are 0 while inactive */
	long long period_ms;
	long long warn_ms;
	long long configured_warn_ms;
	long long scan_age_ms;
};

struct bucket {
	long long bound_ms;	/* UNAVAILABLE for the last bucket, which has no upper bound */
	long long count;
};

struct statistics {
	long long lockups;
	long long shadow_lockups;	/* optional */
	long long last_lockup_time;	/* optional */
	long long warnings;
	long long recoveries;
	long long not_running;
	long long scans;
	long long pings;
	long long nmis;
	long long scan_max_ns;
	long long near_miss_sum_ms;	/* optional */
	long long longest_stall_ms;	/* optional */
	long long max_missed_stall_ms;	/* optional, and UNAVAILABLE while inactive */
	struct bucket *buckets;
	size_t bucket_count;
};

struct source {
	const char *name;
	const char *result;
};

/* Everything that `status` shows. */
struct snapshot {
	struct detector detector;
	struct statistics statistics;
	struct source *sources;		/* in the module's order of preference */
	size_t source_count;
	const char *touch_tracking;	/* optional */
	const char *threshold_decided_by;
	long long panic_after_ms;	/* optional, as are the next two */
	long long scanner_cpu;
	long long nmi_timer_cpu;
};

bool module_is_loaded(void);
void module_require(void);
const char *module_read_setting(const char *name);
const char *module_read_source_result(const char *source);

void detector_read(struct detector *detector);
bool detector_is_active(const struct detector *detector);
bool detector_has_nmi_timer(const struct detector *detector);
bool detector_has_stuck_cpus(const struct detector *detector);
void statistics_read(struct statistics *statistics);
void snapshot_read(struct snapshot *snapshot);

#endif
