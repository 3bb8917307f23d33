// SPDX-License-Identifier: GPL-2.0
/* nmiwatchctl stalls */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "commands.h"
#include "histogram.h"
#include "host.h"
#include "incident.h"
#include "output.h"

#define TABLE "/proc/driver/nmiwatch-stalls"
#define RESET_FILE SYSFS_DIR "/reset_stalls"
#define UNKNOWN_STACK "[unknown]"
#define MAX_PRINTED_STACKS 10

struct stall_table {
	json_t **stacks;	/* by total, the largest first */
	size_t stack_count;
	json_t *dropped;
};

static void exit_for_errno(const char *path, const char *root_message)
{
	if (errno == EACCES)
		errx(EXIT_FAILURE, "%s", root_message);
	if (errno == ENOENT)
		errx(EXIT_FAILURE, "the loaded module has no stall profiler: reload it");
	err(EXIT_FAILURE, "cannot access %s", path);
}

static long long get_integer(const json_t *object, const char *key)
{
	const json_t *value = json_object_get(object, key);

	if (!json_is_integer(value))
		errx(EXIT_FAILURE, TABLE " has no number for %s", key);
	return json_integer_value(value);
}

static int compare_totals(const void *first, const void *second)
{
	long long first_ms = get_integer(*(json_t * const *)first, "total_ms");
	long long second_ms = get_integer(*(json_t * const *)second, "total_ms");

	return (first_ms < second_ms) - (first_ms > second_ms);
}

static struct stall_table read_table(void)
{
	struct stall_table table = {};
	json_t *frames = NULL;
	const char *line;
	size_t length;
	char *text = host_read_stream(fopen(host_get_path(TABLE), "r"), &length);

	if (!text)
		exit_for_errno(TABLE, "stalls needs root; 'nmiwatchctl status' has the histogram");
	while ((line = strsep(&text, "\n"))) {
		if (skip_prefix(line, "dropped ")) {
			table.dropped = incident_add_keys(json_object(), line);
		} else if (skip_prefix(line, "stack ")) {
			json_t *stack = incident_add_keys(json_object(), line);

			frames = json_array();
			output_set(stack, "frames", frames);
			table.stacks = array_reserve(table.stacks, table.stack_count,
						     sizeof(stack));
			table.stacks[table.stack_count++] = stack;
		} else if (*line == ' ' && frames) {
			json_array_append_new(frames, incident_pack_frame(line + 1));
		}
	}
	if (!table.dropped)
		errx(EXIT_FAILURE, TABLE " has no line 'dropped'");
	if (table.stack_count)
		qsort(table.stacks, table.stack_count, sizeof(*table.stacks), compare_totals);
	return table;
}

static void print_json(const struct stall_table *table, const struct snapshot *snapshot)
{
	json_t *output = json_object(), *stacks = json_array();

	for (size_t i = 0; i < table->stack_count; i++)
		json_array_append(stacks, table->stacks[i]);
	output_set(output, "warn_ms", json_integer(snapshot->detector.warn_ms));
	output_set(output, "stacks", stacks);
	output_set(output, "dropped", table->dropped);
	histogram_add_json(output, &snapshot->statistics);
	output_print(output);
}

static const char *get_string(const json_t *object, const char *key)
{
	return json_string_value(json_object_get(object, key));
}

/* The functions without their offsets, outermost first. */
static const char *fold_frames(const json_t *frames)
{
	const char *folded = NULL;

	for (size_t i = 0; i < json_array_size(frames); i++) {
		const char *symbol = get_string(json_array_get(frames, i), "symbol");

		folded = format("%.*s%s%s", (int)strcspn(symbol, "+"), symbol, folded ? ";" : "",
				folded ?: "");
	}
	return folded ?: UNKNOWN_STACK;
}

/* Stacks that differ only in a call site share a line. */
static void print_folded(const struct stall_table *table)
{
	json_t *totals = json_object(), *total;
	const char *folded;

	for (size_t i = 0; i < table->stack_count; i++) {
		folded = fold_frames(json_object_get(table->stacks[i], "frames"));
		output_set(totals, folded,
			   json_integer(json_integer_value(json_object_get(totals, folded)) +
					get_integer(table->stacks[i], "total_ms")));
	}
	if (get_integer(table->dropped, "count"))
		output_set(totals, "[dropped]", json_object_get(table->dropped, "total_ms"));
	json_object_foreach(totals, folded, total)
		printf("%s %lld\n", folded, json_integer_value(total));
}

static void print_stack(const json_t *stack)
{
	const json_t *frames = json_object_get(stack, "frames");

	printf("total %lld ms, count %lld, longest %lld ms on CPU %lld",
	       get_integer(stack, "total_ms"), get_integer(stack, "count"),
	       get_integer(stack, "longest_ms"), get_integer(stack, "cpu"));
	if (!json_array_size(frames)) {
		puts("\n    " UNKNOWN_STACK ": the CPU took no NMI during the stall\n");
		return;
	}
	printf(" in \"%s\" (pid %lld)\n", get_string(stack, "task") ?: "",
	       get_integer(stack, "pid"));
	for (size_t i = 0; i < json_array_size(frames); i++) {
		const json_t *frame = json_array_get(frames, i);
		const char *module = get_string(frame, "module");

		printf("    %s%s\n", get_string(frame, "symbol"),
		       module ? format(" [%s]", module) : "");
	}
	putchar('\n');
}

static size_t find_longest(const struct stall_table *table)
{
	size_t index = 0;

	for (size_t i = 1; i < table->stack_count; i++)
		if (get_integer(table->stacks[i], "longest_ms") >
		    get_integer(table->stacks[index], "longest_ms"))
			index = i;
	return index;
}

static void print_text(const struct stall_table *table, const struct snapshot *snapshot)
{
	size_t longest_index = find_longest(table), printed_count = 0;

	for (size_t i = 0; i < table->stack_count; i++) {
		if (i >= MAX_PRINTED_STACKS && i != longest_index)
			continue;
		print_stack(table->stacks[i]);
		printed_count++;
	}

	if (printed_count < table->stack_count)
		printf("Stacks:       %zu of %zu shown; --json and --folded have all\n",
		       printed_count, table->stack_count);
	else if (!table->stack_count && snapshot->detector.warn_ms)
		printf("Stacks:       none; no stall of %lld ms or more has been recorded\n",
		       snapshot->detector.warn_ms);
	else if (!table->stack_count)
		puts("Stacks:       none; recording needs an active kernel.nmiwatch.warn_ms");
	if (get_integer(table->dropped, "count"))
		printf("Dropped:      count %lld, total %lld ms, because the table was full\n",
		       get_integer(table->dropped, "count"),
		       get_integer(table->dropped, "total_ms"));
	histogram_print(&snapshot->statistics);
}

static void reset_stalls(void)
{
	int fd = open(host_get_path(RESET_FILE), O_WRONLY);

	if (fd < 0 || write(fd, "1\n", 2) < 0)
		exit_for_errno(RESET_FILE, "stalls --reset needs root");
	close(fd);
}

int stalls_run(const struct options *options)
{
	struct stall_table table;
	struct snapshot snapshot;

	module_require();
	if (options->reset) {
		reset_stalls();
		return EXIT_SUCCESS;
	}

	table = read_table();
	snapshot_read(&snapshot);
	if (options->json)
		print_json(&table, &snapshot);
	else if (options->folded)
		print_folded(&table);
	else
		print_text(&table, &snapshot);
	return EXIT_SUCCESS;
}
