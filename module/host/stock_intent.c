// SPDX-License-Identifier: GPL-2.0
/*
 * What the operator has set kernel.watchdog and kernel.nmi_watchdog to. That is
 * the variable's value, with two exceptions:
 *
 * - We override nmi_watchdog with 0. An operator's write of 0 then changes no
 *   variable, and shows only in a kprobe on the function that parses it.
 * - Up to Linux 6.12, reading kernel.watchdog sets it to 0 while nmi_watchdog
 *   and soft_watchdog are both 0.
 */

#include <linux/string.h>

#include "compat/compat.h"
#include "host/comm.h"
#include "host/kprobe.h"
#include "host/stock_intent.h"
#include "host/update.h"

static bool are_kprobes_registered;

static bool is_overridden;

/* Written by the kprobes under watchdog_mutex, and while no kprobe is armed. */
static bool saved_watchdog, saved_nmi_watchdog;
static atomic_t access_count;
static struct {
	char comm[NMIWATCH_ESCAPED_COMM_SIZE];
	pid_t pid;
	bool is_logged;
} nmi_disabler = { .is_logged = true };

/* 0 or 1 if proc_dointvec_minmax() accepts the text as that; otherwise -EINVAL. */
static int parse_written_switch(struct pt_regs *regs)
{
	const void *input = (void *)regs_get_kernel_argument(regs, 2);
	const size_t *length = (void *)regs_get_kernel_argument(regs, 3);
	const loff_t *position = (void *)regs_get_kernel_argument(regs, 4);
	char buffer[32] = "", *text, *end;
	size_t size = min(*length, sizeof(buffer) - 1);
	int value;

	if (*position || compat_copy_sysctl_text(buffer, input, size))
		return -EINVAL;
	text = skip_spaces(buffer);
	end = text + strcspn(text, " \t\n");
	/* A NUL within the written bytes does not end a number. */
	if (!*end && end < buffer + size)
		return -EINVAL;
	*end = '\0';
	if (*text == '+' || kstrtoint(text, 0, &value) || value < 0 || value > 1)
		return -EINVAL;
	return value;
}

static void record_nmi_watchdog(bool value)
{
	if (!value && nmiwatch_stock_intent_get_nmi_watchdog()) {
		nmiwatch_comm_escape(nmi_disabler.comm, current->comm);
		nmi_disabler.pid = current->tgid;
		smp_store_release(&nmi_disabler.is_logged, false); /* Pairs with _refresh(). */
	}
	WRITE_ONCE(saved_nmi_watchdog, value);
}

/* Both probed functions have a sysctl handler's arguments, and have not yet stored the value. */
static int handle_access(struct kprobe *probe, struct pt_regs *regs)
{
	const struct ctl_table *table = (void *)regs_get_kernel_argument(regs, 0);
	int sysctl = nmiwatch_stock_sysctl_identify(table->data);
	int is_write = regs_get_kernel_argument(regs, 1);

	if (sysctl < 0 || nmiwatch_stock_sysctl_is_own_write())
		return 0;

	if (!is_write) {
		if (sysctl != NMIWATCH_STOCK_WATCHDOG || nmiwatch_stock_sysctl_read(sysctl) ||
		    !READ_ONCE(saved_watchdog))
			return 0;
	} else if (sysctl == NMIWATCH_STOCK_WATCHDOG || sysctl == NMIWATCH_STOCK_NMI_WATCHDOG) {
		int value = parse_written_switch(regs);

		if (value < 0)
			return 0;
		if (sysctl == NMIWATCH_STOCK_WATCHDOG)
			WRITE_ONCE(saved_watchdog, value);
		else
			record_nmi_watchdog(value);
	}
	atomic_inc(&access_count);
	nmiwatch_update_request();
	return 0;
}

/* After the ftrace site: a kprobe on it is slow to arm, and depends on ftrace_enabled. */
static struct kprobe number_kprobe = {
	.addr = (kprobe_opcode_t *)proc_dointvec_minmax,
	.offset = COMPAT_FTRACE_SITE_SIZE,
	.pre_handler = handle_access,
};

static struct kprobe bitmap_kprobe = {
	.addr = (kprobe_opcode_t *)proc_do_large_bitmap,
	.offset = COMPAT_FTRACE_SITE_SIZE,
	.pre_handler = handle_access,
};

static struct kprobe *kprobes[] = { &number_kprobe, &bitmap_kprobe };

/* Is every write to a stock sysctl reported? If not, the control layer polls. */
bool nmiwatch_stock_intent_is_tracked(void)
{
	return READ_ONCE(are_kprobes_registered) && nmiwatch_kprobe_is_armed(&number_kprobe);
}

/* Changes when the operator has begun an access that may change a variable. */
unsigned int nmiwatch_stock_intent_get_access_count(void)
{
	return atomic_read(&access_count);
}

bool nmiwatch_stock_intent_get_watchdog(void)
{
	if (nmiwatch_stock_sysctl_read(NMIWATCH_STOCK_WATCHDOG))
		return true;
	if (nmiwatch_stock_intent_is_tracked())
		return READ_ONCE(saved_watchdog);
	/* If our override lets a reader clear it, assume that a reader did. */
	return READ_ONCE(saved_watchdog) && nmiwatch_stock_intent_is_overridden() &&
	       !nmiwatch_stock_sysctl_read(NMIWATCH_STOCK_SOFT_WATCHDOG);
}

/* In this order: the variable is restored before the override ends. */
bool nmiwatch_stock_intent_get_nmi_watchdog(void)
{
	/* Pairs with nmiwatch_stock_intent_restore(). */
	if (smp_load_acquire(&is_overridden))
		return READ_ONCE(saved_nmi_watchdog);
	return nmiwatch_stock_sysctl_read(NMIWATCH_STOCK_NMI_WATCHDOG) ||
	       nmiwatch_stock_intent_is_overridden();
}

/* Would kernel.nmi_watchdog be 1 without the module, while we keep it at 0? */
bool nmiwatch_stock_intent_is_overridden(void)
{
	return READ_ONCE(is_overridden) && READ_ONCE(saved_nmi_watchdog);
}

static void update_saved_values(void)
{
	WRITE_ONCE(saved_watchdog, nmiwatch_stock_intent_get_watchdog());
	if (nmiwatch_stock_sysctl_read(NMIWATCH_STOCK_NMI_WATCHDOG))
		WRITE_ONCE(saved_nmi_watchdog, true);
}

/* Accounts for the writes that no kprobe has reported, and logs those that turn panics off. */
void nmiwatch_stock_intent_refresh(void)
{
	if (!nmiwatch_stock_intent_is_tracked())
		update_saved_values();

	/* Pairs with record_nmi_watchdog(). */
	if (smp_load_acquire(&nmi_disabler.is_logged))
		return;
	WRITE_ONCE(nmi_disabler.is_logged, true);
	pr_notice("kernel.nmi_watchdog=0 written by \"%s\" (pid %d): panic=auto does not panic until 1 is written\n",
		  nmi_disabler.comm, nmi_disabler.pid);
}

/* Writes 0 to kernel.nmi_watchdog. */
int nmiwatch_stock_intent_override(void)
{
	WRITE_ONCE(is_overridden, true);
	return nmiwatch_stock_sysctl_write(NMIWATCH_STOCK_NMI_WATCHDOG, false);
}

/* Sets kernel.nmi_watchdog to the operator's value, which may change meanwhile. */
int nmiwatch_stock_intent_restore(void)
{
	int err = 0;

	while (is_overridden && !err &&
	       nmiwatch_stock_sysctl_read(NMIWATCH_STOCK_NMI_WATCHDOG) !=
	       READ_ONCE(saved_nmi_watchdog))
		err = nmiwatch_stock_sysctl_write(NMIWATCH_STOCK_NMI_WATCHDOG,
						  READ_ONCE(saved_nmi_watchdog));
	smp_store_release(&is_overridden, false); /* Pairs with _get_nmi_watchdog(). */
	return err;
}

/* After a reader has cleared kernel.watchdog. */
int nmiwatch_stock_intent_repair_watchdog(void)
{
	int err = nmiwatch_stock_sysctl_write(NMIWATCH_STOCK_WATCHDOG, true);

	/* The operator may have written 0 while that write waited for watchdog_mutex. */
	if (!err && !READ_ONCE(saved_watchdog))
		err = nmiwatch_stock_sysctl_write(NMIWATCH_STOCK_WATCHDOG, false);
	return err;
}

void nmiwatch_stock_intent_register_kprobes(void)
{
	bool is_registered = !register_kprobes(kprobes, ARRAY_SIZE(kprobes));

	/* For the writes that no kprobe has reported. */
	update_saved_values();
	WRITE_ONCE(are_kprobes_registered, is_registered);
}

void nmiwatch_stock_intent_init(void)
{
	WRITE_ONCE(saved_watchdog, nmiwatch_stock_sysctl_read(NMIWATCH_STOCK_WATCHDOG));
	WRITE_ONCE(saved_nmi_watchdog, nmiwatch_stock_sysctl_read(NMIWATCH_STOCK_NMI_WATCHDOG));
}

void nmiwatch_stock_intent_exit(void)
{
	if (are_kprobes_registered)
		unregister_kprobes(kprobes, ARRAY_SIZE(kprobes));
}
