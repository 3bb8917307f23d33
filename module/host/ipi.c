// SPDX-License-Identifier: GPL-2.0

#include <linux/cpu.h>
#include <linux/delay.h>
#include <linux/hardirq.h>
#include <linux/smp.h>
#include <xen/xen.h>
#include <asm/apic.h>
#include <asm/irq_vectors.h>
#include <asm/tsc.h>

#include "core/timing.h"
#include "host/ipi.h"
#include "host/stats.h"

#define ICR_IDLE_POLLS	1000

DEFINE_PER_CPU(struct nmiwatch_mailbox, nmiwatch_mailbox);

static struct cpumask unreachable_cpus;
static bool is_xapic;

static void send_vector(int cpu, int vector)
{
	/* This NMI may have interrupted the two register writes of an xAPIC IPI. */
	bool must_restore = is_xapic && in_nmi();
	u32 destination = must_restore ? apic->read(APIC_ICR2) : 0;
	int polls = ICR_IDLE_POLLS;

	lockdep_assert_irqs_disabled();
	/* Xen PV has only the mask form, which is not NMI-safe in x2APIC cluster mode. */
	if (apic->send_IPI)
		apic->send_IPI(cpu, vector);
	else
		apic->send_IPI_mask(cpumask_of(cpu), vector);
	if (!must_restore)
		return;
	while ((apic->read(APIC_ICR) & APIC_ICR_BUSY) && --polls)
		cpu_relax();
	apic->write(APIC_ICR2, destination);
}

/* The reschedule vector never blocks the sender, and leaves nothing pending at unload. */
void nmiwatch_ipi_send_ping(int cpu)
{
	if (!IS_ENABLED(CONFIG_SMP))
		return;
	send_vector(cpu, RESCHEDULE_VECTOR);
	nmiwatch_stats.pings++;
}

/* Interrupts off. Does nothing while an earlier request to @cpu is pending. */
void nmiwatch_ipi_send_request(int cpu, enum nmiwatch_request request)
{
	struct nmiwatch_mailbox *mailbox = per_cpu_ptr(&nmiwatch_mailbox, cpu);

	if (nmiwatch_ipi_is_request_pending(cpu))
		return;

	WRITE_ONCE(mailbox->is_sending, true);
	if (!atomic_cmpxchg(&mailbox->request, NMIWATCH_REQUEST_NONE, request)) {
		send_vector(cpu, NMI_VECTOR);
		atomic64_inc(&nmiwatch_stats.nmis);
		WRITE_ONCE(mailbox->sent_tsc, rdtsc());
	}
	smp_store_release(&mailbox->is_sending, false); /* Pairs with read_nmi_event(). */
}

/* An offline CPU drops NMIs, so its request would stay pending. */
void nmiwatch_ipi_clear_request(int cpu)
{
	atomic_set(&per_cpu(nmiwatch_mailbox.request, cpu), NMIWATCH_REQUEST_NONE);
}

/* A CPU that runs this has taken every NMI sent to it before. */
void nmiwatch_ipi_end_claim(void *unused)
{
	nmiwatch_nmi_claim_reset(this_cpu_ptr(&nmiwatch_mailbox.claim));
}

static bool have_all_replied(void)
{
	int cpu;

	for_each_cpu(cpu, &unreachable_cpus) {
		if (!nmiwatch_ipi_is_request_pending(cpu))
			cpumask_clear_cpu(cpu, &unreachable_cpus);
	}
	return cpumask_empty(&unreachable_cpus);
}

/* Sends an NMI to each of @cpus, and returns -EIO if one does not reply. */
int nmiwatch_ipi_verify(const struct cpumask *cpus)
{
	unsigned long wait_us = NMIWATCH_IPI_MIN_WAIT_US;
	int cpu;

	might_sleep();

	/* The only CPU samples itself. */
	if (!IS_ENABLED(CONFIG_SMP))
		return 0;

	cpumask_copy(&unreachable_cpus, cpus);
	for_each_cpu(cpu, cpus) {
		local_irq_disable();
		nmiwatch_ipi_send_request(cpu, NMIWATCH_REQUEST_VERIFY);
		local_irq_enable();
	}

	for (; !have_all_replied(); wait_us *= 2) {
		if (wait_us > NMIWATCH_IPI_MAX_WAIT_US) {
			pr_err("no reply to an NMI from CPUs %*pbl\n",
			       cpumask_pr_args(&unreachable_cpus));
			return -EIO;
		}
		usleep_range(wait_us, 2 * wait_us);
	}
	on_each_cpu_mask(cpus, nmiwatch_ipi_end_claim, NULL, true);
	return 0;
}

/* As of the last nmiwatch_ipi_verify(). */
const struct cpumask *nmiwatch_ipi_get_unreachable(void)
{
	return &unreachable_cpus;
}

int nmiwatch_ipi_init(void)
{
	if (!boot_cpu_has(X86_FEATURE_APIC) || (IS_ENABLED(CONFIG_SMP) && !apic->send_IPI_mask)) {
		pr_err("cannot load: this host has no local APIC to send NMIs with\n");
		return -ENODEV;
	}
	is_xapic = !xen_pv_domain() && !x2apic_enabled();
	return 0;
}
