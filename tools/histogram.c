// SPDX-License-Identifier: GPL-2.0
/* The durations of stalls, and the threshold that they support: for status and for stalls. */
#include <stdio.h>

#include "histogram.h"
#include "output.h"

/* Also the least threshold that the module accepts. */
#define THRESHOLD_STEP_MS 100
#define THRESHOLD_MARGIN 2

static const char full_bar[] = "########################################";

static long long get_lowest_threshold_ms(const struct statistics *statistics)
{
	long long stall_ms = statistics->longest_stall_ms;

	if (statistics->max_missed_stall_ms == UNAVAILABLE)
		return UNAVAILABLE;
	if (statistics->max_missed_stall_ms > stall_ms)
		stall_ms = statistics->max_missed_stall_ms;
	return (THRESHOLD_MARGIN * stall_ms + THRESHOLD_STEP_MS - 1) / THRESHOLD_STEP_MS *
	       THRESHOLD_STEP_MS;
}

static void print_near_misses(const struct bucket *buckets, size_t bucket_count)
{
	long long max_count = 0, bound_ms = 0;

	for (size_t i = 0; i < bucket_count; i++)
		if (buckets[i].count > max_count)
			max_count = buckets[i].count;
	printf("Near misses:  %s\n", max_count ? "stalls that ended unreported" : "none");
	if (!max_count)
		return;

	for (size_t i = 0; i < bucket_count; i++) {
		bool bounded = buckets[i].bound_ms != UNAVAILABLE;
		long long count = buckets[i].count;

		if (bounded)
			bound_ms = buckets[i].bound_ms;
		printf("  %2s %5lld ms %8lld", bounded ? "<=" : ">", bound_ms, count);
		/* At least one character, so that a single long stall is visible. */
		if (count > 0)
			printf(" %.*s", 1 + (int)((strlen(full_bar) - 1.0) * count / max_count),
			       full_bar);
		putchar('\n');
	}
}

void histogram_print(const struct statistics *statistics)
{
	if (statistics->longest_stall_ms > 0)
		printf("Longest:      %lld ms, of the stalls that have ended\n",
		       statistics->longest_stall_ms);
	else if (!statistics->longest_stall_ms)
		puts("Longest:      no stall so far");
	if (statistics->max_missed_stall_ms != UNAVAILABLE) {
		printf("Resolution:   a stall under %lld ms may have been missed\n",
		       statistics->max_missed_stall_ms);
		printf("Supports:     a threshold of %lld ms or more\n",
		       get_lowest_threshold_ms(statistics));
	}
	print_near_misses(statistics->buckets, statistics->bucket_count);
}

static json_t *pack_near_misses(const struct statistics *statistics)
{
	json_t *buckets = json_array();

	for (size_t i = 0; i < statistics->bucket_count; i++) {
		json_t *bucket = json_object();

		output_set_integer(bucket, "up_to_ms", statistics->buckets[i].bound_ms);
		output_set_integer(bucket, "count", statistics->buckets[i].count);
		json_array_append_new(buckets, bucket);
	}
	return buckets;
}

void histogram_add_json(json_t *object, const struct statistics *statistics)
{
	output_set(object, "near_misses", pack_near_misses(statistics));
	output_set_integer(object, "near_miss_sum_ms", statistics->near_miss_sum_ms);
	output_set_integer(object, "longest_stall_ms", statistics->longest_stall_ms);
	output_set_integer(object, "max_missed_stall_ms", statistics->max_missed_stall_ms);
	output_set_integer(object, "lowest_threshold_ms", get_lowest_threshold_ms(statistics));
}
