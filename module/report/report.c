// SPDX-License-Identifier: GPL-2.0
/* A report's text, tracepoints and statistics. The caller holds the scan's lease. */

#include <linux/ktime.h>
#include <linux/ratelimit.h>
#include <linux/sizes.h>

#include "compat/compat.h"
#include "compat/headline.h"
#include "host/comm.h"
#include "host/ipi.h"
#include "host/policy.h"
#include "host/sample.h"
#include "host/stats.h"
#include "host/symbol.h"
#include "host/touch.h"
#include "report/backtrace.h"
#include "report/banner.h"
#include "report/log.h"
#include "report/report.h"

#define CREATE_TRACE_POINTS
#include "report/trace.h"

/* On a large machine the lines for each CPU would leave no space for the stacks in the record. */
#define RECORD_MAX_VERDICTS	16

/* An incident is continued only while its slot of the record has space for a stack. */
#define MIN_FREE_SIZE		SZ_4K

#define PANIC_MAX_LINES		150
/* A stack's heading, its task and its work. */
#define STACK_HEADING_LINES	3

static const char * const verdict_names[] = {
	[NMIWATCH_NO_VERDICT]	= "none",
	[NMIWATCH_IRQS_OFF]	= "irqs-off",
	[NMIWATCH_IRQS_BLOCKED]	= "irqs-blocked",
	[NMIWATCH_TIMER_DEAD]	= "timer-dead",
	[NMIWATCH_NO_RESPONSE]	= "no-response",
	[NMIWATCH_NOT_RUNNING]	= "not-running",
};

static const char * const role_names[] = {
	[NMIWATCH_HOLDER]	= "holder",
	[NMIWATCH_CANDIDATE]	= "candidate",
	[NMIWATCH_STUCK]	= "stuck",
	[NMIWATCH_WAITER]	= "waiter",
	[NMIWATCH_OTHER]	= "other",
};

static const char * const wait_names[] = {
	[NMIWATCH_WAITS_FOR_IPI]	= "ipi",
	[NMIWATCH_WAITS_FOR_SPINLOCK]	= "spinlock",
	[NMIWATCH_WAITS_FOR_RWLOCK]	= "rwlock",
	[NMIWATCH_WAITS_FOR_SEQCOUNT]	= "seqcount",
	[NMIWATCH_WAITS_FOR_BIT_LOCK]	= "bit-lock",
};

static const struct nmiwatch_channel incident_channel = { KERN_WARNING, true };
static const struct nmiwatch_channel warning_channel = { KERN_WARNING, false };

/* Without the flag it would print its count of dropped lines, and wait for the console. */
static struct ratelimit_state warning_limit = {
	.lock = __RAW_SPIN_LOCK_UNLOCKED(warning_limit.lock),
	.interval = NMIWATCH_WARNING_INTERVAL_S * HZ,
	.burst = 10,
	.flags = RATELIMIT_MSG_ON_RELEASE,
};

static unsigned int verdicts_in_report, stacks_in_report;

static const char *get_samples_name(const struct nmiwatch_stall_record *record)
{
	if (record->sample_count < 2)
		return record->sample_count ? "one" : "none";
	return record->same_ip ? "one-instruction" : "loop";
}

/* The module of the innermost frame that is in one, but not of code that was interrupted. */
static noinline int format_module_key(char *text, size_t size, const struct nmiwatch_sample *sample)
{
	unsigned long address = sample->regs.ip;
	struct nmiwatch_symbol symbol;
	unsigned int i;

	for (i = 0; address < MODULES_VADDR && i < sample->depth; i++) {
		if (sample->frame_flags[i] & NMIWATCH_FRAME_INTERRUPTED)
			break;
		if (nmiwatch_sample_is_frame_reliable(sample, i))
			address = nmiwatch_sample_get_frame(sample, i) - 1;
	}
	if (address < MODULES_VADDR || !nmiwatch_symbol_lookup(&symbol, address) || !symbol.module)
		return 0;
	return scnprintf(text, size, " module=%s", symbol.module);
}

static noinline int format_lock_key(char *text, size_t size, unsigned long lock)
{
	struct nmiwatch_symbol symbol;

	/* Without the symbols of data, the lookup would find the function before it. */
	if (!IS_ENABLED(CONFIG_KALLSYMS_ALL) || !nmiwatch_symbol_lookup(&symbol, lock))
		return scnprintf(text, size, " lock=%016lx", lock);
	return scnprintf(text, size, symbol.offset ? " lock=%.64s+%#lx" : " lock=%.64s",
			 symbol.name, symbol.offset);
}

/* The keys that follow action=. */
static void format_optional_keys(char *text, size_t size, int cpu,
				 const struct nmiwatch_stall_record *record)
{
	int length = 0;

	*text = '\0';
	if (record->sample_count)
		length += format_module_key(text, size, nmiwatch_sample_get(cpu));
	if (wait_names[record->waits_for])
		length += scnprintf(text + length, size - length, " waits_for=%s",
				    wait_names[record->waits_for]);
	if (record->lock)
		length += format_lock_key(text + length, size - length, record->lock);
	if (record->steal_ns != NMIWATCH_NEVER)
		scnprintf(text + length, size - length, " steal_ms=%llu",
			  record->steal_ns / NSEC_PER_MSEC);
}

static noinline void print_stall_record(struct nmiwatch_channel channel, const char *kind, int cpu,
					const struct nmiwatch_stall_record *record, bool will_panic)
{
	const struct nmiwatch_sample *sample = nmiwatch_sample_get(cpu);
	char comm[NMIWATCH_ESCAPED_COMM_SIZE], function[128] = "unknown", verdict[24] = "";
	char optional_keys[200];
	pid_t pid = sample->pid;

	if (!record->sample_count) {
		const struct task_struct *task = compat_get_cpu_task(cpu);

		nmiwatch_comm_escape(comm, task->comm);
		pid = task->pid;
	} else {
		nmiwatch_comm_escape(comm, sample->comm);
		snprintf(function, sizeof(function), "%pS", (void *)sample->regs.ip);
		/* Drop the module's name, which follows a space. */
		function[strcspn(function, " ")] = '\0';
	}
	if (record->verdict)
		snprintf(verdict, sizeof(verdict), " verdict=%s", verdict_names[record->verdict]);
	format_optional_keys(optional_keys, sizeof(optional_keys), cpu, record);

	nmiwatch_log(channel,
		     "nmiwatch: %s cpu=%d%s stuck_ms=%llu rcu=%s task=\"%s\" pid=%d function=%s samples=%s action=%s%s",
		     kind, cpu, verdict, record->stuck_ns / NSEC_PER_MSEC, record->rcu_state, comm,
		     pid, function, get_samples_name(record), will_panic ? "panic" : "report",
		     optional_keys);
}

static void print_sample(struct nmiwatch_channel channel, int cpu, bool describes_host)
{
	nmiwatch_banner_print(channel, cpu, describes_host);
	nmiwatch_backtrace_print(channel, cpu);
}

void nmiwatch_report_suspect(int cpu, u64 stuck_ns)
{
	trace_nmiwatch_suspect(cpu, stuck_ns / NSEC_PER_MSEC);
}

/* Returns false if the rate limit has kept it out of the log. */
bool nmiwatch_report_warning(int cpu, const struct nmiwatch_stall_record *record)
{
	nmiwatch_stats.warnings++;
	trace_nmiwatch_warning(cpu, record->stuck_ns / NSEC_PER_MSEC);
	if (!__ratelimit(&warning_limit))
		return false;
	print_stall_record(warning_channel, "warning", cpu, record, false);
	print_sample(warning_channel, cpu, false);
	return true;
}

void nmiwatch_report_begin(void)
{
	verdicts_in_report = 0;
	stacks_in_report = 0;
	nmiwatch_log_begin_incident();
}

bool nmiwatch_report_can_continue(void)
{
	return nmiwatch_log_get_free_size() >= MIN_FREE_SIZE;
}

void nmiwatch_report_verdict(int cpu, const struct nmiwatch_stall_record *record, bool will_panic)
{
	bool is_recorded = verdicts_in_report++ < RECORD_MAX_VERDICTS;
	bool is_shadow = nmiwatch_policy_is_shadow();
	struct nmiwatch_channel channel = { KERN_WARNING, is_recorded };

	/* The running kernel's own headline, so that alerts keep matching. */
	if (!is_shadow && record->verdict != NMIWATCH_NOT_RUNNING) {
		char prefix[48];

		compat_headline_format_prefix(prefix, sizeof(prefix));
		channel.level = KERN_EMERG;
		nmiwatch_log(channel, "%s" COMPAT_HEADLINE "%d", prefix, cpu);
		channel.level = KERN_CRIT;
	}
	print_stall_record(channel, is_shadow ? "shadow" : "lockup", cpu, record, will_panic);
}

void nmiwatch_report_also_stuck(const struct cpumask *cpus)
{
	nmiwatch_log(incident_channel, "nmiwatch: also stuck cpus=%*pbl", cpumask_pr_args(cpus));
}

/* Before a panic. The first stack is the cause's, and is printed whatever its length. */
bool nmiwatch_report_can_add_stack(int cpu)
{
	return !stacks_in_report || nmiwatch_log_get_line_count() + STACK_HEADING_LINES +
	       nmiwatch_backtrace_get_max_line_count(cpu) <= PANIC_MAX_LINES;
}

/* @cpus all have the callers that @cpu has. */
void nmiwatch_report_stack(const struct cpumask *cpus, enum nmiwatch_role role, int cpu)
{
	nmiwatch_log(incident_channel, "nmiwatch: stack cpus=%*pbl role=%s",
		     cpumask_pr_args(cpus), role_names[role]);
	print_sample(incident_channel, cpu, !stacks_in_report++);
}

/* After each report of @cpu. @is_repeat: an earlier report has counted this stall. */
void nmiwatch_report_count(int cpu, const struct nmiwatch_stall_record *record, bool is_repeat)
{
	trace_nmiwatch_lockup(cpu, verdict_names[record->verdict],
			      record->stuck_ns / NSEC_PER_MSEC);
	if (is_repeat)
		return;

	if (record->verdict == NMIWATCH_NOT_RUNNING) {
		nmiwatch_stats.not_running++;
	} else if (nmiwatch_policy_is_shadow()) {
		nmiwatch_stats.shadow_lockups++;
	} else {
		nmiwatch_stats.lockups++;
		nmiwatch_stats.last_lockup_time = ktime_get_real_fast_ns() / NSEC_PER_SEC;
	}
}

void nmiwatch_report_recovery(int cpu, u64 stuck_ns, bool is_logged)
{
	nmiwatch_stats.recoveries++;
	trace_nmiwatch_recovery(cpu, stuck_ns / NSEC_PER_MSEC);
	if (is_logged)
		nmiwatch_log(incident_channel, "nmiwatch: recovered cpu=%d stuck_ms=%llu", cpu,
			     stuck_ns / NSEC_PER_MSEC);
}

void nmiwatch_report_unlogged(unsigned int lockup_count)
{
	nmiwatch_log(warning_channel,
		     "nmiwatch: rate limit: lockups=%u were counted and not logged", lockup_count);
}

/* NMI context, while every CPU is stuck. */
void nmiwatch_report_write_unprinted(void)
{
	/* The UART's driver touches the watchdog, which must not restart this CPU's stall. */
	raw_cpu_write(nmiwatch_mailbox.is_in_handlers, true);
	nmiwatch_touch_save_flag();
	nmiwatch_log_write_unprinted();
	nmiwatch_touch_restore_flag();
	raw_cpu_write(nmiwatch_mailbox.is_in_handlers, false);
}

int nmiwatch_report_init(void)
{
	int err = nmiwatch_log_init();

	if (!err)
		nmiwatch_banner_init();
	return err;
}

void nmiwatch_report_exit(void)
{
	nmiwatch_banner_exit();
	nmiwatch_log_exit();
}
