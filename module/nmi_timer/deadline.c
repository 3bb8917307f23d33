// SPDX-License-Identifier: GPL-2.0

#include <linux/ktime.h>
#include <linux/math64.h>
#include <linux/smp.h>
#include <asm/tsc.h>

#include "nmi_timer/deadline.h"

static u64 armed_delay_ns, deadline_ns, start_tsc;

/* Any context and CPU. @cpu takes the NMIs. */
void nmiwatch_deadline_set(u64 delay_ns, int cpu)
{
	WRITE_ONCE(armed_delay_ns, delay_ns);
	WRITE_ONCE(deadline_ns, ktime_get_mono_fast_ns() + delay_ns);
	/* Another CPU's TSC may differ, so the next NMI then starts the measurement. */
	WRITE_ONCE(start_tsc, raw_smp_processor_id() == cpu ? rdtsc() : 0);
}

/*
 * On the NMI's CPU. The kernel's clock may stop while every CPU is stuck, so the
 * TSC is checked too. Sets @waited_ns to a lower bound of the time since it was set.
 */
u64 nmiwatch_deadline_get_remaining_ns(u64 *waited_ns)
{
	u64 tsc = rdtsc(), cycles = tsc - (cmpxchg(&start_tsc, 0, tsc) ?: tsc);
	s64 by_clock_ns = READ_ONCE(deadline_ns) - ktime_get_mono_fast_ns();

	*waited_ns = mul_u64_u32_div(cycles, NSEC_PER_MSEC, tsc_khz ?: U32_MAX);
	return max_t(s64, min_t(s64, READ_ONCE(armed_delay_ns) - *waited_ns, by_clock_ns), 0);
}
