// SPDX-License-Identifier: GPL-2.0
/*
 * Runs a function while no other CPU is in a section with interrupts off. Unlike
 * stop_machine(), it needs no CPU to schedule, has a timeout, and works in a
 * hotplug callback.
 */

#include <linux/delay.h>
#include <linux/nmi.h>
#include <linux/smp.h>

#include "core/timing.h"
#include "host/rendezvous.h"

#define POLL_US	10

struct rendezvous {
	void (*function)(void *argument);
	void *argument;
	unsigned int timeout_ms;
	atomic_t missing_count;
	atomic_t state;
};

enum { WAITING, RUNNING, DONE, TIMED_OUT };

/* The last CPU to arrive runs the function, unless another has timed out. */
static void join_rendezvous(void *data)
{
	struct rendezvous *rendezvous = data;
	unsigned long remaining_polls = rendezvous->timeout_ms * USEC_PER_MSEC / POLL_US;

	if (atomic_dec_and_test(&rendezvous->missing_count) &&
	    atomic_cmpxchg(&rendezvous->state, WAITING, RUNNING) == WAITING) {
		rendezvous->function(rendezvous->argument);
		atomic_set_release(&rendezvous->state, DONE);
	}

	while (atomic_read_acquire(&rendezvous->state) < DONE) {
		if (!remaining_polls--)
			atomic_cmpxchg(&rendezvous->state, WAITING, TIMED_OUT);
		touch_nmi_watchdog();
		udelay(POLL_US);
	}
}

/* Process context, under the hotplug lock. Returns false if @function has not run. */
bool nmiwatch_rendezvous_run(void (*function)(void *), void *argument)
{
	struct rendezvous rendezvous = { .function = function, .argument = argument };

	might_sleep();
	for (rendezvous.timeout_ms = NMIWATCH_RENDEZVOUS_MIN_MS;
	     rendezvous.timeout_ms <= NMIWATCH_RENDEZVOUS_MAX_MS; rendezvous.timeout_ms *= 2) {
		atomic_set(&rendezvous.missing_count, num_online_cpus());
		atomic_set(&rendezvous.state, WAITING);
		on_each_cpu(join_rendezvous, &rendezvous, true);
		if (atomic_read(&rendezvous.state) == DONE)
			return true;
	}
	return false;
}
