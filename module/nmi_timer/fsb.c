// SPDX-License-Identifier: GPL-2.0
/* The delivery path fsb: the clock writes an interrupt message with NMI delivery mode. */

#include <linux/sched.h>
#include <asm/apic.h>

#include "host/policy.h"
#include "nmi_timer/destination.h"
#include "nmi_timer/source.h"

#define MESSAGE_ADDRESS		0xfee00000ULL
#define MESSAGE_APIC_ID_SHIFT	12

static struct nmiwatch_output make_output(int cpu)
{
	u64 apic_id = nmiwatch_destination_get_apic_id(cpu);

	return (struct nmiwatch_output) {
		.type = NMIWATCH_OUTPUT_MESSAGE,
		.message = (MESSAGE_ADDRESS | apic_id << MESSAGE_APIC_ID_SHIFT) << 32 | APIC_DM_NMI,
	};
}

static const char *fsb_check_support(const struct nmiwatch_clock *clock, int cpu)
{
	struct nmiwatch_output output = make_output(cpu);

	/* Some AMD chipsets do not translate the delivery mode, and NMI then means INIT. */
	if (boot_cpu_data.x86_vendor != X86_VENDOR_INTEL && !nmiwatch_policy_is_guest())
		return "an NMI message is safe on Intel chipsets only";
	if (!clock->can_drive(&output))
		return "no spare comparator can send messages";
	return nmiwatch_destination_check(cpu);
}

static const char *fsb_open(const struct nmiwatch_clock *clock, int cpu)
{
	struct nmiwatch_output output = make_output(cpu);

	return clock->open(&output, cpu) ? NULL : "no free comparator can send messages";
}

const struct nmiwatch_delivery nmiwatch_delivery_fsb = {
	.check_support = fsb_check_support,
	.open = fsb_open,
};
