// SPDX-License-Identifier: GPL-2.0
/*
 * A lock's holder needs its address again for the unlock. That of an allocated lock stays
 * in a register or on the stack. That of a static one is an operand in the holder's code,
 * both before and after the call that has not returned. Any context.
 */

#include <linux/uaccess.h>

#include "host/lock_reference.h"
#include "host/symbol.h"
#include "host/unwind.h"

#define MAX_SEARCHED_FRAMES	32
#define MAX_CODE_DISTANCE	256UL

struct search {
	const struct nmiwatch_lock_set *locks;
	u8 found;
};

static bool match_word(unsigned long word, void *search_pointer)
{
	struct search *search = search_pointer;
	unsigned int i;

	for (i = 0; i < NMIWATCH_MAX_LOCKS && i < search->locks->count; i++) {
		if (word && word == search->locks->addresses[i])
			search->found |= BIT(i);
	}
	return false;
}

/* The locks that @size bytes of code have as an absolute or RIP-relative operand. */
static noinline u8 search_code(const struct nmiwatch_lock_set *locks, unsigned long start,
			       unsigned long size)
{
	struct search search = { locks };
	u8 code[MAX_CODE_DISTANCE];
	unsigned long i;
	s32 operand;

	if (copy_from_kernel_nofault(code, (void *)start, size))
		return 0;
	for (i = 1; i + sizeof(operand) <= size; i++) {
		bool is_relative = (code[i - 1] & 0xc7) == 0x05;
		unsigned long end = start + i + sizeof(operand);

		memcpy(&operand, &code[i], sizeof(operand));
		if (operand < 0)
			match_word((long)operand, &search);
		if (is_relative) {
			match_word(end + operand, &search);
			/* An 8-bit immediate may follow. */
			match_word(end + operand + 1, &search);
		}
	}
	return search.found;
}

static u8 search_function(const struct nmiwatch_lock_set *locks, unsigned long address)
{
	struct nmiwatch_symbol symbol;
	unsigned long before_size, after_size;
	u8 found;

	nmiwatch_symbol_lookup(&symbol, address);
	before_size = min(symbol.offset, MAX_CODE_DISTANCE);
	after_size = min(symbol.size - symbol.offset, MAX_CODE_DISTANCE);
	found = search_code(locks, address - before_size, before_size);
	return found ? found & search_code(locks, address, after_size) : 0;
}

static bool has_static_lock(const struct nmiwatch_lock_set *locks)
{
	unsigned int i;

	for (i = 0; i < NMIWATCH_MAX_LOCKS && i < locks->count; i++) {
		if (locks->addresses[i] >= __START_KERNEL_map)
			return true;
	}
	return false;
}

/* The function that waits for a lock references it too, so its own references do not count. */
u8 nmiwatch_lock_find_references(const struct nmiwatch_lock_set *locks,
				 const struct nmiwatch_sample *sample,
				 const struct nmiwatch_wait *wait)
{
	struct search awaited = { locks }, inner = { locks }, outer = { locks };
	unsigned int depth = min_t(unsigned int, sample->depth, MAX_SEARCHED_FRAMES), i;

	/* Without the address of the lock that it waits for, any reference may be to that one. */
	if (nmiwatch_wait_is_for_lock(wait->kind) && !wait->lock)
		return 0;

	match_word(wait->lock, &awaited);
	nmiwatch_unwind_find_in_regs(&sample->regs, match_word, &inner);
	nmiwatch_unwind_find_on_stack(sample, 0, UINT_MAX, match_word, &inner);
	/* An interrupt has a stack of its own, so the others are those of what it interrupted. */
	if (!wait->context_index)
		nmiwatch_unwind_find_on_stack(sample, 1, UINT_MAX, match_word, &outer);
	for (i = wait->context_index;
	     i < NMIWATCH_SAMPLE_INTERRUPTS && i < sample->interrupted_count; i++)
		nmiwatch_unwind_find_in_regs(&sample->interrupted_regs[i], match_word, &outer);

	if (has_static_lock(locks)) {
		inner.found |= search_function(locks, sample->regs.ip);
		for (i = 0; i < depth; i++) {
			struct search *search = i < wait->outer_index ? &inner : &outer;
			unsigned long address = nmiwatch_sample_get_frame(sample, i);

			if (nmiwatch_sample_is_frame_reliable(sample, i))
				search->found |= search_function(locks, address);
		}
	}

	return (inner.found & ~awaited.found) | outer.found;
}

struct outer_search {
	unsigned long return_address;	/* of the function that waits; 0 once it is passed */
	unsigned long lock;
};

static bool match_outer_word(unsigned long word, void *search_pointer)
{
	struct outer_search *search = search_pointer;

	if (word == search->return_address)
		search->return_address = 0;
	return !search->return_address && word == search->lock;
}

/* Has a caller of the function that waits saved the lock's address, to pass it on or to unlock? */
bool nmiwatch_lock_is_on_outer_stack(const struct nmiwatch_sample *sample,
				     const struct nmiwatch_wait *wait)
{
	struct outer_search search = { .lock = wait->lock };

	if (!wait->lock || wait->outer_index >= READ_ONCE(sample->depth))
		return false;
	search.return_address = nmiwatch_sample_get_frame(sample, wait->outer_index);
	return nmiwatch_unwind_find_on_stack(sample, 0, UINT_MAX, match_outer_word, &search);
}
