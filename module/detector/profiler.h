/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _NMIWATCH_PROFILER_H
#define _NMIWATCH_PROFILER_H

#include "detector/monitor.h"

void nmiwatch_profiler_begin(struct nmiwatch_scan *scan, int cpu,
			     const struct nmiwatch_observation *observed);
void nmiwatch_profiler_update(struct nmiwatch_scan *scan, int cpu,
			      const struct nmiwatch_observation *observed);
void nmiwatch_profiler_end(struct nmiwatch_scan *scan, int cpu,
			   const struct nmiwatch_observation *observed);

#endif /* _NMIWATCH_PROFILER_H */
