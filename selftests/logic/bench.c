// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: bench CPUS
 * Simulates a healthy host with half of its CPUs busy, and prints the number of scans.
 */

#include <err.h>
#include <stdio.h>
#include <stdlib.h>

#include "reference_model.h"
#include "host/stats.h"

int main(int argc, char **argv)
{
	static struct scenario healthy = {
		.threshold_ms = 10 * MSEC_PER_SEC,
		.has_kprobes = true,
		.has_arat = true,
		.has_nmi_timer = true,
		.tick_ns = 4 * NSEC_PER_MSEC,
		.idle_timer_ns = 4 * NSEC_PER_SEC,
		.duration_ns = 20 * NSEC_PER_SEC,
	};
	int max_cpus = ARRAY_SIZE(healthy.workload);

	healthy.cpu_count = argc == 2 ? atoi(argv[1]) : 0;
	if (healthy.cpu_count < 1 || healthy.cpu_count > max_cpus)
		errx(2, "usage: bench CPUS, from 1 to %d", max_cpus);
	healthy.housekeeping_count = healthy.cpu_count;
	for (int cpu = 0; cpu < healthy.cpu_count; cpu++)
		healthy.workload[cpu] = cpu % 2 ? WORKLOAD_IDLE : WORKLOAD_TICKING;

	machine_run(&healthy);
	if (outcome.is_violated)
		errx(1, "%s", outcome.reason);
	printf("%lu\n", nmiwatch_stats.scans);
	return 0;
}
