/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Everything that differs between kernels. feature_tests.c finds the HAVE_* names,
 * and Kbuild sets COMPAT_RELEASE to 612 for Linux 6.12.
 */
#ifndef _NMIWATCH_COMPAT_H
#define _NMIWATCH_COMPAT_H

#include <linux/console.h>
#include <linux/context_tracking_state.h>
#include <linux/hardirq.h>
#include <linux/hrtimer.h>
#include <linux/irq_work.h>
#include <linux/pid_namespace.h>
#include <linux/sched.h>
#include <linux/sched/isolation.h>
#include <linux/slab.h>
#include <linux/stop_machine.h>
#include <linux/sysctl.h>
#include <linux/uaccess.h>
#include <linux/version.h>
#include <asm/ftrace.h>
#include <asm/msr.h>
#include <asm/unwind.h>

#include "compat/features.h"

#ifndef CONFIG_X86_64
#error "nmiwatch runs on x86-64 only"
#elif COMPAT_RELEASE < 510 && !(defined(RHEL_MAJOR) && RHEL_MAJOR == 8 && RHEL_MINOR >= 10)
#error "nmiwatch needs Linux 5.10 or later, or Enterprise Linux 8.10"
#elif !defined(CONFIG_PROC_SYSCTL) && !(defined(CONFIG_SYSCTL) && defined(CONFIG_PROC_FS))
#error "nmiwatch needs a kernel with /proc/sys"
#elif !defined(CONFIG_SYSFS)
#error "nmiwatch needs a kernel with CONFIG_SYSFS"
#endif

#ifdef HAVE_CC_PLATFORM_H
#include <linux/cc_platform.h>
#define compat_guest_is_encrypted()	cc_platform_has(CC_ATTR_GUEST_MEM_ENCRYPT)
#else
#include <linux/mem_encrypt.h>
#define compat_guest_is_encrypted()	mem_encrypt_active()
#endif

#ifdef HAVE_HRTIMER_BASES_H
#include <linux/hrtimer_bases.h>
#endif

#ifndef HAVE_PROC_OPS
#define proc_ops	file_operations
#define proc_open	open
#define proc_read	read
#define proc_lseek	llseek
#define proc_release	release
#endif

#ifdef HAVE_PANIC_NOTIFIER_H
#include <linux/panic_notifier.h>
#endif

#ifdef CONFIG_X86_KERNEL_IBT
#define COMPAT_ENDBR_SIZE	ENDBR_INSN_SIZE
#else
#define COMPAT_ENDBR_SIZE	0
#endif

/* The bytes before a traceable function's own first instruction. */
#ifdef CONFIG_FUNCTION_TRACER
#define COMPAT_FTRACE_SITE_SIZE	(COMPAT_ENDBR_SIZE + MCOUNT_INSN_SIZE)
#else
#define COMPAT_FTRACE_SITE_SIZE	0
#endif

/* For a function that is notrace in some kernels only. The site is a NOP or a call. */
static inline unsigned int compat_get_ftrace_site_size(const void *function)
{
	static const u8 nop5[] = { 0x0f, 0x1f, 0x44, 0x00, 0x00 };
	const u8 *site = function + COMPAT_ENDBR_SIZE;

	return *site == 0xe8 || !memcmp(site, nop5, sizeof(nop5)) ? COMPAT_FTRACE_SITE_SIZE : 0;
}

#ifdef HAVE_CONST_CTL_TABLE
#define compat_ctl_table	const struct ctl_table
#else
#define compat_ctl_table	struct ctl_table
#endif

/* @table has @count entries, and then the empty one that old kernels look for. */
static inline struct ctl_table_header *
compat_register_sysctl(const char *path, struct ctl_table *table, size_t count)
{
#ifdef register_sysctl
	return register_sysctl_sz(path, table, count);
#else
	return register_sysctl(path, table);
#endif
}

/* A kernel with set_fs() passes sysctl handlers the user's buffer, and not a copy. */
static inline int compat_write_sysctl(const struct ctl_table *entry, char *text, size_t length)
{
	loff_t position = 0;
	int err;
#ifdef HAVE_SET_FS
	mm_segment_t old_segment = get_fs();

	set_fs(KERNEL_DS);
#endif
	err = entry->proc_handler((compat_ctl_table *)entry, true, text, &length, &position);
#ifdef HAVE_SET_FS
	set_fs(old_segment);
#endif
	return err;
}

/* @buffer is a handler's argument. The first works in atomic context; kfree() the second. */
#ifdef HAVE_SET_FS
#define compat_copy_sysctl_text			probe_user_read
#define compat_dup_sysctl_text(buffer, length)	memdup_user_nul(buffer, length)
#else
#define compat_copy_sysctl_text			copy_from_kernel_nofault
#define compat_dup_sysctl_text(buffer, length) \
	(kmemdup_nul(buffer, length, GFP_KERNEL) ?: ERR_PTR(-ENOMEM))
#endif

#ifndef HAVE_REGS_GET_KERNEL_ARGUMENT
static inline unsigned long regs_get_kernel_argument(struct pt_regs *regs, unsigned int index)
{
	const unsigned long arguments[] = {
		regs->di, regs->si, regs->dx, regs->cx, regs->r8, regs->r9,
	};

	return arguments[index];
}
#endif

#ifndef HAVE_HK_TYPE
#define HK_TYPE_TIMER	HK_FLAG_TIMER
#define HK_TYPE_DOMAIN	HK_FLAG_DOMAIN
#endif

#ifndef HAVE_HRTIMER_SETUP
static inline void hrtimer_setup(struct hrtimer *timer,
				 enum hrtimer_restart (*function)(struct hrtimer *),
				 clockid_t clock, enum hrtimer_mode mode)
{
	hrtimer_init(timer, clock, mode);
	timer->function = function;
}
#endif

/* @function runs in the interrupt, with PREEMPT_RT too. */
static inline void compat_init_hard_irq_work(struct irq_work *work,
					     void (*function)(struct irq_work *))
{
#ifdef IRQ_WORK_INIT_HARD
	*work = IRQ_WORK_INIT_HARD(function);
#else
	init_irq_work(work, function);
#endif
}

#ifndef HAVE_TIMER_DELETE_SYNC
#define timer_delete_sync	del_timer_sync
#endif

#ifdef HAVE_IRQ_STAT_COUNTS
#define COMPAT_IRQS_TIMER	counts[IRQ_COUNT_APIC_TIMER]
#define COMPAT_IRQS_PERF	counts[IRQ_COUNT_APIC_PERF]
#define COMPAT_IRQS_RESCHEDULE	counts[IRQ_COUNT_RESCHEDULE]
#define COMPAT_IRQS_CALL	counts[IRQ_COUNT_CALL_FUNCTION]
#else
#define COMPAT_IRQS_TIMER	apic_timer_irqs
#define COMPAT_IRQS_PERF	apic_perf_irqs
#define COMPAT_IRQS_RESCHEDULE	irq_resched_count
#define COMPAT_IRQS_CALL	irq_call_count
#endif

#ifdef HAVE_CONSOLE_SRCU
#define compat_console_read_lock	console_srcu_read_lock
#define compat_console_read_unlock	console_srcu_read_unlock
#define compat_for_each_console		for_each_console_srcu
#else
#define compat_console_read_lock()		0
#define compat_console_read_unlock(cookie)	((void)(cookie))
#define compat_for_each_console			for_each_console
#endif

/* An nbcon console needs a context that only printk() can acquire. */
static inline bool compat_console_is_writable(const struct console *console)
{
#ifdef HAVE_CON_NBCON
	if (console->flags & CON_NBCON)
		return false;
#endif
	return (console->flags & CON_ENABLED) && console->write;
}

/* The log has a lock, and a deferred message does not wake the consoles. */
#ifdef HAVE_LOGBUF_LOCK
#define COMPAT_LOG_IS_LOCKED	true
#else
#define COMPAT_LOG_IS_LOCKED	false
#endif

/* Tasks are freed through RCU, so an interrupt or an NMI may dereference it. */
static inline struct task_struct *compat_get_cpu_task(int cpu)
{
#ifdef HAVE_PCPU_HOT
	return READ_ONCE(per_cpu(pcpu_hot.current_task, cpu));
#else
	return READ_ONCE(per_cpu(current_task, cpu));
#endif
}

static inline u32 compat_get_preempt_count(int cpu)
{
#ifdef HAVE_PCPU_HOT
	return READ_ONCE(per_cpu(pcpu_hot.preempt_count, cpu)) & ~PREEMPT_NEED_RESCHED;
#else
	return READ_ONCE(per_cpu(__preempt_count, cpu)) & ~PREEMPT_NEED_RESCHED;
#endif
}

#ifdef HAVE_RDMSRQ_SAFE
#define compat_read_msr_safe	rdmsrq_safe
#else
#define compat_read_msr_safe	rdmsrl_safe
#endif

/* The queue that is named "events". */
#ifdef HAVE_SYSTEM_PERCPU_WQ
#define compat_get_events_queue()	system_percpu_wq
#else
#define compat_get_events_queue()	system_wq
#endif

#ifdef HAVE_PRINT_STOP_INFO
#define COMPAT_PRINTS_STOPPER	true
#else
#define COMPAT_PRINTS_STOPPER	false
#endif

/* The layout of struct cpu_stopper, in the kernels that print it. */
struct compat_cpu_stopper {
	struct task_struct *thread;
	raw_spinlock_t lock; /* Never taken here. */
	bool is_enabled;
	struct list_head works;
	struct cpu_stop_work stop_work;
	void *caller, *function;
};

/* The word above the current frame's return address. */
static inline const unsigned long *compat_unwind_get_sp(const struct unwind_state *state)
{
#if defined(CONFIG_UNWINDER_ORC)
	return (unsigned long *)state->sp;
#elif defined(CONFIG_UNWINDER_FRAME_POINTER)
	return state->regs ? (unsigned long *)state->regs->sp : state->bp + 2;
#else
	return state->sp + 1;
#endif
}

/* __kernel_text_address() is not exported, but the unwinder applies it. */
static inline bool compat_is_text_address(unsigned long address)
{
#if defined(CONFIG_UNWINDER_ORC) || defined(CONFIG_UNWINDER_FRAME_POINTER)
	struct unwind_state state = { .stack_info.type = STACK_TYPE_TASK, .ip = address };

	return address >= __START_KERNEL_map && unwind_get_return_address(&state);
#else
	return address >= __START_KERNEL_map && address < MODULES_END;
#endif
}

/* Would the stock watchdog eject a sched_ext scheduler now, in place of a panic? */
static inline bool compat_stock_ejects_scheduler(void)
{
#if defined(CONFIG_SCHED_CLASS_EXT) && defined(HAVE_SCX_HARDLOCKUP)
	/* A scheduler marks every task as it loads, and init never exits. */
	return READ_ONCE(init_pid_ns.child_reaper->scx.flags) & SCX_TASK_STATE_MASK;
#else
	return false;
#endif
}

#if !defined(CT_RCU_WATCHING) && defined(RCU_DYNTICKS_IDX)
#define CT_RCU_WATCHING		RCU_DYNTICKS_IDX
#endif

/* Is RCU watching @cpu? @counter changes at each transition. */
static inline bool compat_rcu_is_watching(int cpu, u32 *counter)
{
#if defined(CONFIG_CONTEXT_TRACKING_IDLE)
	*counter = atomic_read(&per_cpu(context_tracking, cpu).state);
	return *counter & CT_RCU_WATCHING;
#elif defined(CONFIG_SMP)
	/* Before 6.0 the counter is private, and the running task is used instead. */
	struct task_struct *task = compat_get_cpu_task(cpu);

	*counter = 0;
	if (compat_get_preempt_count(cpu) & (NMI_MASK | HARDIRQ_MASK | SOFTIRQ_OFFSET))
		return true;
#ifdef CONFIG_VIRT_CPU_ACCOUNTING_GEN
	*counter = raw_read_seqcount(&task->vtime.seqcount);
	if (task->vtime.state == VTIME_USER || task->vtime.state == VTIME_GUEST)
		return false;
#endif
	return !is_idle_task(task);
#else
	*counter = 0;
	return true;
#endif
}

#endif /* _NMIWATCH_COMPAT_H */
