// SPDX-License-Identifier: GPL-2.0
/* A CPU as the destination of an interrupt message in the compatibility format. */

#include <linux/irq.h>
#include <asm/apic.h>
#include <asm/smp.h>

#include "nmi_timer/destination.h"

#define MAX_APIC_ID	0xfe

static bool are_interrupts_remapped(void)
{
	struct irq_data *data;
	int irq;

	for (irq = 0; irq < NR_IRQS_LEGACY; irq++) {
		for (data = irq_get_irq_data(irq); data; data = data->parent_data) {
			const char *chip = data->chip ? data->chip->name : NULL;

			if (chip && (!strcmp(chip, "INTEL-IR") || !strcmp(chip, "AMD-IR")))
				return true;
		}
	}
	return false;
}

u32 nmiwatch_destination_get_apic_id(int cpu)
{
	return per_cpu(x86_cpu_to_apicid, cpu);
}

/* Returns why no such message reaches @cpu, or NULL. */
const char *nmiwatch_destination_check(int cpu)
{
	if (are_interrupts_remapped())
		return "interrupt remapping would drop the message";
	if (nmiwatch_destination_get_apic_id(cpu) > MAX_APIC_ID)
		return "the CPU's APIC ID does not fit in a message";
	return NULL;
}
