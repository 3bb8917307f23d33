// SPDX-License-Identifier: GPL-2.0

#include <linux/atomic.h>
#include <linux/kernel.h>

#include "detector/lease.h"
#include "report/log.h"

/* When the holder last made progress, or 0 without a holder. It also identifies the lease. */
static atomic64_t lease_timestamp;

/* A stack can take longer than the timeout to log, and the next holder would start it again. */
static bool is_logging(u64 now_ns, u64 timeout_ns)
{
	u64 line_ns = nmiwatch_log_get_last_line_ns();

	/* A narrow clocksource can wrap, and leave @line_ns far in the future. */
	return now_ns < line_ns + timeout_ns && line_ns < now_ns + timeout_ns;
}

/* Returns the lease, or 0 if its holder has renewed it, or logged a line, within @timeout_ns. */
u64 nmiwatch_lease_acquire(u64 now_ns, u64 timeout_ns)
{
	u64 old = atomic64_read(&lease_timestamp);
	u64 lease = max(now_ns, old + 1);

	if (old && ((s64)(now_ns - old) < (s64)timeout_ns || is_logging(now_ns, timeout_ns)))
		return 0;
	return (u64)atomic64_cmpxchg(&lease_timestamp, old, lease) == old ? lease : 0;
}

bool nmiwatch_lease_is_held(u64 lease)
{
	return (u64)atomic64_read(&lease_timestamp) == lease;
}

/* Returns false if @lease has been preempted. */
bool nmiwatch_lease_renew(u64 *lease, u64 now_ns)
{
	u64 renewed = max(now_ns, *lease);

	if ((u64)atomic64_cmpxchg(&lease_timestamp, *lease, renewed) != *lease)
		return false;
	*lease = renewed;
	return true;
}

void nmiwatch_lease_release(u64 lease)
{
	atomic64_cmpxchg(&lease_timestamp, lease, 0);
}
