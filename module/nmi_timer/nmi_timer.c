// SPDX-License-Identifier: GPL-2.0
/*
 * The NMI timer, of which the machine has one. Every scan re-arms it, so it
 * expires only when no scan timer runs, and its NMI then runs the scan.
 *
 *	CLOSED -> VERIFYING -> VERIFIED -> RUNNING -> HALTED -> CLOSED
 *
 * What must run on its CPU is sent there by IPI: a work item could be starved.
 */

#include <linux/cpu.h>
#include <linux/delay.h>
#include <linux/ktime.h>

#include "compat/compat.h"
#include "host/ipi.h"
#include "host/stats.h"
#include "host/update.h"
#include "nmi_timer/nmi_timer.h"

#define VERIFY_SUCCESSES	3
#define VERIFY_ATTEMPTS		24
/* Between two checks. More than this is a faulty line, not a glitch or a backtrace. */
#define MAX_POSSIBLE_GLITCHES	1000

enum phase { CLOSED, VERIFYING, VERIFIED, RUNNING, HALTED };

int nmiwatch_nmi_timer_cpu = -1;

static const struct nmiwatch_source *source;
static enum phase phase;
static const char *failure;

/* Bit 0 is held across arm() and check(). A caller that finds it held skips its own call. */
static unsigned long busy;
static u64 armed_ns;

/* Written on the timer's CPU. */
static unsigned int last_perf_nmi_count, possible_glitch_count;
static struct {
	const char *failure;
	unsigned int non_perf_nmi_count;
	bool has_expired;
} attempt;

static const char no_nmi_failure[] =
	"no NMI within " __stringify(NMIWATCH_VERIFY_MAX_WAIT_MS) " ms of arming it";
static const char foreign_nmi_failure[] = "NMIs arrive while it is disabled";

static void run_on_timer_cpu(smp_call_func_t function, void *argument)
{
	smp_call_function_single(nmiwatch_nmi_timer_cpu, function, argument, true);
}

/* Any context. The control layer then closes the source, and opens the best one. */
static void fail_source(const char *reason)
{
	if (cmpxchg(&failure, NULL, reason))
		return;
	source->clock->set_enabled(false);
	nmiwatch_update_request();
}

static const char *arm_source(u64 delay_ns)
{
	const char *reason = source->delivery->check_line ? source->delivery->check_line() : NULL;
	u64 now_ns = ktime_get_mono_fast_ns();

	reason = reason ?: source->clock->arm(delay_ns);
	smp_store_release(&armed_ns, now_ns); /* Pairs with nmiwatch_nmi_timer_claim(). */
	return reason;
}

static bool try_lock_running_source(void)
{
	if (test_and_set_bit_lock(0, &busy))
		return false;
	/* Pairs with nmiwatch_nmi_timer_start(). */
	if (smp_load_acquire(&phase) == RUNNING && !READ_ONCE(failure))
		return true;
	clear_bit_unlock(0, &busy);
	return false;
}

static void unlock_source(const char *new_failure)
{
	if (new_failure)
		fail_source(new_failure);
	clear_bit_unlock(0, &busy);
}

void nmiwatch_nmi_timer_rearm(u64 delay_ns)
{
	lockdep_assert_irqs_disabled();
	if (READ_ONCE(nmiwatch_nmi_timer_cpu) >= 0 && try_lock_running_source())
		unlock_source(arm_source(delay_ns));
}

/* In every scan timer: the timer's own CPU checks what no other CPU can read. */
void nmiwatch_nmi_timer_check(void)
{
	const char *reason;

	lockdep_assert_irqs_disabled();
	/* Closing needs an IPI to this CPU, so the source stays open. */
	if (READ_ONCE(nmiwatch_nmi_timer_cpu) != smp_processor_id() ||
	    smp_load_acquire(&phase) != RUNNING) /* Pairs with nmiwatch_nmi_timer_start(). */
		return;

	WRITE_ONCE(possible_glitch_count, 0);
	reason = source->delivery->check ? source->delivery->check() : NULL;
	reason = reason ?: source->clock->check();
	if (reason)
		fail_source(reason);
}

static bool is_perf_nmi(void)
{
	unsigned int last_count = last_perf_nmi_count;

	last_perf_nmi_count = this_cpu_read(irq_stat.COMPAT_IRQS_PERF);
	return last_perf_nmi_count != last_count;
}

static void connect_source(void *is_connected)
{
	if (source->delivery->connect)
		source->delivery->connect(is_connected);
}

/* @may_be_unknown: the NMI has served no request of ours. */
bool nmiwatch_nmi_timer_claim(bool may_be_unknown, struct nmiwatch_expiry *expiry)
{
	enum phase current_phase = READ_ONCE(phase);
	enum nmiwatch_claim claim;
	bool is_unknown_nmi;

	if (current_phase == CLOSED)
		return false;

	/* Of the other handlers, only perf's shows that it has claimed an NMI. */
	is_unknown_nmi = !is_perf_nmi() && may_be_unknown;
	if (current_phase == VERIFYING && is_unknown_nmi)
		WRITE_ONCE(attempt.non_perf_nmi_count, attempt.non_perf_nmi_count + 1);

	expiry->armed_ns = smp_load_acquire(&armed_ns); /* Pairs with arm_source(). */
	if (source->delivery->claim)
		claim = source->delivery->claim(source->clock, is_unknown_nmi, &expiry->waited_ns);
	else
		claim = source->clock->claim(is_unknown_nmi, &expiry->waited_ns);

	if (claim == NMIWATCH_NMI_FOREIGN)
		return false;
	if (claim == NMIWATCH_NMI_POSSIBLE_GLITCH &&
	    ++possible_glitch_count <= MAX_POSSIBLE_GLITCHES)
		return true;

	if (!source->clock->counts_cycles)
		atomic64_inc(&nmiwatch_stats.nmis);
	if (claim == NMIWATCH_NMI_INTERMEDIATE)
		return true;
	if (claim != NMIWATCH_NMI_EXPIRED) {
		connect_source(NULL);
		fail_source("another device or driver has raised its NMI");
	} else if (current_phase == VERIFYING) {
		WRITE_ONCE(attempt.has_expired, true);
	} else {
		expiry->has_expired = current_phase == RUNNING;
	}
	return true;
}

/* For a panic, so it takes no lock and cannot be undone. */
void nmiwatch_nmi_timer_halt(void)
{
	if (cmpxchg(&phase, RUNNING, HALTED) != RUNNING)
		return;
	source->clock->set_enabled(false);
	if (source->delivery->halt)
		source->delivery->halt();
}

static void begin_attempt(void *is_enabled)
{
	is_perf_nmi();
	WRITE_ONCE(attempt.non_perf_nmi_count, 0);
	WRITE_ONCE(attempt.has_expired, false);
	attempt.failure = arm_source(NMIWATCH_VERIFY_DELAY_NS);
	source->clock->set_enabled(is_enabled && !attempt.failure);
}

static void end_attempt(void *unused)
{
	source->clock->set_enabled(false);
}

static void spend_cycles(void *unused)
{
	udelay(NMIWATCH_VERIFY_POLL_US);
}

static const char *run_attempt(bool is_enabled, unsigned int timeout_ms)
{
	ktime_t timeout;

	/* For every attempt, since a counter whose NMI was lost does not overflow again. */
	if (source->clock->set_resolution)
		source->clock->set_resolution(NMIWATCH_VERIFY_DELAY_NS);
	run_on_timer_cpu(begin_attempt, is_enabled ? &attempt : NULL);

	/* The CPU stays idle, to verify that the NMI wakes it, unless the clock needs cycles. */
	timeout = ktime_add_ms(ktime_get(), timeout_ms);
	while (!attempt.failure && !READ_ONCE(attempt.has_expired) &&
	       ktime_before(ktime_get(), timeout)) {
		if (source->clock->counts_cycles)
			run_on_timer_cpu(spend_cycles, NULL);
		else
			usleep_range(NMIWATCH_VERIFY_POLL_US, 2 * NMIWATCH_VERIFY_POLL_US);
	}
	run_on_timer_cpu(end_attempt, NULL);
	return attempt.failure ?: READ_ONCE(failure);
}

/* Any NMI after the deadline is claimed as an expiry, so one of perf's verifies nothing. */
static const char *verify_expiry(void)
{
	unsigned int timeout_ms = NMIWATCH_VERIFY_MIN_WAIT_MS, success_count = 0, i;

	for (i = 0; i < VERIFY_ATTEMPTS && timeout_ms <= NMIWATCH_VERIFY_MAX_WAIT_MS; i++) {
		const char *reason = run_attempt(true, timeout_ms);

		if (reason)
			return reason;
		if (!READ_ONCE(attempt.has_expired))
			timeout_ms *= 3;
		else if (source->clock->counts_cycles || READ_ONCE(attempt.non_perf_nmi_count))
			success_count++;
		if (success_count == VERIFY_SUCCESSES)
			return NULL;
	}
	return no_nmi_failure;
}

static const char *verify_silence(void)
{
	int i;

	for (i = 0; i < VERIFY_SUCCESSES; i++) {
		const char *reason = run_attempt(false, NMIWATCH_VERIFY_QUIET_MS);

		if (reason || !READ_ONCE(attempt.non_perf_nmi_count))
			return reason;
	}
	return foreign_nmi_failure;
}

static void halt_source(void *unused)
{
	WRITE_ONCE(phase, HALTED);
}

static void disable_source(void *unused)
{
	source->clock->set_enabled(false);
	connect_source(NULL);
}

static void mark_closed(void *unused)
{
	WRITE_ONCE(phase, CLOSED);
}

void nmiwatch_nmi_timer_close(void)
{
	might_sleep();
	if (nmiwatch_nmi_timer_cpu < 0)
		return;

	/* If that CPU is stuck, this waits while the timer still runs. */
	run_on_timer_cpu(halt_source, NULL);
	smp_mb(); /* Pairs with try_lock_running_source(): it sees HALTED, or we see its bit. */
	while (test_bit(0, &busy))
		usleep_range(NMIWATCH_VERIFY_POLL_US, 2 * NMIWATCH_VERIFY_POLL_US);

	/* An NMI that is in flight must still be claimed. */
	run_on_timer_cpu(disable_source, NULL);
	if (source->delivery->unroute)
		source->delivery->unroute();
	usleep_range(NMIWATCH_SOURCE_DRAIN_US, 2 * NMIWATCH_SOURCE_DRAIN_US);
	run_on_timer_cpu(mark_closed, NULL);

	source->clock->close();
	if (source->delivery->close)
		source->delivery->close();
	WRITE_ONCE(nmiwatch_nmi_timer_cpu, -1);
}

static void begin_verification(void *unused)
{
	is_perf_nmi();
	possible_glitch_count = 0;
	WRITE_ONCE(phase, VERIFYING);
	connect_source(&attempt);
}

/**
 * nmiwatch_nmi_timer_open() - open a source, and verify it with real NMIs
 * @new_source: the source
 * @cpu: the CPU that takes its NMIs
 * @is_transient: set on failure; false if the hardware does not deliver as expected
 *
 * Return: the reason for the failure, or NULL.
 */
const char *nmiwatch_nmi_timer_open(const struct nmiwatch_source *new_source, int cpu,
				    bool *is_transient)
{
	const char *reason;

	might_sleep();
	WARN_ON_ONCE(phase != CLOSED);

	*is_transient = true;
	reason = new_source->delivery->open(new_source->clock, cpu);
	if (reason)
		return reason;

	WRITE_ONCE(source, new_source);
	WRITE_ONCE(failure, NULL);
	WRITE_ONCE(nmiwatch_nmi_timer_cpu, cpu);
	run_on_timer_cpu(begin_verification, NULL);

	reason = source->delivery->route ? source->delivery->route() : NULL;
	reason = reason ?: verify_expiry() ?: verify_silence();
	*is_transient = reason != no_nmi_failure && reason != foreign_nmi_failure;
	if (reason)
		nmiwatch_nmi_timer_close();
	else
		WRITE_ONCE(phase, VERIFIED);
	smp_call_function_single(cpu, nmiwatch_ipi_end_claim, NULL, true);
	return reason;
}

static void start_source(void *delay_ns)
{
	const char *reason = arm_source(*(u64 *)delay_ns);

	if (reason) {
		fail_source(reason);
		return;
	}
	source->clock->set_enabled(true);
	smp_store_release(&phase, RUNNING); /* Pairs with try_lock_running_source(). */
}

/* After opening it, and whenever @timing changes. */
void nmiwatch_nmi_timer_start(const struct nmiwatch_timing *timing)
{
	static u64 resolution_ns;
	u64 delay_ns = timing->nmi_timer_delay_ns;
	bool is_new = READ_ONCE(phase) == VERIFIED;

	might_sleep();
	if (nmiwatch_nmi_timer_cpu < 0)
		return;

	if (source->clock->set_resolution && (is_new || resolution_ns != timing->nmi_resolution_ns))
		source->clock->set_resolution(timing->nmi_resolution_ns);
	resolution_ns = timing->nmi_resolution_ns;
	if (is_new)
		run_on_timer_cpu(start_source, &delay_ns);
}

const struct nmiwatch_source *nmiwatch_nmi_timer_get_source(void)
{
	return READ_ONCE(nmiwatch_nmi_timer_cpu) >= 0 ? READ_ONCE(source) : NULL;
}

/* Why the open source has stopped working, or NULL. */
const char *nmiwatch_nmi_timer_get_failure(void)
{
	return READ_ONCE(failure);
}
