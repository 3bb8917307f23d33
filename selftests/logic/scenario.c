// SPDX-License-Identifier: GPL-2.0

#include <stdio.h>
#include <string.h>

#include "scenario.h"
#include "random.h"

static const char * const workload_names[WORKLOAD_COUNT] = {
	"ticking", "idle", "user", "syscalls", "kernel-loop",
};

static const char * const panic_names[] = { "0", "1", "auto" };

static const char * const event_names[EVENT_TYPE_COUNT] = {
	[IRQS_OFF]		= "irqs-off",
	[AFTER_OVERRUN]		= "after-overrun",
	[IN_TIMER_CALLBACK]	= "in-timer-callback",
	[IN_IDLE_PATH]		= "in-idle-path",
	[IN_NMI]		= "in-nmi",
	[VECTORS_BLOCKED]	= "vectors-blocked",
	[TIMER_MASKED]		= "timer-masked",
	[STORM]			= "storm",
	[HOLD_LOCK_IRQS_OFF]	= "hold-lock-irqs-off",
	[HOLD_LOCK_IRQS_ON]	= "hold-lock-irqs-on",
	[DEAD_WHILE_IDLE]	= "dead-while-idle",
	[DESCHEDULE]		= "deschedule",
	[DESCHEDULE_HOLDER]		= "deschedule-holder",
	[DESCHEDULE_IN_SCAN]	= "deschedule-in-scan",
	[BLOCK]			= "block",
	[THROTTLE]		= "throttle",
	[PAUSE]			= "pause",
	[PAUSE_IN_SCAN]		= "pause-in-scan",
	[TOUCHES]		= "touches",
	[MISSED_TOUCHES]	= "missed-touches",
	[ENABLE_STOCK_PANIC]	= "enable-stock-panic",
	[BACKTRACE_NMI]		= "backtrace-nmi",
	[DEVICE_IRQ]		= "device-irq",
	[SET_WORKLOAD]		= "set-workload",
	[HOTPLUG]		= "hotplug",
};

static bool is_touch(enum event_type type)
{
	return type == TOUCHES || type == MISSED_TOUCHES;
}

static enum workload generate_workload(const struct scenario *scenario, int cpu)
{
	return random_below(cpu < scenario->housekeeping_count ? WORKLOAD_USER : WORKLOAD_COUNT);
}

static void generate_machine(struct scenario *scenario, u64 threshold_ns)
{
	int cpu;

	if (scenario->threshold_ms >= 400 && random_one_in(8))
		scenario->warn_ms =
			scenario->threshold_ms / 4 + random_below(scenario->threshold_ms * 3 / 4);
	scenario->panic = random_choose(NMIWATCH_PANIC_NEVER, NMIWATCH_PANIC_ALWAYS,
					NMIWATCH_PANIC_ALWAYS, NMIWATCH_PANIC_ALWAYS,
					NMIWATCH_PANIC_AUTO, NMIWATCH_PANIC_AUTO,
					NMIWATCH_PANIC_AUTO, NMIWATCH_PANIC_AUTO);
	scenario->shadow = random_one_in(32);
	scenario->hardlockup_panic = !random_one_in(4);
	scenario->is_stock_enabled = !random_one_in(6);
	scenario->has_kprobes = !random_one_in(6);
	scenario->is_guest = random_one_in(2);
	scenario->has_steal_time = scenario->is_guest && random_one_in(2);
	scenario->has_arat = !random_one_in(8);
	scenario->has_nmi_timer = !random_one_in(3);
	scenario->watch_nohz_full = random_one_in(3);
	scenario->cpu_count = random_choose(1, 2, 2, 2, 3, 3, 4, 6);
	scenario->housekeeping_count =
		random_one_in(3) ? 1 + (int)random_below(scenario->cpu_count) : scenario->cpu_count;
	for (cpu = 0; cpu < scenario->cpu_count; cpu++)
		scenario->workload[cpu] = generate_workload(scenario, cpu);
	scenario->tick_ns = random_choose(1, 4, 10) * NSEC_PER_MSEC;
	scenario->tick_skew_ns = random_one_in(4) ? scenario->tick_ns / 8 : 0;
	scenario->idle_timer_ns =
		random_choose(0, threshold_ns / 5 * 2, 4 * NSEC_PER_SEC, threshold_ns / 7);
	scenario->irq_latency_ns = NSEC_PER_USEC + random_log_uniform(300 * NSEC_PER_USEC);
	scenario->nmi_latency_ns = scenario->irq_latency_ns;
	if (random_one_in(8))
		scenario->nmi_latency_ns += random_log_uniform(threshold_ns / 8);
}

static enum event_type generate_event_type(const struct scenario *scenario, bool healthy)
{
	if (healthy || random_one_in(5))
		return random_choose(BACKTRACE_NMI, DEVICE_IRQ, SET_WORKLOAD, SET_WORKLOAD,
				     HOTPLUG);
	if (scenario->is_guest && random_one_in(3))
		return random_choose(DESCHEDULE, DESCHEDULE, BLOCK, DESCHEDULE_HOLDER,
				     DESCHEDULE_IN_SCAN);
	if (random_one_in(4))
		return random_choose(PAUSE, PAUSE, PAUSE_IN_SCAN, TOUCHES, TOUCHES, MISSED_TOUCHES);
	if (!scenario->hardlockup_panic && scenario->has_kprobes && random_one_in(6))
		return ENABLE_STOCK_PANIC;
	if (random_one_in(8))
		return random_choose(HOLD_LOCK_IRQS_OFF, HOLD_LOCK_IRQS_ON);
	return random_one_in(3) ? IRQS_OFF : IRQS_OFF + random_below(LOCK_WAIT - IRQS_OFF);
}

/* Biased towards @threshold_ns, the boundary of most properties. */
static u64 generate_duration_ns(u64 threshold_ns)
{
	switch (random_below(6)) {
	case 0:
		return random_log_uniform(threshold_ns);
	case 1:
		return threshold_ns - random_log_uniform(threshold_ns / 2);
	case 2:
		return threshold_ns + random_log_uniform(threshold_ns / 2);
	case 3:
		return random_below(threshold_ns);
	default:
		return threshold_ns + random_below(threshold_ns + 40 * NSEC_PER_MSEC);
	}
}

/* Biased towards the start, the first sample, the verdict and the end of @other. */
static u64 generate_start_ns(const struct event *other, u64 threshold_ns)
{
	u64 start_ns = other->start_ns + random_choose(0, 0, threshold_ns / 2, threshold_ns,
						       other->duration_ns,
						       random_below(other->duration_ns),
						       random_below(other->duration_ns));
	u64 jitter_ns = random_log_uniform(threshold_ns / 4);

	return random_one_in(3) ? start_ns - min(start_ns, jitter_ns) : start_ns + jitter_ns;
}

static void add_event(struct scenario *scenario, const struct event *event)
{
	bool is_pause = event->type == PAUSE || event->type == PAUSE_IN_SCAN;
	int i;

	for (i = scenario->event_count++; i && scenario->events[i - 1].start_ns > event->start_ns;
	     i--)
		scenario->events[i] = scenario->events[i - 1];
	scenario->events[i] = *event;
	scenario->duration_ns =
		max(scenario->duration_ns, event->start_ns + (is_pause ? 0 : event->duration_ns));
}

static void add_random_event(struct scenario *scenario, u64 threshold_ns, bool healthy)
{
	struct event event = {
		.type = generate_event_type(scenario, healthy),
		.cpu = random_below(scenario->cpu_count),
		.start_ns = random_below(threshold_ns / 2),
		.duration_ns = generate_duration_ns(threshold_ns),
	};

	if (scenario->event_count) {
		const struct event *other = &scenario->events[random_below(scenario->event_count)];

		event.start_ns = generate_start_ns(other, threshold_ns);
		if (is_touch(event.type) || random_one_in(3))
			event.cpu = other->cpu;
	}

	if ((event.type == DESCHEDULE || scenario->panic == NMIWATCH_PANIC_AUTO) &&
	    random_one_in(3))
		event.duration_ns += threshold_ns;
	if (event.type == ENABLE_STOCK_PANIC)
		event.start_ns += random_below(2 * threshold_ns);
	if (is_touch(event.type))
		event.argument = threshold_ns / 20 + random_below(threshold_ns);
	else if (event.type == AFTER_OVERRUN)
		event.argument =
			1 + random_log_uniform(min_t(u64, threshold_ns / 4, 100 * NSEC_PER_MSEC));
	else if (event.type == DESCHEDULE_HOLDER)
		event.argument = random_below(scenario->cpu_count);
	else if (event.type == HOLD_LOCK_IRQS_OFF || event.type == HOLD_LOCK_IRQS_ON)
		event.argument = random_below(BIT(scenario->cpu_count));
	else if (event.type == HOTPLUG)
		event.argument = random_log_uniform(4 * threshold_ns);
	else if (event.type == SET_WORKLOAD)
		event.argument = generate_workload(scenario, event.cpu);
	if (event.type >= BACKTRACE_NMI && event.type != HOTPLUG)
		event.duration_ns = 0;

	/* The stock watchdog is not simulated, and while it runs only it clears the touch flag. */
	if (scenario_is_shadow(scenario) && scenario->is_stock_enabled &&
	    (event.type == MISSED_TOUCHES ||
	     (!scenario->has_kprobes && (event.type == TOUCHES || event.type == BACKTRACE_NMI))))
		return;
	add_event(scenario, &event);
}

/* Every CPU stuck at about the same time. */
static void add_deadlock(struct scenario *scenario, u64 threshold_ns)
{
	u64 start_ns = random_below(threshold_ns / 2), spread_ns = random_log_uniform(threshold_ns);
	int cpu;

	for (cpu = 0; cpu < scenario->cpu_count; cpu++) {
		struct event event = { IRQS_OFF, cpu, start_ns + random_below(spread_ns),
					   random_choose(2, 3) * threshold_ns };

		add_event(scenario, &event);
	}
}

/* A lockup that lasts long enough to panic while another CPU is dead. */
static void add_dead_cpu(struct scenario *scenario, u64 threshold_ns)
{
	int dead = random_below(scenario->cpu_count);
	struct event dead_cpu_event = { DEAD_WHILE_IDLE, dead, random_below(threshold_ns),
					5 * threshold_ns };
	struct event lockup = { IRQS_OFF, random_below(scenario->cpu_count),
				random_below(3 * threshold_ns), random_below(5 * threshold_ns) };

	scenario->workload[dead] = WORKLOAD_IDLE;
	add_event(scenario, &dead_cpu_event);
	add_event(scenario, &lockup);
}

/* A vCPU with a quota of 1% to 50%. It is healthy, has a fault, or holds a lock. */
static void add_throttled_vcpu(struct scenario *scenario, u64 threshold_ns)
{
	u64 quota_percent = random_choose(1, 50, 1 + random_below(10), 1 + random_below(50),
					  1 + random_below(50));
	u64 min_off_ns = max(threshold_ns / 100,
			     threshold_ns / 1000 * (100 - quota_percent) / quota_percent);
	struct event load = {
		.type = random_choose(SET_WORKLOAD, IRQS_OFF, IRQS_OFF, IN_NMI, HOLD_LOCK_IRQS_OFF,
				      HOLD_LOCK_IRQS_ON),
		.cpu = random_below(scenario->cpu_count),
		.start_ns = random_below(threshold_ns / 2),
		.duration_ns = generate_duration_ns(threshold_ns),
	};
	struct event throttle = {
		.type = THROTTLE,
		.cpu = load.cpu,
		.start_ns = load.start_ns + random_log_uniform(threshold_ns),
		.duration_ns = load.duration_ns * 100 / quota_percent,
		.off_ns = min_off_ns +
			  random_below((threshold_ns / 2 - min_off_ns) >> random_below(5)),
	};

	throttle.argument = throttle.off_ns * quota_percent / (100 - quota_percent);
	if (load.type == HOLD_LOCK_IRQS_OFF || load.type == HOLD_LOCK_IRQS_ON)
		load.argument = random_below(BIT(scenario->cpu_count));
	/* The vCPU must be able to take its interrupts within one time slice. */
	scenario->irq_latency_ns = min(scenario->irq_latency_ns, throttle.argument / 8);
	add_event(scenario, &load);
	add_event(scenario, &throttle);
}

/* Replaces the events by a lockup of the last CPU that touches the watchdog once, @touch_ns in. */
static u64 set_touched_lockup(struct scenario *scenario, u64 threshold_ns, u64 touch_ns)
{
	struct event lockup = { IRQS_OFF, scenario->cpu_count - 1, random_below(threshold_ns / 2),
				3 * threshold_ns };
	struct event touch = { TOUCHES, lockup.cpu, lockup.start_ns + touch_ns, 0, threshold_ns };

	scenario->event_count = 0;
	scenario->duration_ns = 0;
	add_event(scenario, &lockup);
	add_event(scenario, &touch);
	return touch.start_ns;
}

/* A touch that only the flag shows, at about the time at which the panic's NMI is in flight. */
static void set_touch_before_panic(struct scenario *scenario, u64 threshold_ns)
{
	scenario->has_kprobes = false;
	scenario->shadow = false;
	scenario->panic = NMIWATCH_PANIC_ALWAYS;
	scenario->nmi_latency_ns = scenario->irq_latency_ns + threshold_ns / 64;
	set_touched_lockup(scenario, threshold_ns, threshold_ns + random_below(threshold_ns / 8));
}

/* A touch, and steal time after it, that are often between the same two scans. */
static void set_steal_time_after_touch(struct scenario *scenario, u64 threshold_ns)
{
	struct event throttle = { THROTTLE, scenario->cpu_count - 1, .off_ns = threshold_ns / 80 };

	scenario->has_kprobes = true;
	throttle.start_ns = set_touched_lockup(scenario, threshold_ns,
					       random_below(threshold_ns / 2)) + NSEC_PER_USEC;
	add_event(scenario, &throttle);
}

/* A stuck vCPU stops after its verdict, and resumes when another's veto has been over for 2 T. */
static void set_deschedule_during_veto(struct scenario *scenario, u64 threshold_ns)
{
	struct event veto = { BLOCK, 0, random_below(threshold_ns / 20), 2 * threshold_ns };
	struct event lockup = { IRQS_OFF, scenario->cpu_count - 1, veto.start_ns,
				3 * threshold_ns };
	struct event stop = { BLOCK, lockup.cpu, threshold_ns / 10 * 12,
			      threshold_ns / 10 * 28 + random_below(threshold_ns / 4) };

	scenario->event_count = 0;
	scenario->duration_ns = 6 * threshold_ns;
	add_event(scenario, &veto);
	add_event(scenario, &lockup);
	add_event(scenario, &stop);
}

/* Biased towards the shortest stall that must be recorded. At most 500 scans in T. */
static void set_short_warning_time(struct scenario *scenario)
{
	const struct event *event = &scenario->events[random_below(scenario->event_count)];
	u64 warn_ms = nmiwatch_get_remaining_ns(event->duration_ns, 2 * scenario->tick_ns) /
		      NSEC_PER_MSEC;

	if (random_one_in(2))
		warn_ms = random_log_uniform(scenario->threshold_ms);
	warn_ms = max_t(u64, warn_ms, max(10U, scenario->threshold_ms / 100));
	if (warn_ms < scenario->threshold_ms)
		scenario->warn_ms = warn_ms;
}

void scenario_generate(struct scenario *scenario, u64 seed)
{
	u64 threshold_ns, count;
	bool healthy;

	random_set_seed(seed);
	*scenario = (struct scenario) {
		.threshold_ms = random_choose(100, 100, 100 + random_below(900), 1000, 10000, 10000,
				       100 + random_below(599901)),
	};
	threshold_ns = scenario->threshold_ms * NSEC_PER_MSEC;
	generate_machine(scenario, threshold_ns);

	healthy = random_one_in(10);
	if (!healthy && random_one_in(16))
		add_deadlock(scenario, threshold_ns);
	else if (!healthy && !scenario->is_guest && random_one_in(32))
		add_dead_cpu(scenario, threshold_ns);
	else if (!healthy && scenario->has_steal_time && random_one_in(12))
		add_throttled_vcpu(scenario, threshold_ns);
	for (count = random_choose(1, 1, 2, 2, 3, 3, 4, 6); count; count--)
		add_random_event(scenario, threshold_ns, healthy);
	if (random_one_in(12))
		set_short_warning_time(scenario);
	else if (random_one_in(200))
		set_touch_before_panic(scenario, threshold_ns);
	else if (scenario->has_steal_time && random_one_in(50))
		set_steal_time_after_touch(scenario, threshold_ns);
	else if (scenario->is_guest && random_one_in(200))
		set_deschedule_during_veto(scenario, threshold_ns);
	scenario->duration_ns += threshold_ns / 2;
}

void scenario_remove_event(struct scenario *scenario, int index)
{
	scenario->event_count--;
	memmove(&scenario->events[index], &scenario->events[index + 1],
		(scenario->event_count - index) * sizeof(*scenario->events));
}

static void print_event(const struct event *event)
{
	printf("# at %.3f ms: %s cpu=%d for %.3f ms", event->start_ns / 1e6,
	       event_names[event->type], event->cpu, event->duration_ns / 1e6);
	if (is_touch(event->type))
		printf(", every %.3f ms", event->argument / 1e6);
	else if (event->type == AFTER_OVERRUN)
		printf(", hang delay %.3f ms", event->argument / 1e6);
	else if (event->type == DESCHEDULE_HOLDER)
		printf(", waiter=%d", (int)event->argument);
	else if (event->type == HOLD_LOCK_IRQS_OFF || event->type == HOLD_LOCK_IRQS_ON)
		printf(", waiters=%#lx", event->argument);
	else if (event->type == THROTTLE)
		printf(", runs %.3f ms, preempted %.3f ms", event->argument / 1e6,
		       event->off_ns / 1e6);
	else if (event->type == HOTPLUG)
		printf(", transitions of %.3f ms", event->argument / 1e6);
	else if (event->type == SET_WORKLOAD)
		printf(", %s", workload_names[event->argument]);
	putchar('\n');
}

void scenario_print(const struct scenario *scenario)
{
	int i;

	printf("# threshold_ms=%u warn_ms=%u panic=%s shadow=%d\n", scenario->threshold_ms,
	       scenario->warn_ms, panic_names[scenario->panic], scenario->shadow);
	printf("# hardlockup_panic=%d stock=%d kprobes=%d guest=%d arat=%d nmi_timer=%d\n",
	       scenario->hardlockup_panic, scenario->is_stock_enabled, scenario->has_kprobes,
	       scenario->is_guest, scenario->has_arat, scenario->has_nmi_timer);
	printf("# steal_time=%d\n", scenario->has_steal_time);
	printf("# in ms: tick=%g idle_timer=%g irq_latency=%g nmi_latency=%g\n",
	       scenario->tick_ns / 1e6, scenario->idle_timer_ns / 1e6,
	       scenario->irq_latency_ns / 1e6, scenario->nmi_latency_ns / 1e6);
	for (i = 0; i < scenario->cpu_count; i++)
		printf("# cpu %d: %s%s%s\n", i, workload_names[scenario->workload[i]],
		       i < scenario->housekeeping_count ? "" : ", nohz_full",
		       scenario_is_cpu_watched(scenario, i) ? "" : ", unwatched");
	for (i = 0; i < scenario->event_count; i++)
		print_event(&scenario->events[i]);
}
