// SPDX-License-Identifier: GPL-2.0
/* core/spin_loop.c: loops as compilers emit them, entered at each instruction; random bytes. */

#include "core/spin_loop.h"
#include "unit.h"

#define CODE_ADDRESS	0xffffffff81000000
#define CODE_SIZE	64

enum { RAX, RCX, RDX, RBX, R12 = 12, RIP = -1 };

/* A string has the instructions' bytes in hexadecimal, with a space after each instruction. */
static const struct loop {
	const char *name, *code;
	bool is_loop;
	enum nmiwatch_loop_condition condition;
	int base_register;
	long displacement;
} loops[] = {
	{ "seqcount", "f390 8b4308 a801 75f7 ", true, NMIWATCH_LOOP_WHILE_ODD, RBX, 8 },
	{ "static seqcount", "8b2d00100000 40f6c501 7404 f390 ebf0 ", true,
	  NMIWATCH_LOOP_WHILE_ODD, RIP, 0x1006 },
	{ "seqcount with a copy", "f390 418b0424 89c2 83e201 0f85efffffff ", true,
	  NMIWATCH_LOOP_WHILE_ODD, R12, 0 },
	{ "bit 0 of a long", "f390 488b03 a801 75f7 ", true, NMIWATCH_LOOP_WHILE_BIT_SET, RBX, 0 },
	{ "bit 8", "f390 8b03 f6c401 75f7 ", true, NMIWATCH_LOOP_WHILE_BIT_SET, RBX, 0 },
	{ "bit in memory", "f390 f641f804 75f8 ", true, NMIWATCH_LOOP_WHILE_BIT_SET, RCX, -8 },
	{ "bit 40", "f390 488b02 480fbae028 72f4 ", true, NMIWATCH_LOOP_WHILE_BIT_SET, RDX, 0 },
	{ "until a bit is set", "f390 8b03 a801 74f8 ", true, NMIWATCH_LOOP_WHILE_OTHER, RBX, 0 },
	{ "two bits", "f390 8b03 a803 75f8 ", true, NMIWATCH_LOOP_WHILE_OTHER, RBX, 0 },
	{ "locked byte", "f390 0fb603 84c0 75f7 ", true, NMIWATCH_LOOP_WHILE_OTHER, RBX, 0 },
	{ "rwlock", "f390 8b03 3d00010000 75f5 ", true, NMIWATCH_LOOP_WHILE_OTHER, RBX, 0 },
	{ "no PAUSE", "8b03 a801 75fa " },
	{ "a store", "f390 8903 a801 75f8 " },
	{ "a list", "f390 488b00 a801 75f7 " },
	{ "a counter", "f390 8b03 83e901 75f7 " },
	{ "a call", "f390 e800000000 a801 75f5 " },
};

static u8 code[CODE_SIZE + NMIWATCH_INSTRUCTION_SIZE];

static bool read_code(u8 *bytes, unsigned long address)
{
	if (address - CODE_ADDRESS >= CODE_SIZE)
		return false;
	memcpy(bytes, &code[address - CODE_ADDRESS], NMIWATCH_INSTRUCTION_SIZE);
	return true;
}

/* Returns the offset of a random instruction. */
static unsigned int assemble_loop(const char *text)
{
	unsigned int size = 0, instruction_count = 1, offset = 0;

	memset(code, 0xcc, sizeof(code));
	while (text[1]) {
		if (*text != ' ') {
			code[size++] = strtoul((char []){ text[0], text[1], 0 }, NULL, 16);
			text++;
		} else if (!random_below(++instruction_count)) {
			offset = size;
		}
		text++;
	}
	return offset;
}

static void test_known_loop(void)
{
	const struct loop *expected = &loops[random_below(ARRAY_SIZE(loops))];
	struct nmiwatch_cpu_state state = { .read_code = read_code };
	struct nmiwatch_spin_loop loop = {};
	unsigned long base;
	bool is_loop;

	state.ip = CODE_ADDRESS + assemble_loop(expected->code);
	for (int i = 0; i < NMIWATCH_REGISTER_COUNT; i++)
		state.registers[i] = random_below(NSEC_PER_SEC);
	base = expected->base_register == RIP ? CODE_ADDRESS :
						state.registers[expected->base_register];

	is_loop = nmiwatch_spin_loop_decode(&state, &loop);
	unit_expect(is_loop == expected->is_loop &&
		    (!is_loop || (loop.condition == expected->condition &&
				  loop.address == base + expected->displacement)),
		    "%s at %#lx: is_loop %d, condition %d, address %#lx", expected->name, state.ip,
		    is_loop, loop.condition, loop.address);
}

UNIT_TEST(test_known_loop, "spin loop: each known loop gives its address and condition");

/* The sanitizers check every access and shift. */
static void test_corrupt_loop(void)
{
	struct nmiwatch_cpu_state state = { .ip = CODE_ADDRESS, .read_code = read_code };
	struct nmiwatch_spin_loop loop;

	assemble_loop(loops[random_below(ARRAY_SIZE(loops))].code);
	for (int i = 0; i < 3; i++)
		code[random_below(16)] = random_below(256);
	unit_expect(!nmiwatch_spin_loop_decode(&state, &loop) || memchr(code, 0xf3, CODE_SIZE),
		    "a loop without PAUSE was accepted");
}

UNIT_TEST(test_corrupt_loop, "spin loop: corrupt code is decoded within bounds");
