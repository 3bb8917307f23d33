/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _NMIWATCH_SAMPLE_H
#define _NMIWATCH_SAMPLE_H

#include <linux/bits.h>
#include <linux/ptrace.h>
#include <linux/sched.h>

#define NMIWATCH_SAMPLE_FRAMES		384
#define NMIWATCH_SAMPLE_INTERRUPTS	3
#define NMIWATCH_SAMPLE_STACKS		3
#define NMIWATCH_WORK_NAME_SIZE		32

/* The bytes of a "Code:" line. */
#define NMIWATCH_CODE_BEFORE		42
#define NMIWATCH_CODE_SIZE		64

/* A frame's flags. */
#define NMIWATCH_FRAME_STACK_MASK	0x3f	/* enum stack_type */
#define NMIWATCH_FRAME_GUESSED		BIT(6)	/* found by scanning the stack */
#define NMIWATCH_FRAME_INTERRUPTED	BIT(7)	/* it has the next of interrupted_regs */

struct nmiwatch_system_registers {
	unsigned long fs_base, gs_base, kernel_gs_base;
	unsigned long cr0, cr2, cr3, cr4;
	unsigned long dr0, dr1, dr2, dr3, dr6, dr7;
	u32 pkru;
	u32 ds, es, fs, gs;
};

/* What a workqueue's worker or a CPU stopper is running. */
struct nmiwatch_work_info {
	bool is_stopper;
	void *work_function, *stop_function, *stop_caller;
	char queue_name[NMIWATCH_WORK_NAME_SIZE], description[NMIWATCH_WORK_NAME_SIZE];
};

/* The part of a stack that is in use. */
struct nmiwatch_stack_range {
	const unsigned long *begin, *end;
	u8 type;
};

/* Written by the CPU itself; stable while it has no request pending. */
struct nmiwatch_sample {
	struct pt_regs regs;
	struct nmiwatch_system_registers system;
	struct nmiwatch_work_info work;

	/* Innermost first. All kernel text is in the top 2 GiB, so 32 bits hold an address. */
	s32 frames[NMIWATCH_SAMPLE_FRAMES];
	u8 frame_flags[NMIWATCH_SAMPLE_FRAMES];
	unsigned int depth, omitted_count;
	u32 callers_hash;
	struct nmiwatch_stack_range stacks[NMIWATCH_SAMPLE_STACKS];	/* empty if unused */
	struct pt_regs interrupted_regs[NMIWATCH_SAMPLE_INTERRUPTS];
	unsigned int interrupted_count;

	bool has_user_regs, has_user_code;
	struct pt_regs user_regs;
	u8 user_code[NMIWATCH_CODE_SIZE];

	unsigned long switches;	/* of the task */
	u64 preemptible_ns;	/* when it last held no spinning lock, as far as is known */
	pid_t pid;
	uid_t uid;
	char comm[TASK_COMM_LEN];
	bool is_waiting_for_lock;	/* or it may be: host/wait.c decides, with symbols */
	bool is_in_guest;	/* it runs a vCPU, and so holds no lock */
	bool is_atomic;		/* in kernel code that cannot be preempted */
	bool needs_resched;

	/* Compared with the previous sample. */
	bool same_ip;
	bool same_atomic_section;	/* atomic in both, with no task switch between */
	bool is_resched_pending;	/* in both */
};

extern struct nmiwatch_sample __percpu *nmiwatch_samples;

static inline const struct nmiwatch_sample *nmiwatch_sample_get(int cpu)
{
	return per_cpu_ptr(nmiwatch_samples, cpu);
}

static inline unsigned long nmiwatch_sample_get_frame(const struct nmiwatch_sample *sample,
						      unsigned int index)
{
	return (long)sample->frames[index];
}

static inline bool nmiwatch_sample_is_frame_reliable(const struct nmiwatch_sample *sample,
						     unsigned int index)
{
	return !(sample->frame_flags[index] & NMIWATCH_FRAME_GUESSED);
}

int nmiwatch_sample_init(void);
void nmiwatch_sample_exit(void);
void nmiwatch_sample_record_interrupt(struct pt_regs *regs, u64 now_ns);
void nmiwatch_sample_take(struct pt_regs *regs);
void nmiwatch_sample_request(int cpu, struct pt_regs *own_regs);

#endif /* _NMIWATCH_SAMPLE_H */
