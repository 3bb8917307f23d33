/* SPDX-License-Identifier: GPL-2.0 */
/* Every timeout of the module. T is the threshold, and P is T/10. */
#ifndef _NMIWATCH_TIMING_H
#define _NMIWATCH_TIMING_H

#include <linux/time64.h>
#include <linux/types.h>

/* The shortest interval between scans while a reply is pending. */
#define NMIWATCH_POLL_NS		((u64)NSEC_PER_MSEC)
/* The tick period at HZ=100. */
#define NMIWATCH_MAX_TICK_NS		(10 * NSEC_PER_MSEC)
/* hrtimer_interrupt() delays the next interrupt by at most this after an overrun. */
#define NMIWATCH_MAX_HANG_DELAY_NS	(100 * NSEC_PER_MSEC)
/* Standbys wait this long for a new scanner's first scan. */
#define NMIWATCH_FIRST_SCAN_NS		(10 * NSEC_PER_MSEC)
/* The timers' period between a write that pauses detection and the work that stops them. */
#define NMIWATCH_PAUSED_PERIOD_NS	NSEC_PER_SEC

/* After a burst, one incident is logged in this time. */
#define NMIWATCH_INCIDENT_INTERVAL_NS	(6ULL * NSEC_PER_SEC)

/* Ten warnings are logged in this time. */
#define NMIWATCH_WARNING_INTERVAL_S	60
/* A tickless CPU that is healthy may be silent in the kernel for this long, whatever warn_ms is. */
#define NMIWATCH_MIN_SILENCE_NS		(5 * NSEC_PER_MSEC)

/* After a claimed NMI, one more is claimed if it arrives within this time, */
#define NMIWATCH_NMI_IN_FLIGHT_MS	1
/* or within this one if it was latched: the vCPU may be descheduled between the two. */
#define NMIWATCH_NMI_LATCHED_MS		100
/* The wait for replies to verification NMIs doubles from the first value to the second. */
#define NMIWATCH_IPI_MIN_WAIT_US	50
#define NMIWATCH_IPI_MAX_WAIT_US	USEC_PER_SEC

/* A source is verified with this delay. Its timeout triples after each attempt without an NMI. */
#define NMIWATCH_VERIFY_DELAY_NS	((u64)NSEC_PER_MSEC)
#define NMIWATCH_VERIFY_MIN_WAIT_MS	20
#define NMIWATCH_VERIFY_MAX_WAIT_MS	180
#define NMIWATCH_VERIFY_QUIET_MS	2
#define NMIWATCH_VERIFY_POLL_US		250
/* An NMI that a source has raised is delivered within this time. */
#define NMIWATCH_SOURCE_DRAIN_US	200
/* The shortest delay that a hardware timer is armed with. */
#define NMIWATCH_MIN_DELAY_NS		(200 * NSEC_PER_USEC)
#define NMIWATCH_SOURCE_MAX_RETRY_S	1024
/* The timeout of a rendezvous of all CPUs doubles from the first value to the second. */
#define NMIWATCH_RENDEZVOUS_MIN_MS	10
#define NMIWATCH_RENDEZVOUS_MAX_MS	320

/* How long a load waits for its kprobes. Beside a real-time task they can take longer. */
#define NMIWATCH_KPROBE_WAIT_MS		3000
#define NMIWATCH_KPROBE_POLL_MS		20

/* How often the stock settings are read while no kprobe reports writes to them. */
#define NMIWATCH_STOCK_POLL_MS		1000
/* Every CPU must run a work item within this time before a stock sysctl is written. */
#define NMIWATCH_SCHEDULE_TIMEOUT_MS	1000
#define NMIWATCH_STOCK_MAX_RETRY_S	4
/* How long a user's request, and a suspend, wait for stock to be disabled or restored. */
#define NMIWATCH_STOCK_WAIT_MS		2000
#define NMIWATCH_SUSPEND_WAIT_MS	200

struct nmiwatch_timing {
	u64 threshold_ns;		/* T */
	u64 warn_ns;			/* 0: no warnings */
	u64 stock_panic_ns;		/* 2 T: the latest that the stock watchdog panics */
	u64 period_ns;			/* P */
	u64 scan_interval_ns;		/* on a healthy host: P, or less with warn_ns */
	u64 suspect_period_ns;		/* between scans while a CPU is a suspect, at most */
	u64 late_scan_ns;		/* a longer interval between scans is a late scan */
	u64 pause_ns;			/* a longer one is a VM pause or a clock jump */
	u64 timer_tolerance_ns;		/* a timer that is later than this is overdue */
	u64 silence_ns;			/* a tickless CPU that is silent this long is a suspect */
	u64 first_sample_ns;		/* stall time of the first NMI sample */
	u64 sample_lead_ns;		/* the last sample precedes its report by this */
	u64 profile_sample_ns;		/* duration of a stall at its sample for warn_ns */
	u64 callback_age_ns;		/* a stall in a timer callback is a suspect by then */
	u64 ping_timeout_ns;
	u64 nmi_timeout_ns;
	u64 not_running_timeout_ns;	/* on bare metal, a CPU is dead after this */
	u64 coalesce_window_ns;		/* verdicts this close form one incident */
	u64 incident_lifetime_ns;	/* later verdicts form a new one, even if it is not over */
	u64 sampling_timeout_ns;	/* for all CPUs to reply in a sampling round */
	u64 nmi_timer_delay_ns;		/* from a scan to the NMI timer's expiry */
	u64 nmi_resolution_ns;		/* between the NMIs of a source that polls its deadline */
	u64 standby_ns;			/* between a standby's interrupts, at most */
	u64 warn_standby_ns;		/* the same, for the standby that watches the scanner */
	u64 takeover_ns;		/* a standby replaces a scanner that is this late */
	u64 console_write_ns;		/* all CPUs are stuck, and no panic has come */
	u64 lease_timeout_ns;		/* a scan without progress loses its lease */
};

static inline u64 nmiwatch_get_remaining_ns(u64 deadline_ns, u64 time_ns)
{
	return deadline_ns > time_ns ? deadline_ns - time_ns : 0;
}

void nmiwatch_timing_init(struct nmiwatch_timing *timing, u32 threshold_ms, u32 warn_ms);
u64 nmiwatch_timing_get_elapsed_ns(const struct nmiwatch_timing *timing, u64 interval_ns);
unsigned int nmiwatch_timing_get_retry_s(unsigned int failure_count, unsigned int max_s);

#endif /* _NMIWATCH_TIMING_H */
