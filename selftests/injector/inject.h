/* SPDX-License-Identifier: GPL-2.0 */
#ifndef NMIWATCH_INJECT_H
#define NMIWATCH_INJECT_H

#include <linux/hrtimer.h>
#include <linux/irq_work.h>
#include <linux/sched.h>
#include <linux/workqueue.h>

struct file;
struct seq_file;
struct stall;

struct stall_kind {
	const char *name;
	/* Optional. Runs in the writer, before any CPU stalls. */
	int (*prepare)(void);
	/* Optional. The writer opens it, since a kernel thread may see no files. */
	const char *device;
	/* Runs in a thread bound to the CPU. */
	int (*run)(struct stall *stall);
	/* Runs at normal priority, and a reader does not wait for it. */
	bool background;
};

struct stall_request {
	const struct stall_kind *kind;
	unsigned int ms, work_ms, delay_ms, touch_ms, repeat, gap_ms, holder, target;
	char name[TASK_COMM_LEN];
	unsigned int nr_cpus;
	unsigned int spare_cpu;		/* online and left alone, or >= nr_cpu_ids */
	ktime_t start;
};

/* One for each CPU. From launch until @running clears, only that CPU writes it. */
struct stall {
	struct stall_request request;
	unsigned int cpu;
	struct task_struct *task;
	bool running;
	atomic_t arrivals;		/* all CPUs of a request use the holder's */
	atomic_t victim_count;		/* likewise */
	u64 begin_tsc;
	struct file *device;		/* the kind's, or NULL, or an error pointer */

	/* For the kinds that stall outside the thread. */
	const void *trap;		/* which handler is to stall; NULL once it has */
	atomic_t nmi_owed;
	struct hrtimer timer;
	struct irq_work irq_work;
	struct work_struct waker;

	/* The record. */
	u64 begin_ns, touch_ns, end_ns;
	unsigned int count;
	int error;
};

DECLARE_PER_CPU(struct stall, inject_stalls);
extern bool inject_stopping;

/* Each ends with an empty entry. */
extern const struct stall_kind inject_stall_kinds[], inject_fault_kinds[];
extern const struct stall_kind inject_callback_kinds[], inject_pmu_kinds[];
extern const struct stall_kind inject_context_kinds[];

void inject_begin(struct stall *stall);
void inject_end(struct stall *stall);
void inject_sleep_ms(unsigned int ms);
void inject_sleep_until_end(struct stall *stall);
void inject_rendezvous(struct stall *stall);
int inject_wait_for_end(struct stall *stall);
void inject_wait_for_lock(struct stall *stall, raw_spinlock_t *lock);
int inject_prepare_rq_lock(void);
void inject_trap_rq_lock(struct stall *stall);
void inject_halt_here(struct stall *stall);
void inject_stall_in_irq(struct stall *stall, void (*function)(struct stall *stall));
void inject_stall_in_work(struct stall *stall, void (*function)(struct stall *stall));
void inject_stall_deeply(struct stall *stall, unsigned int depth);
void inject_vendor_spin(u64 end_tsc);
void inject_stall_without_orc(struct stall *stall);
void inject_stall_here(struct stall *stall);
int inject_run_irqs_off(struct stall *stall);
int inject_lvt_mask(struct stall *stall, u32 entry);
void inject_send_nmi(unsigned int cpu);

int inject_stalls_init(void);
void inject_stalls_exit(void);
void inject_faults_init(void);
void inject_faults_exit(void);
int inject_callbacks_init(void);
void inject_callbacks_exit(void);
const struct stall_kind *inject_find_shape(const char *name);
void inject_shapes_exit(void);
void inject_pmu_exit(void);
int inject_stall_show(struct seq_file *seq, void *unused);
int inject_registers_show(struct seq_file *seq, void *unused);
int inject_hpet_counter_show(struct seq_file *seq, void *unused);

#endif
