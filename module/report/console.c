// SPDX-License-Identifier: GPL-2.0
/*
 * Writes to the consoles from an NMI, as the kernel debugger does. printk() leaves
 * that to an interrupt, and while every CPU is stuck none comes.
 */

#include <linux/console.h>
#include <linux/string.h>

#include "compat/compat.h"
#include "report/console.h"

/*
 * The 8250 only tries its port lock while oops_in_progress is set, and the lock of
 * ramoops's console is taken only under the console lock. Other drivers may wait.
 */
static bool never_waits(struct console *console)
{
	return !strcmp(console->name, "ttyS") || !strcmp(console->name, "ramoops") ||
	       !strcmp(console->name, "pstore");
}

/* NMI context, while every other CPU is stuck. Does nothing if one holds the console lock. */
void nmiwatch_console_write_unlocked(const char *text, size_t length)
{
	struct console *console;
	int cookie;

	/* With PREEMPT_RT the port lock is an rtmutex, which an NMI must not even try. */
	if (IS_ENABLED(CONFIG_PREEMPT_RT) || is_console_locked())
		return;

	cookie = compat_console_read_lock();
	compat_for_each_console(console) {
		if (!compat_console_is_writable(console) || !never_waits(console))
			continue;
		oops_in_progress++;
		console->write(console, text, length);
		oops_in_progress--;
	}
	compat_console_read_unlock(cookie);
}
