// SPDX-License-Identifier: GPL-2.0
/*
 * What the current task runs, if it is a workqueue's worker or a CPU stopper. Their
 * structures are private, so every access is checked, and a failure omits the line.
 */

#include <linux/kthread.h>
#include <linux/sizes.h>
#include <linux/stop_machine.h>
#include <linux/uaccess.h>
#include <linux/workqueue.h>

#include "compat/compat.h"
#include "host/memory.h"
#include "host/unwind.h"
#include "host/work_info.h"

#define MAX_OFFSET	SZ_1K
#define QUEUE_NAME	"events"
#define DESCRIPTION	"nmiwatch_layout"

/* Of struct worker, struct pool_workqueue and struct workqueue_struct. */
static struct {
	int function, pool_queue, description;
	int queue;
	int queue_name;
	bool is_known;
} offsets;

/* Negative if @object has no such member. */
static int find_member(const void *object, const void *value, size_t size)
{
	u8 member[NMIWATCH_WORK_NAME_SIZE];
	int offset;

	for (offset = 0; offset < MAX_OFFSET; offset += sizeof(int)) {
		if (copy_from_kernel_nofault(member, object + offset, size))
			break;
		if (!memcmp(member, value, size))
			return offset;
	}
	return -ENOENT;
}

static void *read_pointer(const void *object, int offset)
{
	void *pointer;

	return !object || copy_from_kernel_nofault(&pointer, object + offset, sizeof(pointer)) ?
	       NULL : pointer;
}

/* This work item's own worker has known values in each member. */
static void find_offsets(struct work_struct *work)
{
	const void *worker = kthread_data(current);
	struct workqueue_struct *queue = compat_get_events_queue();

	set_worker_desc(DESCRIPTION);
	offsets.function = find_member(worker, &work->func, sizeof(work->func));
	offsets.description = find_member(worker, DESCRIPTION, sizeof(DESCRIPTION));
	if (offsets.function < 0 || offsets.description < 0)
		return;
	offsets.pool_queue = offsets.function + sizeof(work->func);
	offsets.queue = find_member(read_pointer(worker, offsets.pool_queue), &queue,
				    sizeof(void *));
	offsets.queue_name = find_member(queue, QUEUE_NAME, sizeof(QUEUE_NAME));
	/* Pairs with record_worker(). */
	smp_store_release(&offsets.is_known, offsets.queue >= 0 && offsets.queue_name >= 0);
}

static DECLARE_WORK(offsets_work, find_offsets);

static void read_name(char *name, const void *object, int offset)
{
	if (!object || copy_from_kernel_nofault(name, object + offset, NMIWATCH_WORK_NAME_SIZE - 1))
		*name = '\0';
}

static void record_worker(struct nmiwatch_work_info *info)
{
	const void *worker, *queue;

	if (!smp_load_acquire(&offsets.is_known)) /* Pairs with find_offsets(). */
		return;
	worker = kthread_data(current);
	queue = read_pointer(read_pointer(worker, offsets.pool_queue), offsets.queue);
	info->work_function = read_pointer(worker, offsets.function);
	read_name(info->queue_name, queue, offsets.queue_name);
	read_name(info->description, worker, offsets.description);
}

/* The stopper's thread keeps a pointer to its structure across the call. */
static bool read_stopper(unsigned long word, void *info_pointer)
{
	struct nmiwatch_work_info *info = info_pointer;
	struct compat_cpu_stopper stopper;

	if (!nmiwatch_memory_read(&stopper, word, sizeof(stopper)) || stopper.thread != current ||
	    !compat_is_text_address((unsigned long)stopper.function))
		return false;
	info->stop_function = stopper.function;
	info->stop_caller = stopper.caller;
	return true;
}

static bool is_stopper(void)
{
	return (current->flags & PF_KTHREAD) &&
	       !strncmp(current->comm, "migration/", strlen("migration/"));
}

/* Any context, after the sample's stack has been recorded. */
void nmiwatch_work_info_record(struct nmiwatch_sample *sample)
{
	struct nmiwatch_work_info *info = &sample->work;

	memset(info, 0, sizeof(*info));
	info->is_stopper = is_stopper();
	if (current->flags & PF_WQ_WORKER)
		record_worker(info);
	else if (COMPAT_PRINTS_STOPPER && info->is_stopper &&
		 !nmiwatch_unwind_find_in_regs(&sample->regs, read_stopper, info))
		nmiwatch_unwind_find_on_stack(sample, 0, UINT_MAX, read_stopper, info);
}

/* Does not wait for the work, which another task may keep from running. */
void nmiwatch_work_info_init(void)
{
	queue_work(compat_get_events_queue(), &offsets_work);
}

void nmiwatch_work_info_exit(void)
{
	cancel_work_sync(&offsets_work);
}
