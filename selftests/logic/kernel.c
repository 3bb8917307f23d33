// SPDX-License-Identifier: GPL-2.0
/* The parts of kernel.h that do not depend on the simulated machine. */

#include <assert.h>
#include <stdlib.h>
#include <string.h>

/* The Makefile links the module's variables into a separate section. */
extern char __start_percpu[], __stop_percpu[], __start_module[], __stop_module[];

int nr_cpu_ids, current_cpu;
uintptr_t per_cpu_offsets[NR_CPUS];
bool current_in_nmi;
struct cpumask online_cpus;
u64 clock_ns, tick_ns;
atomic_t kgdb_active;

DEFINE_PER_CPU(struct kernel_stat, kstat);
DEFINE_PER_CPU(struct irq_cpustat, irq_stat);
DEFINE_PER_CPU(u32, rcu_state);

DEFINE_PER_CPU(struct kvm_steal_time, steal_time);
DEFINE_PER_CPU(u8, touch_flag);

static struct kprobe *touch_probe;

/* Not memcpy(): AddressSanitizer would report the red zones between the variables. */
static void copy_section(void *to, const void *from, size_t size)
{
	asm volatile("rep movsb" : "+D" (to), "+S" (from), "+c" (size) : : "memory");
}

void kernel_reset(int cpus)
{
	size_t module_size = __stop_module - __start_module;
	size_t percpu_size = __stop_percpu - __start_percpu;
	static void *module_at_load, *areas[NR_CPUS];
	int cpu;

	if (!module_at_load) {
		module_at_load = malloc(module_size);
		assert(module_at_load);
		copy_section(module_at_load, __start_module, module_size);
	}
	copy_section(__start_module, module_at_load, module_size);

	nr_cpu_ids = cpus;
	kgdb_active.counter = -1;
	current_in_nmi = false;
	touch_probe = NULL;
	cpumask_clear(&online_cpus);
	for (cpu = 0; cpu < cpus; cpu++) {
		areas[cpu] = areas[cpu] ?: malloc(percpu_size);
		assert(areas[cpu]);
		memset(areas[cpu], 0, percpu_size);
		per_cpu_offsets[cpu] = (uintptr_t)areas[cpu] - (uintptr_t)__start_percpu;
	}
}

/* Out of line, as the kernel's is on a large machine: the benchmark counts it. */
int cpumask_next(int cpu, const struct cpumask *mask)
{
	unsigned int bit = cpu + 1, end = nr_cpu_ids;

	for (; bit < end; bit = (bit | (BITS_PER_LONG - 1)) + 1) {
		unsigned long rest = mask->bits[bit / BITS_PER_LONG] >> bit % BITS_PER_LONG;

		if (rest)
			return bit + __builtin_ctzl(rest);
	}
	return end;
}

int cpumask_next_and(int cpu, const struct cpumask *a, const struct cpumask *b)
{
	struct cpumask both;

	cpumask_and(&both, a, b);
	return cpumask_next(cpu, &both);
}

bool cpumask_test_cpu(int cpu, const struct cpumask *mask)
{
	return mask->bits[cpu / BITS_PER_LONG] & BIT(cpu % BITS_PER_LONG);
}

bool cpumask_subset(const struct cpumask *part, const struct cpumask *whole)
{
	struct cpumask rest;

	cpumask_andnot(&rest, part, whole);
	return cpumask_empty(&rest);
}

void cpumask_set_cpu(int cpu, struct cpumask *mask)
{
	mask->bits[cpu / BITS_PER_LONG] |= BIT(cpu % BITS_PER_LONG);
}

void cpumask_clear_cpu(int cpu, struct cpumask *mask)
{
	mask->bits[cpu / BITS_PER_LONG] &= ~BIT(cpu % BITS_PER_LONG);
}

void cpumask_and(struct cpumask *result, const struct cpumask *a, const struct cpumask *b)
{
	for (size_t i = 0; i < ARRAY_SIZE(result->bits); i++)
		result->bits[i] = a->bits[i] & b->bits[i];
}

void cpumask_andnot(struct cpumask *result, const struct cpumask *a, const struct cpumask *b)
{
	for (size_t i = 0; i < ARRAY_SIZE(result->bits); i++)
		result->bits[i] = a->bits[i] & ~b->bits[i];
}

void cpumask_or(struct cpumask *result, const struct cpumask *a, const struct cpumask *b)
{
	for (size_t i = 0; i < ARRAY_SIZE(result->bits); i++)
		result->bits[i] = a->bits[i] | b->bits[i];
}

void smp_call_function_single(int cpu, void (*function)(void *), void *argument, bool wait)
{
	int caller = current_cpu;

	current_cpu = cpu;
	if (cpu != caller)
		per_cpu(irq_stat.call, cpu)++;
	function(argument);
	current_cpu = caller;
}

void on_each_cpu_mask(const struct cpumask *cpus, void (*function)(void *), void *argument,
		      bool wait)
{
	int cpu;

	for_each_cpu_and(cpu, cpus, &online_cpus)
		smp_call_function_single(cpu, function, argument, wait);
}

int register_kprobe(struct kprobe *probe)
{
	touch_probe = probe;
	return 0;
}

void unregister_kprobe(struct kprobe *probe)
{
	touch_probe = NULL;
}

/* A kprobe misses a hit that occurs inside another kprobe's handler. */
void kernel_touch_watchdog(bool is_kprobe_missed)
{
	if (touch_probe && is_kprobe_missed)
		touch_probe->nmissed++;
	else if (touch_probe)
		touch_probe->pre_handler(touch_probe, NULL);
	this_cpu_write(touch_flag, 1);
}

void arch_touch_nmi_watchdog(void)
{
	kernel_touch_watchdog(false);
}
