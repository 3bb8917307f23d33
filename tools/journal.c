// SPDX-License-Identifier: GPL-2.0
/* The previous boot's kernel log, from the systemd journal. */
#include <stdlib.h>

#include "host.h"
#include "journal.h"

/* Reads the messages of @priority and of every more severe one. */
static struct journal_boot read_messages(const char *priority)
{
	const char *root = host_get_root();
	const char * const argv[] = {
		"journalctl", "--dmesg", "--boot=-1", "--output=short-unix", "--no-hostname",
		"--all", "--quiet", "--priority", priority, *root ? "--root" : NULL, root, NULL
	};
	struct log_message *messages = NULL;
	char *output, *line, *end;
	size_t count = 0;

	output = host_run_program(argv);
	while ((line = strsep(&output, "\n"))) {
		double time = strtod(line, &end);
		const char *text = *line == ' ' ? NULL : skip_prefix(end, " kernel: ");

		if (!text)
			continue;
		messages = array_reserve(messages, count, sizeof(*messages));
		messages[count++] = (struct log_message){ time, text };
	}
	return (struct journal_boot){
		count ? messages[0].time : 0, incident_parse_log(messages, count)
	};
}

struct journal_boot journal_read_previous_boot(void)
{
	struct journal_boot boot;

	/* Only a persistent journal has earlier boots. */
	if (!host_path_exists("/var/log/journal"))
		return (struct journal_boot){};
	/*
	 * The journal has an index by priority. No line of a report is below a warning, and
	 * the kernel's first message, which dates the boot, is a notice.
	 */
	boot = read_messages("notice");
	/* Rotation can have deleted all of those. */
	return boot.start_time ? boot : read_messages("debug");
}
