// SPDX-License-Identifier: GPL-2.0

#include <linux/irq_work.h>

#include "compat/compat.h"
#include "host/update.h"

static struct workqueue_struct *update_queue;
static struct work_struct *update_work;
static struct irq_work request_work;

static void queue_update(struct irq_work *unused)
{
	queue_work(update_queue, update_work);
}

void nmiwatch_update_request(void)
{
	irq_work_queue(&request_work);
}

/* Before the first request. Each one queues @work on @queue. */
void nmiwatch_update_init(struct workqueue_struct *queue, struct work_struct *work)
{
	update_queue = queue;
	update_work = work;
	/* On PREEMPT_RT, a real-time task could starve the thread that runs ordinary ones. */
	compat_init_hard_irq_work(&request_work, queue_update);
}

/* After every timer, handler and worker that makes requests has been stopped. */
void nmiwatch_update_exit(void)
{
	irq_work_sync(&request_work);
}
