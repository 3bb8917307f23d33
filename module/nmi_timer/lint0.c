// SPDX-License-Identifier: GPL-2.0
/*
 * The delivery path lint0: the clock raises a free ISA line, the otherwise unused
 * 8259 passes it to LINT0, and one CPU has LINT0 in NMI mode. Interrupt remapping
 * does not apply to this wire.
 *
 * The line cannot be reserved, so the path fails when another device uses it.
 */

#include <linux/delay.h>
#include <linux/interrupt.h>
#include <linux/io.h>
#include <linux/irq.h>
#include <asm/apic.h>
#include <asm/i8259.h>

#include "nmi_timer/line.h"
#include "nmi_timer/source.h"

#define PIC_LINES		8
#define PIC_ELCR		0x4d0	/* a set bit makes its line level-triggered */
#define PIC_POLL		0x0c	/* the next read acknowledges a request */
#define PIC_SPECIFIC_EOI	0x60

/* Lines without a common fixed use, in order of preference. */
static const u8 candidate_lines[] = { 11, 10, 5, 12, 6 };

/* Set by lint0_open(). */
static int line, lint0_cpu;
static u32 saved_lvt0;
static u8 saved_elcr;
static bool was_cascade_masked;

/* Set by the NMI handler: the 8259 may still get the request of an NMI that was claimed. */
static bool is_request_outstanding;

static bool is_on_slave(void)
{
	return line >= PIC_LINES;
}

static u8 get_line_bit(void)
{
	return BIT(line % PIC_LINES);
}

/* The kernel leaves the request register selected in the command ports. */
static bool is_line_requesting(void)
{
	return inb(is_on_slave() ? PIC_SLAVE_CMD : PIC_MASTER_CMD) & get_line_bit();
}

static bool is_line_masked(void)
{
	return inb(is_on_slave() ? PIC_SLAVE_IMR : PIC_MASTER_IMR) & get_line_bit();
}

static bool is_cascade_masked(void)
{
	return inb(PIC_MASTER_IMR) & BIT(PIC_CASCADE_IR);
}

/*
 * An NMI has no acknowledge cycle, and without one the 8259 raises no further
 * request. The polls' results are ignored: another CPU's read may come first,
 * and then acknowledges the request.
 */
static void acknowledge_line(void)
{
	outb(PIC_POLL, PIC_MASTER_CMD);
	inb(PIC_MASTER_CMD);
	if (is_on_slave()) {
		outb(PIC_POLL, PIC_SLAVE_CMD);
		inb(PIC_SLAVE_CMD);
		outb(PIC_SPECIFIC_EOI + line - PIC_LINES, PIC_SLAVE_CMD);
	}
	outb(PIC_SPECIFIC_EOI + (is_on_slave() ? PIC_CASCADE_IR : line), PIC_MASTER_CMD);
}

static void read_lvt0(void *value)
{
	*(u32 *)value = apic->read(APIC_LVT0);
}

static void write_lvt0(void *value)
{
	apic->write(APIC_LVT0, *(u32 *)value);
}

static const char *lint0_check_support(const struct nmiwatch_clock *clock, int cpu)
{
	u32 boot_lvt0 = APIC_LVT_MASKED;

	if (!nr_legacy_irqs())
		return "there is no 8259";
	if (!nmiwatch_line_can_drive_any(clock, candidate_lines, ARRAY_SIZE(candidate_lines)))
		return "no spare comparator can raise an ISA line";
	if ((inb(PIC_MASTER_IMR) | BIT(PIC_CASCADE_IR)) != 0xff || inb(PIC_SLAVE_IMR) != 0xff)
		return "the kernel is using the 8259";

	/* Only the boot CPU can have been left in virtual-wire mode. */
	if (cpu)
		smp_call_function_single(0, read_lvt0, &boot_lvt0, true);
	return boot_lvt0 & APIC_LVT_MASKED ? NULL : "LINT0 is unmasked on another CPU";
}

static void lint0_connect(bool is_connected)
{
	apic->write(APIC_LVT0, APIC_DM_NMI | (is_connected ? 0 : APIC_LVT_MASKED));
}

static void lint0_close(void)
{
	if (is_line_requesting() && !is_line_masked())
		acknowledge_line();
	legacy_pic->mask(line);
	if (was_cascade_masked)
		legacy_pic->mask(PIC_CASCADE_IR);
	outb(saved_elcr, PIC_ELCR + is_on_slave());
	smp_call_function_single(lint0_cpu, write_lvt0, &saved_lvt0, true);
}

static const char *lint0_open(const struct nmiwatch_clock *clock, int cpu)
{
	u32 masked_lvt0 = APIC_DM_NMI | APIC_LVT_MASKED;

	line = nmiwatch_line_open_clock(clock, cpu, candidate_lines, ARRAY_SIZE(candidate_lines));
	if (line < 0)
		return "no free comparator reaches a free ISA line";

	lint0_cpu = cpu;
	smp_call_function_single(cpu, read_lvt0, &saved_lvt0, true);
	saved_elcr = inb(PIC_ELCR + is_on_slave());
	was_cascade_masked = is_cascade_masked();
	is_request_outstanding = false;

	smp_call_function_single(cpu, write_lvt0, &masked_lvt0, true);
	outb(saved_elcr & ~get_line_bit(), PIC_ELCR + is_on_slave());
	legacy_pic->unmask(PIC_CASCADE_IR);
	legacy_pic->unmask(line);

	/* Drop a stale request, then monitor the line while it reaches no CPU. */
	if (is_line_requesting())
		acknowledge_line();
	usleep_range(NMIWATCH_VERIFY_QUIET_MS * USEC_PER_MSEC,
		     2 * NMIWATCH_VERIFY_QUIET_MS * USEC_PER_MSEC);
	if (!is_line_requesting())
		return NULL;
	clock->close();
	lint0_close();
	return "another device raises the ISA line";
}

/* One read of a mask register may return the result of the NMI handler's poll command. */
static bool is_true_twice(bool (*read)(void))
{
	int read_count;

	for (read_count = 0; read_count < 2; read_count++) {
		if (!read())
			return false;
	}
	return true;
}

/* The kernel masks the line in the 8259 when a driver requests it. */
static const char *lint0_check_line(void)
{
	return is_true_twice(is_line_masked) ? "another driver has taken the ISA line" : NULL;
}

static const char *lint0_check(void)
{
	if ((apic->read(APIC_LVT0) & (APIC_MODE_MASK | APIC_LVT_MASKED)) != APIC_DM_NMI)
		return "LVT0 was overwritten";
	if (is_on_slave() && is_true_twice(is_cascade_masked))
		return "the 8259's cascade was masked";
	return NULL;
}

static enum nmiwatch_claim lint0_claim(const struct nmiwatch_clock *clock, bool is_unknown_nmi,
				       u64 *waited_ns)
{
	bool is_requesting = is_line_requesting() && !is_line_masked();
	enum nmiwatch_claim claim = clock->claim(is_unknown_nmi || is_requesting, waited_ns);

	if (claim == NMIWATCH_NMI_FOREIGN && is_requesting)
		claim = is_request_outstanding ? NMIWATCH_NMI_EXPIRED : NMIWATCH_NMI_SPURIOUS;

	if (claim != NMIWATCH_NMI_FOREIGN) {
		is_request_outstanding = !is_requesting;
	} else if (is_unknown_nmi && smp_processor_id() &&
		   !(apic->read(APIC_LVT0) & APIC_LVT_MASKED)) {
		/* The 8259 keeps no record of a withdrawn request. External NMIs go to CPU 0. */
		claim = NMIWATCH_NMI_POSSIBLE_GLITCH;
	} else {
		return claim;
	}
	acknowledge_line();
	return claim;
}

const struct nmiwatch_delivery nmiwatch_delivery_lint0 = {
	.check_support = lint0_check_support,
	.open = lint0_open,
	.close = lint0_close,
	.connect = lint0_connect,
	.check_line = lint0_check_line,
	.check = lint0_check,
	.claim = lint0_claim,
};
