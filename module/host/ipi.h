/* SPDX-License-Identifier: GPL-2.0 */
/* Sending pings and NMIs. detector/nmi_dispatch.c receives the NMIs. */
#ifndef _NMIWATCH_IPI_H
#define _NMIWATCH_IPI_H

#include <linux/atomic.h>
#include <linux/cpumask.h>
#include <linux/percpu.h>

#include "core/nmi_claim.h"

enum nmiwatch_request {
	NMIWATCH_REQUEST_NONE,
	NMIWATCH_REQUEST_VERIFY,
	NMIWATCH_REQUEST_SAMPLE,
	NMIWATCH_REQUEST_PANIC,
};

struct nmiwatch_mailbox {
	atomic_t request;	/* set by a sender, cleared by the CPU */

	/* Written by the sender. */
	bool is_sending;
	u64 sent_tsc;

	/* Written by the CPU. */
	bool is_in_handlers;	/* between the first and the last NMI_LOCAL handler */
	struct nmiwatch_nmi_claim claim;
};

DECLARE_PER_CPU(struct nmiwatch_mailbox, nmiwatch_mailbox);

static inline bool nmiwatch_ipi_is_request_pending(int cpu)
{
	/* Pairs with serve_request(): once this is false, the sample is complete. */
	return atomic_read_acquire(&per_cpu(nmiwatch_mailbox.request, cpu));
}

/* Is the CPU in an NMI_LOCAL handler that has not run long enough to delay a request? */
static __always_inline bool nmiwatch_ipi_is_in_short_nmi(const struct nmiwatch_mailbox *mailbox)
{
	return READ_ONCE(mailbox->is_in_handlers) && !atomic_read(&mailbox->request);
}

int nmiwatch_ipi_init(void);
void nmiwatch_ipi_send_ping(int cpu);
void nmiwatch_ipi_send_request(int cpu, enum nmiwatch_request request);
void nmiwatch_ipi_clear_request(int cpu);
void nmiwatch_ipi_end_claim(void *unused);
int nmiwatch_ipi_verify(const struct cpumask *cpus);
const struct cpumask *nmiwatch_ipi_get_unreachable(void);

#endif /* _NMIWATCH_IPI_H */
