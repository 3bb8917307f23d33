// SPDX-License-Identifier: GPL-2.0
/* Faults of the PMU and of the cycle rate. main.c describes each. */
#include <linux/perf_event.h>
#include <asm/apic.h>
#include <asm/msr.h>
#include <asm/tsc.h>

#include "inject.h"

#define NR_EVENT_SELECTORS	4
#define MAX_PINNED_EVENTS	32
#define TURBO_RATIO		16

struct event_list {
	struct perf_event *events[MAX_PINNED_EVENTS];
};

static DEFINE_PER_CPU(struct event_list, pinned);

/* The only checked MSR write that has one name in every supported kernel. */
static int msr_zero(u32 msr)
{
	u32 registers[8] = { [1] = msr };

	return wrmsr_safe_regs(registers);
}

static int run_pmu_zero(struct stall *stall)
{
	bool is_amd = boot_cpu_data.x86_vendor == X86_VENDOR_AMD;
	u32 first_selector = is_amd ? MSR_K7_EVNTSEL0 : MSR_ARCH_PERFMON_EVENTSEL0;
	unsigned int i;
	int err;

	inject_begin(stall);
	/* AMD has no fixed counter. */
	err = is_amd ? 0 : msr_zero(MSR_CORE_PERF_FIXED_CTR_CTRL);
	for (i = 0; i < NR_EVENT_SELECTORS && !err; i++)
		err = msr_zero(first_selector + i);
	inject_end(stall);
	return err;
}

static int run_lvtpc_mask(struct stall *stall)
{
	return inject_lvt_mask(stall, APIC_LVTPC);
}

static void pinned_events_release(unsigned int cpu)
{
	struct perf_event **events = per_cpu(pinned, cpu).events;
	unsigned int i;

	for (i = 0; i < MAX_PINNED_EVENTS && events[i]; i++) {
		perf_event_release_kernel(events[i]);
		events[i] = NULL;
	}
}

static int run_pmu_fill(struct stall *stall)
{
	struct perf_event **events = per_cpu(pinned, stall->cpu).events;
	struct perf_event_attr attr = {
		.type = PERF_TYPE_HARDWARE,
		.config = PERF_COUNT_HW_CPU_CYCLES,
		.size = sizeof(attr),
		.pinned = 1,
	};

	pinned_events_release(stall->cpu);
	inject_begin(stall);
	for (; stall->count < MAX_PINNED_EVENTS; stall->count++) {
		struct perf_event *event;

		event = perf_event_create_kernel_counter(&attr, stall->cpu, NULL, NULL, NULL);
		if (IS_ERR(event))
			return PTR_ERR(event);
		events[stall->count] = event;
		if (event->state != PERF_EVENT_STATE_ACTIVE) {
			inject_end(stall);
			return 0;
		}
	}
	return -E2BIG;
}

static int run_pmu_release(struct stall *stall)
{
	inject_begin(stall);
	pinned_events_release(stall->cpu);
	inject_end(stall);
	return 0;
}

static int run_turbo(struct stall *stall)
{
	unsigned int nominal_khz = cpu_khz;

	if (stall->request.nr_cpus != 1)
		return -EINVAL;
	WRITE_ONCE(cpu_khz, nominal_khz / TURBO_RATIO);
	inject_sleep_until_end(stall);
	WRITE_ONCE(cpu_khz, nominal_khz);
	return 0;
}

const struct stall_kind inject_pmu_kinds[] = {
	{ .name = "pmu-zero", .run = run_pmu_zero },
	{ .name = "lvtpc-mask", .run = run_lvtpc_mask },
	{ .name = "pmu-fill", .run = run_pmu_fill },
	{ .name = "pmu-release", .run = run_pmu_release },
	{ .name = "turbo", .run = run_turbo, .background = true },
	{}
};

void inject_pmu_exit(void)
{
	unsigned int cpu;

	for_each_possible_cpu(cpu)
		pinned_events_release(cpu);
}
