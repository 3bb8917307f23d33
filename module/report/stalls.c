// SPDX-License-Identifier: GPL-2.0
/*
 * The table of the stalls that have lasted warn_ms, its file, and the line for a
 * stall's end. The writer may be in an NMI, so it never waits: a reader retries,
 * and a reset is a request that the next write serves.
 */

#include <linux/delay.h>
#include <linux/ktime.h>
#include <linux/proc_fs.h>
#include <linux/seq_file.h>
#include <linux/vmalloc.h>

#include "compat/compat.h"
#include "core/rate_limit.h"
#include "core/stall_table.h"
#include "host/comm.h"
#include "host/sample.h"
#include "host/stats.h"
#include "report/log.h"
#include "report/stalls.h"

#define TABLE_FILE		"driver/nmiwatch-stalls"
#define MAX_READ_ATTEMPTS	100
#define TYPICAL_LINE_SIZE	64

static const struct nmiwatch_channel channel = { KERN_WARNING, false };

/* Written under the scan's lease. */
static struct nmiwatch_stall_table table;
static struct nmiwatch_recent_max logged_max;

/* Not a seqcount: a writer whose lease has been preempted can overlap the next. */
static atomic_t begun_writes, ended_writes;
static atomic_t is_reset_requested;

static u64 round_to_ms(u64 ns)
{
	return DIV_ROUND_CLOSEST_ULL(ns, NSEC_PER_MSEC);
}

static void copy_sample(struct nmiwatch_ended_stall *stall, const struct nmiwatch_sample *sample)
{
	struct nmiwatch_stack *stack = &stall->stack;
	unsigned int depth = READ_ONCE(sample->depth), count = 0, i;

	stall->pid = sample->pid;
	memcpy(stall->comm, sample->comm, sizeof(stall->comm));
	snprintf(stack->function, sizeof(stack->function), "%ps", (void *)sample->regs.ip);

	/* Frames on another stack belong to the code that was interrupted, which is arbitrary. */
	for (i = 0; i < depth && count < NMIWATCH_TABLE_CALLERS; i++) {
		if ((sample->frame_flags[i] ^ sample->frame_flags[0]) & NMIWATCH_FRAME_STACK_MASK)
			break;
		if (nmiwatch_sample_is_frame_reliable(sample, i))
			stack->callers[count++] = nmiwatch_sample_get_frame(sample, i);
	}
}

static void log_end(const struct nmiwatch_ended_stall *stall)
{
	const char *function = *stall->stack.function ? stall->stack.function : "unknown";
	char comm[NMIWATCH_ESCAPED_COMM_SIZE];

	nmiwatch_comm_escape(comm, stall->comm);
	/* The module's name follows a space. */
	nmiwatch_log(channel,
		     "nmiwatch: stall ended cpu=%d stuck_ms=%llu task=\"%s\" pid=%d function=%.*s",
		     stall->cpu, round_to_ms(stall->duration_ns), comm, stall->pid,
		     (int)strcspn(function, " "), function);
}

/* @profile has ended. */
void nmiwatch_stalls_record(int cpu, const struct nmiwatch_profile *profile,
			    bool is_warning_logged)
{
	struct nmiwatch_ended_stall stall = { .duration_ns = profile->duration_ns, .cpu = cpu };
	bool is_longest;

	if (profile->has_stack)
		copy_sample(&stall, nmiwatch_sample_get(cpu));

	atomic_inc_return(&begun_writes); /* Its barrier pairs with copy_table(). */
	if (atomic_xchg(&is_reset_requested, false))
		memset(&table, 0, sizeof(table));
	nmiwatch_stall_table_add(&table, &stall);
	atomic_inc_return(&ended_writes); /* Likewise. */

	/* Only after a warning: a slow console, which touches the watchdog, would log itself. */
	is_longest = profile->has_warned &&
		     nmiwatch_recent_max_update(&logged_max, round_to_ms(stall.duration_ns),
						ktime_get_mono_fast_ns());
	if (is_warning_logged || is_longest)
		log_end(&stall);
}

void nmiwatch_stalls_reset(void)
{
	atomic_set(&is_reset_requested, true);
	nmiwatch_stats_reset_stalls();
}

/* Returns false if a write has overlapped it. */
static bool copy_table(struct nmiwatch_stall_table *copy)
{
	int write_count = atomic_read_acquire(&ended_writes);

	if (atomic_read(&is_reset_requested))
		memset(copy, 0, sizeof(*copy));
	else
		memcpy(copy, &table, sizeof(*copy));
	smp_rmb(); /* Pairs with nmiwatch_stalls_record(). */
	return atomic_read(&begun_writes) == write_count;
}

static void show_entry(struct seq_file *file, const struct nmiwatch_stall_entry *entry)
{
	const struct nmiwatch_ended_stall *longest = &entry->longest;
	const struct nmiwatch_stack *stack = &longest->stack;
	char comm[NMIWATCH_ESCAPED_COMM_SIZE];
	unsigned int i;

	nmiwatch_comm_escape(comm, longest->comm);
	seq_printf(file, "stack count=%llu total_ms=%llu longest_ms=%llu cpu=%d task=\"%s\" pid=%d\n",
		   entry->sum.count, round_to_ms(entry->sum.total_ns),
		   round_to_ms(longest->duration_ns), longest->cpu, comm, longest->pid);
	if (*stack->function)
		seq_printf(file, " %.*s\n", (int)sizeof(stack->function), stack->function);
	for (i = 0; i < NMIWATCH_TABLE_CALLERS && stack->callers[i]; i++)
		seq_printf(file, " %pB\n", (void *)stack->callers[i]);
}

static int show_table(struct seq_file *file, void *unused)
{
	struct nmiwatch_stall_table *copy = vmalloc(sizeof(*copy));
	unsigned int attempt_count = 1, i;

	if (!copy)
		return -ENOMEM;
	/* If the writer's CPU has stopped, one entry of the last copy may be inconsistent. */
	while (!copy_table(copy) && attempt_count++ < MAX_READ_ATTEMPTS)
		usleep_range(USEC_PER_MSEC, 2 * USEC_PER_MSEC);

	seq_printf(file, "dropped count=%llu total_ms=%llu\n", copy->dropped.count,
		   round_to_ms(copy->dropped.total_ns));
	for (i = 0; i < NMIWATCH_TABLE_ENTRIES && !seq_has_overflowed(file); i++) {
		if (copy->entries[i].sum.count)
			show_entry(file, &copy->entries[i]);
		cond_resched();
	}
	vfree(copy);
	return 0;
}

/* Each time that the buffer is too small, every symbol is looked up again. */
static int open_table(struct inode *inode, struct file *file)
{
	size_t line_count = NMIWATCH_TABLE_ENTRIES * (NMIWATCH_TABLE_CALLERS + 2);

	return single_open_size(file, show_table, NULL, line_count * TYPICAL_LINE_SIZE);
}

static const struct proc_ops table_ops = {
	.proc_open	= open_table,
	.proc_read	= seq_read,
	.proc_lseek	= seq_lseek,
	.proc_release	= single_release,
};

int nmiwatch_stalls_init(void)
{
	return proc_create(TABLE_FILE, 0400, NULL, &table_ops) ? 0 : -ENOMEM;
}

void nmiwatch_stalls_exit(void)
{
	remove_proc_entry(TABLE_FILE, NULL);
}
