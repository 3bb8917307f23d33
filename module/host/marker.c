// SPDX-License-Identifier: GPL-2.0
/*
 * Dates the end of a stall. The NMI that samples the CPU queues an irq_work on it,
 * which runs as soon as the CPU enables interrupts. So no other CPU has to poll.
 */

#include <linux/cpumask.h>
#include <linux/irq_work.h>
#include <linux/ktime.h>
#include <linux/percpu.h>

#include "compat/compat.h"
#include "host/marker.h"

enum marker_state { MARKER_CLEAR, MARKER_REQUESTED, MARKER_SET };

struct marker {
	struct irq_work work;
	u64 end_ns;
	enum marker_state state;
};

static DEFINE_PER_CPU(struct marker, markers);

/* Its vector outranks the timer's, so it runs before a scan can observe the recovery. */
static void record_end(struct irq_work *work)
{
	WRITE_ONCE(container_of(work, struct marker, work)->end_ns, ktime_get_mono_fast_ns());
}

/* The next sample of @cpu sets its marker. */
void nmiwatch_marker_request(int cpu)
{
	WRITE_ONCE(per_cpu(markers.state, cpu), MARKER_REQUESTED);
}

void nmiwatch_marker_clear(int cpu)
{
	WRITE_ONCE(per_cpu(markers.state, cpu), MARKER_CLEAR);
}

void nmiwatch_marker_serve_request(void)
{
	struct marker *marker = this_cpu_ptr(&markers);

	/* A dying CPU runs its irq_work list for the last time after it has left the mask. */
	if (READ_ONCE(marker->state) != MARKER_REQUESTED || !cpu_online(smp_processor_id()))
		return;
	WRITE_ONCE(marker->end_ns, 0);
	irq_work_queue(&marker->work);
	/* Fails if the stall has ended meanwhile. Pairs with nmiwatch_marker_observe(). */
	cmpxchg(&marker->state, MARKER_REQUESTED, MARKER_SET);
}

struct nmiwatch_marker_observation nmiwatch_marker_observe(int cpu)
{
	const struct marker *marker = per_cpu_ptr(&markers, cpu);
	/* Pairs with nmiwatch_marker_serve_request(). */
	bool is_set = smp_load_acquire(&marker->state) == MARKER_SET;

	return (struct nmiwatch_marker_observation) { is_set, READ_ONCE(marker->end_ns) };
}

void nmiwatch_marker_init(void)
{
	int cpu;

	for_each_possible_cpu(cpu)
		compat_init_hard_irq_work(per_cpu_ptr(&markers.work, cpu), record_end);
}

/* After the NMI handlers have been removed. */
void nmiwatch_marker_exit(void)
{
	int cpu;

	for_each_possible_cpu(cpu)
		irq_work_sync(per_cpu_ptr(&markers.work, cpu));
}
