// SPDX-License-Identifier: GPL-2.0
/* The reference model of latency: it asserts docs/bounds.md, from which bounds.h is generated. */

#include "bounds.h"
#include "nmi_timer/nmi_timer.h"
#include "reference_model.h"
#include "detector/scan_timer.h"

/* The latest time of a report or a panic. */
struct deadline {
	u64 start_ns;		/* NEVER if none is required */
	u64 gap_ns;		/* the gaps between scans that delay it */
	unsigned int percent;	/* BOUND_TICK, BOUND_TICKLESS or BOUND_IDLE */
	bool is_concurrent;
	bool is_polled;
	bool has_nmi_timeout;
};

struct cpu_bounds {
	struct deadline report, panic;
	bool is_reported;	/* in this stall */
	bool has_headline;	/* likewise: a report other than not-running */
	bool is_panic_optional;	/* panics were enabled at about 2 T */
	bool is_exempt;		/* they were enabled later */
	u64 latest_start_ns;	/* the latest that the module may date this stall from */
};

static struct cpu_bounds bounds[NR_CPUS];

static struct {
	u64 time_ns;
	int cpu;
	bool is_in_nmi;
} last_scan;

/* The interval between two scans, if the second is late. */
static struct {
	bool is_open;
	bool is_lost;		/* the module does not count it as stall time */
	int stalled_scanner;	/* or -1 */
	int nmi_timer_cpu;
	u64 nmi_timer_since_ns;	/* since when it can scan, or NEVER */
	u64 standby_since_ns;	/* likewise */
} gap;

/* One scan observes that a CPU has resumed, and the next restarts the time towards a panic. */
static unsigned int scans_until_restart;
static unsigned int report_count;

static u64 percent_to_ns(unsigned int percent)
{
	return scenario->threshold_ms * NSEC_PER_MSEC / 100 * percent;
}

/* Two samples, the panic, and the two sampling rounds of each report wait for an NMI. */
u64 bounds_get_tolerance_ns(void)
{
	return BOUND_TOLERANCE * NSEC_PER_MSEC + (5 + 2 * report_count) * scenario->nmi_latency_ns;
}

static u64 get_deadline_ns(const struct deadline *deadline, unsigned int extra_percent)
{
	unsigned int percent = deadline->percent + extra_percent;

	if (deadline->start_ns == NEVER)
		return NEVER;
	percent += deadline->is_concurrent ? BOUND_CONCURRENT : 0;
	percent += deadline->is_polled ? BOUND_POLLED : 0;
	percent += deadline->has_nmi_timeout ? BOUND_NMI_TIMEOUT : 0;
	return deadline->start_ns + deadline->gap_ns + percent_to_ns(percent) +
	       bounds_get_tolerance_ns();
}

static unsigned int get_panic_percent(void)
{
	return scenario->panic == NMIWATCH_PANIC_AUTO ? BOUND_AUTO_PANIC : 0;
}

/* Records how close to @deadline_ns this scenario has come, to show that @row is tight. */
static void record_usage(enum bound_row row, const struct deadline *deadline, u64 deadline_ns)
{
	if (deadline->start_ns != NEVER)
		outcome.margin_percent[row] =
			min(outcome.margin_percent[row],
			    (s64)(deadline_ns - clock_ns) / (s64)percent_to_ns(1));
}

static enum bound_row get_row(const struct deadline *deadline)
{
	if (deadline->is_concurrent)
		return ROW_CONCURRENT;
	if (deadline->is_polled)
		return ROW_POLLED;
	if (deadline->percent == BOUND_TICK)
		return ROW_TICK;
	return deadline->percent == BOUND_TICKLESS ? ROW_TICKLESS : ROW_IDLE;
}

static bool must_have_scan_timer(const struct cpu *cpu)
{
	return scenario_is_cpu_watched(scenario, cpu->id) && !cpu->is_coming_online;
}

static bool has_stall(const struct cpu *cpu)
{
	return cpu->fault || cpu->is_descheduled;
}

/* Without steal time, a vCPU that takes no NMI cannot be told from a descheduled one. */
static bool is_mistaken_for_descheduled(enum event_type fault)
{
	return fault == IN_NMI && scenario->is_guest && !scenario->has_steal_time;
}

/* Is steal time accumulating that will be excluded from the stall time of @stalled_cpu? */
static bool is_steal_time_pending(const struct cpu *stalled_cpu)
{
	for_each_sim_cpu() {
		if (cpu_is_preempted(cpu) &&
		    (cpu == stalled_cpu ? cpu->is_throttled : cpu_is_waiting_for_lock(stalled_cpu)))
			return true;
	}
	return false;
}

static bool appears_not_running(const struct cpu *cpu)
{
	return cpu->is_descheduled || is_mistaken_for_descheduled(cpu->fault);
}

/* On bare metal a CPU that is not running may be dead, so its veto has a timeout. */
static bool is_panic_vetoed(void)
{
	for_each_sim_cpu() {
		if (appears_not_running(cpu) &&
		    (scenario->is_guest || clock_ns <= get_deadline_ns(&bounds[cpu->id].panic,
								       BOUND_DEAD_CPU_VETO - 100)))
			return true;
	}
	return false;
}

static bool is_panic_required(const struct cpu *cpu)
{
	return model_is_panic_allowed(cpu) && !bounds[cpu->id].is_panic_optional &&
	       cpu->fault != LOCK_WAIT && !cpu->is_descheduled &&
	       (scenario->has_arat || !cpu_takes_pings(cpu)) && !is_panic_vetoed();
}

static void update_since(u64 *since_ns, bool is_true)
{
	if (!is_true)
		*since_ns = NEVER;
	else if (*since_ns == NEVER)
		*since_ns = clock_ns;
}

static void check_takeover(enum bound_row row, u64 since_ns, unsigned int percent)
{
	struct deadline deadline = { max(since_ns, last_scan.time_ns), .percent = percent };
	u64 deadline_ns = get_deadline_ns(&deadline, 0);

	record_usage(row, &deadline, deadline_ns);
	if (clock_ns > deadline_ns)
		require(REPORTS_IN_TIME, false, "no takeover within %u%% of T", percent);
}

/* After every change of a CPU's state. */
void bounds_update_scanners(void)
{
	const struct cpu *last_cpu = &cpus[last_scan.cpu];
	bool can_standby_scan = false;

	for_each_sim_cpu()
		can_standby_scan |= must_have_scan_timer(cpu) && cpu_takes_timers(cpu);
	update_since(&gap.standby_since_ns, can_standby_scan);
	/* A move re-arms the NMI timer. */
	if (gap.nmi_timer_cpu != nmiwatch_nmi_timer_cpu)
		gap.nmi_timer_since_ns = NEVER;
	gap.nmi_timer_cpu = nmiwatch_nmi_timer_cpu;
	update_since(&gap.nmi_timer_since_ns,
		     nmiwatch_nmi_timer_cpu >= 0 && cpu_takes_nmis(&cpus[nmiwatch_nmi_timer_cpu]));

	if (gap.is_open || (last_scan.is_in_nmi ? cpu_takes_nmis(last_cpu) :
						  cpu_takes_timers(last_cpu)))
		return;
	gap.is_open = true;
	gap.stalled_scanner = last_scan.is_in_nmi ? -1 : last_scan.cpu;
}

/* Every event that moves or meets a deadline calls this first. */
void bounds_check_deadlines(void)
{
	if (gap.is_open) {
		check_takeover(ROW_NMI_TIMER_TAKEOVER, gap.nmi_timer_since_ns,
			       BOUND_NMI_TIMER_TAKEOVER);
		check_takeover(ROW_STANDBY_TAKEOVER, gap.standby_since_ns, BOUND_STANDBY_TAKEOVER);
		return;
	}
	for_each_sim_cpu() {
		const struct cpu_bounds *own = &bounds[cpu->id];
		u64 report_ns = get_deadline_ns(&own->report, 0);
		u64 panic_ns = get_deadline_ns(&own->panic, get_panic_percent());
		bool is_reported = appears_not_running(cpu) ? own->is_reported : own->has_headline;

		if (is_steal_time_pending(cpu))
			continue;
		if (clock_ns > report_ns)
			require(REPORTS_IN_TIME, is_reported, "cpu %d: no report by %.3f ms",
				cpu->id, (report_ns - BOOT_NS) / 1e6);
		if (clock_ns > panic_ns && is_panic_required(cpu))
			require(PANICS_IN_TIME, false, "cpu %d: no panic by %.3f ms", cpu->id,
				(panic_ns - BOOT_NS) / 1e6);
	}
}

static void add_gap(struct deadline *deadline, unsigned int extra_percent, bool is_own)
{
	unsigned int harmless_percent = BOUND_TICK + extra_percent - BOUND_HARMLESS_GAP;
	bool is_dated = (deadline->percent == BOUND_TICK || is_own) && !deadline->is_polled;

	if (deadline->start_ns >= clock_ns ||
	    (is_dated && !gap.is_lost &&
	     clock_ns <= deadline->start_ns + percent_to_ns(harmless_percent)))
		return;
	deadline->gap_ns += clock_ns - max(last_scan.time_ns, deadline->start_ns);
}

static void close_gap(void)
{
	gap.is_lost |= clock_ns - last_scan.time_ns > percent_to_ns(MAX_COUNTED_PAUSE_PERCENT);
	for_each_sim_cpu() {
		struct cpu_bounds *own = &bounds[cpu->id];

		add_gap(&own->report, 0, cpu->id == gap.stalled_scanner);
		add_gap(&own->panic, get_panic_percent(), cpu->id == gap.stalled_scanner);
		if (own->latest_start_ns != NEVER &&
		    last_scan.time_ns <= own->latest_start_ns + percent_to_ns(BOUND_POLLED) +
					 bounds_get_tolerance_ns())
			own->latest_start_ns += clock_ns - last_scan.time_ns;
	}
	gap.is_open = false;
	gap.is_lost = false;
}

void bounds_begin_scan(void)
{
	bounds_check_deadlines();
	if (gap.is_open)
		close_gap();
	scans_until_restart -= !!scans_until_restart;
	last_scan = (typeof(last_scan)) { clock_ns, current_cpu, current_in_nmi };
}

/* No CPU can scan for @duration_ns, and the interval may not count as stall time. */
void bounds_lose_interval(u64 duration_ns)
{
	bounds_check_deadlines();
	gap.is_open = true;
	gap.is_lost = true;
	if (gap.nmi_timer_since_ns != NEVER)
		gap.nmi_timer_since_ns = clock_ns + duration_ns;
	if (gap.standby_since_ns != NEVER)
		gap.standby_since_ns = clock_ns + duration_ns;
}

/* The scan in progress stops, and may lose its lease. */
void bounds_discard_scan(void)
{
	bounds_lose_interval(BOUND_LEASE * NSEC_PER_MSEC);
}

/* If no standby has replaced the scanner, its scan completes now. */
void bounds_resume_scan(const struct cpu *cpu)
{
	if (cpu->id == nmiwatch_scan_timer_get_scanner() && gap.standby_since_ns != NEVER)
		gap.standby_since_ns = clock_ns;
}

static bool has_timer_fault(const struct cpu *cpu)
{
	return cpu->fault == TIMER_MASKED || cpu->fault == STORM;
}

static u64 get_start_ns(const struct cpu *cpu)
{
	if (!has_stall(cpu))
		return NEVER;
	/* Without a scan timer, only RCU shows that a CPU must run. */
	if (!must_have_scan_timer(cpu) && !cpu_is_rcu_watching(cpu))
		return NEVER;
	if (cpu->is_descheduled)
		return clock_ns;
	if (has_timer_fault(cpu))
		return max_t(u64, cpu->timers->expires_next, clock_ns);
	if (cpu->fault == AFTER_OVERRUN)
		return max_t(u64, cpu->timers->expires_next + cpu->timers->max_hang_time, clock_ns);
	return clock_ns;
}

static unsigned int get_base_percent(const struct cpu *cpu)
{
	if (has_timer_fault(cpu) && !cpu->is_descheduled)
		return BOUND_TICK;
	if (cpu->workload == WORKLOAD_TICKING && cpu->fault != IN_TIMER_CALLBACK)
		return BOUND_TICK;
	return cpu_is_rcu_watching(cpu) ? BOUND_TICKLESS : BOUND_IDLE;
}

static void mark_concurrent_stalls(void)
{
	int stalled_count = 0;

	for_each_sim_cpu()
		stalled_count += has_stall(cpu) || model_is_suspect(cpu);
	for_each_sim_cpu() {
		bounds[cpu->id].report.is_concurrent |= stalled_count > 1;
		bounds[cpu->id].panic.is_concurrent |= stalled_count > 1;
	}
}

/* When a fault of @cpu begins or ends, and when it is descheduled or resumed. */
static void restart_deadlines(const struct cpu *cpu, bool is_polled)
{
	struct cpu_bounds *own = &bounds[cpu->id];

	own->report = (struct deadline) {
		.start_ns = get_start_ns(cpu),
		.percent = get_base_percent(cpu),
		.is_polled = is_polled || model_is_touch_polled(cpu),
	};
	own->report.is_concurrent = scans_until_restart;
	own->report.is_polled |= scans_until_restart && scenario->has_steal_time;
	own->panic = own->report;
	own->panic.is_polled |= scans_until_restart;
	own->is_exempt = false;
	if (own->latest_start_ns == NEVER && own->report.start_ns != NEVER)
		own->latest_start_ns = own->report.start_ns +
				       percent_to_ns(own->report.percent - 100);
	mark_concurrent_stalls();
	bounds_update_scanners();
}

static void restart_deadline(struct deadline *deadline, bool is_polled)
{
	if (deadline->start_ns < clock_ns) {
		deadline->start_ns = clock_ns;
		deadline->gap_ns = 0;
	}
	deadline->is_polled |= is_polled;
}

/* The other CPUs may have waited for its locks, so only their time towards a panic restarts. */
static void restart_panic_deadlines(void)
{
	scans_until_restart = 2;
	for_each_sim_cpu() {
		restart_deadline(&bounds[cpu->id].panic, true);
		bounds[cpu->id].is_exempt = false;
	}
}

void bounds_begin_fault(const struct cpu *cpu)
{
	restart_deadlines(cpu, false);
}

void bounds_end_fault(const struct cpu *cpu, enum event_type fault)
{
	if (is_mistaken_for_descheduled(fault))
		restart_panic_deadlines();
	restart_deadlines(cpu, false);
}

void bounds_deschedule_cpu(const struct cpu *cpu)
{
	if (!cpu->is_throttled) {
		/* If a stall has just ended, it may have taken an interrupt since. */
		if (!cpu->fault)
			bounds[cpu->id].latest_start_ns = NEVER;
		restart_deadlines(cpu, cpu->fault);
		bounds[cpu->id].report.has_nmi_timeout =
			per_cpu(steal_time.steal, cpu->id) ||
			(cpu->lock_holder && per_cpu(steal_time.steal, cpu->lock_holder->id));
		return;
	}
	mark_concurrent_stalls();
	bounds_update_scanners();
}

static void add_steal_time(struct deadline *deadline, u64 steal_ns)
{
	deadline->gap_ns += steal_ns;
	deadline->is_polled = true;
}

void bounds_resume_cpu(const struct cpu *resumed_cpu)
{
	restart_panic_deadlines();
	for_each_sim_cpu() {
		if (!cpu_is_preempted(resumed_cpu) ||
		    (cpu != resumed_cpu && !cpu_is_waiting_for_lock(cpu)))
			continue;
		add_steal_time(&bounds[cpu->id].report, resumed_cpu->descheduled_ns);
		add_steal_time(&bounds[cpu->id].panic, resumed_cpu->descheduled_ns);
	}
	if (resumed_cpu->is_throttled)
		bounds_update_scanners();
	else
		restart_deadlines(resumed_cpu, true);
}

void bounds_record_touch(const struct cpu *cpu)
{
	struct cpu_bounds *own = &bounds[cpu->id];

	restart_deadline(&own->report, model_is_touch_polled(cpu));
	restart_deadline(&own->panic, model_is_touch_polled(cpu));
	own->is_exempt = false;
}

/* Stock checks a stall once, by 2 T. So a stall that has passed 2 T must not panic. */
void bounds_enable_panics(const struct cpu *cpu, u64 stalled_ns)
{
	struct cpu_bounds *own = &bounds[cpu->id];

	own->is_panic_optional = stalled_ns >= percent_to_ns(200);
	own->is_exempt = !gap.is_open && clock_ns > get_deadline_ns(&own->panic, BOUND_AUTO_PANIC);
	own->panic.is_polled = true;
}

bool bounds_is_exempt(const struct cpu *cpu)
{
	return bounds[cpu->id].is_exempt;
}

void bounds_record_report(const struct cpu *cpu, enum nmiwatch_verdict verdict)
{
	struct cpu_bounds *own = &bounds[cpu->id];

	if (!own->is_reported && !own->report.gap_ns && !gap.is_open &&
	    !is_steal_time_pending(cpu))
		record_usage(get_row(&own->report), &own->report, get_deadline_ns(&own->report, 0));
	report_count++;
	own->is_reported = true;
	own->has_headline |= verdict != NMIWATCH_NOT_RUNNING;
}

void bounds_record_recovery(const struct cpu *cpu)
{
	bounds[cpu->id].is_reported = false;
	bounds[cpu->id].has_headline = false;
	/* It has taken an interrupt between two stalls, which the model counts as one. */
	if (cpu->is_descheduled)
		bounds[cpu->id].latest_start_ns = NEVER;
}

/* Returns the latest time that the module may date the stall from, or NEVER. */
u64 bounds_end_stall(const struct cpu *cpu)
{
	struct cpu_bounds *own = &bounds[cpu->id];
	u64 latest_start_ns = own->latest_start_ns;

	own->is_reported = false;
	own->has_headline = false;
	own->is_panic_optional = false;
	own->latest_start_ns = NEVER;
	return latest_start_ns;
}

void bounds_reset(void)
{
	scans_until_restart = 0;
	report_count = 0;
	last_scan = (typeof(last_scan)) { .time_ns = clock_ns };
	gap = (typeof(gap)) { .nmi_timer_since_ns = NEVER, .standby_since_ns = NEVER };
	for (int row = 0; row < ROW_COUNT; row++)
		outcome.margin_percent[row] = S64_MAX;
	for_each_sim_cpu()
		bounds[cpu->id] = (struct cpu_bounds) {
			.report.start_ns = NEVER,
			.panic.start_ns = NEVER,
			.latest_start_ns = NEVER,
		};
}
