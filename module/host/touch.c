// SPDX-License-Identifier: GPL-2.0
/*
 * Tracks touch_nmi_watchdog(), which sets a per-CPU flag for the stock watchdog.
 *
 * A kprobe records the time of each touch. Without one, or when it has missed a
 * hit, scans poll the flag instead. That dates a touch only to the next scan, and
 * the flag can be cleared only while the stock watchdog does not need it.
 */

#include <linux/nmi.h>
#include <asm/tsc.h>

#include "compat/compat.h"
#include "core/stall.h"
#include "host/ipi.h"
#include "host/kprobe.h"
#include "host/stock_watchdog.h"
#include "host/touch.h"
#include "host/touch_flag.h"

struct touch {
	u64 epoch;
	u64 tsc;		/* not the clocksource, which may be the HPET */
};

u8 __percpu *nmiwatch_touch_flags;
DEFINE_PER_CPU(u8, nmiwatch_touch_saved_flag);

static DEFINE_PER_CPU(struct touch, touches);
static bool is_kprobe_registered;

/* Written under the scan's lease. */
static u64 current_epoch;
static struct nmiwatch_touch_view completed_view;

static __always_inline void record_touch(struct touch *touch, u64 tsc)
{
	WRITE_ONCE(touch->tsc, tsc);
	smp_wmb(); /* Pairs with nmiwatch_touch_get_age_ns(). */
	WRITE_ONCE(touch->epoch, READ_ONCE(current_epoch));
}

static int handle_touch(struct kprobe *probe, struct pt_regs *regs)
{
	/* RCU's stall backtrace touches the watchdog on the CPU that is stuck. */
	if (!nmiwatch_ipi_is_in_short_nmi(raw_cpu_ptr(&nmiwatch_mailbox)))
		record_touch(raw_cpu_ptr(&touches), rdtsc());
	return 0;
}

static struct kprobe touch_kprobe = {
	.addr = (kprobe_opcode_t *)arch_touch_nmi_watchdog,
	.pre_handler = handle_touch,
};

static bool is_kprobe_armed(void)
{
	return READ_ONCE(is_kprobe_registered) && nmiwatch_kprobe_is_armed(&touch_kprobe);
}

/* Since the last complete scan began, on any CPU: nmissed does not say on which. */
static bool may_have_missed_touch(void)
{
	return !completed_view.is_kprobe_armed || !is_kprobe_armed() ||
	       READ_ONCE(touch_kprobe.nmissed) != completed_view.missed_count;
}

/* Records a touch of @cpu that the kprobe may have missed. Clears the flag if stock is stopped. */
void nmiwatch_touch_poll_flag(int cpu)
{
	/* Without the flag, a missed touch must count for every CPU. */
	bool is_set = is_kprobe_armed();

	if (nmiwatch_touch_flags) {
		u8 *flag = per_cpu_ptr(nmiwatch_touch_flags, cpu);

		is_set = READ_ONCE(*flag);
		smp_rmb(); /* The CPU sets is_in_handlers and nmissed before the flag. */
		if (!is_set || nmiwatch_ipi_is_in_short_nmi(per_cpu_ptr(&nmiwatch_mailbox, cpu)))
			return;
		if (nmiwatch_stock_is_stopped())
			is_set = xchg(flag, 0);
	}
	if (is_set && may_have_missed_touch())
		record_touch(per_cpu_ptr(&touches, cpu), rdtsc());
}

void nmiwatch_touch_clear_flag(void)
{
	if (nmiwatch_stock_is_stopped())
		raw_cpu_write(*nmiwatch_touch_flags, 0);
}

enum nmiwatch_touch_tracking nmiwatch_touch_get_tracking(void)
{
	if (is_kprobe_armed())
		return NMIWATCH_TOUCH_BY_KPROBE;
	return nmiwatch_touch_flags ? NMIWATCH_TOUCH_BY_FLAG : NMIWATCH_TOUCH_UNTRACKED;
}

void nmiwatch_touch_view_begin(struct nmiwatch_touch_view *view)
{
	WRITE_ONCE(current_epoch, current_epoch + 1);
	view->epoch = current_epoch;
	view->first_epoch = completed_view.epoch;
	view->missed_count = READ_ONCE(touch_kprobe.nmissed);
	view->is_kprobe_armed = is_kprobe_armed();
	view->tsc = rdtsc_ordered();
}

/* After a scan that has reached every CPU. */
void nmiwatch_touch_view_end(const struct nmiwatch_touch_view *view)
{
	completed_view = *view;
}

/* Of the last touch, however old. NMIWATCH_NEVER without one, or if the TSC cannot date it. */
u64 nmiwatch_touch_get_last_age_ns(int cpu, const struct nmiwatch_touch_view *view)
{
	u64 tsc = READ_ONCE(per_cpu(touches.tsc, cpu));

	if (!tsc || !tsc_khz || check_tsc_unstable())
		return NMIWATCH_NEVER;
	return mul_u64_u32_div(max_t(s64, view->tsc - tsc, 0), NSEC_PER_MSEC, tsc_khz);
}

/* NMIWATCH_NEVER without a touch; otherwise at most its true age, and at most @limit_ns. */
u64 nmiwatch_touch_get_age_ns(int cpu, const struct nmiwatch_touch_view *view, u64 limit_ns)
{
	u64 age_ns;

	nmiwatch_touch_poll_flag(cpu);
	if (READ_ONCE(per_cpu(touches.epoch, cpu)) < view->first_epoch)
		return NMIWATCH_NEVER;

	smp_rmb(); /* Pairs with record_touch(). */
	age_ns = nmiwatch_touch_get_last_age_ns(cpu, view);
	return age_ns == NMIWATCH_NEVER ? 0 : min(age_ns, limit_ns);
}

/* Has this CPU touched the watchdog since @epoch began? */
bool nmiwatch_touch_has_occurred_since(u64 epoch)
{
	nmiwatch_touch_poll_flag(smp_processor_id());
	return this_cpu_read(touches.epoch) >= epoch;
}

bool nmiwatch_touch_is_kprobe_unoptimized(void)
{
	return is_kprobe_registered && nmiwatch_kprobe_is_unoptimized(&touch_kprobe);
}

void nmiwatch_touch_register_kprobe(void)
{
	if (!IS_ENABLED(CONFIG_HARDLOCKUP_DETECTOR))
		return;

	touch_kprobe.offset = compat_get_ftrace_site_size(arch_touch_nmi_watchdog);
	if (register_kprobe(&touch_kprobe))
		return;
	WRITE_ONCE(is_kprobe_registered, true);

	/* Another kprobe may have replaced the instruction already. */
	if (!nmiwatch_touch_flags)
		WRITE_ONCE(nmiwatch_touch_flags,
			   nmiwatch_touch_flag_find(nmiwatch_kprobe_get_copy(&touch_kprobe)));
}

void nmiwatch_touch_init(void)
{
	if (IS_ENABLED(CONFIG_HARDLOCKUP_DETECTOR))
		nmiwatch_touch_flags =
			nmiwatch_touch_flag_find((const u8 *)arch_touch_nmi_watchdog);
}

void nmiwatch_touch_exit(void)
{
	if (is_kprobe_registered)
		unregister_kprobe(&touch_kprobe);
}
