// SPDX-License-Identifier: GPL-2.0
/* The reference model of steal time: a lockup needs the vCPU's own run time. */

#include "detector/monitor.h"
#include "reference_model.h"

/* The last sample precedes its verdict by at most this, and a vCPU may be preempted between. */
#define SAMPLE_LEAD_NS	(20 * NSEC_PER_MSEC)

struct run_time {
	u64 own_ns;		/* of this stall, while the vCPU was not preempted */
	u64 holder_ns;		/* likewise, while the holder of its lock was not */
	u64 unpublished_ns;	/* the most steal time that a scan could not see, after a resume */
	u64 undetected_ns;	/* its longest preemption before it was a suspect */
	u64 scanned_steal_ns;	/* its published steal time at the last scan */
	u64 longest_ns;		/* of the smaller, since its last recovery */
};

static struct run_time run_times[NR_CPUS];
static u64 accounted_ns;

/* Before the clock advances to @now_ns. */
void steal_model_advance(u64 now_ns)
{
	for_each_sim_cpu() {
		struct run_time *time = &run_times[cpu->id];
		bool is_waiting = cpu_is_waiting_for_lock(cpu);

		if (!cpu->has_pending_timers) {
			time->own_ns = 0;
			time->holder_ns = 0;
			continue;
		}
		if (!cpu_is_preempted(cpu))
			time->own_ns += now_ns - accounted_ns;
		if (!is_waiting || !cpu_is_preempted(cpu->lock_holder))
			time->holder_ns += now_ns - accounted_ns;
		time->longest_ns = max(time->longest_ns, min(time->own_ns, time->holder_ns));
	}
	accounted_ns = now_ns;
}

/* A vCPU that has run since the last scan may be preempted again, for an unknown time. */
void steal_model_begin_scan(void)
{
	for_each_sim_cpu() {
		struct run_time *time = &run_times[cpu->id];
		u64 steal_ns = per_cpu(steal_time.steal, cpu->id);
		u64 preempted_ns = 0;

		if (cpu_is_preempted(cpu))
			preempted_ns = clock_ns - (cpu->resume_ns - cpu->descheduled_ns);
		if (steal_ns != time->scanned_steal_ns)
			time->unpublished_ns = max(time->unpublished_ns, preempted_ns);
		/* Some hosts also flag a halted vCPU, so the flag counts for suspects only. */
		if (!nmiwatch_stall_is_suspect(&nmiwatch_monitor_get(cpu->id)->stall))
			time->undetected_ns = max(time->undetected_ns, preempted_ns);
		time->scanned_steal_ns = steal_ns;
	}
}

/* A scan that was preempted for @duration_ns excludes steal time that only the next one counts. */
void steal_model_resume_scan(u64 duration_ns)
{
	if (duration_ns > scenario->threshold_ms * NSEC_PER_MSEC / 100 * MAX_COUNTED_PAUSE_PERCENT)
		return;
	for_each_sim_cpu()
		run_times[cpu->id].unpublished_ns += duration_ns;
}

/* A pause is not steal time, for any vCPU. */
void steal_model_record_pause(u64 duration_ns)
{
	for_each_sim_cpu() {
		run_times[cpu->id].own_ns += duration_ns;
		run_times[cpu->id].holder_ns += duration_ns;
	}
	accounted_ns = clock_ns;
	steal_model_advance(clock_ns);
}

/* For a headline or a panic that needs @required_ns of stall time. */
void steal_model_check_lockup(const struct cpu *cpu, u64 required_ns)
{
	u64 run_ns = run_times[cpu->id].longest_ns;
	u64 lead_ns = min_t(u64, SAMPLE_LEAD_NS, scenario->threshold_ms * NSEC_PER_MSEC / 40);
	u64 tolerance_ns =
		lead_ns + run_times[cpu->id].unpublished_ns + 2 * scenario->irq_latency_ns;

	if (cpu->lock_holder)
		tolerance_ns += max(run_times[cpu->lock_holder->id].unpublished_ns,
				    run_times[cpu->lock_holder->id].undetected_ns);
	if (scenario->has_steal_time)
		require(NO_STOLEN_STALL, run_ns + tolerance_ns >= required_ns,
			"cpu %d: lockup after %.3f ms of run time, expected %.3f ms", cpu->id,
			run_ns / 1e6, required_ns / 1e6);
}

void steal_model_record_touch(const struct cpu *cpu)
{
	run_times[cpu->id].own_ns = 0;
	run_times[cpu->id].holder_ns = 0;
}

void steal_model_record_recovery(const struct cpu *cpu)
{
	run_times[cpu->id].longest_ns = 0;
}

void steal_model_reset(void)
{
	accounted_ns = clock_ns;
	for_each_sim_cpu()
		run_times[cpu->id] = (struct run_time) {};
}
