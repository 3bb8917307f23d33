/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _NMIWATCH_LOCK_REFERENCE_H
#define _NMIWATCH_LOCK_REFERENCE_H

#include "host/wait.h"

/* Lock i is BIT(i) in a mask. */
struct nmiwatch_lock_set {
	unsigned long addresses[NMIWATCH_MAX_LOCKS];
	unsigned int count;
};

u8 nmiwatch_lock_find_references(const struct nmiwatch_lock_set *locks,
				 const struct nmiwatch_sample *sample,
				 const struct nmiwatch_wait *wait);
bool nmiwatch_lock_is_on_outer_stack(const struct nmiwatch_sample *sample,
				     const struct nmiwatch_wait *wait);

#endif /* _NMIWATCH_LOCK_REFERENCE_H */
