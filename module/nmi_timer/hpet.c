// SPDX-License-Identifier: GPL-2.0
/*
 * The clock hpet: one spare comparator as a one-shot timer.
 *
 * An NMI does not show that the comparator raised it, so the driver keeps the
 * first count at which it can fire, and claims an NMI from then on.
 */

#include <linux/acpi.h>
#include <linux/io.h>
#include <xen/xen.h>
#include <asm/hpet.h>
#include <asm/tsc.h>

#include "compat/compat.h"
#include "core/comparator.h"
#include "host/heartbeat.h"
#include "nmi_timer/hpet.h"
#include "nmi_timer/source.h"

#define FIRST_SPARE		2	/* 0 and 1 replace the PIT and the RTC */
#define MAX_COMPARATORS		32
#define FIRST_IOAPIC_LINE	16
#define ARM_ATTEMPTS		5
#define FS_PER_NS		1000000
#define LINE_CAP(line)		BIT_ULL(32 + (line))

static void __iomem *hpet;
static u32 period_fs;
static bool is_counter_64bit;

/* As read at load, so that a reader of sysfs causes no device access. */
static u32 id_register;
static u64 capabilities[MAX_COMPARATORS];

static struct {
	/* Set by hpet_open(). */
	int index;
	int cpu;
	u32 config;		/* ours, without HPET_TN_ENABLE */
	u64 message;
	u32 saved_config;
	u64 saved_compare;
	u64 saved_message;
	bool is_64bit;
	bool is_enabled;

	/* Written by hpet_arm(); the NMI handler clears @expiry and @is_nmi_pending. */
	u64 armed_count;
	u64 deadline;
	u64 earliest_tsc;	/* no NMI before this is ours */
	atomic64_t expiry;	/* the count from which an NMI is ours; 0 for none */
	bool is_nmi_pending;	/* an expiry passed before it was replaced */
	u32 pending_irq_count;
} comparator;

static u64 read_counter(void)
{
	u64 armed_count = READ_ONCE(comparator.armed_count);

	if (is_counter_64bit)
		return readq(hpet + HPET_COUNTER);
	return nmiwatch_comparator_extend_count(armed_count, readl(hpet + HPET_COUNTER));
}

static u64 ns_to_ticks(u64 ns)
{
	return mul_u64_u32_div(ns, FS_PER_NS, period_fs);
}

static u64 ticks_to_ns(u64 ticks)
{
	return mul_u64_u32_div(ticks, period_fs, FS_PER_NS);
}

static u32 read_config(void)
{
	return readl(hpet + HPET_Tn_CFG(comparator.index));
}

static void write_config(u32 config)
{
	writel(config, hpet + HPET_Tn_CFG(comparator.index));
}

static void write_compare(u64 value)
{
	if (comparator.is_64bit)
		writeq(value, hpet + HPET_Tn_CMP(comparator.index));
	else
		writel(value, hpet + HPET_Tn_CMP(comparator.index));
}

/* A comparator cannot be reserved, but /dev/hpet changes its configuration. */
static bool is_taken(void)
{
	u32 enable = READ_ONCE(comparator.is_enabled) ? HPET_TN_ENABLE : 0;

	return read_config() != (comparator.config | enable);
}

static void set_nmi_pending(void)
{
	comparator.pending_irq_count = nmiwatch_heartbeat_get_irq_count(comparator.cpu);
	WRITE_ONCE(comparator.is_nmi_pending, true);
}

/* @tsc was read just before @now. Returns false if the write may have come too late. */
static bool write_deadline(u64 now, u64 tsc, u64 ticks)
{
	u64 deadline = nmiwatch_comparator_get_deadline(now, ticks, comparator.is_64bit);
	u64 expiry = nmiwatch_comparator_get_expiry(now, deadline, comparator.is_64bit);
	u64 old_expiry = atomic64_read(&comparator.expiry);
	u64 first_expiry = min(old_expiry ?: expiry, expiry);

	/* Until the write is known to be in time, either expiry may fire. */
	WRITE_ONCE(comparator.earliest_tsc, 0);
	if (first_expiry != old_expiry)
		atomic64_xchg(&comparator.expiry, first_expiry);
	WRITE_ONCE(comparator.armed_count, now);
	WRITE_ONCE(comparator.deadline, deadline);
	write_compare(deadline);

	/* A read is slow. Skip it if both expiries are 1 ms away and this took under 0.25 ms. */
	if (now + ns_to_ticks(NSEC_PER_MSEC) > first_expiry || rdtsc_ordered() - tsc > tsc_khz / 4)
		now = read_counter();

	if (nmiwatch_comparator_may_fire(atomic64_read(&comparator.expiry), now) &&
	    comparator.is_enabled)
		set_nmi_pending();
	atomic64_xchg(&comparator.expiry, expiry);
	if (!nmiwatch_comparator_is_armed(deadline, expiry, now))
		return false;

	WRITE_ONCE(comparator.earliest_tsc,
		   tsc + mul_u64_u32_div(ticks_to_ns(expiry - now) / 8 * 7, tsc_khz,
					 NSEC_PER_MSEC));
	return true;
}

/* On a healthy host: two reads and one write. */
static const char *hpet_arm(u64 delay_ns)
{
	u64 ticks = ns_to_ticks(max_t(u64, delay_ns, NMIWATCH_MIN_DELAY_NS));
	int attempt;

	if (is_taken())
		return "another driver has taken the HPET comparator";

	/* A CPU takes an NMI before any later interrupt. */
	if (comparator.is_nmi_pending &&
	    nmiwatch_heartbeat_get_irq_count(comparator.cpu) != comparator.pending_irq_count)
		WRITE_ONCE(comparator.is_nmi_pending, false);

	for (attempt = 0; attempt < ARM_ATTEMPTS; attempt++, ticks *= 4) {
		u64 tsc = rdtsc_ordered(), now = read_counter();

		/* It ticks at least every 100 ns, and no two calls are that close. */
		if (now == comparator.armed_count)
			return "the HPET's counter has stopped";
		if (write_deadline(now, tsc, ticks))
			return NULL;
	}
	return "every write to the HPET comparator came after its deadline";
}

/* Removes our NMI from a comparator that /dev/hpet has allocated, and leaves it usable. */
static void release_taken_comparator(void)
{
	u32 lines = readl(hpet + HPET_Tn_CFG(comparator.index) + 4) >> FIRST_IOAPIC_LINE;
	u32 saved_route = comparator.saved_config & HPET_TN_ROUTE;
	u32 config = read_config() & ~HPET_TN_FSB;

	if (readl(hpet + HPET_Tn_CMP(comparator.index)) == (u32)comparator.deadline)
		config &= ~HPET_TN_ENABLE;

	/* At its first open only, that driver sets HPET_TN_LEVEL and ORs in the first line. */
	if (comparator.saved_config & HPET_TN_LEVEL) {
		config = (config & ~HPET_TN_ROUTE) | saved_route | HPET_TN_LEVEL;
	} else if ((comparator.config & HPET_TN_ROUTE) != saved_route) {
		config &= ~HPET_TN_ROUTE;
		if (lines)
			config |= (FIRST_IOAPIC_LINE + __ffs(lines)) << HPET_TN_ROUTE_SHIFT;
	}
	write_config(config);
}

static void hpet_set_enabled(bool is_enabled)
{
	if (is_taken()) {
		release_taken_comparator();
		return;
	}
	if (is_enabled)
		WRITE_ONCE(comparator.is_enabled, true);
	write_config(comparator.config | (is_enabled ? HPET_TN_ENABLE : 0));

	/* The read also flushes the write. */
	if (!is_enabled && comparator.is_enabled &&
	    nmiwatch_comparator_may_fire(atomic64_read(&comparator.expiry), read_counter()))
		set_nmi_pending();
	WRITE_ONCE(comparator.is_enabled, is_enabled);
}

static const char *hpet_check(void)
{
	if ((comparator.config & HPET_TN_FSB) &&
	    readq(hpet + HPET_Tn_ROUTE(comparator.index)) != comparator.message)
		return "the HPET comparator's message was overwritten";
	return NULL;
}

/* Reads the HPET only if the TSC does not rule out an expiry, or @is_unknown_nmi. */
static bool has_expired(bool is_unknown_nmi, u64 *waited_ns)
{
	u64 expiry = atomic64_read(&comparator.expiry), next_expiry;
	bool was_pending = READ_ONCE(comparator.is_nmi_pending) &&
			   xchg(&comparator.is_nmi_pending, false);

	if (!expiry || !READ_ONCE(comparator.is_enabled))
		return was_pending;
	if (!is_unknown_nmi && rdtsc() < READ_ONCE(comparator.earliest_tsc) &&
	    !check_tsc_unstable())
		return was_pending;
	if (read_counter() < expiry)
		return was_pending;

	*waited_ns = ticks_to_ns(max_t(s64, expiry - READ_ONCE(comparator.armed_count), 0));
	/* The next expiry can come before the caller's scan has armed it again. */
	next_expiry = nmiwatch_comparator_get_next_expiry(expiry, READ_ONCE(comparator.deadline),
							  comparator.is_64bit);
	atomic64_cmpxchg(&comparator.expiry, expiry, next_expiry);
	return true;
}

static enum nmiwatch_claim hpet_claim(bool is_unknown_nmi, u64 *waited_ns)
{
	if (has_expired(is_unknown_nmi, waited_ns))
		return NMIWATCH_NMI_EXPIRED;
	/* Its new owner has armed it while it still has our message or line. */
	return is_unknown_nmi && is_taken() ? NMIWATCH_NMI_SPURIOUS : NMIWATCH_NMI_FOREIGN;
}

static int get_last_index(void)
{
	return (id_register & HPET_ID_NUMBER) >> HPET_ID_NUMBER_SHIFT;
}

/* A spare comparator that can drive @output and has none of @busy_bits set, or -1. */
static int find_comparator(const struct nmiwatch_output *output, u32 busy_bits)
{
	int index = get_last_index();
	u64 capability = output->type == NMIWATCH_OUTPUT_MESSAGE ? HPET_TN_FSB_CAP :
								   LINE_CAP(output->line);

	/* From the highest, since /dev/hpet allocates the lowest. */
	for (; index >= FIRST_SPARE; index--) {
		u64 config = readq(hpet + HPET_Tn_CFG(index));

		/* Without ARAT the kernel uses these for its per-CPU timers. */
		if (index > FIRST_SPARE && (config & HPET_TN_FSB_CAP) &&
		    !boot_cpu_has(X86_FEATURE_ARAT))
			continue;
		if ((config & capability) && !(config & busy_bits))
			return index;
	}
	return -1;
}

static bool hpet_can_drive(const struct nmiwatch_output *output)
{
	return find_comparator(output, 0) >= 0;
}

static bool hpet_open(const struct nmiwatch_output *output, int cpu)
{
	int index = find_comparator(output, HPET_TN_ENABLE | HPET_TN_LEVEL);
	u32 config;

	/* /dev/hpet sets HPET_TN_LEVEL at open, and leaves it set after close. */
	if (index < 0)
		index = find_comparator(output, HPET_TN_ENABLE);
	if (index < 0)
		return false;

	memset(&comparator, 0, sizeof(comparator));
	comparator.index = index;
	comparator.cpu = cpu;
	comparator.message = output->message;
	comparator.saved_config = read_config();
	comparator.saved_compare = readq(hpet + HPET_Tn_CMP(index));
	comparator.saved_message = readq(hpet + HPET_Tn_ROUTE(index));
	comparator.is_64bit = is_counter_64bit && (comparator.saved_config & HPET_TN_64BIT_CAP);

	config = comparator.saved_config &
		 ~(HPET_TN_PERIODIC | HPET_TN_32BIT | HPET_TN_LEVEL | HPET_TN_FSB);
	if (output->type == NMIWATCH_OUTPUT_MESSAGE) {
		writeq(output->message, hpet + HPET_Tn_ROUTE(index));
		config |= HPET_TN_FSB;
	} else {
		config = (config & ~HPET_TN_ROUTE) | output->line << HPET_TN_ROUTE_SHIFT;
	}
	write_config(config);
	comparator.config = read_config();
	return true;
}

static void hpet_close(void)
{
	if (is_taken()) {
		release_taken_comparator();
		return;
	}
	write_compare(comparator.saved_compare);
	write_config(comparator.saved_config);
	if (comparator.config & HPET_TN_FSB)
		writeq(comparator.saved_message, hpet + HPET_Tn_ROUTE(comparator.index));
}

static bool is_forbidden(void)
{
	return xen_pv_domain() || compat_guest_is_encrypted();
}

static const char *hpet_check_support(void)
{
	if (is_forbidden())
		return "the HPET is not used under Xen PV, TDX or SEV";
	return hpet ? NULL : "the kernel has no HPET";
}

const struct nmiwatch_clock nmiwatch_clock_hpet = {
	.limitation = "in an NMI or SMI",
	.check_support = hpet_check_support,
	.can_drive = hpet_can_drive,
	.open = hpet_open,
	.close = hpet_close,
	.arm = hpet_arm,
	.set_enabled = hpet_set_enabled,
	.check = hpet_check,
	.claim = hpet_claim,
};

/* One line for the HPET and one for each comparator, or none. Returns the length. */
int nmiwatch_hpet_format_capabilities(char *text, size_t size)
{
	int length, index;

	if (!hpet)
		return 0;
	length = scnprintf(text, size, "vendor=%04x comparators=%d counter_bits=%d period_fs=%u\n",
			   id_register >> HPET_ID_VENDOR_SHIFT, get_last_index() + 1,
			   is_counter_64bit ? 64 : 32, period_fs);
	for (index = 0; index <= get_last_index(); index++)
		length += scnprintf(text + length, size - length,
				    "comparator=%d bits=%d routes=0x%08x fsb=%d\n", index,
				    capabilities[index] & HPET_TN_64BIT_CAP ? 64 : 32,
				    upper_32_bits(capabilities[index]),
				    !!(capabilities[index] & HPET_TN_FSB_CAP));
	return length;
}

static void read_capabilities(void)
{
	int index;

	period_fs = readl(hpet + HPET_PERIOD);
	id_register = readl(hpet + HPET_ID);
	is_counter_64bit = id_register & HPET_ID_64BIT;
	for (index = 0; index <= get_last_index(); index++)
		capabilities[index] = readq(hpet + HPET_Tn_CFG(index));
}

void nmiwatch_hpet_init(void)
{
#ifdef CONFIG_ACPI
	struct acpi_table_header *header;
	struct acpi_table_hpet *table;

	/* The kernel does not disable an HPET for kdump that it has rejected. */
	if (!is_hpet_enabled() || is_forbidden())
		return;
	if (ACPI_FAILURE(acpi_get_table(ACPI_SIG_HPET, 1, &header)))
		return;
	table = container_of(header, struct acpi_table_hpet, header);
	hpet = ioremap(table->address.address, HPET_MMAP_SIZE);
	acpi_put_table(header);
#endif
	if (!hpet)
		return;

	read_capabilities();
	if (period_fs < HPET_MIN_PERIOD || period_fs > HPET_MAX_PERIOD)
		nmiwatch_hpet_exit();
}

void nmiwatch_hpet_exit(void)
{
	if (hpet)
		iounmap(hpet);
	hpet = NULL;
}
