/* SPDX-License-Identifier: GPL-2.0 */
#ifndef NMIWATCH_INJECT_COMPAT_H
#define NMIWATCH_INJECT_COMPAT_H

#include <linux/context_tracking.h>
#include <linux/hrtimer.h>
#include <linux/irq_work.h>
#include <linux/rcupdate.h>

#ifdef HAVE_OBJTOOL_H
#include <linux/objtool.h>
#else
#include <linux/frame.h>
#endif

#ifndef ASM_RET
#define ASM_RET	"ret\n"
#endif

#ifdef HAVE_HRTIMER_INIT
static inline void compat_hrtimer_setup(struct hrtimer *timer,
					enum hrtimer_restart (*function)(struct hrtimer *),
					clockid_t clock, enum hrtimer_mode mode)
{
	hrtimer_init(timer, clock, mode);
	timer->function = function;
}

#define hrtimer_setup compat_hrtimer_setup
#endif

#ifdef HAVE_RCU_IDLE_ENTER
#define ct_idle_enter rcu_idle_enter
#define ct_idle_exit rcu_idle_exit
#endif

#ifndef HAVE_PROC_OPS
#define proc_ops	file_operations
#define proc_open	open
#define proc_read	read
#define proc_write	write
#define proc_lseek	llseek
#define proc_release	release
#endif

#ifndef HAVE_UART_PORT_LOCK
#define uart_port_lock_irqsave(port, flags)	 spin_lock_irqsave(&(port)->lock, *(flags))
#define uart_port_unlock_irqrestore(port, flags) spin_unlock_irqrestore(&(port)->lock, flags)
#endif

#ifdef CONFIG_XEN_PV
#include <xen/xen.h>
#include <asm/xen/hypercall.h>

/* HLT faults in a PV domain. Polling no port blocks the vCPU, and leaves its events masked. */
static __always_inline void compat_halt(void)
{
	struct sched_poll poll = {};

	if (xen_pv_domain())
		HYPERVISOR_sched_op(SCHEDOP_poll, &poll);
	else
		native_halt();
}
#else
#define compat_halt native_halt
#endif

#ifndef IRQ_WORK_INIT_HARD
#define IRQ_WORK_INIT_HARD(function) \
	((struct irq_work){ .flags = ATOMIC_INIT(IRQ_WORK_HARD_IRQ), .func = (function) })
#endif

#endif
