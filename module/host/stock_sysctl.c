// SPDX-License-Identifier: GPL-2.0
/*
 * Access to the stock watchdog's sysctls. None of its variables is exported, but
 * each sysctl's table entry has the variable's address and its handler.
 *
 * Values come from the variables: up to Linux 6.12, reading kernel.watchdog or
 * kernel.nmi_watchdog through its handler overwrites the operator's setting with
 * the effective state.
 */

#include <linux/rbtree.h>
#include <linux/rcupdate.h>

#include "compat/compat.h"
#include "host/stock_sysctl.h"

#define LOOKUP_ATTEMPTS	3

static const struct {
	const char *name;
	bool is_built;
	int unbuilt_value;
} sysctls[NMIWATCH_STOCK_SYSCTL_COUNT] = {
	[NMIWATCH_STOCK_WATCHDOG] = { "watchdog", IS_ENABLED(CONFIG_LOCKUP_DETECTOR), 1 },
	[NMIWATCH_STOCK_NMI_WATCHDOG] = { "nmi_watchdog", IS_ENABLED(CONFIG_HARDLOCKUP_DETECTOR) },
	[NMIWATCH_STOCK_SOFT_WATCHDOG] = {
		"soft_watchdog", IS_ENABLED(CONFIG_SOFTLOCKUP_DETECTOR)
	},
	[NMIWATCH_STOCK_THRESH] = { "watchdog_thresh", IS_ENABLED(CONFIG_LOCKUP_DETECTOR), 10 },
	[NMIWATCH_STOCK_PANIC] = { "hardlockup_panic", IS_ENABLED(CONFIG_HARDLOCKUP_DETECTOR) },
	[NMIWATCH_STOCK_ALL_BACKTRACES] = {
		"hardlockup_all_cpu_backtrace",
		IS_ENABLED(CONFIG_HARDLOCKUP_DETECTOR) && IS_ENABLED(CONFIG_SMP)
	},
	[NMIWATCH_STOCK_CPUMASK] = { "watchdog_cpumask", IS_ENABLED(CONFIG_LOCKUP_DETECTOR) },
};

/* Set at load. The kernel never unregisters them. */
static const struct ctl_table *entries[NMIWATCH_STOCK_SYSCTL_COUNT];

static struct task_struct *own_writer;

int nmiwatch_stock_sysctl_read(enum nmiwatch_stock_sysctl sysctl)
{
	if (!entries[sysctl])
		return sysctls[sysctl].unbuilt_value;
	return READ_ONCE(*(const int *)entries[sysctl]->data);
}

/* The kernel's own mask: it may change at any time, and have bits beyond nr_cpu_ids. */
const struct cpumask *nmiwatch_stock_sysctl_get_cpumask(void)
{
	const struct ctl_table *entry = entries[NMIWATCH_STOCK_CPUMASK];

	if (!entry)
		return housekeeping_cpumask(HK_TYPE_TIMER);
	return to_cpumask(*(unsigned long **)entry->data);
}

/* The sysctl whose variable is @data, or -ENOENT. */
int nmiwatch_stock_sysctl_identify(const void *data)
{
	int sysctl;

	for (sysctl = 0; sysctl < NMIWATCH_STOCK_SYSCTL_COUNT; sysctl++) {
		if (entries[sysctl] && entries[sysctl]->data == data)
			return sysctl;
	}
	return -ENOENT;
}

static int write_character(enum nmiwatch_stock_sysctl sysctl, char character)
{
	char text[] = { character, '\0' };
	int err;

	might_sleep();
	if (!entries[sysctl])
		return -ENOENT;
	WRITE_ONCE(own_writer, current);
	err = compat_write_sysctl(entries[sysctl], text, 1);
	WRITE_ONCE(own_writer, NULL);
	return err;
}

/* Within a sysctl handler: did this file call it? */
bool nmiwatch_stock_sysctl_is_own_write(void)
{
	return current == READ_ONCE(own_writer);
}

int nmiwatch_stock_sysctl_write(enum nmiwatch_stock_sysctl sysctl, bool value)
{
	return write_character(sysctl, '0' + value);
}

/* An invalid write changes nothing. Without a PMU, nmi_watchdog refuses it before parsing. */
bool nmiwatch_stock_sysctl_is_writable(enum nmiwatch_stock_sysctl sysctl)
{
	return write_character(sysctl, '?') == -EINVAL;
}

void nmiwatch_stock_sysctl_wait_for_writers(void)
{
	write_character(NMIWATCH_STOCK_THRESH, '?');
}

/* Without sysctl_lock, which is private. A concurrent change can only cause a miss. */
static const struct ctl_table *find_entry(const struct ctl_dir *directory, const char *name)
{
	const struct rb_node *node = READ_ONCE(directory->root.rb_node);

	while (node) {
		const struct ctl_node *child = rb_entry(node, struct ctl_node, node);
		const struct ctl_table_header *header = child->header;
		const struct ctl_table *entry = READ_ONCE(header->ctl_table);
		int order;

		smp_rmb(); /* kfree_rcu() overwrites ctl_table, after unregistering is set. */
		if (READ_ONCE(header->unregistering))
			return NULL;
		entry += child - header->node;
		order = strcmp(name, entry->procname);
		if (!order)
			return entry;
		node = order < 0 ? READ_ONCE(node->rb_left) : READ_ONCE(node->rb_right);
	}
	return NULL;
}

static int find_sysctl(const struct ctl_dir *directory, enum nmiwatch_stock_sysctl sysctl)
{
	const struct ctl_table *entry = NULL;
	int attempt;

	rcu_read_lock();
	for (attempt = 0; attempt < LOOKUP_ATTEMPTS && !entry; attempt++)
		entry = find_entry(directory, sysctls[sysctl].name);
	rcu_read_unlock();

	if (!entry || !entry->data ||
	    (sysctl != NMIWATCH_STOCK_CPUMASK && entry->maxlen != sizeof(int))) {
		pr_err("cannot load: kernel.%s cannot be read\n", sysctls[sysctl].name);
		return -ENOENT;
	}
	entries[sysctl] = entry;
	return 0;
}

int nmiwatch_stock_sysctl_init(void)
{
	static struct ctl_table empty_table[1];
	struct ctl_table_header *header = compat_register_sysctl("kernel", empty_table, 0);
	int sysctl, err = 0;

	if (!header)
		return -ENOMEM;
	for (sysctl = 0; sysctl < NMIWATCH_STOCK_SYSCTL_COUNT && !err; sysctl++) {
		if (sysctls[sysctl].is_built)
			err = find_sysctl(header->parent, sysctl);
	}
	unregister_sysctl_table(header);

	/* In newer kernels watchdog_thresh has a staging variable, which each access refreshes. */
	if (!err)
		nmiwatch_stock_sysctl_wait_for_writers();
	return err;
}
