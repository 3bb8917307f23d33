// SPDX-License-Identifier: GPL-2.0
/* Splits the module's record, or a kernel log, into incidents. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "incident.h"

#define HEADLINE "Watchdog detected hard LOCKUP on cpu "
#define PANIC_LINE "Kernel panic - not syncing: Hard LOCKUP"

/* The module logs a report in one pass, so a longer gap between two lines ends it. */
#define MAX_REPORT_GAP_SECONDS 1.0
/* The module continues an incident for at most this many thresholds. */
#define MAX_INCIDENT_THRESHOLDS 60

enum section { SECTION_NONE, SECTION_CPU_LINES, SECTION_REGISTERS, SECTION_CALL_TRACE };

/* The state that decides whether a later verdict in a log joins the last incident. */
struct continuation {
	double start_time;
	double threshold_seconds;
	bool has_panic_report;
	int stuck_count;
	bool is_stuck[MAX_CPUS];
};

static void start_incident(struct incident_list *list, long long number, time_t time)
{
	list->incidents = array_reserve(list->incidents, list->count, sizeof(struct incident));
	list->incidents[list->count++] = (struct incident){ .number = number, .time = time };
}

/* Any byte can reach a log. Escaped as in task=, it is valid JSON and safe for a terminal. */
static const char *escape_line(const char *line)
{
	for (size_t i = 0; line[i]; i++)
		if (line[i] < ' ' || line[i] > '~')
			line = format("%.*s\\x%02x%s", (int)i, line, line[i] & 0xff, line + i + 1);
	return line;
}

static void append_line(struct incident_list *list, const char *line)
{
	struct incident *incident;

	if (!list->count)
		return;
	incident = &list->incidents[list->count - 1];
	incident->lines = array_reserve(incident->lines, incident->line_count, sizeof(line));
	incident->lines[incident->line_count++] = escape_line(line);
}

struct incident_list incident_parse_record(char *record)
{
	struct incident_list list = {};
	const char *line;

	while ((line = strsep(&record, "\n"))) {
		struct tm fields = {};
		long long number;
		int length = 0;

		if (skip_prefix(line, "incident ") &&
		    sscanf(line, "incident %lld at %n", &number, &length) == 1 &&
		    strptime(line + length, "%Y-%m-%dT%T", &fields))
			start_incident(&list, number, timegm(&fields));
		else if (*line)
			append_line(&list, line);
	}
	return list;
}

/* A fast filter for the start of a log: the headline, a CPU's line and a stack's all pass. */
bool incident_may_start_at(const char *line)
{
	return strstr(line, " cpu");
}

static bool is_cpu_line(const char *text)
{
	return skip_prefix(text, LINE_PREFIX "lockup cpu=") ||
	       skip_prefix(text, LINE_PREFIX "shadow cpu=") ||
	       skip_prefix(text, LINE_PREFIX "also stuck ");
}

/* A frame, a stack's delimiter, or the registers of an interrupted frame: "RIP: ", "Code: ". */
static bool continues_call_trace(const char *text)
{
	size_t name_length = strcspn(text, ": ");

	return *text == ' ' || (name_length <= 4 && text[name_length] == ':' &&
				strchr("CDFPR", *text));
}

/* The section that follows @text, which is not one of the module's own "nmiwatch: " lines. */
static enum section get_next_section(enum section section, const char *text)
{
	if (section == SECTION_REGISTERS && streq(text, "Call Trace:"))
		return SECTION_CALL_TRACE;
	if (section == SECTION_CALL_TRACE && !continues_call_trace(text))
		return SECTION_NONE;
	return section;
}

/* The value of @key in @text, or NULL. A task's name can contain a key, so it is skipped. */
static const char *find_value(const char *text, const char *key)
{
	const char *value = strstr(text, key), *task_end = strrchr(text, '"');

	if (value && task_end && value > strchr(text, '"'))
		value = strstr(task_end, key);
	return value ? value + strlen(key) : NULL;
}

static bool has_value(const char *text, const char *key, const char *expected)
{
	return skip_prefix(find_value(text, key) ?: "", expected);
}

static void set_cpu_stuck(struct continuation *state, const char *text, bool is_stuck)
{
	const char *value = find_value(text, " cpu=");
	unsigned long cpu = value ? strtoul(value, NULL, 10) : MAX_CPUS;

	if (cpu >= MAX_CPUS)
		return;
	state->stuck_count += is_stuck - state->is_stuck[cpu];
	state->is_stuck[cpu] = is_stuck;
}

/* The log does not have the threshold, but no verdict precedes it: stuck_ms is an upper bound. */
static double estimate_threshold(const struct continuation *state, const char *text)
{
	const char *value = find_value(text, " stuck_ms=");
	double seconds = value ? strtoul(value, NULL, 10) / 1e3 : INFINITY;

	return seconds < state->threshold_seconds ? seconds : state->threshold_seconds;
}

static void add_verdict(struct continuation *state, const char *text)
{
	state->threshold_seconds = estimate_threshold(state, text);
	state->has_panic_report |= has_value(text, " action=", "panic");
	if (!has_value(text, " verdict=", "not-running"))
		set_cpu_stuck(state, text, true);
}

/* As continues_logged_incident() in the module, except for the limit on the record's size. */
static bool continues_incident(const struct continuation *state, const struct log_message *message)
{
	const char *text = message->text;

	if (has_value(text, " action=", "panic") &&
	    !(skip_prefix(text, LINE_PREFIX "shadow ") && state->has_panic_report))
		return false;
	return state->stuck_count &&
	       message->time - state->start_time <
	       MAX_INCIDENT_THRESHOLDS * estimate_threshold(state, text);
}

struct incident_list incident_parse_log(const struct log_message *messages, size_t count)
{
	enum section section = SECTION_NONE;
	struct continuation state = {};
	struct incident_list list = {};
	double previous_time = 0;

	for (size_t i = 0; i < count; i++) {
		const char *text = messages[i].text;
		bool is_stack = skip_prefix(text, LINE_PREFIX "stack ");

		if (messages[i].time - previous_time > MAX_REPORT_GAP_SECONDS)
			section = SECTION_NONE;

		if (is_cpu_line(text) || is_stack) {
			/* A stack starts an incident only in a log whose start is truncated. */
			if (is_stack ? !list.count :
			    section != SECTION_CPU_LINES &&
			    !continues_incident(&state, &messages[i])) {
				start_incident(&list, -1, messages[i].time);
				state = (struct continuation){
					.start_time = messages[i].time,
					.threshold_seconds = INFINITY,
				};
			}
			if (!is_stack)
				add_verdict(&state, text);
			/* A headline that no such line follows is the stock watchdog's. */
			if (i && strstr(messages[i - 1].text, HEADLINE) &&
			    skip_prefix(text, LINE_PREFIX "lockup "))
				append_line(&list, messages[i - 1].text);
			section = is_stack ? SECTION_REGISTERS : SECTION_CPU_LINES;
			previous_time = messages[i].time;
			append_line(&list, text);
		} else if (skip_prefix(text, LINE_PREFIX) || streq(text, PANIC_LINE)) {
			bool is_recovery = skip_prefix(text, LINE_PREFIX "recovered ");

			if (is_recovery)
				set_cpu_stuck(&state, text, false);
			if (is_recovery || streq(text, PANIC_LINE))
				append_line(&list, text);
			section = SECTION_NONE;
		} else {
			section = get_next_section(section, text);
			if (section == SECTION_REGISTERS || section == SECTION_CALL_TRACE)
				append_line(&list, text);
			/* The task's stack is the outermost one. */
			if (streq(text, " </TASK>"))
				section = SECTION_NONE;
		}
	}
	return list;
}

/* As the module counts them: neither shadow mode nor a CPU that is not running. */
bool incident_is_lockup(const struct incident *incident)
{
	for (size_t i = 0; i < incident->line_count; i++)
		if (strstr(incident->lines[i], HEADLINE) || streq(incident->lines[i], PANIC_LINE))
			return true;
	return false;
}
