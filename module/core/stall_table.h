/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Stalls, aggregated by stack. A new stack in a full table evicts the entry with
 * the least total, but never the one that has the longest stall.
 */
#ifndef _NMIWATCH_STALL_TABLE_H
#define _NMIWATCH_STALL_TABLE_H

#include <linux/sched.h>
#include <linux/types.h>

#define NMIWATCH_TABLE_ENTRIES		128
#define NMIWATCH_TABLE_CALLERS		32
#define NMIWATCH_TABLE_FUNCTION_SIZE	96

/* Compared as bytes, so both arrays are padded with zeroes. All zeroes is an unknown stack. */
struct nmiwatch_stack {
	char function[NMIWATCH_TABLE_FUNCTION_SIZE];	/* by name: the address varies in a loop */
	unsigned long callers[NMIWATCH_TABLE_CALLERS];	/* innermost first */
};

struct nmiwatch_ended_stall {
	struct nmiwatch_stack stack;
	u64 duration_ns;
	int cpu;
	pid_t pid;
	char comm[TASK_COMM_LEN];
};

struct nmiwatch_stall_sum {
	u64 count;
	u64 total_ns;
};

struct nmiwatch_stall_entry {
	struct nmiwatch_stall_sum sum;		/* a count of 0 is an unused entry */
	struct nmiwatch_ended_stall longest;
};

/* All zeroes is empty. Concurrent writers can corrupt an entry, but stay in bounds. */
struct nmiwatch_stall_table {
	struct nmiwatch_stall_entry entries[NMIWATCH_TABLE_ENTRIES];
	struct nmiwatch_stall_sum dropped;	/* of the evicted entries */
};

void nmiwatch_stall_table_add(struct nmiwatch_stall_table *table,
			      const struct nmiwatch_ended_stall *stall);

#endif /* _NMIWATCH_STALL_TABLE_H */
