/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _NMIWATCH_MARKER_H
#define _NMIWATCH_MARKER_H

#include "core/profile.h"

void nmiwatch_marker_init(void);
void nmiwatch_marker_exit(void);

/* Under the scan's lease. */
void nmiwatch_marker_request(int cpu);
void nmiwatch_marker_clear(int cpu);
struct nmiwatch_marker_observation nmiwatch_marker_observe(int cpu);

/* NMI context, after each sample of this CPU. */
void nmiwatch_marker_serve_request(void);

#endif /* _NMIWATCH_MARKER_H */
