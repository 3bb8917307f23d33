// SPDX-License-Identifier: GPL-2.0

#include <linux/kernel.h>
#include <linux/string.h>

#include "core/stall_table.h"

/* The entry of @stack, or else an unused one; NULL if there is neither. */
static struct nmiwatch_stall_entry *find_entry(struct nmiwatch_stall_table *table,
					       const struct nmiwatch_stack *stack)
{
	struct nmiwatch_stall_entry *entry;

	for (entry = table->entries; entry < table->entries + NMIWATCH_TABLE_ENTRIES; entry++) {
		if (!entry->sum.count || !memcmp(&entry->longest.stack, stack, sizeof(*stack)))
			return entry;
	}
	return NULL;
}

static struct nmiwatch_stall_entry *evict_entry(struct nmiwatch_stall_table *table)
{
	struct nmiwatch_stall_entry *end = table->entries + NMIWATCH_TABLE_ENTRIES;
	struct nmiwatch_stall_entry *entry, *longest = table->entries, *evicted = NULL;

	for (entry = table->entries; entry < end; entry++) {
		if (entry->longest.duration_ns > longest->longest.duration_ns)
			longest = entry;
	}
	for (entry = table->entries; entry < end; entry++) {
		if (entry != longest && (!evicted || entry->sum.total_ns < evicted->sum.total_ns))
			evicted = entry;
	}

	table->dropped.count += evicted->sum.count;
	table->dropped.total_ns += evicted->sum.total_ns;
	evicted->sum = (struct nmiwatch_stall_sum) {};
	return evicted;
}

void nmiwatch_stall_table_add(struct nmiwatch_stall_table *table,
			      const struct nmiwatch_ended_stall *stall)
{
	struct nmiwatch_stall_entry *entry = find_entry(table, &stall->stack) ?: evict_entry(table);

	if (!entry->sum.count || stall->duration_ns > entry->longest.duration_ns)
		entry->longest = *stall;
	entry->sum.count++;
	entry->sum.total_ns += stall->duration_ns;
}
