// SPDX-License-Identifier: GPL-2.0
/*
 * The reference model. It replaces report.c, and checks the module's reports
 * and actions against the simulated events; bounds_model.c checks their latency.
 * Its constants come from the documentation, never from core/timing.h.
 */

#include "host/heartbeat.h"
#include "reference_model.h"
#include "report/report.h"

#define MAX_TICK_NS	(10 * NSEC_PER_MSEC)

/* A whole stall, regardless of touches and pauses. */
struct stall_interval {
	u64 began_ns;
	u64 earliest_start_ns;	/* that the module may date it from */
	u64 latest_start_ns;	/* likewise */
	u64 ended_ns;		/* or 0 */
};

/* The reference state of one CPU. A stall lasts until the CPU has served its timers. */
struct cpu_model {
	u64 stalled_since_ns;	/* or NEVER; advanced by touches and long pauses */
	u64 longest_ns;		/* of its stalls since it last recovered from a report */
	u64 descheduled_at_ns;	/* as observable by a scan */
	u64 excluded_ns;	/* of this stall, while descheduled */
	u64 sampled_at_ns;	/* its stall time at the last sample */
	u64 reported_stuck_ns;	/* in the last report of this stall */
	unsigned int reported_verdicts;	/* in this stall, as bits */
	unsigned int verdicts;	/* the correct ones, as bits */
	bool has_own_fault;	/* this stall includes a fault of its own */
	bool is_reported_not_running;	/* since it was last descheduled */
	bool is_counted;	/* as a lockup, since its last recovery */
	bool may_recover;	/* it has been interrupted, free of faults, since a stall of T */

	struct stall_interval current;
	struct stall_interval ended;	/* the last of T or more, until its recovery line */
};

struct outcome outcome;
bool is_tracing;

static struct cpu_model models[NR_CPUS];
static u64 threshold_ns, longest_ever_ns, last_scan_ns;
static u64 veto_ended_ns;	/* when a vCPU that was reported as not running last resumed */
static bool is_always_healthy;

/* True for the first violation, which ends the scenario. */
bool evaluate_property(enum property property, bool holds)
{
	if (machine_is_stopped())
		return false;
	outcome.tested |= BIT(property);
	if (holds)
		return false;
	trace("violation");
	outcome.is_violated = true;
	outcome.property = property;
	machine_stop();
	return true;
}

/* Includes the latency of an interrupt that is in flight when the stall begins. */
static u64 get_stalled_ns(const struct cpu_model *model)
{
	if (model->stalled_since_ns == NEVER)
		return 0;
	return clock_ns - model->stalled_since_ns + 2 * scenario->irq_latency_ns;
}

static u64 update_longest_ns(struct cpu_model *model)
{
	model->longest_ns = max(model->longest_ns, get_stalled_ns(model));
	longest_ever_ns = max(longest_ever_ns, model->longest_ns);
	return model->longest_ns;
}

static void begin_stall(const struct cpu *cpu)
{
	struct cpu_model *model = &models[cpu->id];
	u64 earliest_start_ns = clock_ns;

	is_always_healthy = false;
	profile_model_begin_stall(cpu);
	if (model->stalled_since_ns != NEVER)
		return;
	/* Two stalls with no scan between them can merge. */
	if (model->current.ended_ns >= last_scan_ns)
		earliest_start_ns = model->current.earliest_start_ns;
	/* A tickless loop in the kernel is silent before its stall too. */
	if (cpu->has_ever_looped_in_kernel)
		earliest_start_ns = min(earliest_start_ns, last_scan_ns - threshold_ns / 10);
	model->current = (struct stall_interval) { clock_ns, earliest_start_ns, NEVER };
	model->stalled_since_ns = clock_ns;
}

/* The stall time at which the settings call for a panic, shadow mode apart; or 0. */
static u64 get_panic_delay_ns(void)
{
	if (scenario->panic == NMIWATCH_PANIC_AUTO)
		return scenario->is_stock_enabled && hardlockup_panic ? 2 * threshold_ns : 0;
	return scenario->panic == NMIWATCH_PANIC_ALWAYS ? threshold_ns : 0;
}

bool model_is_panic_allowed(const struct cpu *cpu)
{
	return get_panic_delay_ns() && !scenario_is_shadow(scenario) &&
	       scenario_is_cpu_watched(scenario, cpu->id);
}

/* Can only the flag, which has no timestamp, show a touch of @cpu? */
bool model_is_touch_polled(const struct cpu *cpu)
{
	return per_cpu(touch_flag, cpu->id) &&
	       (!scenario->has_kprobes || scenario_has_event(scenario, MISSED_TOUCHES));
}

bool model_is_suspect(const struct cpu *cpu)
{
	return models[cpu->id].stalled_since_ns != NEVER;
}

void model_begin_scan(void)
{
	bounds_begin_scan();
	steal_model_begin_scan();
	profile_model_begin_scan();
	/* No NMI can time out while no CPU scans. */
	if (clock_ns - last_scan_ns > threshold_ns / 100 * MAX_COUNTED_PAUSE_PERCENT) {
		for_each_sim_cpu()
			models[cpu->id].descheduled_at_ns = clock_ns;
	}
	last_scan_ns = clock_ns;
}

static unsigned int get_expected_verdicts(enum event_type fault)
{
	switch (fault) {
	case IN_NMI:
		return BIT(scenario->is_guest && !scenario->has_steal_time ? NMIWATCH_NOT_RUNNING
									   : NMIWATCH_NO_RESPONSE);
	case VECTORS_BLOCKED:
		return BIT(NMIWATCH_IRQS_BLOCKED);
	case TIMER_MASKED:
	case STORM:
		return BIT(NMIWATCH_TIMER_DEAD);
	default:
		return BIT(NMIWATCH_IRQS_OFF);
	}
}

void model_begin_fault(const struct cpu *cpu)
{
	struct cpu_model *model = &models[cpu->id];

	trace("cpu %d: fault begins", cpu->id);
	begin_stall(cpu);
	model->has_own_fault = cpu->fault != LOCK_WAIT;
	model->verdicts |= get_expected_verdicts(cpu->fault);
	bounds_begin_fault(cpu);
}

void model_end_fault(const struct cpu *cpu, enum event_type fault)
{
	trace("cpu %d: fault ends", cpu->id);
	bounds_end_fault(cpu, fault);
	profile_model_end_fault(cpu);
	roles_model_end_fault();
}

/* @cpu has taken an interrupt while it has no fault. */
void model_record_interrupt(const struct cpu *cpu)
{
	struct cpu_model *model = &models[cpu->id];

	model->may_recover |= update_longest_ns(model) >= threshold_ns;
}

void model_end_stall(const struct cpu *cpu)
{
	struct cpu_model *model = &models[cpu->id];
	u64 latest_start_ns = bounds_end_stall(cpu);

	model_record_interrupt(cpu);
	profile_model_end_stall(cpu);
	model->current.ended_ns = clock_ns;
	model->current.latest_start_ns = latest_start_ns;
	if (model->may_recover && clock_ns - model->current.began_ns >= threshold_ns / 100 * 99 &&
	    model->ended.ended_ns < last_scan_ns)
		model->ended = model->current;
	model->stalled_since_ns = NEVER;
	model->excluded_ns = 0;
	model->has_own_fault = false;
}

void model_record_touch(const struct cpu *cpu)
{
	struct cpu_model *model = &models[cpu->id];

	trace("cpu %d: touch", cpu->id);
	bounds_check_deadlines();
	update_longest_ns(model);
	model->stalled_since_ns = max(model->stalled_since_ns, clock_ns);
	model->excluded_ns = 0;
	bounds_record_touch(cpu);
	steal_model_record_touch(cpu);
}

void model_deschedule_cpu(const struct cpu *cpu)
{
	struct cpu_model *model = &models[cpu->id];

	trace("cpu %d: descheduled", cpu->id);
	begin_stall(cpu);
	model->descheduled_at_ns = clock_ns;
	model->verdicts |= BIT(NMIWATCH_NOT_RUNNING);
	bounds_deschedule_cpu(cpu);
}

void model_resume_cpu(const struct cpu *cpu)
{
	struct cpu_model *model = &models[cpu->id];
	u64 descheduled_ns = clock_ns - model->descheduled_at_ns;

	trace("cpu %d: resumed", cpu->id);
	bounds_resume_cpu(cpu);
	profile_model_resume_cpu(cpu);
	if (model->is_reported_not_running && scenario->is_guest)
		veto_ended_ns = clock_ns;
	model->is_reported_not_running = false;
	model->may_recover |= cpu->fault == STORM && (u64)cpu->timers->expires_next > clock_ns;

	/*
	 * An interval that ends before its verdict is due may count as stall time.
	 * Of a longer one, only the part after the last sample may count.
	 */
	if (descheduled_ns > get_panic_delay_ns() + threshold_ns / 100 * 60 &&
	    clock_ns - last_scan_ns < threshold_ns / 10)
		model->excluded_ns += descheduled_ns - threshold_ns / 40;
}

void model_record_pause(u64 duration_ns)
{
	trace("pause");
	bounds_lose_interval(duration_ns);
	for_each_sim_cpu() {
		struct cpu_model *model = &models[cpu->id];

		if (cpu->is_offline)
			continue;
		begin_stall(cpu);
		model->descheduled_at_ns += duration_ns;
		if (duration_ns > threshold_ns / 100 * MAX_COUNTED_PAUSE_PERCENT)
			model->stalled_since_ns += duration_ns;
	}
}

/* Before kernel.hardlockup_panic becomes 1. */
void model_enable_stock_panic(void)
{
	trace("hardlockup_panic=1");
	bounds_check_deadlines();
	if (scenario->panic != NMIWATCH_PANIC_AUTO)
		return;
	for_each_sim_cpu()
		bounds_enable_panics(cpu, update_longest_ns(&models[cpu->id]));
}

void model_check_ping(const struct cpu *cpu)
{
	if (!cpu_takes_pings(cpu) || !cpu->fault)
		trace("cpu %d: ping from cpu %d", cpu->id, current_cpu);
	/* Only a ping can tell a long, tickless loop in the kernel from a lockup. */
	if (cpu->workload != WORKLOAD_KERNEL_LOOP)
		require(NO_INTERFERENCE, !is_always_healthy, "cpu %d: pinged on a healthy host",
			cpu->id);
}

void model_check_nmi(const struct cpu *cpu)
{
	u64 earliest_ns = scenario->warn_ms ? scenario->warn_ms * NSEC_PER_MSEC : threshold_ns;

	trace("cpu %d: NMI from cpu %d", cpu->id, current_cpu);
	for (int other = 0; other < nr_cpu_ids; other++)
		update_longest_ns(&models[other]);
	/* The profiler also samples a CPU that touches the watchdog. */
	if (scenario->warn_ms)
		longest_ever_ns = max(longest_ever_ns, profile_model_get_longest_ns());
	require(NO_INTERFERENCE, longest_ever_ns >= earliest_ns / 2,
		"cpu %d: NMI, though no stall has lasted over %.3f ms", cpu->id,
		longest_ever_ns / 1e6);
}

/* An NMI precedes the pending interrupts, so its sample shows IRQs enabled. */
void model_record_sample(const struct cpu *cpu)
{
	/* With more events, a late scan or the rate limit can precede a report. */
	if (scenario->event_count == 1)
		require(NO_IDLE_SAMPLE, cpu->has_ever_stalled || cpu_is_rcu_watching(cpu) ||
			cpu->has_ever_held_lock, "cpu %d: sampled, though it is idle", cpu->id);
	profile_model_record_sample(cpu);
	models[cpu->id].sampled_at_ns = get_stalled_ns(&models[cpu->id]);
	if (cpu->has_pending_timers && !cpu->fault)
		models[cpu->id].verdicts |= BIT(NMIWATCH_IRQS_BLOCKED);
}

void model_check_nmi_timer_expiry(void)
{
	require(NO_INTERFERENCE, !is_always_healthy, "the NMI timer expired on a healthy host");
}

static bool is_panic_justified(const struct cpu *cpu)
{
	const struct cpu_model *model = &models[cpu->id];

	return model_is_panic_allowed(cpu) && !bounds_is_exempt(cpu) && model->has_own_fault &&
	       (!cpu->is_descheduled || (cpu->fault == IN_NMI && scenario->has_steal_time)) &&
	       (scenario->has_arat || !cpu->fault || !cpu_takes_pings(cpu)) &&
	       clock_ns >= veto_ended_ns + get_panic_delay_ns() &&
	       get_stalled_ns(model) >= get_panic_delay_ns() + model->excluded_ns;
}

static bool has_fresh_report(const struct cpu *cpu)
{
	const struct cpu_model *model = &models[cpu->id];

	return model->reported_stuck_ns >= get_panic_delay_ns() &&
	       (cpu->fault == IN_NMI ||
		model->sampled_at_ns + threshold_ns / 2 >= get_panic_delay_ns());
}

/* On the stuck CPU, unless that takes no NMI. */
void nmi_panic(struct pt_regs *regs, const char *message)
{
	const struct cpu_model *model = &models[current_cpu];
	bool is_justified = false, is_reported = false, is_for_other_cpu = false;

	trace("cpu %d: panic", current_cpu);
	bounds_check_deadlines();
	for_each_sim_cpu() {
		if (is_panic_justified(cpu) &&
		    (cpu->id == current_cpu ||
		     (models[cpu->id].verdicts & BIT(NMIWATCH_NO_RESPONSE)))) {
			is_justified = true;
			is_for_other_cpu |= cpu->id != current_cpu;
			is_reported |= has_fresh_report(cpu);
		}
	}
	if (is_justified && !is_for_other_cpu)
		steal_model_check_lockup(&cpus[current_cpu], get_panic_delay_ns());
	require(NO_FALSE_PANIC, is_justified, "cpu %d: panic %.3f ms into a stall %s a fault",
		current_cpu, get_stalled_ns(model) / 1e6,
		model->has_own_fault ? "with" : "without");
	require(FRESH_REPORT, is_reported, "cpu %d: reported at %.3f ms, sampled at %.3f ms",
		current_cpu, model->reported_stuck_ns / 1e6, model->sampled_at_ns / 1e6);
	evaluate_property(PANICS_IN_TIME, true);
	machine_stop();
}

/* The time of the last report that had a new verdict, or preceded a panic. */
static u64 needed_report_ns;

void nmiwatch_report_count(int cpu, const struct nmiwatch_stall_record *record, bool is_repeat)
{
	struct cpu_model *model = &models[cpu];

	trace("cpu %d: reported, verdict %d, stuck for %.3f ms", cpu, record->verdict,
	      record->stuck_ns / 1e6);
	bounds_check_deadlines();
	require(NEVER_EARLY, threshold_ns <= record->stuck_ns &&
		record->stuck_ns <= update_longest_ns(model),
		"cpu %d: reported as stuck for %.3f ms after %.3f ms", cpu,
		record->stuck_ns / 1e6, update_longest_ns(model) / 1e6);
	require(CORRECT_VERDICT, model->verdicts & BIT(record->verdict),
		"cpu %d: wrong verdict %d", cpu, record->verdict);
	if (record->verdict != NMIWATCH_NOT_RUNNING) {
		require(COUNTED_ONCE, is_repeat == model->is_counted, "cpu %d: is_repeat=%d", cpu,
			is_repeat);
		model->is_counted = true;
		steal_model_check_lockup(&cpus[cpu], threshold_ns);
	}
	model->is_reported_not_running |= record->verdict == NMIWATCH_NOT_RUNNING &&
					  cpus[cpu].is_descheduled &&
					  clock_ns - model->descheduled_at_ns >= threshold_ns / 2;
	require(COUNTED_ONCE, needed_report_ns == clock_ns,
		"cpu %d: verdict %d was repeated without a panic", cpu, record->verdict);
	model->reported_verdicts |= BIT(record->verdict);
	model_check_roles(&cpus[cpu], record->verdict);
	evaluate_property(REPORTS_IN_TIME, true);
	bounds_record_report(&cpus[cpu], record->verdict);
	model->reported_stuck_ns = record->stuck_ns;
}

bool nmiwatch_report_warning(int cpu, const struct nmiwatch_stall_record *record)
{
	u64 warn_ns = scenario->warn_ms * NSEC_PER_MSEC;
	u64 stalled_ns = update_longest_ns(&models[cpu]);

	trace("cpu %d: warning", cpu);
	/* No scan reads the touches of a CPU whose timer is not yet overdue. */
	if (scenario_has_event(scenario, TOUCHES) || scenario_has_event(scenario, MISSED_TOUCHES))
		stalled_ns += min_t(u64, warn_ns / 2, MAX_TICK_NS);
	require(NEVER_EARLY, warn_ns && warn_ns <= stalled_ns, "cpu %d: warning after %.3f ms", cpu,
		stalled_ns / 1e6);
	return true;
}

static bool has_no_overdue_timer(const struct cpu *cpu)
{
	return cpu_takes_timers(cpu) ||
	       (cpu_takes_pings(cpu) &&
		(u64)cpu->timers->expires_next > clock_ns - 2 * MAX_TICK_NS);
}

static bool is_duration_of(const struct cpu *cpu, const struct stall_interval *stall, u64 stuck_ns)
{
	u64 min_ns = stall->ended_ns - min(stall->latest_start_ns, stall->ended_ns);
	u64 latest_end_ns = clock_ns;

	if (!stall->began_ns)
		return false;
	/* A scan that stops halfway loses an interval, or continues with an old timestamp. */
	if (scenario_has_event(scenario, DESCHEDULE_IN_SCAN))
		return true;
	/* The scan timer dates the end, unless it has run again since. */
	if (nmiwatch_heartbeat_get_last_ns(cpu->id) == stall->ended_ns)
		latest_end_ns = stall->ended_ns;
	return min_ns <= stuck_ns + bounds_get_tolerance_ns() &&
	       stuck_ns <= latest_end_ns - stall->earliest_start_ns + bounds_get_tolerance_ns();
}

void nmiwatch_report_recovery(int cpu, u64 stuck_ns, bool is_logged)
{
	struct cpu_model *model = &models[cpu];

	trace("cpu %d: recovered after %.3f ms", cpu, stuck_ns / 1e6);
	require(CORRECT_RECOVERY, model->may_recover || has_no_overdue_timer(&cpus[cpu]),
		"cpu %d: recovered while stuck", cpu);
	require(CORRECT_DURATION, is_duration_of(&cpus[cpu], &model->ended, stuck_ns) ||
		is_duration_of(&cpus[cpu], &model->current, stuck_ns),
		"cpu %d: recovered after %.3f ms; the last stall of T lasted %.3f ms", cpu,
		stuck_ns / 1e6, (model->ended.ended_ns - model->ended.began_ns) / 1e6);
	bounds_record_recovery(&cpus[cpu]);
	steal_model_record_recovery(&cpus[cpu]);
	model->ended = (struct stall_interval) {};
	model->may_recover = false;
	model->is_counted = false;
	model->reported_stuck_ns = 0;
	model->reported_verdicts = 0;
	model->longest_ns = 0;
}

void nmiwatch_report_suspect(int cpu, u64 stuck_ns)
{
	trace("cpu %d: suspect for %.3f ms", cpu, stuck_ns / 1e6);
}

void nmiwatch_report_verdict(int cpu, const struct nmiwatch_stall_record *record, bool will_panic)
{
	if (will_panic || !(models[cpu].reported_verdicts & BIT(record->verdict)))
		needed_report_ns = clock_ns;
	if (will_panic)
		require(NO_FALSE_PANIC, get_panic_delay_ns() &&
			scenario_is_cpu_watched(scenario, cpu) &&
			record->verdict != NMIWATCH_NOT_RUNNING &&
			record->stuck_ns >= get_panic_delay_ns(),
			"cpu %d: action=panic for verdict %d at %.3f ms", cpu, record->verdict,
			record->stuck_ns / 1e6);
}

void nmiwatch_report_also_stuck(const struct cpumask *stuck)
{
	needed_report_ns = clock_ns;
}

/* A scenario has too few incidents to reach the rate limit. */
void nmiwatch_report_unlogged(unsigned int lockup_count)
{
	require(REPORTS_IN_TIME, false, "%u lockups were not logged", lockup_count);
}

void nmiwatch_report_write_unprinted(void)
{
	for_each_sim_cpu()
		require(NO_INTERFERENCE,
			cpu->is_offline || update_longest_ns(&models[cpu->id]) >= 2 * threshold_ns,
			"cpu %d: direct console write before 2 T", cpu->id);
}

void model_reset(void)
{
	outcome.tested = scenario->event_count ? BIT(NO_INTERFERENCE) : 0;
	outcome.is_violated = false;
	threshold_ns = scenario->threshold_ms * NSEC_PER_MSEC;
	longest_ever_ns = 0;
	veto_ended_ns = 0;
	last_scan_ns = clock_ns;
	is_always_healthy = true;
	for_each_sim_cpu()
		models[cpu->id] = (struct cpu_model) { .stalled_since_ns = NEVER };
	bounds_reset();
	steal_model_reset();
	profile_model_reset();
	roles_model_reset();
}
