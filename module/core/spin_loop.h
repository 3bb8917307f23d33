/* SPDX-License-Identifier: GPL-2.0 */
/* Recognizes a spin-wait that is inlined, and so has no frame of its own. */
#ifndef _NMIWATCH_SPIN_LOOP_H
#define _NMIWATCH_SPIN_LOOP_H

#include <linux/types.h>

#define NMIWATCH_REGISTER_COUNT		16
#define NMIWATCH_INSTRUCTION_SIZE	16

struct nmiwatch_cpu_state {
	unsigned long ip;
	unsigned long registers[NMIWATCH_REGISTER_COUNT];	/* by their encoding: RAX, RCX... */
	/* Reads NMIWATCH_INSTRUCTION_SIZE bytes. */
	bool (*read_code)(u8 *bytes, unsigned long address);
};

enum nmiwatch_loop_condition {
	NMIWATCH_LOOP_WHILE_OTHER,
	NMIWATCH_LOOP_WHILE_ODD,	/* of a 32-bit word */
	NMIWATCH_LOOP_WHILE_BIT_SET,	/* any other single bit */
};

struct nmiwatch_spin_loop {
	unsigned long address;		/* that it polls */
	enum nmiwatch_loop_condition condition;
};

bool nmiwatch_spin_loop_decode(const struct nmiwatch_cpu_state *state,
			       struct nmiwatch_spin_loop *loop);

#endif /* _NMIWATCH_SPIN_LOOP_H */
