/* SPDX-License-Identifier: GPL-2.0 */
/*
 * One CPU scans at a time. No CPU waits for the lease, because its holder may be
 * the CPU that is stuck. A lease that is not renewed is preempted, and its
 * holder stops at its next check.
 */
#ifndef _NMIWATCH_LEASE_H
#define _NMIWATCH_LEASE_H

#include <linux/types.h>

u64 nmiwatch_lease_acquire(u64 now_ns, u64 timeout_ns);
bool nmiwatch_lease_is_held(u64 lease);
bool nmiwatch_lease_renew(u64 *lease, u64 now_ns);
void nmiwatch_lease_release(u64 lease);

#endif /* _NMIWATCH_LEASE_H */
