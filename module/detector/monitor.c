// SPDX-License-Identifier: GPL-2.0

#include "detector/monitor.h"
#include "host/heartbeat.h"
#include "host/ipi.h"

DEFINE_PER_CPU(struct nmiwatch_cpu_monitor, nmiwatch_monitors);
struct cpumask nmiwatch_stale_cpus;

/* Scans cover every online CPU, so this runs before @cpu comes online, or at load. */
void nmiwatch_monitor_reset(int cpu, bool is_watched)
{
	WRITE_ONCE(nmiwatch_monitor_get(cpu)->is_watched, is_watched);
	nmiwatch_heartbeat_reset(cpu);
	nmiwatch_ipi_clear_request(cpu);
}
