// SPDX-License-Identifier: GPL-2.0
/* nmiwatchctl incidents */
#include <err.h>
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "commands.h"
#include "describe.h"
#include "host.h"
#include "output.h"
#include "previous_boot.h"

#define RECORD "/proc/driver/nmiwatch-incidents"
#define NEEDS_ROOT "incidents needs root: the reports have kernel addresses"

static void print_json(const char *origin, bool boot_confirmed, struct incident_list list)
{
	json_t *incidents = json_array();

	for (size_t i = 0; i < list.count; i++)
		json_array_append_new(incidents, incident_pack_json(&list.incidents[i]));
	output_print(json_pack("{ss sb so}", "origin", origin, "boot_confirmed", boot_confirmed,
			       "incidents", incidents));
}

static void print_record(bool json)
{
	size_t length;
	char *record;

	module_require();
	record = host_read_stream(fopen(host_get_path(RECORD), "r"), &length);
	if (!record && errno == EACCES)
		errx(EXIT_FAILURE, NEEDS_ROOT);
	if (!record)
		err(EXIT_FAILURE, "cannot read " RECORD);

	if (json)
		print_json("record", true, incident_parse_record(record));
	else if (length)
		fwrite(record, 1, length, stdout);
	else
		warnx("no incidents since the module was loaded");
}

static void print_previous_boot(bool json)
{
	struct previous_boot boot;

	/* Another user's search would skip the logs that it cannot read, and find nothing. */
	if (!*host_get_root() && geteuid())
		errx(EXIT_FAILURE, NEEDS_ROOT);
	boot = previous_boot_read();
	if (!boot.origin)
		errx(EXIT_FAILURE,
		     "no log of the previous boot is in pstore, in systemd-pstore's archive or in the journal");
	if (json) {
		print_json(boot.origin, boot.boot_confirmed, boot.list);
		return;
	}

	for (size_t i = 0; i < boot.list.count; i++) {
		const struct incident *incident = &boot.list.incidents[i];

		printf("incident at %s, from %s\n", describe_time(incident->time), boot.origin);
		for (size_t line = 0; line < incident->line_count; line++)
			puts(incident->lines[line]);
	}
	if (!boot.list.count)
		warnx("no incidents in the last log in %s", boot.origin);
	else if (!boot.boot_confirmed)
		warnx("this is the newest dump; without a journal, its boot is unknown");
}

int incidents_run(const struct options *options)
{
	if (options->previous_boot)
		print_previous_boot(options->json);
	else
		print_record(options->json);
	return EXIT_SUCCESS;
}
