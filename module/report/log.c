// SPDX-License-Identifier: GPL-2.0
/*
 * Writes a report's lines to the kernel log, without waiting for a console that
 * the stuck CPU may own, and to a record of the last incidents.
 */

#include <linux/console.h>
#include <linux/irq_work.h>
#include <linux/ktime.h>
#include <linux/proc_fs.h>
#include <linux/seq_file.h>
#include <linux/sizes.h>

#include "compat/compat.h"
#include "report/console.h"
#include "report/log.h"

#define RECORD_FILE	"driver/nmiwatch-incidents"
#define RECORD_SLOTS	4

/* The drgn script reads this from a vmcore, by name and without debug information. */
struct nmiwatch_incident {
	u64 number;	/* from 1; 0 is an unused slot */
	u64 length;
	char text[SZ_16K - 2 * sizeof(u64)];
};

/* Written under the scan's lease. A preempted holder can corrupt a line, but stays in bounds. */
static struct nmiwatch_incident nmiwatch_incidents[RECORD_SLOTS] __used;
static u64 latest_number;
static unsigned int line_count;	/* of the latest incident */
static u64 last_line_ns;

/* The text after this position was logged by NMIs, and has reached no console. */
static u64 printed_number, printed_length;

static struct nmiwatch_incident *get_slot(u64 number)
{
	return &nmiwatch_incidents[number % RECORD_SLOTS];
}

static void record_append(const char *line, size_t length)
{
	struct nmiwatch_incident *incident = get_slot(READ_ONCE(latest_number));
	u64 used = READ_ONCE(incident->length);

	if (used + length > sizeof(incident->text))
		return;
	memcpy(incident->text + used, line, length);
	smp_store_release(&incident->length, used + length); /* Pairs with record_show(). */
}

void nmiwatch_log_begin_incident(void)
{
	time64_t now = ktime_get_real_fast_ns() / NSEC_PER_SEC;
	u64 number = latest_number + 1;
	char line[64];

	WRITE_ONCE(get_slot(number)->length, 0);
	WRITE_ONCE(get_slot(number)->number, number);
	WRITE_ONCE(latest_number, number);
	line_count = 0;
	/* %pt would consume a literal Z as one of its flags. */
	snprintf(line, sizeof(line), "incident %llu at %ptT%c\n", number, &now, 'Z');
	record_append(line, strlen(line));
}

unsigned int nmiwatch_log_get_line_count(void)
{
	return line_count;
}

u64 nmiwatch_log_get_last_line_ns(void)
{
	return READ_ONCE(last_line_ns);
}

/* Of the latest incident's slot. */
size_t nmiwatch_log_get_free_size(void)
{
	const struct nmiwatch_incident *incident = get_slot(READ_ONCE(latest_number));

	return sizeof(incident->text) - READ_ONCE(incident->length);
}

static void mark_printed(void)
{
	printed_number = latest_number;
	printed_length = get_slot(printed_number)->length;
}

/* NMI context, while every CPU is stuck. */
void nmiwatch_log_write_unprinted(void)
{
	u64 number = printed_number, offset = printed_length;

	mark_printed();
	for (; number <= latest_number; number++, offset = 0) {
		const struct nmiwatch_incident *incident = get_slot(number);
		u64 length = READ_ONCE(incident->length);

		if (incident->number == number && offset < length)
			nmiwatch_console_write_unlocked(incident->text + offset, length - offset);
	}
}

static int record_show(struct seq_file *file, void *unused)
{
	u64 newest = READ_ONCE(latest_number);
	int i;

	for (i = 1; i <= RECORD_SLOTS; i++) {
		const struct nmiwatch_incident *incident = get_slot(newest + i);

		/* Pairs with record_append(). */
		seq_write(file, incident->text, smp_load_acquire(&incident->length));
	}
	return 0;
}

static void flush_consoles(struct irq_work *work)
{
	if (console_trylock())
		console_unlock();
}

static struct irq_work console_work;

static __printf(1, 2) void log_deferred(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	/* This NMI may have interrupted the holder of the log's lock. */
	if (COMPAT_LOG_IS_LOCKED && in_nmi())
		vprintk(format, args);
	else
		vprintk_emit(0, LOGLEVEL_SCHED, NULL, format, args);
	va_end(args);

	if (COMPAT_LOG_IS_LOCKED)
		irq_work_queue(&console_work);
}

/* Interrupt or NMI context. One whole line, without its newline. */
void nmiwatch_log(struct nmiwatch_channel channel, const char *format, ...)
{
	char line[NMIWATCH_LOG_LINE_SIZE];
	va_list args;
	int length;

	va_start(args, format);
	length = vscnprintf(line, sizeof(line), format, args);
	va_end(args);

	log_deferred("%s%s\n", channel.level, line);
	line_count++;
	WRITE_ONCE(last_line_ns, ktime_get_mono_fast_ns());
	if (channel.is_recorded) {
		line[length] = '\n';
		record_append(line, length + 1);
	}
	if (!in_nmi())
		mark_printed();
}

int nmiwatch_log_init(void)
{
	init_irq_work(&console_work, flush_consoles);
	return proc_create_single(RECORD_FILE, 0400, NULL, record_show) ? 0 : -ENOMEM;
}

void nmiwatch_log_exit(void)
{
	remove_proc_entry(RECORD_FILE, NULL);
	irq_work_sync(&console_work);
}
