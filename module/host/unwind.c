// SPDX-License-Identifier: GPL-2.0
/* Records this CPU's call trace, and searches a sample's stack. Any context. */

#include <linux/jhash.h>
#include <linux/sched/task_stack.h>
#include <linux/uaccess.h>
#include <asm/unwind.h>

#include "compat/compat.h"
#include "host/unwind.h"

/* get_stack_info() is not exported, but the unwinder calls it for the stack that it starts on. */
static noinline bool get_stack_at(unsigned long *sp, struct stack_info *info)
{
	struct pt_regs regs = {
		.sp = (unsigned long)sp, .bp = (unsigned long)sp, .cs = __KERNEL_CS,
	};
	struct unwind_state state;

	unwind_start(&state, current, &regs, sp);
	*info = state.stack_info;
	if (hweight_long(state.stack_mask) != 1)
		return false;
	info->type = __ffs(state.stack_mask);
	return sp >= info->begin && sp < info->end;
}

static void record_stack_ranges(struct nmiwatch_sample *sample, unsigned long *sp)
{
	unsigned long *task_end = (unsigned long *)task_pt_regs(current);
	struct nmiwatch_stack_range *range;
	struct stack_info info;

	for (range = sample->stacks; range < sample->stacks + NMIWATCH_SAMPLE_STACKS; range++) {
		sp = PTR_ALIGN(sp, sizeof(*sp));
		if (sp >= (unsigned long *)task_stack_page(current) && sp <= task_end) {
			*range = (struct nmiwatch_stack_range) { sp, task_end, STACK_TYPE_TASK };
			return;
		}
		if (!get_stack_at(sp, &info))
			return;
		*range = (struct nmiwatch_stack_range) { sp, info.end, info.type };
		sp = info.next_sp;
	}
}

static void add_frame(struct nmiwatch_sample *sample, unsigned long address, u8 flags)
{
	if (sample->depth == NMIWATCH_SAMPLE_FRAMES) {
		sample->omitted_count++;
		return;
	}
	sample->frames[sample->depth] = address;
	sample->frame_flags[sample->depth++] = flags;
}

static bool is_in_range(const struct nmiwatch_stack_range *range, const unsigned long *word)
{
	return range->begin && word >= range->begin && word <= range->end;
}

/* Adds each text address from @word up to @end, or up to the end of the outermost stack. */
static void guess_frames(struct nmiwatch_sample *sample, const unsigned long *word,
			 const unsigned long *end)
{
	const struct nmiwatch_stack_range *range;
	bool has_started = false;

	for (range = sample->stacks; range < sample->stacks + NMIWATCH_SAMPLE_STACKS; range++) {
		bool is_last = is_in_range(range, end);

		if (has_started)
			word = range->begin;
		has_started |= is_in_range(range, word);
		for (; has_started && word < (is_last ? end : range->end); word++) {
			unsigned long address = READ_ONCE_NOCHECK(*word);

			if (compat_is_text_address(address))
				add_frame(sample, address, range->type | NMIWATCH_FRAME_GUESSED);
		}
		if (is_last)
			return;
	}
}

static void record_user_regs(struct nmiwatch_sample *sample, const struct pt_regs *regs)
{
	sample->user_regs = *regs;
	sample->has_user_regs = true;
	sample->has_user_code =
		!copy_from_user_nmi(sample->user_code,
				    (void __user *)(regs->ip - NMIWATCH_CODE_BEFORE),
				    NMIWATCH_CODE_SIZE);
}

/* Like the kernel's own trace, but it scans only the parts that the unwinder is unsure of. */
static void record_frames(struct nmiwatch_sample *sample, struct pt_regs *regs)
{
	const unsigned long *scanned = sample->stacks[0].begin;
	struct unwind_state state;

	for (unwind_start(&state, current, regs, NULL); !unwind_done(&state);
	     unwind_next_frame(&state)) {
		unsigned long address = unwind_get_return_address(&state);
		const unsigned long *frame_end = compat_unwind_get_sp(&state);
		u8 flags = state.stack_info.type;
		bool is_partial;
		struct pt_regs *entry_regs = unwind_get_entry_regs(&state, &is_partial);

		if (entry_regs && user_mode(entry_regs)) {
			if (!is_partial)
				record_user_regs(sample, entry_regs);
			return;
		}
		if (!address)
			break;
		if (unwind_error(&state))
			guess_frames(sample, scanned, entry_regs ? &entry_regs->ip : frame_end - 1);
		scanned = frame_end;

		if (entry_regs && entry_regs != regs && !is_partial &&
		    sample->interrupted_count < NMIWATCH_SAMPLE_INTERRUPTS) {
			sample->interrupted_regs[sample->interrupted_count++] = *entry_regs;
			flags |= NMIWATCH_FRAME_INTERRUPTED;
		}
		add_frame(sample, address, flags);
	}
	if (unwind_error(&state) || !unwind_done(&state))
		guess_frames(sample, scanned, NULL);
}

/* @regs is what the caller's interrupt or NMI has interrupted. */
void nmiwatch_unwind_record(struct nmiwatch_sample *sample, struct pt_regs *regs)
{
	memset(sample->stacks, 0, sizeof(sample->stacks));
	sample->depth = 0;
	sample->omitted_count = 0;
	sample->interrupted_count = 0;
	sample->has_user_regs = false;

	if (user_mode(regs)) {
		record_user_regs(sample, regs);
	} else {
		record_stack_ranges(sample, (unsigned long *)regs->sp);
		record_frames(sample, regs);
	}
	sample->callers_hash = jhash2((u32 *)sample->frames, sample->depth, 0);
}

/* Visits each general-purpose register, until @visit returns true. */
bool nmiwatch_unwind_find_in_regs(const struct pt_regs *regs, nmiwatch_word_visitor *visit,
				  void *argument)
{
	const unsigned long *words = (const unsigned long *)regs;
	unsigned int i;

	for (i = 0; i < offsetof(struct pt_regs, orig_ax) / sizeof(*words); i++) {
		if (visit(words[i], argument))
			return true;
	}
	return false;
}

/*
 * The same for at most @max_words of the stacks, from index @first_stack outwards. On another
 * CPU they are valid only while that CPU stays stuck, and its task may even have exited.
 */
bool nmiwatch_unwind_find_on_stack(const struct nmiwatch_sample *sample, unsigned int first_stack,
				   unsigned int max_words, nmiwatch_word_visitor *visit,
				   void *argument)
{
	const unsigned long *word;
	unsigned long value;
	unsigned int i;

	for (i = first_stack; i < NMIWATCH_SAMPLE_STACKS; i++) {
		struct nmiwatch_stack_range range = sample->stacks[i];

		/* A CPU that is sampled again can leave the ends of two different stacks here. */
		if ((unsigned long)(range.end - range.begin) > 8 * THREAD_SIZE / sizeof(*word))
			break;
		for (word = range.begin; word < range.end; word++) {
			if (!max_words-- || copy_from_kernel_nofault(&value, word, sizeof(value)))
				return false;
			if (visit(value, argument))
				return true;
		}
	}
	return false;
}
