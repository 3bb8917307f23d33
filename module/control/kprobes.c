// SPDX-License-Identifier: GPL-2.0
/*
 * When the kprobes may be registered and removed. Either runs the kernel's optimizer, which
 * up to Linux 6.12 at least holds the hotplug lock and text_mutex for an RCU Tasks grace
 * period. That does not end while a real-time task starves another, so the module waits for
 * one first. Until it has kprobes, it works as it does on a kernel without them.
 */

#include <linux/completion.h>
#include <linux/delay.h>
#include <linux/fs.h>
#include <linux/sched/rt.h>
#include <linux/sched/signal.h>
#include <linux/workqueue.h>

#include "control/kprobes.h"
#include "core/timing.h"
#include "host/kprobe.h"
#include "host/stock_intent.h"
#include "host/touch.h"
#include "host/update.h"

static DECLARE_COMPLETION(registration);

/* kgdb would then take a kprobe's breakpoint, before it is optimized, and stop the host. */
static bool is_kgdb_trapping(void)
{
	char terminal[2];
	struct file *file;
	ssize_t length;
	loff_t offset = 0;

	if (!IS_ENABLED(CONFIG_KGDB_LOW_LEVEL_TRAP))
		return false;
	/* kgdb_io_module_registered is not exported. */
	file = filp_open("/sys/module/kgdboc/parameters/kgdboc", O_RDONLY, 0);
	if (IS_ERR(file))
		return false;
	length = kernel_read(file, terminal, sizeof(terminal), &offset);
	filp_close(file, NULL);
	return length > 0 && terminal[0] != '\n';
}

static bool is_real_time_task_runnable(void)
{
	struct task_struct *process, *task;
	bool is_runnable = false;

	rcu_read_lock();
	for_each_process_thread(process, task)
		is_runnable |= READ_ONCE(task->on_rq) && READ_ONCE(task->prio) < MAX_RT_PRIO;
	rcu_read_unlock();
	return is_runnable;
}

/* Returns false if no task can be starved: a grace period would delay every load and unload. */
static bool wait_for_starved_tasks(void)
{
	if (!is_real_time_task_runnable())
		return false;
	synchronize_rcu_tasks();
	return true;
}

static void register_all(struct work_struct *work)
{
	unsigned int poll_count = NMIWATCH_KPROBE_WAIT_MS / NMIWATCH_KPROBE_POLL_MS / 2;
	bool may_starve = wait_for_starved_tasks();

	nmiwatch_stock_intent_register_kprobes();
	nmiwatch_touch_register_kprobe();
	nmiwatch_update_request();

	/* Disabling stock queues work on every CPU, which the optimizer must not wait for. */
	while (may_starve && nmiwatch_touch_is_kprobe_unoptimized() && --poll_count)
		msleep(NMIWATCH_KPROBE_POLL_MS);
	complete_all(&registration);
}

static DECLARE_WORK(registration_work, register_all);

void nmiwatch_kprobes_init(void)
{
	if (!NMIWATCH_HAS_KPROBES || is_kgdb_trapping())
		return;
	queue_work(system_long_wq, &registration_work);
	if (!wait_for_completion_timeout(&registration, msecs_to_jiffies(NMIWATCH_KPROBE_WAIT_MS)))
		pr_notice("no kprobes until every runnable task has run\n");
}

/* Before the kprobes are removed. It has no timeout, and holds no lock. */
void nmiwatch_kprobes_prepare_exit(void)
{
	if (!NMIWATCH_HAS_KPROBES)
		return;
	flush_work(&registration_work);
	if (completion_done(&registration))
		wait_for_starved_tasks();
}
