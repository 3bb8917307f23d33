// SPDX-License-Identifier: GPL-2.0
/*
 * The delivery path ioapic: the clock raises an unused pin of the first IO-APIC,
 * whose entry is in NMI mode. For guests only: such an entry has reset real
 * chipsets.
 *
 * The index register is shared with the kernel, and ioapic_lock is private. But
 * its holder has interrupts off, so a rendezvous of all CPUs excludes it.
 */

#include <linux/interrupt.h>
#include <linux/io.h>
#include <linux/irq.h>
#include <linux/tracepoint.h>
#include <xen/xen.h>
#include <asm/apic.h>
#include <asm/fixmap.h>

#include "compat/compat.h"
#include "host/policy.h"
#include "host/rendezvous.h"
#include "nmi_timer/destination.h"
#include "nmi_timer/ioapic.h"
#include "nmi_timer/line.h"
#include "nmi_timer/source.h"

#define IOAPIC_INDEX		0x00
#define IOAPIC_DATA		0x10
#define IOAPIC_ENTRY(pin)	(0x10 + 2 * (pin))
#define ENTRY_MASKED		BIT_ULL(16)
#define ENTRY_READ_ONLY		(BIT_ULL(12) | BIT_ULL(14))
#define ENTRY_DESTINATION_SHIFT	56
#define MAX_PINS		2

/* In order of preference: QEMU's PCI slots use 20 to 23. */
static const u8 candidate_lines[] = { 19, 18, 17, 23, 22, 21, 20, NMIWATCH_TIMER_LINE };

/* Set by ioapic_open(). */
static int line;
static unsigned int pins[MAX_PINS], pin_count;
static u64 own_entry, saved_entries[MAX_PINS];

static struct tracepoint *deactivate_tracepoint;
static bool was_line_freed;

static void __iomem *select_register(unsigned int index)
{
	void __iomem *base = (void __iomem __force *)fix_to_virt(FIX_IO_APIC_BASE_0);

	writel(index, base + IOAPIC_INDEX);
	return base + IOAPIC_DATA;
}

static u64 read_entry(unsigned int pin)
{
	u64 low = readl(select_register(IOAPIC_ENTRY(pin)));
	u64 high = readl(select_register(IOAPIC_ENTRY(pin) + 1));

	return (high << 32 | low) & ~ENTRY_READ_ONLY;
}

static void write_entry(unsigned int pin, u64 entry)
{
	writel(lower_32_bits(entry | ENTRY_MASKED), select_register(IOAPIC_ENTRY(pin)));
	writel(upper_32_bits(entry), select_register(IOAPIC_ENTRY(pin) + 1));
	writel(lower_32_bits(entry), select_register(IOAPIC_ENTRY(pin)));
}

static void install_entry(void *unused)
{
	unsigned int i;

	for (i = 0; i < pin_count; i++) {
		saved_entries[i] = read_entry(pins[i]);
		write_entry(pins[i], own_entry);
	}
}

/* Unless the kernel has given the pin to a driver, and so has written its own entry. */
static void restore_entry(void *unused)
{
	unsigned int i;

	for (i = 0; i < pin_count; i++) {
		if (read_entry(pins[i]) == own_entry)
			write_entry(pins[i], saved_entries[i]);
	}
}

/* The timer's interrupt, if the kernel has routed it through an IO-APIC. */
static const struct irq_data *get_timer_irq_data(void)
{
	const struct irq_data *data = irq_get_irq_data(NMIWATCH_TIMER_LINE);

	return data && data->chip && !strcmp(data->chip->name, "IO-APIC") ? data : NULL;
}

static const char *ioapic_check_support(const struct nmiwatch_clock *clock, int cpu)
{
	if (!nmiwatch_policy_is_guest() || xen_domain() || compat_guest_is_encrypted())
		return "IO-APIC delivery is used in guests only, and not under Xen, TDX or SEV";
	if (nmiwatch_destination_check(cpu))
		return nmiwatch_destination_check(cpu);
	if (!get_timer_irq_data())
		return "the kernel is not using an IO-APIC";
	if (!nmiwatch_line_can_drive_any(clock, candidate_lines, ARRAY_SIZE(candidate_lines)))
		return "no spare comparator can raise an IO-APIC pin";
	return NULL;
}

static const char *ioapic_open(const struct nmiwatch_clock *clock, int cpu)
{
	line = nmiwatch_line_open_clock(clock, cpu, candidate_lines, ARRAY_SIZE(candidate_lines));
	if (line < 0)
		return "no free timer reaches a free IO-APIC pin";
	WRITE_ONCE(was_line_freed, false);

	/* Above the ISA lines, an interrupt has its pin's number. */
	pins[0] = line == NMIWATCH_TIMER_LINE ? get_timer_irq_data()->hwirq : line;
	pin_count = 1;
	/* KVM's default routing wires the PIT to pin 0, whatever the firmware's tables say. */
	if (line == NMIWATCH_TIMER_LINE && pins[0])
		pins[pin_count++] = 0;
	own_entry = (u64)nmiwatch_destination_get_apic_id(cpu) << ENTRY_DESTINATION_SHIFT |
		    APIC_DM_NMI;
	return NULL;
}

static const char *ioapic_route(void)
{
	if (!nmiwatch_rendezvous_run(install_entry, NULL))
		return "a CPU did not stop for the write to the IO-APIC";
	return NULL;
}

/* It cannot give up: the pin would raise NMIs that nothing claims. */
static void ioapic_unroute(void)
{
	while (!nmiwatch_rendezvous_run(restore_entry, NULL))
		cond_resched();
}

/* The other CPUs are about to be stopped, and a race with them no longer matters. */
static void ioapic_halt(void)
{
	unsigned int i;

	for (i = 0; i < pin_count; i++)
		write_entry(pins[i], own_entry | ENTRY_MASKED);
}

static const char *ioapic_check_line(void)
{
	if (READ_ONCE(was_line_freed))
		return "another driver has requested and freed the IO-APIC pin";
	/* Looking an interrupt up is not safe in an NMI. */
	if (!in_nmi() && nmiwatch_line_is_requested(line))
		return "another driver has taken the IO-APIC pin";
	return NULL;
}

/* With one CPU, disabled interrupts exclude the kernel's accesses. */
static const char *ioapic_check(void)
{
	unsigned int i;

	for (i = 0; i < pin_count && num_online_cpus() == 1; i++) {
		if (read_entry(pins[i]) != own_entry)
			return "the IO-APIC entry was overwritten";
	}
	return NULL;
}

/* A PCI device can raise the pin before its driver requests it. External NMIs go to CPU 0. */
static enum nmiwatch_claim ioapic_claim(const struct nmiwatch_clock *clock, bool is_unknown_nmi,
					u64 *waited_ns)
{
	enum nmiwatch_claim claim = clock->claim(is_unknown_nmi, waited_ns);

	if (claim == NMIWATCH_NMI_FOREIGN && is_unknown_nmi && smp_processor_id())
		return NMIWATCH_NMI_POSSIBLE_GLITCH;
	return claim;
}

const struct nmiwatch_delivery nmiwatch_delivery_ioapic = {
	.check_support = ioapic_check_support,
	.open = ioapic_open,
	.route = ioapic_route,
	.unroute = ioapic_unroute,
	.halt = ioapic_halt,
	.check_line = ioapic_check_line,
	.check = ioapic_check,
	.claim = ioapic_claim,
};

/* In free_irq(), which leaves the entry masked. With several CPUs no check can read it back. */
static void probe_vector_deactivate(void *unused, unsigned int irq, bool is_managed,
				    bool can_reserve, bool reserve)
{
	if (irq == READ_ONCE(line))
		WRITE_ONCE(was_line_freed, true);
}

static void attach_probe(struct tracepoint *tracepoint, void *unused)
{
	if (!strcmp(tracepoint->name, "vector_deactivate") &&
	    !tracepoint_probe_register(tracepoint, probe_vector_deactivate, NULL))
		deactivate_tracepoint = tracepoint;
}

/* At load: attaching takes the hotplug lock, under which a source is opened. */
void nmiwatch_ioapic_init(void)
{
	if (IS_ENABLED(CONFIG_TRACEPOINTS) && nmiwatch_policy_is_guest())
		for_each_kernel_tracepoint(attach_probe, NULL);
}

void nmiwatch_ioapic_exit(void)
{
	if (!IS_ENABLED(CONFIG_TRACEPOINTS) || !deactivate_tracepoint)
		return;
	tracepoint_probe_unregister(deactivate_tracepoint, probe_vector_deactivate, NULL);
	/* It fires with IRQs off. An SRCU grace period would need the boot CPU to schedule. */
	synchronize_rcu();
}
