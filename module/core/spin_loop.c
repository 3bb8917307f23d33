// SPDX-License-Identifier: GPL-2.0
/*
 * A spin loop has a PAUSE, one read of a fixed address, one conditional branch
 * and no store. The kernel's instruction decoder is not exported, so this one
 * knows the few instructions that such a loop has, and rejects any other.
 */

#include <linux/bits.h>
#include <linux/kernel.h>

#include "core/spin_loop.h"

#define MAX_INSTRUCTIONS	12

#define REX_B			BIT(0)
#define REX_X			BIT(1)
#define REX_R			BIT(2)
#define REX_W			BIT(3)
#define TWO_BYTE(opcode)	(0x0f00 | (opcode))

/* The ModRM byte's reg field, as an extension of the opcode. */
#define EXTENSION_AND		4
#define EXTENSION_BT		4
#define EXTENSION_CMP		7

/* The low four bits of a conditional branch's opcode. Bit 0 negates the condition. */
#define CONDITION_CARRY		0x2
#define CONDITION_NOT_ZERO	0x5

struct instruction {
	u8 bytes[NMIWATCH_INSTRUCTION_SIZE];
	unsigned int length;
	u8 rex;
	u8 operand_size;
	u8 reg, rm;		/* register numbers; rm only without a memory operand */
	bool has_memory_operand;
	bool is_ip_relative;
	unsigned long address;
	u32 address_registers;	/* as bits */
};

struct walk {
	const struct nmiwatch_cpu_state *state;
	unsigned long ip;
	bool takes_branch;

	bool has_pause;
	unsigned int read_count, branch_count;
	unsigned long address;
	u8 read_size;
	u32 address_registers, written_registers;
	u64 tested_bits;
	u8 bit_set_condition;	/* the one that holds if a tested bit is set */
	u8 loop_condition;	/* the one that holds while the loop continues */
};

/* Little-endian, and sign-extended. */
static s64 read_signed(struct instruction *insn, unsigned int size)
{
	u64 value = 0;
	unsigned int i;

	for (i = 0; i < size; i++)
		value |= (u64)insn->bytes[insn->length++] << (64 - 8 * (size - i));
	return size ? (s64)value >> (64 - 8 * size) : 0;
}

static s64 read_immediate(struct instruction *insn)
{
	return read_signed(insn, min_t(u8, insn->operand_size, 4));
}

static u8 extend_register(const struct instruction *insn, u8 field, u8 rex_bit)
{
	return (field & 7) | (insn->rex & rex_bit ? 8 : 0);
}

static void add_register(struct instruction *insn, const struct walk *walk, u8 number, u8 shift)
{
	insn->address += walk->state->registers[number] << shift;
	insn->address_registers |= BIT(number);
}

static void read_modrm(struct instruction *insn, const struct walk *walk)
{
	u8 modrm = read_signed(insn, 1), mode = modrm >> 6, base = modrm & 7;
	bool has_sib = base == 4;

	insn->reg = extend_register(insn, modrm >> 3, REX_R);
	insn->rm = extend_register(insn, modrm, REX_B);
	insn->has_memory_operand = mode != 3;
	if (!insn->has_memory_operand)
		return;

	if (has_sib) {
		u8 sib = read_signed(insn, 1), index = extend_register(insn, sib >> 3, REX_X);

		if (index != 4)
			add_register(insn, walk, index, sib >> 6);
		base = sib & 7;
	}
	if (!mode && base == 5) {
		insn->is_ip_relative = !has_sib;
		insn->address += read_signed(insn, 4);
	} else {
		add_register(insn, walk, extend_register(insn, base, REX_B), 0);
		insn->address += read_signed(insn, mode == 2 ? 4 : mode);
	}
}

static unsigned int read_opcode(struct instruction *insn)
{
	u8 byte = read_signed(insn, 1);

	insn->operand_size = 4;
	if (byte == 0x66) {
		insn->operand_size = 2;
		byte = read_signed(insn, 1);
	}
	if ((byte & 0xf0) == 0x40) {
		insn->rex = byte;
		if (byte & REX_W)
			insn->operand_size = 8;
		byte = read_signed(insn, 1);
	}
	return byte == 0x0f ? TWO_BYTE((u8)read_signed(insn, 1)) : byte;
}

static void test_bits(struct walk *walk, const struct instruction *insn, u64 bits)
{
	/* Without a REX prefix, byte registers 4 to 7 are AH, CH, DH and BH. */
	bool is_high_byte = insn->operand_size == 1 && !insn->has_memory_operand && !insn->rex &&
			    insn->rm >= 4;

	if (insn->operand_size < 8)
		bits &= BIT(8 * insn->operand_size) - 1;
	walk->tested_bits = is_high_byte ? bits << 8 : bits;
	walk->bit_set_condition = CONDITION_NOT_ZERO;
}

/* Loads, moves, tests and comparisons. In each pair of opcodes, the even one is for bytes. */
static bool decode_operation(struct walk *walk, struct instruction *insn, unsigned int opcode)
{
	s64 immediate;

	if (!(opcode & 1))
		insn->operand_size = 1;

	switch (opcode) {
	case 0x8a ... 0x8b:				/* MOV to a register */
	case TWO_BYTE(0xb6) ... TWO_BYTE(0xb7):		/* MOVZX */
		if (opcode == TWO_BYTE(0xb7))
			insn->operand_size = 2;
		read_modrm(insn, walk);
		walk->written_registers |= BIT(insn->reg);
		return true;
	case 0x89:					/* MOV from a register */
		read_modrm(insn, walk);
		walk->written_registers |= BIT(insn->rm);
		return !insn->has_memory_operand;
	case 0x38 ... 0x3b:				/* CMP */
	case 0x84 ... 0x85:				/* TEST */
		read_modrm(insn, walk);
		return true;
	case 0x3c ... 0x3d:				/* CMP of the accumulator */
		read_immediate(insn);
		return true;
	case 0x24 ... 0x25:				/* AND of the accumulator */
		walk->written_registers |= BIT(0);
		test_bits(walk, insn, read_immediate(insn));
		return true;
	case 0xa8 ... 0xa9:				/* TEST of the accumulator */
		test_bits(walk, insn, read_immediate(insn));
		return true;
	case 0xf6 ... 0xf7:				/* TEST of an immediate */
		read_modrm(insn, walk);
		test_bits(walk, insn, read_immediate(insn));
		return !insn->reg;
	case 0x80 ... 0x81:				/* arithmetic with an immediate */
	case 0x83:
		read_modrm(insn, walk);
		immediate = opcode == 0x83 ? read_signed(insn, 1) : read_immediate(insn);
		if (insn->reg != EXTENSION_AND || insn->has_memory_operand)
			return insn->reg == EXTENSION_CMP;
		walk->written_registers |= BIT(insn->rm);
		test_bits(walk, insn, immediate);
		return true;
	}
	return false;
}

static bool decode_instruction(struct walk *walk, struct instruction *insn)
{
	unsigned int opcode = read_opcode(insn);
	s64 distance = 0;

	switch (opcode) {
	case 0x90:					/* NOP */
		break;
	case TWO_BYTE(0x1f):				/* NOP, whose operand is not read */
		read_modrm(insn, walk);
		insn->has_memory_operand = false;
		break;
	case 0xf3:					/* PAUSE */
		walk->has_pause = true;
		if ((u8)read_signed(insn, 1) != 0x90)
			return false;
		break;
	case 0xe9:					/* JMP */
	case 0xeb:
		distance = read_signed(insn, opcode == 0xeb ? 1 : 4);
		break;
	case 0x70 ... 0x7f:				/* Jcc */
	case TWO_BYTE(0x80) ... TWO_BYTE(0x8f):
		distance = read_signed(insn, opcode > 0xff ? 4 : 1);
		if (!walk->takes_branch)
			distance = 0;
		walk->loop_condition = (opcode & 0xf) ^ !walk->takes_branch;
		walk->branch_count++;
		break;
	case TWO_BYTE(0xba):				/* BT of an immediate */
		read_modrm(insn, walk);
		walk->tested_bits = BIT(read_signed(insn, 1) & 63);
		walk->bit_set_condition = CONDITION_CARRY;
		if (insn->reg != EXTENSION_BT)
			return false;
		break;
	default:
		if (!decode_operation(walk, insn, opcode))
			return false;
	}

	walk->ip += insn->length;
	if (insn->has_memory_operand) {
		walk->address = insn->address + (insn->is_ip_relative ? walk->ip : 0);
		walk->address_registers = insn->address_registers;
		walk->read_size = insn->operand_size;
		walk->read_count++;
	}
	walk->ip += distance;
	return true;
}

static bool walk_loop(struct walk *walk)
{
	unsigned int i;

	for (i = 0; i < MAX_INSTRUCTIONS; i++) {
		struct instruction insn = {};

		if (!walk->state->read_code(insn.bytes, walk->ip) ||
		    !decode_instruction(walk, &insn))
			return false;
		if (walk->ip == walk->state->ip)
			return walk->has_pause && walk->read_count == 1 &&
			       walk->branch_count == 1 &&
			       !(walk->address_registers & walk->written_registers);
	}
	return false;
}

static enum nmiwatch_loop_condition get_condition(const struct walk *walk)
{
	u64 bits = walk->tested_bits;

	if (!bits || (bits & (bits - 1)) || walk->loop_condition != walk->bit_set_condition)
		return NMIWATCH_LOOP_WHILE_OTHER;
	return bits == 1 && walk->read_size == 4 ? NMIWATCH_LOOP_WHILE_ODD :
						   NMIWATCH_LOOP_WHILE_BIT_SET;
}

/* Returns true, and sets @loop, if @state->ip is any instruction of a spin loop. */
bool nmiwatch_spin_loop_decode(const struct nmiwatch_cpu_state *state,
			       struct nmiwatch_spin_loop *loop)
{
	int takes_branch;

	for (takes_branch = 0; takes_branch <= 1; takes_branch++) {
		struct walk walk = {
			.state = state, .ip = state->ip, .takes_branch = takes_branch,
		};

		if (walk_loop(&walk)) {
			loop->address = walk.address;
			loop->condition = get_condition(&walk);
			return true;
		}
	}
	return false;
}
