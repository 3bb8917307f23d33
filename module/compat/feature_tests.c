// SPDX-License-Identifier: GPL-2.0
/*
 * Feature tests. Kbuild compiles each section alone, and defines HAVE_<name>
 * for compat.h if it builds. Stable kernels backport interfaces, so version
 * numbers are not sufficient.
 */

#ifdef TEST_CC_PLATFORM_H
#include <linux/cc_platform.h>
#endif

#ifdef TEST_CONSOLE_SRCU
#include <linux/console.h>
void *test = console_srcu_read_lock;
#endif

#ifdef TEST_CON_NBCON
#include <linux/console.h>
int test = CON_NBCON;
#endif

#ifdef TEST_CONST_CTL_TABLE
#include <linux/sysctl.h>
int (*test)(const struct ctl_table *, int, void *, size_t *, loff_t *) = proc_dostring;
#endif

#ifdef TEST_HK_TYPE
#include <linux/sched/isolation.h>
int test = HK_TYPE_TIMER;
#endif

#ifdef TEST_HRTIMER_BASES_H
#include <linux/hrtimer_bases.h>
#endif

#ifdef TEST_HRTIMER_SETUP
#include <linux/hrtimer.h>
void *test = hrtimer_setup;
#endif

#ifdef TEST_IRQ_STAT_COUNTS
#include <linux/hardirq.h>
int test = sizeof_field(irq_cpustat_t, counts);
#endif

#ifdef TEST_LOGBUF_LOCK
#include <linux/kernel.h>
void *test = printk_nmi_direct_enter;
#endif

#ifdef TEST_PACKAGE_H
#include <generated/package.h>
#endif

#ifdef TEST_PANIC_NOTIFIER_H
#include <linux/panic_notifier.h>
#endif

#ifdef TEST_PCPU_HOT
#include <linux/percpu.h>
int test = sizeof(struct pcpu_hot);
#endif

#ifdef TEST_PREEMPT_MODEL_LAZY
#include <linux/sched.h>
void *test = preempt_model_lazy;
#endif

#ifdef TEST_PREEMPT_MODEL_STR
#include <linux/sched.h>
void *test = preempt_model_str;
#endif

#ifdef TEST_PRINT_STOP_INFO
#include <linux/stop_machine.h>
void *test = print_stop_info;
#endif

#ifdef TEST_PRINT_TAINTED_VERBOSE
#include <linux/kernel.h>
void *test = print_tainted_verbose;
#endif

#ifdef TEST_PROC_OPS
#include <linux/proc_fs.h>
int test = sizeof(const struct proc_ops);
#endif

#ifdef TEST_RDMSRQ_SAFE
#include <linux/smp.h>
#include <asm/msr.h>
void *test = rdmsrq_safe;
#endif

#ifdef TEST_REGS_GET_KERNEL_ARGUMENT
#include <linux/ptrace.h>
void *test = regs_get_kernel_argument;
#endif

#ifdef TEST_SET_FS
#include <linux/uaccess.h>
void *test = set_fs;
#endif

#ifdef TEST_TIMER_DELETE_SYNC
#include <linux/timer.h>
void *test = timer_delete_sync;
#endif

#ifdef TEST_SCX_HARDLOCKUP
#include <linux/sched.h>
void *test = scx_hardlockup;
#endif

#ifdef TEST_SYSTEM_PERCPU_WQ
#include <linux/workqueue.h>
void *test = &system_percpu_wq;
#endif
