// SPDX-License-Identifier: GPL-2.0
/*
 * What a sampled CPU waits for. A spinlock, an rwlock and an IPI are waited for in functions
 * of their own. A seqcount and a bit spinlock are inlined, and recognized by their loops.
 * Any context.
 */

#include <linux/jhash.h>
#include <linux/spinlock.h>
#include <asm/cpufeature.h>

#include "core/spin_loop.h"
#include "host/memory.h"
#include "host/symbol.h"
#include "host/unwind.h"
#include "host/wait.h"

/* A paravirtual wait is at most this many calls, and stack words, below the lock function. */
#define PARAVIRT_FRAMES		4U
#define PARAVIRT_STACK_WORDS	16

/* The locked byte of a qspinlock, once a paravirtual waiter has halted. */
#define PARAVIRT_LOCKED_VALUE	3

/* Not the lock functions that call these: a CPU passes through them without waiting. */
static const struct {
	const char *text;	/* any part of the name */
	enum nmiwatch_wait_kind kind;
} wait_functions[] = {
	{ "queued_spin_lock_slowpath", NMIWATCH_WAITS_FOR_SPINLOCK },
	{ "queued_read_lock_slowpath", NMIWATCH_WAITS_FOR_RWLOCK },
	{ "queued_write_lock_slowpath", NMIWATCH_WAITS_FOR_RWLOCK },
	{ "smp_call_function_many", NMIWATCH_WAITS_FOR_IPI },
	{ "smp_call_function_single", NMIWATCH_WAITS_FOR_IPI },
	{ "csd_lock_wait", NMIWATCH_WAITS_FOR_IPI },
	{ "multi_cpu_stop", NMIWATCH_WAITS_FOR_STOP_MACHINE },
	{ "stop_machine_yield", NMIWATCH_WAITS_FOR_STOP_MACHINE },
};

static enum nmiwatch_wait_kind get_function_kind(unsigned long address, unsigned long *start)
{
	struct nmiwatch_symbol symbol;
	unsigned int i;

	nmiwatch_symbol_lookup(&symbol, address);
	*start = address - symbol.offset;
	for (i = 0; i < ARRAY_SIZE(wait_functions); i++) {
		if (strstr(symbol.name, wait_functions[i].text))
			return wait_functions[i].kind;
	}
	return NMIWATCH_WAITS_FOR_NOTHING;
}

static bool read_code(u8 *bytes, unsigned long address)
{
	return !copy_from_kernel_nofault(bytes, (void *)address, NMIWATCH_INSTRUCTION_SIZE);
}

/* A loop that polls a device waits for no CPU. */
static bool decode_loop(const struct pt_regs *regs, struct nmiwatch_spin_loop *loop)
{
	const struct nmiwatch_cpu_state state = {
		.ip = regs->ip,
		.registers = {
			regs->ax, regs->cx, regs->dx, regs->bx, regs->sp, regs->bp, regs->si,
			regs->di, regs->r8, regs->r9, regs->r10, regs->r11, regs->r12, regs->r13,
			regs->r14, regs->r15,
		},
		.read_code = read_code,
	};

	return regs->ip >= __START_KERNEL_map && nmiwatch_spin_loop_decode(&state, loop) &&
	       nmiwatch_memory_is_ram(loop->address);
}

/* A frame of the same context as the one before it, and not a guess. */
static bool is_call_frame(const struct nmiwatch_sample *sample, unsigned int index)
{
	return index < sample->depth && nmiwatch_sample_is_frame_reliable(sample, index) &&
	       !(sample->frame_flags[index] & NMIWATCH_FRAME_INTERRUPTED);
}

/* Without a symbol lookup, so that every sample can afford it. Also true in an unlock. */
bool nmiwatch_wait_may_be_for_lock(const struct nmiwatch_sample *sample)
{
	struct nmiwatch_spin_loop loop;
	unsigned int i;

	for (i = 0; i < PARAVIRT_FRAMES && is_call_frame(sample, i); i++) {
		if (in_lock_functions(nmiwatch_sample_get_frame(sample, i)))
			return true;
	}
	return in_lock_functions(sample->regs.ip) ||
	       (decode_loop(&sample->regs, &loop) && loop.condition != NMIWATCH_LOOP_WHILE_OTHER);
}

#ifdef CONFIG_QUEUED_SPINLOCKS
/* Is @address a qspinlock that is locked, and has a waiter unless @may_be_uncontended? */
static bool is_locked_spinlock(unsigned long address, bool may_be_uncontended)
{
	u32 value, locked;

	if (!IS_ALIGNED(address, sizeof(value)) ||
	    !nmiwatch_memory_read(&value, address, sizeof(value)))
		return false;
	locked = value & _Q_LOCKED_MASK;
	return (locked == _Q_LOCKED_VAL || locked == PARAVIRT_LOCKED_VALUE) &&
	       (value & _Q_PENDING_MASK) <= _Q_PENDING_VAL &&
	       value >> _Q_TAIL_CPU_OFFSET <= nr_cpu_ids && (may_be_uncontended || value != locked);
}

#define RWLOCK_QUEUE_OFFSET	offsetof(arch_rwlock_t, wait_lock)
#else
static bool is_locked_spinlock(unsigned long address, bool may_be_uncontended)
{
	return false;
}

#define RWLOCK_QUEUE_OFFSET	0
#endif

/* Keeps the one spinlock among the words. Returns true, to stop, at a second. */
static bool collect_spinlock(unsigned long word, void *found_pointer)
{
	unsigned long *found = found_pointer;

	if (word == *found || !is_locked_spinlock(word, false))
		return false;
	if (*found)
		return true;
	*found = word;
	return false;
}

/* 0 rather than a guess: another lock may be one that this CPU holds. */
static unsigned long find_spinlock(const struct nmiwatch_sample *sample, const struct pt_regs *regs)
{
	struct nmiwatch_spin_loop loop;
	unsigned long found = 0;

	/* The first waiter polls the lock. Later ones poll their own nodes. */
	if (decode_loop(regs, &loop) && is_locked_spinlock(loop.address, true))
		return loop.address;
	if (is_locked_spinlock(regs->di, false))
		return regs->di;
	if (nmiwatch_unwind_find_in_regs(regs, collect_spinlock, &found))
		return 0;
	if (!found && regs == &sample->regs &&
	    nmiwatch_unwind_find_on_stack(sample, 0, PARAVIRT_STACK_WORDS, collect_spinlock,
					  &found))
		return 0;
	return found;
}

/* Follows the calls out of the wait, from the frame at @wait->outer_index. */
static void identify_lock_function(struct nmiwatch_wait *wait,
				   const struct nmiwatch_sample *sample, const struct pt_regs *regs)
{
	unsigned int i = wait->outer_index;
	unsigned int end = i + (boot_cpu_has(X86_FEATURE_HYPERVISOR) ? PARAVIRT_FRAMES : 0);
	bool is_in_queue = wait->kind == NMIWATCH_WAITS_FOR_SPINLOCK;
	struct nmiwatch_spin_loop loop;
	unsigned long start;

	for (; is_call_frame(sample, i) && (wait->kind || i < end); i++) {
		unsigned long address = nmiwatch_sample_get_frame(sample, i) - 1;
		enum nmiwatch_wait_kind kind = get_function_kind(address, &start);

		if (nmiwatch_wait_is_for_lock(kind))
			wait->kind = kind;
		else if (!wait->kind)
			continue;
		else if (!in_lock_functions(address))
			break;
		is_in_queue |= kind == NMIWATCH_WAITS_FOR_SPINLOCK;
		wait->outer_index = i + 1;
	}

	if (is_in_queue)
		wait->lock = find_spinlock(sample, regs);
	else if (wait->kind && decode_loop(regs, &loop))
		wait->lock = loop.address;
	/* An rwlock's later waiters queue on a spinlock inside it. */
	if (wait->lock && is_in_queue && wait->kind == NMIWATCH_WAITS_FOR_RWLOCK)
		wait->lock -= RWLOCK_QUEUE_OFFSET;
}

/* The loop of multi_cpu_stop() calls these. The last runs our kprobe on the touch. */
static noinline bool is_in_stop_machine_loop(const struct nmiwatch_sample *sample)
{
	unsigned long address = sample->regs.ip;
	struct nmiwatch_symbol symbol;
	unsigned int i = 0;

	do {
		nmiwatch_symbol_lookup(&symbol, address);
		if (strstr(symbol.name, "rcu_momentary_") || strstr(symbol.name, "touch_") ||
		    strstr(symbol.name, "optimized_callback"))
			return true;
		address = nmiwatch_sample_get_frame(sample, i);
	} while (i < PARAVIRT_FRAMES && is_call_frame(sample, i++));
	return false;
}

/* Of the context that has @regs, and whose first caller is the frame at @first_index. */
static void identify_context(struct nmiwatch_wait *wait, const struct nmiwatch_sample *sample,
			     const struct pt_regs *regs, unsigned int first_index)
{
	struct nmiwatch_spin_loop loop;
	unsigned long function;
	unsigned int depth;

	*wait = (struct nmiwatch_wait) {
		.kind = get_function_kind(regs->ip, &function),
		.outer_index = first_index,
	};
	if (!wait->kind || nmiwatch_wait_is_for_lock(wait->kind))
		identify_lock_function(wait, sample, regs);

	if (nmiwatch_wait_is_for_lock(wait->kind)) {
		function = 0;
	} else if (!wait->kind && decode_loop(regs, &loop) &&
		   loop.condition != NMIWATCH_LOOP_WHILE_OTHER) {
		wait->kind = loop.condition == NMIWATCH_LOOP_WHILE_ODD ?
			     NMIWATCH_WAITS_FOR_SEQCOUNT : NMIWATCH_WAITS_FOR_BIT_LOCK;
		wait->lock = loop.address;
	}

	depth = max(READ_ONCE(sample->depth), wait->outer_index);
	wait->stack_hash = jhash2((const u32 *)sample->frames + wait->outer_index,
				  depth - wait->outer_index, function);
	/* A lock function's caller is the function that waits. */
	if (!function && wait->outer_index < depth)
		wait->outer_index++;
}

/*
 * Interrupted code that waits for the same lock has its address too, and holds nothing. Not so
 * with a spinlock: the interrupt queues behind that code, so the CPU waits for itself.
 */
static bool may_have_nested_wait(const struct nmiwatch_wait *wait)
{
	return wait->lock && wait->kind && wait->kind != NMIWATCH_WAITS_FOR_SPINLOCK;
}

void nmiwatch_wait_identify(struct nmiwatch_wait *wait, const struct nmiwatch_sample *sample,
			    enum nmiwatch_timer_state timers)
{
	unsigned int i, count = 0;
	struct nmiwatch_wait outer;

	identify_context(wait, sample, &sample->regs, 0);
	/*
	 * A brief wait, as in any tick. wait->lock stays, so that the address in its registers
	 * is no evidence of a holder.
	 */
	if (timers == NMIWATCH_TIMERS_ON_TIME && nmiwatch_wait_is_for_lock(wait->kind) &&
	    !(sample->regs.flags & X86_EFLAGS_IF))
		wait->kind = NMIWATCH_WAITS_FOR_NOTHING;
	if (!wait->kind && sample->work.is_stopper && is_in_stop_machine_loop(sample))
		wait->kind = NMIWATCH_WAITS_FOR_STOP_MACHINE;
	/* One group, wherever in that loop each CPU was sampled. */
	if (wait->kind == NMIWATCH_WAITS_FOR_STOP_MACHINE)
		wait->stack_hash = 0;

	for (i = 0; i < sample->depth && count < NMIWATCH_SAMPLE_INTERRUPTS; i++) {
		/* A CPU that takes interrupts may have been sampled in one, on top of its wait. */
		bool may_wait_below = !wait->kind && timers != NMIWATCH_TIMERS_STALLED;

		if (!may_wait_below && !may_have_nested_wait(wait))
			break;
		if (!(sample->frame_flags[i] & NMIWATCH_FRAME_INTERRUPTED))
			continue;
		identify_context(&outer, sample, &sample->interrupted_regs[count++], i + 1);
		outer.context_index = count;
		if (may_wait_below && outer.kind) {
			*wait = outer;
		} else if (wait->kind && outer.kind == wait->kind && outer.lock == wait->lock) {
			wait->context_index = outer.context_index;
			wait->outer_index = outer.outer_index;
		}
	}
}
