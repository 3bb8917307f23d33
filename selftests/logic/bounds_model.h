/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _LOGIC_BOUNDS_MODEL_H
#define _LOGIC_BOUNDS_MODEL_H

#include "machine.h"

/* The rows of docs/bounds.md whose margin is measured. */
enum bound_row {
	ROW_TICK,
	ROW_TICKLESS,
	ROW_IDLE,
	ROW_CONCURRENT,
	ROW_POLLED,
	ROW_NMI_TIMER_TAKEOVER,
	ROW_STANDBY_TAKEOVER,
	ROW_COUNT
};

/* A longer interval between scans does not count as stall time. */
#define MAX_COUNTED_PAUSE_PERCENT	60

void bounds_reset(void);
void bounds_check_deadlines(void);
u64 bounds_get_tolerance_ns(void);
bool bounds_is_exempt(const struct cpu *cpu);

/* Each is called after the event, and bounds_check_deadlines() before it. */
void bounds_update_scanners(void);
void bounds_begin_scan(void);
void bounds_lose_interval(u64 duration_ns);
void bounds_discard_scan(void);
void bounds_resume_scan(const struct cpu *cpu);
void bounds_begin_fault(const struct cpu *cpu);
void bounds_end_fault(const struct cpu *cpu, enum event_type fault);
void bounds_deschedule_cpu(const struct cpu *cpu);
void bounds_resume_cpu(const struct cpu *cpu);
void bounds_record_touch(const struct cpu *cpu);
void bounds_enable_panics(const struct cpu *cpu, u64 stalled_ns);
void bounds_record_report(const struct cpu *cpu, enum nmiwatch_verdict verdict);
void bounds_record_recovery(const struct cpu *cpu);
u64 bounds_end_stall(const struct cpu *cpu);

#endif /* _LOGIC_BOUNDS_MODEL_H */
