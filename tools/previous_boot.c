// SPDX-License-Identifier: GPL-2.0
/* The incidents from before the last reboot. */
#include <stdlib.h>
#include <unistd.h>

#include "host.h"
#include "journal.h"
#include "previous_boot.h"
#include "pstore.h"

#define JOURNAL_CACHE "/run/nmiwatch-journal-lockup-time"

/* pstore comes first: the journal has nothing that was logged just before a panic. */
struct previous_boot previous_boot_read(void)
{
	struct journal_boot journal = journal_read_previous_boot();
	struct pstore_dump dump = pstore_read_last_dump();

	/* A dump stays until it is deleted, and only the journal tells which boot wrote it. */
	if (dump.list.count && dump.time >= journal.start_time)
		return (struct previous_boot){ dump.origin, journal.start_time != 0, dump.list };
	if (journal.start_time)
		return (struct previous_boot){ "journal", true, journal.list };
	return (struct previous_boot){ .origin = dump.origin };
}

static time_t find_last_lockup_time(struct incident_list list)
{
	while (list.count--)
		if (incident_is_lockup(&list.incidents[list.count]))
			return list.incidents[list.count].time;
	return 0;
}

/* Searching the journal is slow and its result is constant, so root does it once a boot. */
static time_t get_journal_lockup_time(void)
{
	const char *cached = host_read_value(JOURNAL_CACHE);
	time_t time;
	FILE *cache;

	if (cached && *cached)
		return strtoll(cached, NULL, 10);
	if (access(host_get_path("/run"), W_OK))
		return 0;
	time = find_last_lockup_time(journal_read_previous_boot().list);
	cache = fopen(host_get_path(JOURNAL_CACHE), "w");
	if (cache) {
		fprintf(cache, "%lld\n", (long long)time);
		fclose(cache);
	}
	return time;
}

/* The time of the last lockup that is on record from before this boot, or 0. */
time_t previous_boot_get_lockup_time(void)
{
	time_t pstore_time = find_last_lockup_time(pstore_read_last_dump().list);
	time_t journal_time = get_journal_lockup_time();

	return pstore_time > journal_time ? pstore_time : journal_time;
}
