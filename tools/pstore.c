// SPDX-License-Identifier: GPL-2.0
/*
 * The end of the kernel's log, as pstore saves it at a panic. A dump is one or
 * more files, headed "Panic#1 Part1", with the newest messages in part 1. The
 * modification time is that of the dump, also in systemd-pstore's archive.
 */
#include <stdlib.h>
#include <sys/stat.h>

#include "host.h"
#include "pstore.h"

#define PSTORE_DIR "/sys/fs/pstore"
#define ARCHIVE_DIR "/var/lib/systemd/pstore"
/* The archive's depth depends on the backend and on the version of systemd. */
#define PART_FILES "{" PSTORE_DIR "," ARCHIVE_DIR "{,/*,/*/*}}/dmesg-*[0-9]"

/* How long a slow backend, such as EFI variables, may take to write all parts. */
#define MAX_DUMP_SECONDS 10
#define MAX_PARTS 256
/* The priorities above this have a facility, so user space wrote them to /dev/kmsg. */
#define MAX_KERNEL_PRIORITY 7

struct part {
	const char *path;
	time_t time;
	char reason[16];
	unsigned int dump_number;	/* counts from 1 in each boot */
	unsigned int number;
	char *text;
};

static int compare_newest_first(const void *a, const void *b)
{
	time_t first = ((const struct part *)a)->time, second = ((const struct part *)b)->time;

	return (first < second) - (first > second);
}

static size_t list_parts(struct part **parts)
{
	char **paths;
	int path_count = host_glob(PART_FILES, &paths);
	size_t count = 0;
	struct stat status;

	*parts = NULL;
	for (int i = 0; i < path_count; i++) {
		if (stat(paths[i], &status))
			continue;
		*parts = array_reserve(*parts, count, sizeof(**parts));
		(*parts)[count++] = (struct part){ .path = paths[i], .time = status.st_mtime };
	}
	if (count)
		qsort(*parts, count, sizeof(**parts), compare_newest_first);
	return count;
}

static bool read_part(struct part *part)
{
	const char *header;

	part->text = host_read_stream(fopen(part->path, "r"), NULL);
	header = strsep(&part->text, "\n");
	return header && sscanf(header, "%15[A-Za-z]#%u Part%u", part->reason, &part->dump_number,
				&part->number) == 3 && part->number < MAX_PARTS;
}

/* The kernel keeps running after an oops, so such a dump can be from this boot. */
static bool is_from_this_boot(const struct part *part)
{
	const char *uptime = streq(part->reason, "Oops") ? host_read_value("/proc/uptime") : NULL;

	return uptime && part->time >= time(NULL) - strtol(uptime, NULL, 10);
}

/* "SECONDS.MICROSECONDS". A dump has hundreds, for which strtod() is too slow. */
static double parse_timestamp(const char *text)
{
	char *end;
	double seconds = strtoul(text, &end, 10);

	return *end == '.' ? seconds + strtoul(end + 1, NULL, 10) / 1e6 : 0;
}

/* @line is "<PRIORITY>[SECONDS][CALLER] TEXT", in which both brackets are optional. */
static bool parse_message(const char *line, struct log_message *message)
{
	char *end;

	if (*line != '<' || strtoul(line + 1, &end, 10) > MAX_KERNEL_PRIORITY || *end != '>')
		return false;
	line = end + 1;
	message->time = *line == '[' ? parse_timestamp(line + 1) : 0;
	end = *line == '[' ? strchr(line, ']') : NULL;
	if (end && end[1] == '[')
		end = strchr(end + 1, ']');
	message->text = end && end[1] == ' ' ? end + 2 : line;
	return true;
}

static struct incident_list parse_dump(char *texts[MAX_PARTS], time_t dump_time)
{
	struct log_message *messages = NULL, message;
	size_t count = 0;
	const char *line;

	for (int number = MAX_PARTS - 1; number >= 0; number--) {
		while (texts[number] && (line = strsep(&texts[number], "\n"))) {
			if ((!count && !incident_may_start_at(line)) ||
			    !parse_message(line, &message))
				continue;
			messages = array_reserve(messages, count, sizeof(message));
			messages[count++] = message;
		}
	}
	/* The timestamps count from the boot, and the last one is the time of the dump. */
	for (size_t i = 0; i < count; i++)
		messages[i].time += dump_time - messages[count - 1].time;
	return incident_parse_log(messages, count);
}

/* The newest dump of an earlier boot, whether or not it has an incident. */
struct pstore_dump pstore_read_last_dump(void)
{
	struct part *parts, *newest = NULL;
	size_t count = list_parts(&parts);
	char *texts[MAX_PARTS] = {};

	for (struct part *part = parts; part < parts + count; part++) {
		if (newest && newest->time - part->time > MAX_DUMP_SECONDS)
			break;
		if (!read_part(part) || is_from_this_boot(part))
			continue;
		if (!newest)
			newest = part;
		if (part->dump_number == newest->dump_number && !texts[part->number])
			texts[part->number] = part->text;
	}
	if (!newest)
		return (struct pstore_dump){};
	return (struct pstore_dump){
		skip_prefix(newest->path, host_get_path(PSTORE_DIR)) ? "pstore" : "systemd-pstore",
		newest->time, parse_dump(texts, newest->time),
	};
}
