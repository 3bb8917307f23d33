// SPDX-License-Identifier: GPL-2.0
/* An incident as JSON. Keys are copied without a list of them, so a new key needs no change. */
#include <stdlib.h>

#include "describe.h"
#include "incident.h"
#include "output.h"

static json_t *pack_cpu_list(const char *list)
{
	json_t *array = json_array();
	int *cpus;
	size_t count = cpu_list_parse(list, &cpus);

	for (size_t i = 0; i < count; i++)
		json_array_append_new(array, json_integer(cpus[i]));
	return array;
}

static json_t *pack_unquoted_value(const char *key, const char *value)
{
	char *end;
	long long number = strtoll(value, &end, 10);

	if (streq(key, "cpus"))
		return pack_cpu_list(value);
	/* An address has 16 digits, which can all be decimal. */
	if (end > value && !*end && end - value < 16)
		return json_integer(number);
	return json_string(value);
}

/* Adds each key=value and key="value" of @text. The module escapes a quote in a value. */
json_t *incident_add_keys(json_t *object, const char *text)
{
	char *rest = format("%s", text);

	while (rest && strchr(rest, '=')) {
		const char *words = strsep(&rest, "="), *space = strrchr(words, ' ');
		const char *key = space ? space + 1 : words;

		if (*rest == '"') {
			rest++;
			output_set(object, key, json_string(strsep(&rest, "\"")));
		} else {
			output_set(object, key, pack_unquoted_value(key, strsep(&rest, " ")));
		}
	}
	return object;
}

/* @text is "[? ]SYMBOL[ [MODULE]]". */
json_t *incident_pack_frame(const char *text)
{
	const char *guess = skip_prefix(text, "? "), *symbol = guess ?: text;
	const char *module = strstr(symbol, " [");
	json_t *frame = json_object();

	output_set(frame, "symbol", json_stringn(symbol, strcspn(symbol, " ")));
	if (module)
		output_set(frame, "module", json_stringn(module + 2, strcspn(module + 2, " ]")));
	output_set(frame, "reliable", json_boolean(!guess));
	return frame;
}

/* The instruction pointer is a frame too: the first, and one for each interrupted context. */
static const char *find_frame(const char *line, bool in_call_trace)
{
	const char *pointer = skip_prefix(line, "RIP: ");

	if (pointer && strchr(pointer, ':'))
		return strchr(pointer, ':') + 1;
	return in_call_trace && line[0] == ' ' && !strchr("< ", line[1]) ? line + 1 : NULL;
}

json_t *incident_pack_json(const struct incident *incident)
{
	json_t *cpus = json_array(), *reports = json_array(), *stacks = json_array();
	json_t *recoveries = json_array(), *frames = NULL;
	bool in_call_trace = false;

	for (size_t i = 0; i < incident->line_count; i++) {
		const char *line = incident->lines[i], *text = skip_prefix(line, LINE_PREFIX);

		if (!text) {
			const char *frame = find_frame(line, in_call_trace);

			if (frames && frame)
				json_array_append_new(frames, incident_pack_frame(frame));
			in_call_trace |= streq(line, "Call Trace:");
		} else if (skip_prefix(text, "lockup ") || skip_prefix(text, "shadow ")) {
			json_t *report = json_pack("{sb}", "shadow", *text == 's');

			incident_add_keys(report, text);
			json_array_append(cpus, json_object_get(report, "cpu"));
			json_array_append_new(reports, report);
		} else if (skip_prefix(text, "also stuck ")) {
			json_t *keys = incident_add_keys(json_object(), text);

			json_array_extend(cpus, json_object_get(keys, "cpus"));
		} else if (skip_prefix(text, "stack ")) {
			json_t *stack = incident_add_keys(json_object(), text);

			frames = json_array();
			in_call_trace = false;
			output_set(stack, "frames", frames);
			json_array_append_new(stacks, stack);
		} else if (skip_prefix(text, "recovered ")) {
			json_array_append_new(recoveries, incident_add_keys(json_object(), text));
		}
	}
	return json_pack("{s:o, s:s, s:o, s:o, s:o, s:o}",
			 "number", output_pack_optional_integer(incident->number),
			 "time", describe_time(incident->time), "cpus", cpus, "reports", reports,
			 "stacks", stacks, "recoveries", recoveries);
}
