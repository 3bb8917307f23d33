// SPDX-License-Identifier: GPL-2.0
/* Selects the NMI timer's source, retries those that have failed, and logs the result. */

#include <linux/jiffies.h>
#include <linux/printk.h>
#include <linux/string.h>

#include "host/settings.h"
#include "nmi_timer/nmi_timer.h"
#include "nmi_timer/selection.h"
#include "nmi_timer/sources.h"

#define LINE_SIZE	640

struct source_status {
	const char *failure;	/* the last, or why it is not supported; NULL while it works */
	enum {
		RETRY_ANY_TIME,
		RETRY_SCHEDULED,	/* from @retry_jiffies on */
		RETRY_ON_RESET,		/* the hardware has never delivered its NMI */
	} retry;
	unsigned long retry_jiffies;
	unsigned long opened_jiffies;
	unsigned int failure_count;
	bool has_worked;
};

static struct source_status statuses[NMIWATCH_MAX_SOURCES];

static struct source_status *get_status(const struct nmiwatch_source *source)
{
	return &statuses[source - nmiwatch_sources];
}

/* Closes the source. The next update tries every one, whatever failed before. */
void nmiwatch_selection_reset(void)
{
	const struct nmiwatch_source *source;

	nmiwatch_nmi_timer_close();
	for (source = nmiwatch_sources; source < nmiwatch_sources_end; source++) {
		struct source_status *status = get_status(source);

		WRITE_ONCE(status->failure, NULL);
		status->retry = RETRY_ANY_TIME;
		status->failure_count = 0;
	}
}

static bool is_allowed(const struct nmiwatch_source *source)
{
	unsigned int setting = READ_ONCE(nmiwatch_settings.source);

	if (setting >= NMIWATCH_SOURCE_NAMED)
		return source == &nmiwatch_sources[setting - NMIWATCH_SOURCE_NAMED];
	if (setting == NMIWATCH_SOURCE_HPET)
		return source->clock == &nmiwatch_clock_hpet;
	return setting == NMIWATCH_SOURCE_AUTO &&
	       (!source->clock->is_automatic || source->clock->is_automatic());
}

static bool is_attempt_due(const struct source_status *status)
{
	if (status->retry == RETRY_SCHEDULED)
		return time_after_eq(jiffies, status->retry_jiffies);
	return status->retry == RETRY_ANY_TIME;
}

static void schedule_retry(struct source_status *status, const char *failure)
{
	unsigned int delay_s = nmiwatch_timing_get_retry_s(++status->failure_count,
							   NMIWATCH_SOURCE_MAX_RETRY_S);

	WRITE_ONCE(status->failure, failure);
	status->retry = RETRY_SCHEDULED;
	status->retry_jiffies = jiffies + delay_s * HZ;
}

static void close_failed_source(void)
{
	const struct nmiwatch_source *source = nmiwatch_nmi_timer_get_source();
	const char *failure = nmiwatch_nmi_timer_get_failure();
	struct source_status *status;

	if (!source || !failure)
		return;
	status = get_status(source);
	if (time_after(jiffies, status->opened_jiffies + NMIWATCH_SOURCE_MAX_RETRY_S * HZ))
		status->failure_count = 0;
	schedule_retry(status, failure);
	nmiwatch_nmi_timer_close();
	pr_warn("source %s failed: %s\n", source->name, failure);
}

/* Returns why this host does not support @source on @cpu, or NULL. It has no side effect. */
static const char *check_support(const struct nmiwatch_source *source, int cpu)
{
	const char *failure = source->clock->check_support();

	if (failure || !source->delivery->check_support)
		return failure;
	return source->delivery->check_support(source->clock, cpu);
}

/* For a source that source=auto skips: records whether selecting it by name could work. */
static void record_support(const struct nmiwatch_source *source, int cpu)
{
	struct source_status *status = get_status(source);

	if (status->retry == RETRY_ANY_TIME)
		WRITE_ONCE(status->failure, check_support(source, cpu) ?: "only on request");
}

static bool open_source(const struct nmiwatch_source *source, int cpu)
{
	struct source_status *status = get_status(source);
	const char *failure = check_support(source, cpu);
	bool is_transient;

	if (failure) {
		WRITE_ONCE(status->failure, failure);
		status->retry = RETRY_ANY_TIME;
		return false;
	}

	nmiwatch_nmi_timer_close();
	failure = nmiwatch_nmi_timer_open(source, cpu, &is_transient);
	if (failure) {
		/* Only a failure while running is retried without a delay. */
		status->failure_count = max(status->failure_count, 1U);
		schedule_retry(status, failure);
		if (!is_transient && !status->has_worked)
			status->retry = RETRY_ON_RESET;
		return false;
	}

	WRITE_ONCE(status->failure, NULL);
	status->retry = RETRY_ANY_TIME;
	status->opened_jiffies = jiffies;
	status->has_worked = true;
	return true;
}

/* Leaves the best source that works open on @cpu. Returns false if there is none. */
bool nmiwatch_selection_update(int cpu)
{
	const struct nmiwatch_source *source;

	close_failed_source();
	for (source = nmiwatch_sources; source < nmiwatch_sources_end; source++) {
		if (source == nmiwatch_nmi_timer_get_source()) {
			if (cpu == nmiwatch_nmi_timer_cpu && is_allowed(source) &&
			    !source->clock->check_support())
				return true;
			nmiwatch_nmi_timer_close();
		}
		if (is_allowed(source)) {
			if (is_attempt_due(get_status(source)) && open_source(source, cpu))
				return true;
		} else if (READ_ONCE(nmiwatch_settings.source) == NMIWATCH_SOURCE_AUTO) {
			record_support(source, cpu);
		}
	}
	return false;
}

/* The delay until a source that is better than the open one is due a retry, or LONG_MAX. */
long nmiwatch_selection_get_retry_jiffies(void)
{
	const struct nmiwatch_source *source;
	long delay = LONG_MAX;

	for (source = nmiwatch_sources; source < nmiwatch_sources_end; source++) {
		const struct source_status *status = get_status(source);

		if (source == nmiwatch_nmi_timer_get_source())
			break;
		if (is_allowed(source) && status->retry == RETRY_SCHEDULED)
			delay = min(delay, max_t(long, status->retry_jiffies - jiffies, 1));
	}
	return delay;
}

const char *nmiwatch_selection_get_name(void)
{
	const struct nmiwatch_source *source = nmiwatch_nmi_timer_get_source();

	return source ? source->name : "apic";
}

const char *nmiwatch_selection_get_outcome(const struct nmiwatch_source *source)
{
	if (source == nmiwatch_nmi_timer_get_source())
		return nmiwatch_nmi_timer_get_failure() ?: "verified";
	return READ_ONCE(get_status(source)->failure) ?: "not tried";
}

/* The open source's state, and the failure of each better one. */
static const char *format_reasons(void)
{
	const struct nmiwatch_source *source, *open = nmiwatch_nmi_timer_get_source();
	static char text[LINE_SIZE];
	int length;

	if (READ_ONCE(nmiwatch_settings.source) == NMIWATCH_SOURCE_APIC)
		return "as set";

	length = scnprintf(text, sizeof(text), "%s", open ? "verified" : "");
	for (source = nmiwatch_sources; source < nmiwatch_sources_end; source++) {
		const char *failure = get_status(source)->failure;

		if (source == open)
			break;
		if (failure)
			length += scnprintf(text + length, sizeof(text) - length, "%s%s: %s",
					    length ? "; " : "", source->name, failure);
	}
	return text;
}

/* One line, unless it would repeat the last. */
void nmiwatch_selection_log(void)
{
	const struct nmiwatch_source *source = nmiwatch_nmi_timer_get_source();
	static char line[LINE_SIZE], last_line[LINE_SIZE];

	scnprintf(line, sizeof(line), "source=%s (%s); limitation: %s%s",
		  nmiwatch_selection_get_name(), format_reasons(),
		  source ? "a lockup of all CPUs is not detected while the NMI timer's CPU is " :
			   "no NMI timer: a lockup of all CPUs at once is not detected",
		  source ? source->clock->limitation : "");
	if (strcmp(line, last_line))
		pr_info("%s\n", line);
	strscpy(last_line, line, sizeof(last_line));
}

/* After an update that found none of the sources that kernel.nmiwatch.source names. */
void nmiwatch_selection_log_refusal(void)
{
	pr_err("the requested source cannot be verified (%s)\n", format_reasons());
}
