// SPDX-License-Identifier: GPL-2.0
/*
 * The lines above a sample's registers, in the formats of print_modules() and
 * dump_stack_print_info(), which modules cannot call. The caller holds the scan's lease.
 */

#include <linux/dmi.h>
#include <linux/kexec.h>
#include <linux/module.h>
#include <linux/utsname.h>

#include "compat/dump_format.h"
#include "host/comm.h"
#include "host/sample.h"
#include "report/banner.h"

/* A module's name, and its taints and state in parentheses. */
#define MODULE_TEXT_SIZE	(MODULE_NAME_LEN + TAINT_FLAGS_COUNT + 4)

/* Not on the stack: an NMI's may be one page. The last byte is never written. */
static char line[NMIWATCH_LOG_LINE_SIZE];
static char last_unloaded[MODULE_TEXT_SIZE];

__printf(2, 3)
static size_t append_text(size_t length, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	length += vscnprintf(line + length, sizeof(line) - 1 - length, format, args);
	va_end(args);
	return length;
}

static char get_taint_letter(int flag)
{
	return compat_taints[flag].letter ?: '?';
}

static void format_module(char *text, const struct module *module, bool shows_state)
{
	char flags[TAINT_FLAGS_COUNT + 2] = "";
	int length = 0, flag;

	for_each_set_bit(flag, &module->taints, TAINT_FLAGS_COUNT)
		flags[length++] = get_taint_letter(flag);
	if (shows_state && module->state != MODULE_STATE_LIVE)
		flags[length] = module->state == MODULE_STATE_COMING ? '+' : '-';
	snprintf(text, MODULE_TEXT_SIZE - 1, *flags ? "%s(%s)" : "%s%s", module->name, flags);
}

/* The list's head is not exported. It is the one entry that is not in a module's memory. */
static struct list_head *find_module_list(void)
{
	struct list_head *entry = &THIS_MODULE->list;

	while ((unsigned long)entry >= MODULES_VADDR)
		entry = READ_ONCE(entry->next);
	return entry;
}

/* With interrupts off, which is an RCU read-side section. A long list takes several lines. */
static noinline void print_module_list(struct nmiwatch_channel channel)
{
	size_t length = append_text(0, "Modules linked in:");
	struct list_head *head = find_module_list();
	char text[MODULE_TEXT_SIZE];
	struct module *module;

	list_for_each_entry_lockless(module, head, list) {
		if (module->state == MODULE_STATE_UNFORMED)
			continue;
		format_module(text, module, true);
		if (length + strlen(text) + strlen(last_unloaded) + 32 > sizeof(line)) {
			nmiwatch_log(channel, "%s", line);
			length = 0;
		}
		length = append_text(length, " %s", text);
	}
	if (*last_unloaded)
		append_text(length, " [last unloaded: %s]", last_unloaded);
	nmiwatch_log(channel, "%s", line);
}

static bool is_tainted(void)
{
	int flag;

	for (flag = 0; flag < TAINT_FLAGS_COUNT; flag++) {
		if (test_taint(flag))
			return true;
	}
	return false;
}

static size_t append_taint(size_t length)
{
	int flag;

	if (!is_tainted())
		return append_text(length, "Not tainted");
	length = append_text(length, "Tainted: ");
	for (flag = 0; flag < TAINT_FLAGS_COUNT; flag++) {
		char letter = compat_taints[flag].letter ? ' ' : '-';

		if (test_taint(flag))
			letter = get_taint_letter(flag);
		else if (flag == TAINT_PROPRIETARY_MODULE)
			letter = 'G';
		length = append_text(length, "%c", letter);
	}
	return length;
}

static void print_task(struct nmiwatch_channel channel, int cpu)
{
	const struct nmiwatch_sample *sample = nmiwatch_sample_get(cpu);
	const struct new_utsname *name = init_utsname();
	char comm[NMIWATCH_ESCAPED_COMM_SIZE];
	size_t length = 0;

	nmiwatch_comm_escape(comm, sample->comm);
	if (COMPAT_DUMP_IS_VERBOSE)
		length = append_text(length, "UID: %u ", sample->uid);
	length = append_text(length, "PID: %d Comm: %s %s", sample->pid, comm,
			     kexec_crash_loaded() ? "Kdump: loaded " : "");
	length = append_taint(length);
	append_text(length, " %s %.*s%s%s", name->release, (int)strcspn(name->version, " "),
		    name->version, compat_get_preempt_model(), LINUX_PACKAGE_ID);
	nmiwatch_log(channel, "CPU: %d %s", cpu, line);
}

static void print_taint_names(struct nmiwatch_channel channel)
{
	size_t length = 0;
	int flag;

	for (flag = 0; flag < TAINT_FLAGS_COUNT; flag++) {
		if (test_taint(flag))
			length = append_text(length, "%s[%c]=%s", length ? ", " : "",
					     get_taint_letter(flag),
					     compat_taints[flag].name ?: "");
	}
	if (length)
		nmiwatch_log(channel, "Tainted: %s", line);
}

static size_t append_dmi_field(size_t length, const char *separator, enum dmi_field field)
{
	const char *text = dmi_get_system_info(field) ?: "";

	return append_text(length, "%s%*pEhp", separator, (int)strlen(text), text);
}

static void print_hardware(struct nmiwatch_channel channel)
{
	size_t length;

	if (!dmi_get_system_info(DMI_SYS_VENDOR) && !dmi_get_system_info(DMI_BIOS_VERSION))
		return;
	length = append_dmi_field(0, "", DMI_SYS_VENDOR);
	length = append_dmi_field(length, " ", DMI_PRODUCT_NAME);
	if (dmi_get_system_info(DMI_BOARD_NAME))
		length = append_dmi_field(length, "/", DMI_BOARD_NAME);
	length = append_dmi_field(length, ", BIOS ", DMI_BIOS_VERSION);
	append_dmi_field(length, " ", DMI_BIOS_DATE);
	nmiwatch_log(channel, "Hardware name: %s", line);
}

static void print_work(struct nmiwatch_channel channel, const struct nmiwatch_work_info *work)
{
	const char *name = work->queue_name, *description = work->description;

	if (work->work_function || *name || *description) {
		/* Users choose the names of devices, and drivers put those in both. */
		size_t length = append_text(0, "%*pEhp %ps", (int)strlen(name), name,
					    work->work_function);

		if (strcmp(name, description))
			append_text(length, " (%*pEhp)", (int)strlen(description), description);
		nmiwatch_log(channel, "Workqueue: %s", line);
	}
	if (work->stop_function)
		nmiwatch_log(channel, "Stopper: %pS <- %pS", work->stop_function,
			     work->stop_caller);
}

/* @describes_host: also print what is the same for every CPU. */
void nmiwatch_banner_print(struct nmiwatch_channel channel, int cpu, bool describes_host)
{
	if (describes_host)
		print_module_list(channel);
	print_task(channel, cpu);
	if (describes_host && COMPAT_DUMP_IS_VERBOSE)
		print_taint_names(channel);
	if (describes_host)
		print_hardware(channel);
	print_work(channel, &nmiwatch_sample_get(cpu)->work);
}

/* A report that races with this can show a mixture of two names. */
static int record_unload(struct notifier_block *block, unsigned long state, void *module)
{
	if (state == MODULE_STATE_GOING)
		format_module(last_unloaded, module, false);
	return NOTIFY_DONE;
}

static struct notifier_block module_notifier = { .notifier_call = record_unload };

void nmiwatch_banner_init(void)
{
	register_module_notifier(&module_notifier);
}

void nmiwatch_banner_exit(void)
{
	unregister_module_notifier(&module_notifier);
}
