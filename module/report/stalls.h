/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _NMIWATCH_STALLS_H
#define _NMIWATCH_STALLS_H

#include "core/profile.h"

int nmiwatch_stalls_init(void);
void nmiwatch_stalls_exit(void);
void nmiwatch_stalls_reset(void);

/* Under the scan's lease. */
void nmiwatch_stalls_record(int cpu, const struct nmiwatch_profile *profile,
			    bool is_warning_logged);

#endif /* _NMIWATCH_STALLS_H */
