// SPDX-License-Identifier: GPL-2.0
/* core/stall_table.c against sums that have space for every stack. */

#include "core/stall_table.h"
#include "unit.h"

#define MAX_STACKS	(3 * NMIWATCH_TABLE_ENTRIES)
/* A run takes milliseconds. */
#define SEED_RATIO	100

static struct nmiwatch_stall_table table;
static struct nmiwatch_stall_entry expected[MAX_STACKS];

/* Stacks differ in the function, in the outermost caller, or in both. The ID is also the PID. */
static struct nmiwatch_ended_stall make_stall(int id, u64 duration_ns, int cpu)
{
	struct nmiwatch_ended_stall stall = { .duration_ns = duration_ns, .cpu = cpu, .pid = id };

	stall.stack.function[0] = id % 16;
	stall.stack.callers[NMIWATCH_TABLE_CALLERS - 1] = id / 16;
	return stall;
}

/* Returns the number of different stacks. */
static unsigned int add_random_stalls(void)
{
	unsigned int id_count = random_choose(1, 20, NMIWATCH_TABLE_ENTRIES, MAX_STACKS);
	unsigned int stall_count = 1 + random_below(2 * MAX_STACKS), stack_count = 0;

	memset(&table, 0, sizeof(table));
	memset(expected, 0, sizeof(expected));
	for (unsigned int i = 0; i < stall_count; i++) {
		/* With a narrow range, the longest stall's entry often has the least total. */
		u64 duration_ns = stall_count % 2 ? 1 + random_log_uniform(NSEC_PER_SEC) :
						    1000 + random_below(100);
		int id = random_below(id_count);
		struct nmiwatch_ended_stall stall = make_stall(id, duration_ns, i);
		struct nmiwatch_stall_entry *entry = &expected[id];

		nmiwatch_stall_table_add(&table, &stall);
		stack_count += !entry->sum.count++;
		entry->sum.total_ns += duration_ns;
		if (duration_ns > entry->longest.duration_ns)
			entry->longest = stall;
	}
	return stack_count;
}

static struct nmiwatch_stall_entry sum_entries(const struct nmiwatch_stall_entry *entries,
					       size_t count)
{
	struct nmiwatch_stall_entry total = {};

	for (size_t i = 0; i < count; i++) {
		total.sum.count += entries[i].sum.count;
		total.sum.total_ns += entries[i].sum.total_ns;
		total.longest.duration_ns = max(total.longest.duration_ns,
						entries[i].longest.duration_ns);
	}
	return total;
}

static void test_aggregation(void)
{
	unsigned int stack_count;

	if (!random_one_in(SEED_RATIO))
		return;
	stack_count = add_random_stalls();
	if (stack_count > NMIWATCH_TABLE_ENTRIES)
		return;
	unit_expect(!table.dropped.count, "%lu dropped of %u stacks", table.dropped.count,
		    stack_count);
	for (unsigned int i = 0; i < stack_count; i++) {
		const struct nmiwatch_stall_entry *entry = &table.entries[i];

		unit_expect(!memcmp(entry, &expected[entry->longest.pid], sizeof(*entry)),
			    "entry %u differs from the sums of stack %d", i, entry->longest.pid);
	}
}

static void test_full_table(void)
{
	struct nmiwatch_stall_entry kept, all;

	if (!random_one_in(SEED_RATIO) || add_random_stalls() <= NMIWATCH_TABLE_ENTRIES)
		return;
	kept = sum_entries(table.entries, NMIWATCH_TABLE_ENTRIES);
	all = sum_entries(expected, MAX_STACKS);
	unit_expect(kept.sum.count + table.dropped.count == all.sum.count &&
		    kept.sum.total_ns + table.dropped.total_ns == all.sum.total_ns,
		    "%lu kept and %lu dropped of %lu", kept.sum.count, table.dropped.count,
		    all.sum.count);
	unit_expect(kept.longest.duration_ns == all.longest.duration_ns,
		    "the longest is %lu ns, expected %lu ns", kept.longest.duration_ns,
		    all.longest.duration_ns);
}

/* Every other entry has two short stalls, whose total exceeds the longest stall. */
static void test_eviction_order(void)
{
	int longest_id = random_below(NMIWATCH_TABLE_ENTRIES);
	int least_id = (longest_id + 1 + random_below(NMIWATCH_TABLE_ENTRIES - 1)) %
		       NMIWATCH_TABLE_ENTRIES;
	struct nmiwatch_ended_stall stall;

	if (!random_one_in(SEED_RATIO))
		return;
	memset(&table, 0, sizeof(table));
	for (int id = 0; id <= NMIWATCH_TABLE_ENTRIES; id++) {
		stall = make_stall(id, id == longest_id ? 100 : id == least_id ? 60 : 70, 0);
		nmiwatch_stall_table_add(&table, &stall);
		if (id != longest_id)
			nmiwatch_stall_table_add(&table, &stall);
	}
	unit_expect(table.dropped.count == 2 && table.dropped.total_ns == 120,
		    "dropped %lu stalls of %lu ns, expected 2 of 120 ns", table.dropped.count,
		    table.dropped.total_ns);
}

UNIT_TEST(test_aggregation, "stall_table: each stack has its count, total and longest stall");
UNIT_TEST(test_full_table, "stall_table: a full table counts what it drops, and keeps the longest");
UNIT_TEST(test_eviction_order, "stall_table: the least total is evicted, unless it is the longest");
