// SPDX-License-Identifier: GPL-2.0
/*
 * The NMI handlers: they serve mailbox requests, and scan when the NMI timer
 * expires. Both are NMI_LOCAL: the kernel runs every NMI_UNKNOWN handler, so a
 * claim there would not stop ipmi_watchdog from panicking.
 */

#include <linux/hardirq.h>
#include <linux/smp.h>
#include <asm/nmi.h>
#include <asm/tsc.h>

#include "detector/nmi_dispatch.h"
#include "detector/panic.h"
#include "detector/scan.h"
#include "host/ipi.h"
#include "host/policy.h"
#include "host/sample.h"
#include "host/touch.h"
#include "nmi_timer/nmi_timer.h"

static void serve_request(struct nmiwatch_mailbox *mailbox, enum nmiwatch_request request,
			  struct pt_regs *regs)
{
	if (request == NMIWATCH_REQUEST_SAMPLE)
		nmiwatch_sample_take(regs);
	else if (request == NMIWATCH_REQUEST_PANIC)
		nmiwatch_panic_serve_request(regs);
	/* Pairs with nmiwatch_ipi_is_request_pending(). */
	atomic_set_release(&mailbox->request, NMIWATCH_REQUEST_NONE);
}

static bool serve_nmi_timer(struct pt_regs *regs, bool may_be_unknown)
{
	struct nmiwatch_expiry expiry = {};
	struct nmiwatch_timing timing;

	if (!nmiwatch_nmi_timer_handle_nmi(may_be_unknown, &expiry))
		return false;
	if (expiry.has_expired && nmiwatch_policy_get_timing(&timing))
		nmiwatch_nmi_timer_rearm(nmiwatch_scan_run(&timing, regs, &expiry));
	return true;
}

static void read_nmi_event(struct nmiwatch_nmi_event *event, struct nmiwatch_mailbox *mailbox,
			   const struct pt_regs *regs)
{
	event->ip = regs->ip;
	event->tsc = rdtsc();
	event->cycles_per_ms = tsc_khz;
	/* Pairs with nmiwatch_ipi_send_request(). */
	event->is_sending = smp_load_acquire(&mailbox->is_sending);
	event->sent_tsc = READ_ONCE(mailbox->sent_tsc);
}

/* Not inlined, so that another user's NMI does not pay for its stack frame. */
static noinline int serve_nmi(enum nmiwatch_request request, struct pt_regs *regs)
{
	struct nmiwatch_mailbox *mailbox = this_cpu_ptr(&nmiwatch_mailbox);
	struct nmiwatch_nmi_event event;

	if (!request)
		nmiwatch_touch_restore_flag();
	WRITE_ONCE(mailbox->is_in_handlers, false);

	if (request) {
		read_nmi_event(&event, mailbox, regs);
		serve_request(mailbox, request, regs);
		serve_nmi_timer(regs, false);
	} else if (serve_nmi_timer(regs, true)) {
		read_nmi_event(&event, mailbox, regs);
	} else if (mailbox->claim.state) {
		read_nmi_event(&event, mailbox, regs);
		return nmiwatch_nmi_claim_back_to_back(&mailbox->claim, &event);
	} else {
		return NMI_DONE;
	}

	/* A back-to-back NMI cannot arrive before this handler returns. */
	event.tsc = rdtsc();
	nmiwatch_nmi_claim_record(&mailbox->claim, &event, request);
	return NMI_HANDLED;
}

/* First in the chain, so that the kernel's backtrace handler runs between our two. */
static int nmiwatch_nmi_first(unsigned int type, struct pt_regs *regs)
{
	raw_cpu_write(nmiwatch_mailbox.is_in_handlers, true);
	nmiwatch_touch_save_flag();
	return NMI_DONE;
}

static int nmiwatch_nmi_last(unsigned int type, struct pt_regs *regs)
{
	struct nmiwatch_mailbox *mailbox = this_cpu_ptr(&nmiwatch_mailbox);
	enum nmiwatch_request request = atomic_read_acquire(&mailbox->request);

	if (request || mailbox->claim.state || nmiwatch_nmi_timer_is_on_this_cpu() ||
	    nmiwatch_touch_was_flag_raised())
		return serve_nmi(request, regs);
	WRITE_ONCE(mailbox->is_in_handlers, false);
	return NMI_DONE;
}

void nmiwatch_nmi_dispatch_init(void)
{
	/*
	 * These fail only for a handler that is registered already. The last
	 * is registered first, so that is_in_handlers is always cleared.
	 */
	register_nmi_handler(NMI_LOCAL, nmiwatch_nmi_last, 0, "nmiwatch");
	register_nmi_handler(NMI_LOCAL, nmiwatch_nmi_first, NMI_FLAG_FIRST, "nmiwatch_first");
}

void nmiwatch_nmi_dispatch_exit(void)
{
	on_each_cpu(nmiwatch_ipi_end_claim, NULL, true);
	unregister_nmi_handler(NMI_LOCAL, "nmiwatch_first");
	unregister_nmi_handler(NMI_LOCAL, "nmiwatch");
}
