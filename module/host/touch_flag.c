// SPDX-License-Identifier: GPL-2.0
/*
 * arch_touch_nmi_watchdog() is one instruction: "movb $1" to a private per-CPU
 * flag of the stock watchdog. Its operand gives the flag's address.
 */

#include <linux/nmi.h>
#include <linux/uaccess.h>

#include "host/touch_flag.h"

/* Instrumentation may precede the store. */
#define SEARCH_SIZE	48

#define MOVB_OPCODE	0xc6
#define MODRM_RIP	0x05
#define MODRM_SIB	0x04
#define SIB_ABSOLUTE	0x25

struct store_operands {
	s32 displacement;
	u8 value;
} __packed;

/* If @code is a "movb $1" to a fixed address, returns that address; otherwise 0. */
static unsigned long decode_store(const u8 *code)
{
	const struct store_operands *operands;
	u8 bytes[3 + sizeof(*operands)];
	unsigned long base = 0;

	if (copy_from_kernel_nofault(bytes, code, sizeof(bytes)) || bytes[0] != MOVB_OPCODE)
		return 0;
	if (bytes[1] == MODRM_RIP) {
		operands = (const void *)&bytes[2];
		base = (unsigned long)code + 2 + sizeof(*operands);
	} else if (bytes[1] == MODRM_SIB && bytes[2] == SIB_ABSOLUTE) {
		operands = (const void *)&bytes[3];
	} else {
		return 0;
	}
	return operands->value == 1 ? base + operands->displacement : 0;
}

/* Clears the byte, and checks that a touch sets it. This CPU is not stalled, so it needs none. */
static bool is_set_by_touch(u8 __percpu *flags)
{
	bool is_set = false;
	u8 *flag, old;

	local_irq_disable();
	flag = this_cpu_ptr(flags);
	if (!copy_from_kernel_nofault(&old, flag, sizeof(old)) && old <= 1) {
		WRITE_ONCE(*flag, 0);
		arch_touch_nmi_watchdog();
		is_set = xchg(flag, old);
	}
	local_irq_enable();
	return is_set;
}

/* @code is arch_touch_nmi_watchdog(), or a kprobe's copy of its first instruction. */
u8 __percpu *nmiwatch_touch_flag_find(const u8 *code)
{
	int offset;

	for (offset = 0; offset < SEARCH_SIZE; offset++) {
		u8 __percpu *flags = (u8 __percpu __force *)decode_store(code + offset);

		if (flags)
			return is_set_by_touch(flags) ? flags : NULL;
	}
	return NULL;
}
