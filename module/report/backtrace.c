// SPDX-License-Identifier: GPL-2.0
/* A sample's registers and call trace, in the format of show_regs(), which modules cannot call. */

#include <linux/uaccess.h>
#include <asm/cpu_entry_area.h>
#include <asm/stacktrace.h>

#include "host/sample.h"
#include "report/backtrace.h"

#define CODE_AFTER		(NMIWATCH_CODE_SIZE - NMIWATCH_CODE_BEFORE - 1)

#define REGISTER_LINES		8
#define SYSTEM_REGISTER_LINES	6

/* DR6 and DR7 while no breakpoint is set. */
#define DR6_DEFAULT		0xffff0ff0
#define DR7_DEFAULT		0x400

static void print_code(struct nmiwatch_channel channel, const struct nmiwatch_sample *sample,
		       const struct pt_regs *regs)
{
	unsigned long start = regs->ip - NMIWATCH_CODE_BEFORE;
	bool is_user = regs->ip < TASK_SIZE_MAX;
	u8 kernel_code[NMIWATCH_CODE_SIZE];
	const u8 *code = is_user ? sample->user_code : kernel_code;

	if (is_user ? !sample->has_user_code :
	    copy_from_kernel_nofault(kernel_code, (void *)start, sizeof(kernel_code)))
		nmiwatch_log(channel, "Code: Unable to access opcode bytes at 0x%lx.", start);
	else
		nmiwatch_log(channel, "Code: %*ph <%02x> %*ph", NMIWATCH_CODE_BEFORE, code,
			     code[NMIWATCH_CODE_BEFORE], CODE_AFTER,
			     code + NMIWATCH_CODE_BEFORE + 1);
}

static void print_registers(struct nmiwatch_channel channel, const struct nmiwatch_sample *sample,
			    const struct pt_regs *regs)
{
	char original_ax[32] = "";

	if (regs->orig_ax != -1UL)
		snprintf(original_ax, sizeof(original_ax), " ORIG_RAX: %016lx", regs->orig_ax);
	nmiwatch_log(channel, "RIP: %04x:%pS", (int)regs->cs, (void *)regs->ip);
	print_code(channel, sample, regs);
	nmiwatch_log(channel, "RSP: %04x:%016lx EFLAGS: %08lx%s", (int)regs->ss, regs->sp,
		     regs->flags, original_ax);
	nmiwatch_log(channel, "RAX: %016lx RBX: %016lx RCX: %016lx", regs->ax, regs->bx, regs->cx);
	nmiwatch_log(channel, "RDX: %016lx RSI: %016lx RDI: %016lx", regs->dx, regs->si, regs->di);
	nmiwatch_log(channel, "RBP: %016lx R08: %016lx R09: %016lx", regs->bp, regs->r8, regs->r9);
	nmiwatch_log(channel, "R10: %016lx R11: %016lx R12: %016lx", regs->r10, regs->r11,
		     regs->r12);
	nmiwatch_log(channel, "R13: %016lx R14: %016lx R15: %016lx", regs->r13, regs->r14,
		     regs->r15);
}

static void print_system_registers(struct nmiwatch_channel channel,
				   const struct nmiwatch_sample *sample)
{
	const struct nmiwatch_system_registers *system = &sample->system;

	nmiwatch_log(channel, "FS:  %016lx(%04x) GS:%016lx(%04x) knlGS:%016lx", system->fs_base,
		     system->fs, system->gs_base, system->gs, system->kernel_gs_base);
	nmiwatch_log(channel, "CS:  %04x DS: %04x ES: %04x CR0: %016lx", (int)sample->regs.cs,
		     system->ds, system->es, system->cr0);
	nmiwatch_log(channel, "CR2: %016lx CR3: %016lx CR4: %016lx", system->cr2, system->cr3,
		     system->cr4);
	if (system->dr0 || system->dr1 || system->dr2 || system->dr3 ||
	    system->dr6 != DR6_DEFAULT || system->dr7 != DR7_DEFAULT) {
		nmiwatch_log(channel, "DR0: %016lx DR1: %016lx DR2: %016lx", system->dr0,
			     system->dr1, system->dr2);
		nmiwatch_log(channel, "DR3: %016lx DR6: %016lx DR7: %016lx", system->dr3,
			     system->dr6, system->dr7);
	}
	if (system->cr4 & X86_CR4_PKE)
		nmiwatch_log(channel, "PKRU: %08x", system->pkru);
}

static const char *get_stack_name(u8 type)
{
	switch (type) {
	case STACK_TYPE_TASK:
		return "TASK";
	case STACK_TYPE_IRQ:
		return "IRQ";
	case STACK_TYPE_ENTRY:
		return "ENTRY_TRAMPOLINE";
	case STACK_TYPE_EXCEPTION + ESTACK_NMI:
		return "NMI";
	case STACK_TYPE_EXCEPTION + ESTACK_DB:
		return "#DB";
	case STACK_TYPE_EXCEPTION + ESTACK_MCE:
		return "#MC";
	}
	return "EXCEPTION";
}

static void print_call_trace(struct nmiwatch_channel channel, const struct nmiwatch_sample *sample)
{
	unsigned int depth = READ_ONCE(sample->depth), interrupted_count = 0, i;
	u8 stack = STACK_TYPE_UNKNOWN;

	nmiwatch_log(channel, "Call Trace:");
	for (i = 0; i < depth; i++) {
		u8 flags = sample->frame_flags[i];

		if (stack != (flags & NMIWATCH_FRAME_STACK_MASK)) {
			if (i)
				nmiwatch_log(channel, " </%s>", get_stack_name(stack));
			stack = flags & NMIWATCH_FRAME_STACK_MASK;
			nmiwatch_log(channel, " <%s>", get_stack_name(stack));
		}
		if ((flags & NMIWATCH_FRAME_INTERRUPTED) &&
		    interrupted_count < NMIWATCH_SAMPLE_INTERRUPTS)
			print_registers(channel, sample,
					&sample->interrupted_regs[interrupted_count++]);
		else
			nmiwatch_log(channel, " %s%pBb", flags & NMIWATCH_FRAME_GUESSED ? "? " : "",
				     (void *)nmiwatch_sample_get_frame(sample, i));
	}
	if (sample->omitted_count)
		nmiwatch_log(channel, "  (%u more frames)", sample->omitted_count);
	if (sample->has_user_regs)
		print_registers(channel, sample, &sample->user_regs);
	if (depth)
		nmiwatch_log(channel, " </%s>", get_stack_name(stack));
}

/* The caller holds the scan's lease. */
void nmiwatch_backtrace_print(struct nmiwatch_channel channel, int cpu)
{
	const struct nmiwatch_sample *sample = nmiwatch_sample_get(cpu);

	print_registers(channel, sample, &sample->regs);
	print_system_registers(channel, sample);
	if (sample->regs.ip >= TASK_SIZE_MAX)
		print_call_trace(channel, sample);
}

unsigned int nmiwatch_backtrace_get_max_line_count(int cpu)
{
	const struct nmiwatch_sample *sample = nmiwatch_sample_get(cpu);

	return REGISTER_LINES * (1 + sample->interrupted_count + sample->has_user_regs) +
	       SYSTEM_REGISTER_LINES + 2 + 2 * NMIWATCH_SAMPLE_STACKS + sample->depth;
}
