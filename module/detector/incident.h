/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _NMIWATCH_INCIDENT_H
#define _NMIWATCH_INCIDENT_H

#include "detector/monitor.h"

void nmiwatch_incident_add_cpu(struct nmiwatch_scan *scan, int cpu,
			       const struct nmiwatch_stall_record *record);
bool nmiwatch_incident_flush_cpu(struct nmiwatch_scan *scan, int cpu);
void nmiwatch_incident_advance(struct nmiwatch_scan *scan);

#endif /* _NMIWATCH_INCIDENT_H */
