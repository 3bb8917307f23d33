// SPDX-License-Identifier: GPL-2.0
/*
 * The clock pit: channel 0 of the 8254 as a one-shot timer, for guests without an
 * HPET. Its longest delay is 55 ms, so each NMI programs the next, until the
 * deadline has passed. KVM's periodic mode would stop at the first NMI, which
 * nothing acknowledges.
 *
 * Only the NMI's CPU accesses the channel. i8253_lock is not needed: each channel
 * has its own state, and the kernel does not use this one.
 */

#include <linux/delay.h>
#include <linux/i8253.h>
#include <linux/interrupt.h>
#include <linux/io.h>
#include <linux/irq.h>
#include <linux/timex.h>
#include <asm/hpet.h>

#include "compat/compat.h"
#include "nmi_timer/deadline.h"
#include "nmi_timer/source.h"

#define PIT_IRQ			0
#define PIT_READ_STATUS		0xe2	/* the read-back command, for channel 0 */
#define PIT_STATUS_OUT		0x80
#define PIT_STATUS_CONTROL	0x3f
#define PIT_CONTROL_ONE_SHOT	0x30	/* mode 0; the kernel's shutdown state too */
#define PIT_CONTROL_PERIODIC	0x04	/* set in modes 2 and 3 */
#define PIT_CONTROL_KERNEL_TICK	0x34	/* mode 2 */
#define PIT_CONTROL_TWO_BYTES	0x30
#define PIT_MAX_DELAY_NS	(U16_MAX * NSEC_PER_SEC / PIT_TICK_RATE)

static int pit_cpu;
static u8 saved_control;
static bool is_enabled;

/* Written on pit_cpu. */
static bool is_counting;
static unsigned int late_check_count;

static u8 read_status(void)
{
	outb(PIT_READ_STATUS, PIT_MODE);
	return inb(PIT_CH0);
}

static void write_channel(u8 control, u16 count)
{
	outb(control, PIT_MODE);
	outb(count & 0xff, PIT_CH0);
	outb(count >> 8, PIT_CH0);
}

static void start_countdown(void)
{
	u64 unused, delay_ns;

	if (!READ_ONCE(is_enabled) || READ_ONCE(is_counting) || raw_smp_processor_id() != pit_cpu)
		return;
	delay_ns = clamp_t(u64, nmiwatch_deadline_get_remaining_ns(&unused), NMIWATCH_MIN_DELAY_NS,
			   PIT_MAX_DELAY_NS);
	/* First, since the NMI may arrive before the last write returns. */
	WRITE_ONCE(is_counting, true);
	write_channel(PIT_CONTROL_ONE_SHOT, DIV_ROUND_UP(delay_ns * PIT_TICK_RATE, NSEC_PER_SEC));
}

static const char *pit_check_support(void)
{
	if (is_hpet_enabled())
		return "the HPET's legacy mode disconnects the PIT";
	/* The kernel needs it for the tick, or to wake CPUs whose APIC timer stops. */
	if (irq_has_action(PIT_IRQ) && (!boot_cpu_has(X86_FEATURE_ARAT) ||
					!per_cpu(irq_stat, 0).COMPAT_IRQS_TIMER))
		return "the kernel is using the PIT";
	return NULL;
}

/* It costs 18 NMIs a second. With one CPU nothing else can detect any lockup. */
static bool pit_is_automatic(void)
{
	return num_online_cpus() == 1;
}

static bool pit_can_drive(const struct nmiwatch_output *output)
{
	return output->type == NMIWATCH_OUTPUT_LINE && output->line == PIT_IRQ;
}

static bool pit_open(const struct nmiwatch_output *output, int cpu)
{
	u8 status = read_status();

	/* An absent device reads as all ones. Mode 3 is not the kernel's: S3 resets to it. */
	saved_control = (status & PIT_STATUS_CONTROL) | PIT_CONTROL_TWO_BYTES;
	if (status == 0xff || (irq_has_action(PIT_IRQ) && saved_control == PIT_CONTROL_KERNEL_TICK))
		return false;
	pit_cpu = cpu;
	is_enabled = false;
	is_counting = false;
	late_check_count = 0;

	/* Ends the firmware's periodic mode. Its one edge must precede the routing. */
	write_channel(PIT_CONTROL_ONE_SHOT, 1);
	usleep_range(NMIWATCH_SOURCE_DRAIN_US, 2 * NMIWATCH_SOURCE_DRAIN_US);
	return true;
}

static void pit_close(void)
{
	/* The kernel's own mode stays, if it has taken the channel back. */
	if ((read_status() & PIT_STATUS_CONTROL) != PIT_CONTROL_ONE_SHOT)
		return;
	if (saved_control & PIT_CONTROL_PERIODIC)
		write_channel(saved_control, 0);
	else
		outb(saved_control, PIT_MODE);
}

static const char *pit_arm(u64 delay_ns)
{
	nmiwatch_deadline_set(delay_ns, pit_cpu);
	start_countdown();
	return NULL;
}

/* No emulation stops a countdown reliably, so one that is running still raises its NMI. */
static void pit_set_enabled(bool enable)
{
	WRITE_ONCE(is_enabled, enable);
	start_countdown();
}

static const char *pit_check(void)
{
	u8 status = read_status();

	if ((status & PIT_STATUS_CONTROL) != PIT_CONTROL_ONE_SHOT)
		return "the kernel or another driver has taken the PIT";

	/* The NMI may be in flight at one check, but each NMI resets the count. */
	if (READ_ONCE(is_counting) && (status & PIT_STATUS_OUT) && ++late_check_count > 8)
		return "the PIT expires without an NMI";
	start_countdown();
	return NULL;
}

static enum nmiwatch_claim pit_claim(bool is_unknown_nmi, u64 *waited_ns)
{
	u8 status;

	if (!READ_ONCE(is_counting))
		return NMIWATCH_NMI_FOREIGN;
	status = read_status();
	if ((status & PIT_STATUS_CONTROL) != PIT_CONTROL_ONE_SHOT)
		return is_unknown_nmi ? NMIWATCH_NMI_SPURIOUS : NMIWATCH_NMI_FOREIGN;
	if (!(status & PIT_STATUS_OUT))
		return NMIWATCH_NMI_FOREIGN;

	WRITE_ONCE(is_counting, false);
	late_check_count = 0;
	/* At an expiry pit_arm() restarts it, after the scan: a panic leaves no NMI to come. */
	if (READ_ONCE(is_enabled) && !nmiwatch_deadline_get_remaining_ns(waited_ns))
		return NMIWATCH_NMI_EXPIRED;
	start_countdown();
	return NMIWATCH_NMI_INTERMEDIATE;
}

const struct nmiwatch_clock nmiwatch_clock_pit = {
	.limitation = "in an NMI or SMI",
	.check_support = pit_check_support,
	.is_automatic = pit_is_automatic,
	.can_drive = pit_can_drive,
	.open = pit_open,
	.close = pit_close,
	.arm = pit_arm,
	.set_enabled = pit_set_enabled,
	.check = pit_check,
	.claim = pit_claim,
};
