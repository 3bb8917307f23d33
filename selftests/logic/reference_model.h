/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _LOGIC_REFERENCE_MODEL_H
#define _LOGIC_REFERENCE_MODEL_H

#include <stdio.h>

#include "bounds_model.h"

enum property {
	NEVER_EARLY,
	REPORTS_IN_TIME,
	PANICS_IN_TIME,
	NO_FALSE_PANIC,
	NO_STOLEN_STALL,
	FRESH_REPORT,
	CORRECT_VERDICT,
	COUNTED_ONCE,
	CORRECT_ROLES,
	CORRECT_RECOVERY,
	CORRECT_DURATION,
	NO_INTERFERENCE,
	NO_IDLE_SAMPLE,
	PROFILED,
	NO_STOLEN_PROFILE,
	INTERRUPT_BUDGET,
	PROPERTY_COUNT
};

/* Of the last scenario. */
struct outcome {
	unsigned int tested;	/* a bit for each property that was evaluated */
	s64 margin_percent[ROW_COUNT];	/* the least time to spare before a bound, of T */
	bool is_violated;
	enum property property;
	char reason[160];
};

extern struct outcome outcome;
extern bool is_tracing;

#define trace(format, ...) do {							\
	if (is_tracing && !machine_is_stopped())				\
		printf("# %12.3f ms: " format "\n", (clock_ns - BOOT_NS) / 1e6,	\
		       ##__VA_ARGS__);						\
} while (0)

#define require(property, condition, ...) do {					\
	if (evaluate_property(property, condition))				\
		snprintf(outcome.reason, sizeof(outcome.reason), __VA_ARGS__);	\
} while (0)

bool evaluate_property(enum property property, bool holds);
bool model_is_panic_allowed(const struct cpu *cpu);
bool model_is_touch_polled(const struct cpu *cpu);
bool model_is_suspect(const struct cpu *cpu);
void roles_model_reset(void);
void roles_model_end_fault(void);
void model_check_roles(const struct cpu *stuck_cpu, enum nmiwatch_verdict verdict);

/* The machine calls these at each event. */
void model_reset(void);
void model_begin_fault(const struct cpu *cpu);
void model_end_fault(const struct cpu *cpu, enum event_type fault);
void model_record_interrupt(const struct cpu *cpu);
void model_end_stall(const struct cpu *cpu);
void model_record_touch(const struct cpu *cpu);
void model_deschedule_cpu(const struct cpu *cpu);
void model_begin_scan(void);
void model_enable_stock_panic(void);
void model_resume_cpu(const struct cpu *cpu);
void model_record_pause(u64 duration_ns);
void model_check_ping(const struct cpu *cpu);
void model_check_nmi(const struct cpu *cpu);
void model_record_sample(const struct cpu *cpu);
void model_check_nmi_timer_expiry(void);

/* profile_model.c */
void profile_model_reset(void);
void profile_model_begin_stall(const struct cpu *cpu);
void profile_model_end_fault(const struct cpu *cpu);
void profile_model_end_stall(const struct cpu *cpu);
void profile_model_resume_cpu(const struct cpu *cpu);
void profile_model_record_sample(const struct cpu *cpu);
void profile_model_begin_scan(void);
void profile_model_count_interrupt(const struct cpu *cpu);
u64 profile_model_get_longest_ns(void);

/* steal_model.c */
void steal_model_reset(void);
void steal_model_advance(u64 now_ns);
void steal_model_record_pause(u64 duration_ns);
void steal_model_begin_scan(void);
void steal_model_resume_scan(u64 duration_ns);
void steal_model_check_lockup(const struct cpu *cpu, u64 required_ns);
void steal_model_record_touch(const struct cpu *cpu);
void steal_model_record_recovery(const struct cpu *cpu);

#endif /* _LOGIC_REFERENCE_MODEL_H */
