/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The kernel interfaces that the module's logic uses. This file replaces every
 * kernel header, and compat.h. One thread simulates all CPUs.
 */
#ifndef _LOGIC_KERNEL_H
#define _LOGIC_KERNEL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/types.h>

#define u8	uint8_t
#define u32	uint32_t
#define u64	uint64_t
#define s32	int32_t
#define s64	int64_t

#define CONFIG_SMP			1
#define CONFIG_TREE_RCU			1
#define CONFIG_KGDB			1
#define CONFIG_HARDLOCKUP_DETECTOR	1
#define CONFIG_HARDLOCKUP_DETECTOR_PERF	1
#define CONFIG_KVM_GUEST		1
#define CONFIG_PREEMPT_COUNT		1
#define IS_ENABLED(CONFIG_X)		(CONFIG_X)

#define S64_MAX		INT64_MAX
#define KTIME_MAX	S64_MAX
#define MSEC_PER_SEC	1000L
#define NSEC_PER_USEC	1000L
#define NSEC_PER_MSEC	1000000L
#define NSEC_PER_SEC	1000000000L
#define TICK_NSEC	tick_ns
#define TASK_COMM_LEN	16
#define BITS_PER_LONG	64
#define X86_EFLAGS_IF	0x200

#define __percpu
#define __printf(...)
#define noinline		__attribute__((__noipa__))
#define likely(condition)	__builtin_expect(!!(condition), 1)
#define unlikely(condition)	__builtin_expect(!!(condition), 0)
#define BIT(bit)		(1UL << (bit))
#define ARRAY_SIZE(array)	(sizeof(array) / sizeof(*(array)))

#define container_of(pointer, type, member) \
	((type *)((char *)(pointer) - offsetof(type, member)))

#define min(a, b)	({ __auto_type min_a = (a); __auto_type min_b = (b); \
			   min_a < min_b ? min_a : min_b; })
#define max(a, b)	({ __auto_type max_a = (a); __auto_type max_b = (b); \
			   max_a > max_b ? max_a : max_b; })
#define min_t(type, a, b)	min((type)(a), (type)(b))
#define max_t(type, a, b)	max((type)(a), (type)(b))
#define clamp(value, low, high)	min(max(value, low), high)

#define sort(base, count, size, compare, ...)	qsort(base, count, size, compare)

#define preempt_disable()		((void)0)
#define preempt_enable()		((void)0)
#define might_sleep()			((void)0)
#define lockdep_assert_irqs_disabled()	((void)0)

#define READ_ONCE(variable)		(variable)
#define WRITE_ONCE(variable, value)	((variable) = (value))
#define xchg(pointer, value)		__atomic_exchange_n(pointer, value, __ATOMIC_RELAXED)
#define cmpxchg(pointer, old, new)	__sync_val_compare_and_swap(pointer, old, new)
#define smp_load_acquire(pointer)	(*(pointer)) /* One thread needs no barrier. */
#define smp_store_release(to, value)	(*(to) = (value)) /* Likewise. */
#define smp_rmb()			((void)0) /* One thread needs no barrier. */
#define smp_wmb()			((void)0) /* Likewise. */
#define smp_mb__before_atomic()		((void)0) /* Likewise. */

struct atomic {
	s64 counter;
};

#define atomic_t			struct atomic
#define atomic64_t			struct atomic
#define atomic_read(atomic)		((atomic)->counter)
#define atomic_read_acquire		atomic_read
#define atomic64_read			atomic_read
#define atomic64_set(atomic, value)	((atomic)->counter = (value))
#define atomic64_add(value, atomic)	((atomic)->counter += (value))

static inline s64 atomic64_cmpxchg(atomic64_t *atomic, s64 old, s64 new)
{
	s64 found = atomic->counter;

	if (found == old)
		atomic->counter = new;
	return found;
}

static inline u64 mul_u64_u32_div(u64 value, u32 factor, u32 divisor)
{
	return (__uint128_t)value * factor / divisor;
}

/* CPUs. As in the kernel, a per-CPU variable is a template that is only offset from. */

extern int nr_cpu_ids, current_cpu;
extern uintptr_t per_cpu_offsets[NR_CPUS];
extern bool current_in_nmi;

#define smp_processor_id()		current_cpu
#define raw_smp_processor_id()		current_cpu
#define in_nmi()			current_in_nmi
#define DEFINE_PER_CPU(type, name) \
	__attribute((section("percpu"))) DEFINE_PER_CPU_AS(type, name)
#define DEFINE_PER_CPU_AS(type, name)	typeof(type)(name)
#define DECLARE_PER_CPU(type, name)	extern DEFINE_PER_CPU(type, name)
#define per_cpu_ptr(pointer, cpu)	((typeof(pointer))per_cpu_address(pointer, cpu))
#define per_cpu(variable, cpu)		(*per_cpu_ptr(&(variable), cpu))
#define this_cpu_ptr(pointer)		per_cpu_ptr(pointer, current_cpu)
#define this_cpu_read(variable)		per_cpu(variable, current_cpu)
#define this_cpu_write(variable, value)	(per_cpu(variable, current_cpu) = (value))
#define raw_cpu_ptr			this_cpu_ptr
#define raw_cpu_read			this_cpu_read
#define raw_cpu_write			this_cpu_write

static inline void *per_cpu_address(const void *template, int cpu)
{
	return (void *)((uintptr_t)template + per_cpu_offsets[cpu]);
}

struct cpumask {
	unsigned long bits[(NR_CPUS + BITS_PER_LONG - 1) / BITS_PER_LONG];
};

extern struct cpumask online_cpus;

int cpumask_next(int cpu, const struct cpumask *mask);
bool cpumask_test_cpu(int cpu, const struct cpumask *mask);
bool cpumask_subset(const struct cpumask *part, const struct cpumask *whole);
void cpumask_set_cpu(int cpu, struct cpumask *mask);
void cpumask_clear_cpu(int cpu, struct cpumask *mask);
void cpumask_and(struct cpumask *result, const struct cpumask *a, const struct cpumask *b);
void cpumask_andnot(struct cpumask *result, const struct cpumask *a, const struct cpumask *b);
void cpumask_or(struct cpumask *result, const struct cpumask *a, const struct cpumask *b);
int cpumask_next_and(int cpu, const struct cpumask *a, const struct cpumask *b);

static inline int *init_cpu_iterator(int *cpu)
{
	*cpu = -1;
	return cpu;
}

#define cpu_online_mask			(&online_cpus)
#define cpu_online(cpu)			cpumask_test_cpu(cpu, &online_cpus)
#define cpumask_intersects(a, b)	(cpumask_next_and(-1, a, b) < nr_cpu_ids)
#define cpumask_copy(to, from)		(*(to) = *(from))
#define cpumask_clear(mask)		(*(mask) = (struct cpumask) {})
#define cpumask_empty(mask)		(cpumask_next(-1, mask) >= nr_cpu_ids)
#define for_each_possible_cpu(cpu) \
	for (int *iterator = init_cpu_iterator(&(cpu)); ++*iterator < nr_cpu_ids;)
#define for_each_cpu(cpu, mask) \
	for (int *at = init_cpu_iterator(&(cpu)); (*at = cpumask_next(*at, mask)) < nr_cpu_ids;)
#define for_each_cpu_and(cpu, a, b) \
	for (int *at = init_cpu_iterator(&(cpu)); (*at = cpumask_next_and(*at, a, b)) < nr_cpu_ids;)

enum hk_type { HK_TYPE_TIMER, HK_TYPE_DOMAIN };
enum cpu_feature { X86_FEATURE_ARAT, X86_FEATURE_HYPERVISOR };

bool housekeeping_cpu(int cpu, enum hk_type type);
bool boot_cpu_has(enum cpu_feature feature);
void smp_call_function_single(int cpu, void (*function)(void *), void *argument, bool wait);
void on_each_cpu_mask(const struct cpumask *cpus, void (*function)(void *), void *argument,
		      bool wait);

/* Interrupt and RCU counters. */

struct kernel_stat {
	u32 irqs_sum;
};

struct irq_cpustat {
	u32 timer, reschedule, call;
};

DECLARE_PER_CPU(struct kernel_stat, kstat);
DECLARE_PER_CPU(struct irq_cpustat, irq_stat);
DECLARE_PER_CPU(u32, rcu_state);

#define irq_cpustat_t		struct irq_cpustat
#define kstat_cpu(cpu)		per_cpu(kstat, cpu)
#define COMPAT_IRQS_TIMER	timer
#define COMPAT_IRQS_RESCHEDULE	reschedule
#define COMPAT_IRQS_CALL	call

/* Odd while RCU is watching. */
static inline bool compat_rcu_is_watching(int cpu, u32 *counter)
{
	*counter = per_cpu(rcu_state, cpu);
	return *counter & 1;
}

/* KVM's steal time. */

#define MSR_KVM_STEAL_TIME	0
#define KVM_MSR_ENABLED		1
#define KVM_STEAL_VALID_BITS	(~1UL)
#define KVM_VCPU_PREEMPTED	1
#define PREEMPT_MASK		0xff
#define HARDIRQ_OFFSET		0x10000
#define NMI_MASK		0xf00000

struct kvm_steal_time {
	u64 steal;
	u8 preempted;
};

struct task_struct {
	unsigned long nvcsw, nivcsw;
	u64 utime;
	bool is_idle;
};

DECLARE_PER_CPU(struct kvm_steal_time, steal_time);

bool kvm_para_available(void);
u32 compat_get_preempt_count(int cpu);
const struct task_struct *compat_get_cpu_task(int cpu);

#define compat_guest_is_encrypted()	false
#define is_idle_task(task)		((task)->is_idle)
#define phys_to_virt(address)		((void *)(address))

static inline int compat_read_msr_safe(u32 msr, u64 *value)
{
	*value = (uintptr_t)this_cpu_ptr(&steal_time) | KVM_MSR_ENABLED;
	return 0;
}

/* Time. The TSC counts nanoseconds. */

extern u64 clock_ns, tick_ns;

#define ktime_get_mono_fast_ns()	clock_ns
#define tsc_khz				1000000
#define check_tsc_unstable()		false
#define rdtsc()				clock_ns

u64 rdtsc_ordered(void);

enum hrtimer_restart { HRTIMER_NORESTART, HRTIMER_RESTART };
enum { CLOCK_MONOTONIC, HRTIMER_MODE_ABS_PINNED_HARD };
enum { HRTIMER_BASE_MONOTONIC, HRTIMER_MAX_CLOCK_BASES };

#define CONFIG_HIGH_RES_TIMERS

struct hrtimer_clock_base {
	struct hrtimer_cpu_base *cpu_base;
	struct hrtimer *running;
};

struct hrtimer_cpu_base {
	bool hres_active, hang_detected;
	unsigned int max_hang_time;
	s64 expires_next;
	struct hrtimer_clock_base clock_base[HRTIMER_MAX_CLOCK_BASES];
};

struct hrtimer {
	enum hrtimer_restart (*function)(struct hrtimer *timer);
	struct hrtimer_clock_base *base;
	u64 soft_ns, hard_ns;
};

static inline void hrtimer_set_expires_range_ns(struct hrtimer *timer, u64 ns, u64 slack_ns)
{
	timer->soft_ns = ns;
	timer->hard_ns = ns + slack_ns;
}

#define hrtimer_set_expires(timer, ns)	hrtimer_set_expires_range_ns(timer, ns, 0)
#define hrtimer_get_expires(timer)	((timer)->hard_ns)

void hrtimer_setup(struct hrtimer *timer, enum hrtimer_restart (*function)(struct hrtimer *),
		   int clock, int mode);
void hrtimer_start(struct hrtimer *timer, u64 ns, int mode);
void hrtimer_cancel(struct hrtimer *timer);

struct irq_work {
	void (*function)(struct irq_work *work);
};

#define compat_init_hard_irq_work(work, callback)	((work)->function = (callback))
#define irq_work_sync(work)				((void)(work))
#define copy_from_kernel_nofault(to, from, size)	(!memcpy(to, from, size))

void irq_work_queue(struct irq_work *work);

/* Registers, kprobes and panics. */

struct workqueue_struct;
struct work_struct;

struct pt_regs {
	unsigned long ip, flags;
};

struct kprobe {
	void *addr;
	unsigned int offset;
	int (*pre_handler)(struct kprobe *probe, struct pt_regs *regs);
	unsigned long nmissed;
};

#define kprobe_opcode_t			void
#define NOKPROBE_SYMBOL(function)	extern int nokprobe_##function
#define compat_get_ftrace_site_size(function)	((void)(function), 0)
#define compat_stock_ejects_scheduler()	false
#define nmiwatch_kprobe_get_copy(probe)	((probe)->addr)
#define nmiwatch_kprobe_is_unoptimized(probe)	((void)(probe), false)
#define nmiwatch_kprobe_is_armed(probe)	(!!(probe)->pre_handler)

extern atomic_t kgdb_active;
DECLARE_PER_CPU(u8, touch_flag);

int register_kprobe(struct kprobe *probe);
void unregister_kprobe(struct kprobe *probe);
void kernel_touch_watchdog(bool is_kprobe_missed);
void arch_touch_nmi_watchdog(void);
struct pt_regs *get_irq_regs(void);
void nmi_panic(struct pt_regs *regs, const char *message);

/* Resets the module's variables, and every per-CPU one, to their values at load. */
void kernel_reset(int cpus);

#endif /* _LOGIC_KERNEL_H */
