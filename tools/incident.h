/* SPDX-License-Identifier: GPL-2.0 */
#ifndef INCIDENT_H
#define INCIDENT_H

#include <jansson.h>
#include <time.h>

#include "util.h"

#define LINE_PREFIX "nmiwatch: "

struct incident {
	long long number;	/* in the module's record; negative for an incident from a log */
	time_t time;
	const char **lines;
	size_t line_count;
};

struct incident_list {
	struct incident *incidents;
	size_t count;
};

/* One message of the kernel's log. */
struct log_message {
	double time;		/* in seconds since the epoch */
	const char *text;
};

bool incident_may_start_at(const char *line);
struct incident_list incident_parse_record(char *record);
struct incident_list incident_parse_log(const struct log_message *messages, size_t count);
bool incident_is_lockup(const struct incident *incident);
json_t *incident_pack_json(const struct incident *incident);
json_t *incident_add_keys(json_t *object, const char *text);
json_t *incident_pack_frame(const char *text);

#endif
