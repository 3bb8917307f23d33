/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _NMIWATCH_CAUSE_H
#define _NMIWATCH_CAUSE_H

#include "detector/monitor.h"
#include "host/wait.h"

/* One CPU of an incident. */
struct nmiwatch_participant {
	struct nmiwatch_wait wait;
	struct nmiwatch_role_evidence evidence;
	struct nmiwatch_rank rank;	/* of its group */
	int cpu;
	int first_cpu;			/* the lowest of its group */
	bool has_sample;
};

unsigned int nmiwatch_cause_sort_cpus(struct nmiwatch_scan *scan, const struct cpumask *stuck_cpus,
				      const struct cpumask *sampled_cpus);
const struct nmiwatch_participant *nmiwatch_cause_get_participant(unsigned int index);

#endif /* _NMIWATCH_CAUSE_H */
