// SPDX-License-Identifier: GPL-2.0
/* What else can happen to the HPET, its ISA line and NMIs. main.c describes each. */
#include <linux/acpi.h>
#include <linux/bitfield.h>
#include <linux/fs.h>
#include <linux/hpet.h>
#include <linux/interrupt.h>
#include <linux/io.h>
#include <linux/seq_file.h>
#include <asm/apic.h>
#include <asm/hpet.h>
#include <asm/i8259.h>
#include <asm/nmi.h>

#include "inject.h"

#define FIRST_SPARE_COMPARATOR	2
#define NR_PULSES		10

static void __iomem *hpet;

void inject_faults_init(void)
{
	struct acpi_table_header *table;

	if (!IS_ENABLED(CONFIG_ACPI) || ACPI_FAILURE(acpi_get_table(ACPI_SIG_HPET, 0, &table)))
		return;
	hpet = ioremap(((struct acpi_table_hpet *)table)->address.address, HPET_MMAP_SIZE);
	acpi_put_table(table);
}

void inject_faults_exit(void)
{
	if (hpet)
		iounmap(hpet);
}

static int require_hpet(void)
{
	return hpet ? 0 : -ENODEV;
}

static unsigned int last_comparator(void)
{
	return hpet ? FIELD_GET(HPET_ID_NUMBER, readl(hpet + HPET_ID)) : 0;
}

static void read_lvt0(void *value)
{
	*(u32 *)value = apic->read(APIC_LVT0);
}

int inject_registers_show(struct seq_file *seq, void *unused)
{
	unsigned int i;

	seq_printf(seq, "8259 %02x %02x\n", inb(PIC_MASTER_IMR), inb(PIC_SLAVE_IMR));
	for (i = FIRST_SPARE_COMPARATOR; i <= last_comparator(); i++) {
		u32 config = readl(hpet + HPET_Tn_CFG(i));

		/* The route after reset, 0, is not one that can be chosen again. */
		if (!(config & HPET_TN_ENABLE))
			config &= ~HPET_TN_ROUTE;
		seq_printf(seq, "comparator%u %08x %016llx\n", i, config,
			   (u64)readq(hpet + HPET_Tn_ROUTE(i)));
	}
	for_each_online_cpu(i) {
		u32 lvt0;

		if (!smp_call_function_single(i, read_lvt0, &lvt0, true))
			seq_printf(seq, "lint0.%u %08x\n", i, lvt0);
	}
	return 0;
}

int inject_hpet_counter_show(struct seq_file *seq, void *unused)
{
	seq_printf(seq, "%u\n", hpet ? readl(hpet + HPET_COUNTER) : 0);
	return 0;
}

static u64 ms_to_ticks(unsigned int ms)
{
	return ms * (FSEC_PER_SEC / MSEC_PER_SEC / readl(hpet + HPET_PERIOD));
}

static void set_counting(bool on)
{
	u32 config = readl(hpet + HPET_CFG) & ~HPET_CFG_ENABLE;

	writel(config | (on ? HPET_CFG_ENABLE : 0), hpet + HPET_CFG);
}

static int run_hpet_stop(struct stall *stall)
{
	inject_begin(stall);
	set_counting(false);
	inject_sleep_ms(stall->request.ms);
	set_counting(true);
	inject_end(stall);
	return 0;
}

static int run_hpet_skip(struct stall *stall)
{
	local_irq_disable();
	inject_begin(stall);
	set_counting(false);
	writeq(readq(hpet + HPET_COUNTER) + ms_to_ticks(stall->request.ms), hpet + HPET_COUNTER);
	set_counting(true);
	inject_end(stall);
	local_irq_enable();
	return 0;
}

static int run_hpet_take(struct stall *stall)
{
	struct file *file = stall->device;
	int err;

	inject_begin(stall);
	err = file->f_op->unlocked_ioctl(file, HPET_IRQFREQ, 10) ?:
	      file->f_op->unlocked_ioctl(file, HPET_IE_ON, 0);
	inject_sleep_ms(stall->request.ms);
	inject_end(stall);
	return err;
}

/* The first enabled spare comparator whose configuration has @value in the bits of @mask. */
static int find_victim(u32 mask, u32 value)
{
	unsigned int i;

	for (i = FIRST_SPARE_COMPARATOR; i <= last_comparator(); i++) {
		u32 config = readl(hpet + HPET_Tn_CFG(i));

		if (config & HPET_TN_ENABLE && (config & mask) == value)
			return i;
	}
	return -ENODEV;
}

static int run_hpet_disable(struct stall *stall)
{
	int victim = find_victim(0, 0);

	if (victim < 0)
		return victim;
	inject_begin(stall);
	writel(readl(hpet + HPET_Tn_CFG(victim)) & ~HPET_TN_ENABLE, hpet + HPET_Tn_CFG(victim));
	inject_end(stall);
	return 0;
}

static int run_fsb_clobber(struct stall *stall)
{
	int victim = find_victim(HPET_TN_FSB, HPET_TN_FSB);

	if (victim < 0)
		return victim;
	inject_begin(stall);
	/* The message's data, in fixed delivery mode. This vector is harmless at any time. */
	writel(RESCHEDULE_VECTOR, hpet + HPET_Tn_ROUTE(victim));
	inject_end(stall);
	return 0;
}

int inject_lvt_mask(struct stall *stall, u32 entry)
{
	inject_begin(stall);
	apic->write(entry, apic->read(entry) | APIC_LVT_MASKED);
	inject_end(stall);
	return 0;
}

static int run_lvt0_mask(struct stall *stall)
{
	return inject_lvt_mask(stall, APIC_LVT0);
}

/* Finds the victim's line, and an idle comparator that can raise it too. */
static int find_line(unsigned int *line, unsigned int *comparator)
{
	int victim = find_victim(HPET_TN_FSB, 0);
	unsigned int i;

	if (victim < 0)
		return victim;
	*line = FIELD_GET(HPET_TN_ROUTE, readl(hpet + HPET_Tn_CFG(victim)));
	for (i = last_comparator(); i >= FIRST_SPARE_COMPARATOR && *line; i--) {
		u64 config = readq(hpet + HPET_Tn_CFG(i));

		if (!(config & HPET_TN_ENABLE) && config & BIT_ULL(32 + *line)) {
			*comparator = i;
			return 0;
		}
	}
	return -ENODEV;
}

static void pulse_line(struct stall *stall, unsigned int line, unsigned int comparator)
{
	u32 saved = readl(hpet + HPET_Tn_CFG(comparator));
	unsigned int i;

	for (i = 0; i < NR_PULSES; i++) {
		local_irq_disable();
		writel(HPET_TN_ENABLE | HPET_TN_32BIT | FIELD_PREP(HPET_TN_ROUTE, line),
		       hpet + HPET_Tn_CFG(comparator));
		writel(readl(hpet + HPET_COUNTER) + ms_to_ticks(5), hpet + HPET_Tn_CMP(comparator));
		local_irq_enable();
		inject_sleep_ms(max(stall->request.ms / NR_PULSES, 10U));
	}
	writel(saved, hpet + HPET_Tn_CFG(comparator));
}

static int run_isa_raise(struct stall *stall)
{
	unsigned int line, comparator;
	int err = find_line(&line, &comparator);

	if (err)
		return err;
	inject_begin(stall);
	pulse_line(stall, line, comparator);
	stall->count = NR_PULSES;
	inject_end(stall);
	return 0;
}

static irqreturn_t count_interrupt(int irq, void *data)
{
	struct stall *stall = data;

	stall->count++;
	return IRQ_HANDLED;
}

static int run_isa_request(struct stall *stall)
{
	unsigned int line, comparator;
	int err = find_line(&line, &comparator) ?:
		  request_irq(line, count_interrupt, 0, KBUILD_MODNAME, stall);

	if (err)
		return err;
	inject_begin(stall);
	pulse_line(stall, line, comparator);
	inject_end(stall);
	free_irq(line, stall);
	return 0;
}

#ifdef CONFIG_ACPI
/* As a PCI driver does: the interrupt exists only from its registration to its release. */
static int run_pin_request(struct stall *stall)
{
	int victim = find_victim(HPET_TN_FSB, 0), irq, err;
	unsigned int pin;

	if (victim < 0)
		return -ENODEV;
	pin = FIELD_GET(HPET_TN_ROUTE, readl(hpet + HPET_Tn_CFG(victim)));
	irq = acpi_register_gsi(NULL, pin, ACPI_LEVEL_SENSITIVE, ACPI_ACTIVE_HIGH);
	if (irq < 0)
		return irq;
	inject_begin(stall);
	err = request_irq(irq, count_interrupt, IRQF_SHARED, KBUILD_MODNAME, stall);
	if (!err) {
		inject_sleep_ms(stall->request.ms);
		free_irq(irq, stall);
	}
	inject_end(stall);
	acpi_unregister_gsi(pin);
	return err;
}
#endif

/* Xen PV has only the mask form. */
void inject_send_nmi(unsigned int cpu)
{
	if (apic->send_IPI)
		apic->send_IPI(cpu, NMI_VECTOR);
	else
		apic->send_IPI_mask(cpumask_of(cpu), NMI_VECTOR);
}

static int run_spurious_nmi(struct stall *stall)
{
	preempt_disable();
	inject_begin(stall);
	inject_send_nmi(stall->cpu);
	inject_end(stall);
	preempt_enable();
	return 0;
}

static atomic_t unknown_nmis;

static int claim_unknown_nmi(unsigned int type, struct pt_regs *regs)
{
	atomic_inc(&unknown_nmis);
	return NMI_HANDLED;
}

static int run_claim_nmis(struct stall *stall)
{
	int err;

	atomic_set(&unknown_nmis, 0);
	err = register_nmi_handler(NMI_UNKNOWN, claim_unknown_nmi, 0, KBUILD_MODNAME);
	if (err)
		return err;
	inject_sleep_until_end(stall);
	unregister_nmi_handler(NMI_UNKNOWN, KBUILD_MODNAME);
	stall->count = atomic_read(&unknown_nmis);
	return 0;
}

const struct stall_kind inject_fault_kinds[] = {
	{ .name = "hpet-stop", .run = run_hpet_stop, .prepare = require_hpet },
	{ .name = "hpet-skip", .run = run_hpet_skip, .prepare = require_hpet },
	{ .name = "hpet-take", .run = run_hpet_take, .device = "/dev/hpet" },
	{ .name = "isa-raise", .run = run_isa_raise, .prepare = require_hpet },
	{ .name = "isa-request", .run = run_isa_request, .prepare = require_hpet },
#ifdef CONFIG_ACPI
	{ .name = "pin-request", .run = run_pin_request, .prepare = require_hpet },
#endif
	{ .name = "hpet-disable", .run = run_hpet_disable, .prepare = require_hpet },
	{ .name = "fsb-clobber", .run = run_fsb_clobber, .prepare = require_hpet },
	{ .name = "lvt0-mask", .run = run_lvt0_mask },
	{ .name = "spurious-nmi", .run = run_spurious_nmi },
	{ .name = "claim-nmis", .run = run_claim_nmis, .background = true },
	{}
};
