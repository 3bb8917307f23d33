// SPDX-License-Identifier: GPL-2.0
/*
 * Stalls with IRQs off, each with another kind of stack:
 *
 *	in-irq		in an interrupt of the thread
 *	in-work		in a work item that has a description
 *	in-syscall	in the next read of /proc/nmiwatch_stall on the CPU
 *	deep		below 150 nested calls
 *	varied		below a number of calls that differs between neighboring CPUs
 *	distinct	below 32 calls that differ in each repetition, COUNT in all
 *	no-orc		in a function without unwind data or a frame pointer
 */
#include <linux/irq_work.h>
#include <linux/linkage.h>
#include <linux/module.h>
#include <linux/seq_file.h>
#include <asm/tsc.h>

#include "compat.h"
#include "inject.h"

#define DEEP_CALLS	150
#define VARIED_CALLS	12
#define DISTINCT_CALLS	32

struct deferred_stall {
	struct irq_work irq_work;
	struct work_struct work;
	struct stall *stall;
	void (*function)(struct stall *stall);
};

static void run_in_irq(struct irq_work *work)
{
	struct deferred_stall *deferred = container_of(work, struct deferred_stall, irq_work);

	deferred->function(deferred->stall);
}

void inject_stall_in_irq(struct stall *stall, void (*function)(struct stall *stall))
{
	struct deferred_stall deferred = {
		.irq_work = IRQ_WORK_INIT_HARD(run_in_irq), .stall = stall, .function = function,
	};

	irq_work_queue(&deferred.irq_work);
	irq_work_sync(&deferred.irq_work);
}

static void inject_work(struct work_struct *work)
{
	struct deferred_stall *deferred = container_of(work, struct deferred_stall, work);

	set_worker_desc("inject-%u", deferred->stall->cpu);
	deferred->function(deferred->stall);
}

void inject_stall_in_work(struct stall *stall, void (*function)(struct stall *stall))
{
	struct deferred_stall deferred = { .stall = stall, .function = function };

	INIT_WORK_ONSTACK(&deferred.work, inject_work);
	queue_work_on(stall->cpu, system_highpri_wq, &deferred.work);
	flush_work(&deferred.work);
	destroy_work_on_stack(&deferred.work);
}

noinline __noclone void inject_stall_deeply(struct stall *stall, unsigned int depth)
{
	if (depth)
		inject_stall_deeply(stall, depth - 1);
	else
		inject_run_irqs_off(stall);
	/* Not a tail call. */
	barrier();
}

/* Spins until the TSC reaches its argument. objtool skips it, and so emits no ORC data. */
asm(".pushsection .text\n"
	".type inject_vendor_spin, @function\n"
	"inject_vendor_spin:\n"
	"	push %rbp\n"
	"	xor %ebp, %ebp\n"
	"1:	.rept 2048; nop; .endr\n"
	"	pause\n"
	"	rdtsc\n"
	"	shl $32, %rdx\n"
	"	or %rdx, %rax\n"
	"	cmp %rdi, %rax\n"
	"	jb 1b\n"
	"	pop %rbp\n"
	ASM_RET
	".size inject_vendor_spin, . - inject_vendor_spin\n"
	".popsection\n");
STACK_FRAME_NON_STANDARD(inject_vendor_spin);

noinline __noclone void inject_stall_without_orc(struct stall *stall)
{
	local_irq_disable();
	inject_begin(stall);
	inject_vendor_spin(stall->begin_tsc + (u64)stall->request.ms * tsc_khz);
	inject_end(stall);
	local_irq_enable();
}

static void stall_with_irqs_off(struct stall *stall)
{
	inject_run_irqs_off(stall);
}

static int run_in_irq_kind(struct stall *stall)
{
	inject_stall_in_irq(stall, inject_stall_here);
	return 0;
}

static int run_in_work(struct stall *stall)
{
	inject_stall_in_work(stall, stall_with_irqs_off);
	return 0;
}

/* Process context, in a reader that is bound to its CPU. */
int inject_stall_show(struct seq_file *seq, void *unused)
{
	struct stall *stall = raw_cpu_ptr(&inject_stalls);

	if (cmpxchg(&stall->trap, inject_stall_show, NULL) != inject_stall_show)
		return -EAGAIN;
	return inject_run_irqs_off(stall);
}

static int run_in_syscall(struct stall *stall)
{
	WRITE_ONCE(stall->trap, inject_stall_show);
	while (!READ_ONCE(stall->end_ns)) {
		if (READ_ONCE(inject_stopping) && xchg(&stall->trap, NULL))
			return -EINTR;
		inject_sleep_ms(100);
	}
	return 0;
}

static int run_deep(struct stall *stall)
{
	inject_stall_deeply(stall, DEEP_CALLS);
	return 0;
}

static int run_varied(struct stall *stall)
{
	inject_stall_deeply(stall, VARIED_CALLS + stall->cpu % VARIED_CALLS);
	return 0;
}

/* Each bit of @path selects one of two call sites. The lowest is the innermost. */
static noinline __noclone void stall_on_path(struct stall *stall, u32 path, unsigned int depth)
{
	if (!depth) {
		inject_run_irqs_off(stall);
	} else if (path & BIT(depth - 1)) {
		asm volatile("nop");
		stall_on_path(stall, path, depth - 1);
		asm volatile("nop");
	} else {
		stall_on_path(stall, path, depth - 1);
	}
	/* Not a tail call. */
	barrier();
}

static int run_distinct(struct stall *stall)
{
	stall_on_path(stall, stall->count++, DISTINCT_CALLS);
	return 0;
}

static int run_no_orc(struct stall *stall)
{
	inject_stall_without_orc(stall);
	return 0;
}

const struct stall_kind inject_context_kinds[] = {
	{ .name = "in-irq", .run = run_in_irq_kind },
	{ .name = "in-work", .run = run_in_work },
	{ .name = "in-syscall", .run = run_in_syscall },
	{ .name = "deep", .run = run_deep },
	{ .name = "varied", .run = run_varied },
	{ .name = "distinct", .run = run_distinct },
	{ .name = "no-orc", .run = run_no_orc },
	{}
};
