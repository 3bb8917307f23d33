// SPDX-License-Identifier: GPL-2.0
/*
 * The source pmu: one cycles event on one CPU. It overflows periodically while
 * the CPU is busy, and the first overflow after the deadline is the expiry.
 *
 * Before the deadline, the CPU's tick restarts the period, so that a healthy CPU
 * takes few NMIs. The period stays short because it counts cycles: a long one
 * would expire late on a CPU that runs below its nominal frequency.
 */

#include <linux/delay.h>
#include <linux/perf_event.h>
#include <linux/timer.h>
#include <asm/apic.h>
#include <asm/tsc.h>

#include "compat/compat.h"
#include "host/policy.h"
#include "host/stats.h"
#include "host/stock_intent.h"
#include "host/stock_watchdog.h"
#include "nmi_timer/deadline.h"
#include "nmi_timer/source.h"

/* The NMI is lost if the counter has advanced by this many periods without one. */
#define MAX_SILENT_PERIODS	3
/* At the nominal frequency. A CPU that is this many times faster overflows between two restarts. */
#define RESTARTS_PER_PERIOD	4
/* Restarts stop this long after an overflow, so that the next one tests the NMI's delivery. */
#define MAX_RESTARTED_PERIODS	10
/* Well below NMIWATCH_VERIFY_MIN_WAIT_MS. */
#define MAX_VERIFY_PERIOD_NS	(8 * NMIWATCH_VERIFY_DELAY_NS)

static struct perf_event *event;
static bool is_enabled;
static u64 max_period_cycles;	/* each overflow doubles the period, up to this */

/* Deferrable, so it causes no interrupt. The interval is written while it is stopped. */
static struct timer_list restart_timer;
static unsigned long restart_interval_jiffies;

/* Written on the event's CPU. */
static u64 checked_count, silent_since_count;
static unsigned long overflow_jiffies;
static bool has_overflowed;	/* in this NMI */
static bool has_overflowed_since_check;
static bool is_throttled;

static void pmu_overflow(struct perf_event *event, struct perf_sample_data *data,
			 struct pt_regs *regs)
{
	/*
	 * Perf throttles an event that overflows often without a tick between.
	 * Resetting its count prevents that, unless the limit is one per tick.
	 */
	if (event->hw.interrupts == U64_MAX)
		WRITE_ONCE(is_throttled, true);
	event->hw.interrupts = 0;
	/* Unthrottled, a period that stayed shorter than the NMI handlers would be a livelock. */
	if (2 * event->hw.sample_period <= READ_ONCE(max_period_cycles))
		event->hw.sample_period *= 2;
	has_overflowed = true;
	WRITE_ONCE(overflow_jiffies, jiffies);
	WRITE_ONCE(has_overflowed_since_check, true);
	atomic64_inc(&nmiwatch_stats.nmis);
}

static u64 ns_to_cycles(u64 ns)
{
	return mul_u64_u32_div(ns, cpu_khz, NSEC_PER_MSEC);
}

static const char *check_scheduled(void)
{
	if (READ_ONCE(event->state) == PERF_EVENT_STATE_ERROR)
		return "other pinned events have taken every counter";
	if (READ_ONCE(is_throttled))
		return "kernel.perf_event_max_sample_rate is too low for it";
	return NULL;
}

/* The steps of perf_event_period(), which sleeps. */
static void restart_period(void)
{
	struct pmu *pmu = event->pmu;

	lockdep_assert_irqs_disabled();
	pmu->pmu_disable(pmu);
	if (event->state == PERF_EVENT_STATE_ACTIVE && !(event->hw.state & PERF_HES_STOPPED)) {
		pmu->stop(event, PERF_EF_UPDATE);
		local64_set(&event->hw.period_left, 0);
		pmu->start(event, PERF_EF_RELOAD);
		silent_since_count = local64_read(&event->count);
	}
	pmu->pmu_enable(pmu);
}

/* On the event's CPU. An expiry is still at most one period after the deadline. */
static void restart_timer_expire(struct timer_list *timer)
{
	unsigned long limit_jiffies = MAX_RESTARTED_PERIODS * RESTARTS_PER_PERIOD *
				      restart_interval_jiffies;
	u64 waited_ns;

	if (READ_ONCE(is_enabled) && jiffies - READ_ONCE(overflow_jiffies) < limit_jiffies &&
	    nmiwatch_deadline_get_remaining_ns(&waited_ns))
		restart_period();
	mod_timer(timer, jiffies + restart_interval_jiffies);
}

/* Only in place of the stock watchdog's counter, which it needs back when we are disabled. */
static const char *pmu_check_support(void)
{
	if (!IS_ENABLED(CONFIG_HARDLOCKUP_DETECTOR_PERF) || !nmiwatch_stock_is_enabled())
		return "the stock watchdog would hold no counter";
	if (!nmiwatch_policy_is_enabled() && !nmiwatch_stock_intent_is_overridden())
		return "the stock watchdog needs the counter";
	return NULL;
}

static bool pmu_open(const struct nmiwatch_output *output, int cpu)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_HARDWARE,
		.config = PERF_COUNT_HW_CPU_CYCLES,
		.size = sizeof(attr),
		.sample_period = ns_to_cycles(NSEC_PER_SEC),
		.pinned = 1,
		/* An event that counts in guests prevents VMs with a mediated PMU. */
		.exclude_guest = 1,
	};

	has_overflowed = false;
	is_throttled = false;
	checked_count = 0;
	silent_since_count = 0;
	/* IRQ-safe, so that deleting it waits for no softirq thread. */
	timer_setup(&restart_timer, restart_timer_expire,
		    TIMER_DEFERRABLE | TIMER_PINNED | TIMER_IRQSAFE);
	event = perf_event_create_kernel_counter(&attr, cpu, NULL, pmu_overflow, NULL);
	return !IS_ERR(event);
}

static void pmu_close(void)
{
	timer_delete_sync(&restart_timer);
	perf_event_release_kernel(event);
}

static void pmu_set_resolution(u64 resolution_ns)
{
	bool is_verifying = resolution_ns <= NMIWATCH_VERIFY_DELAY_NS;

	WRITE_ONCE(max_period_cycles, is_verifying ? ns_to_cycles(MAX_VERIFY_PERIOD_NS) : 0);
	timer_delete_sync(&restart_timer);
	perf_event_period(event, ns_to_cycles(resolution_ns));
	WRITE_ONCE(has_overflowed_since_check, true);

	/* The tick is too coarse for a short period, such as that of the verification. */
	restart_interval_jiffies = nsecs_to_jiffies(resolution_ns / RESTARTS_PER_PERIOD);
	if (!restart_interval_jiffies)
		return;
	restart_timer.expires = jiffies + restart_interval_jiffies;
	add_timer_on(&restart_timer, event->cpu);
}

static const char *pmu_arm(u64 delay_ns)
{
	nmiwatch_deadline_set(delay_ns, event->cpu);
	return check_scheduled();
}

static void pmu_set_enabled(bool enable)
{
	WRITE_ONCE(is_enabled, enable);
}

/* An overflow masks it too, until the NMI that follows at once. */
static bool is_interrupt_masked(void)
{
	if (!(apic->read(APIC_LVTPC) & APIC_LVT_MASKED))
		return false;
	udelay(NMIWATCH_SOURCE_DRAIN_US);
	return apic->read(APIC_LVTPC) & APIC_LVT_MASKED;
}

/* A profiler that programs the MSRs directly can stop the counter without perf's knowledge. */
static const char *pmu_check(void)
{
	const char *failure = check_scheduled();
	u64 count;

	if (failure || event->state != PERF_EVENT_STATE_ACTIVE)
		return failure;
	if (is_interrupt_masked())
		return "LVTPC was masked";

	/* This CPU has run since the last check, at least to take this interrupt. */
	event->pmu->read(event);
	count = local64_read(&event->count);
	if (count == checked_count)
		return "the counter has stopped";
	checked_count = count;

	if (xchg(&has_overflowed_since_check, false))
		silent_since_count = count;
	if (count - silent_since_count > MAX_SILENT_PERIODS * event->hw.sample_period)
		return "the counter overflows without an NMI";
	return NULL;
}

/* The CPU's frequency varies, so overflows only poll the deadline, and are not counted. */
static enum nmiwatch_claim pmu_claim(bool is_unknown_nmi, u64 *waited_ns)
{
	if (!has_overflowed)
		return NMIWATCH_NMI_FOREIGN;
	has_overflowed = false;
	if (!READ_ONCE(is_enabled) || nmiwatch_deadline_get_remaining_ns(waited_ns))
		return NMIWATCH_NMI_FOREIGN;
	return NMIWATCH_NMI_EXPIRED;
}

const struct nmiwatch_clock nmiwatch_clock_pmu = {
	.limitation = "halted, or in an NMI or SMI",
	.counts_cycles = true,
	.check_support = pmu_check_support,
	.open = pmu_open,
	.close = pmu_close,
	.set_resolution = pmu_set_resolution,
	.arm = pmu_arm,
	.set_enabled = pmu_set_enabled,
	.check = pmu_check,
	.claim = pmu_claim,
};

static const char *pmi_open(const struct nmiwatch_clock *clock, int cpu)
{
	return clock->open(NULL, cpu) ? NULL : "perf cannot create a cycles event";
}

/* Perf has already programmed the performance-monitoring interrupt as an NMI. */
const struct nmiwatch_delivery nmiwatch_delivery_pmi = {
	.open = pmi_open,
};
