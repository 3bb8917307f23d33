/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _NMIWATCH_KPROBE_H
#define _NMIWATCH_KPROBE_H

#include <linux/kprobes.h>
#include <asm/text-patching.h>

/* With LTO a function may be inlined, and its kprobe is then never hit. */
#define NMIWATCH_HAS_KPROBES	(IS_ENABLED(CONFIG_KPROBES) && !IS_ENABLED(CONFIG_LTO_CLANG))

/* Any context. Debugfs can disarm all kprobes, which shows only in the probed instruction. */
static inline bool nmiwatch_kprobe_is_armed(const struct kprobe *probe)
{
	u8 opcode = READ_ONCE(*(const u8 *)probe->addr);

	return opcode == INT3_INSN_OPCODE || opcode == JMP32_INSN_OPCODE;
}

/* It is a breakpoint at first, until the kernel replaces that with a jump. */
static inline bool nmiwatch_kprobe_is_unoptimized(const struct kprobe *probe)
{
	return READ_ONCE(*(const u8 *)probe->addr) == INT3_INSN_OPCODE;
}

/* The instruction that @probe has replaced, relocated. */
static inline const u8 *nmiwatch_kprobe_get_copy(const struct kprobe *probe)
{
#ifdef CONFIG_KPROBES
	return probe->ainsn.insn;
#else
	return NULL;
#endif
}

#endif /* _NMIWATCH_KPROBE_H */
