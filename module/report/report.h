/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _NMIWATCH_REPORT_H
#define _NMIWATCH_REPORT_H

#include <linux/cpumask.h>

#include "core/roles.h"
#include "core/stall.h"

/* A stall at the time of its verdict or its warning. */
struct nmiwatch_stall_record {
	u64 stuck_ns;
	u64 steal_ns;		/* not part of stuck_ns; NMIWATCH_NEVER without steal time */
	const char *rcu_state;
	enum nmiwatch_verdict verdict;
	enum nmiwatch_wait_kind waits_for;	/* set when it is reported */
	unsigned long lock;			/* likewise; 0 if unknown */
	u8 sample_count;
	bool same_ip;		/* in its last two samples */
};

int nmiwatch_report_init(void);
void nmiwatch_report_exit(void);
void nmiwatch_report_suspect(int cpu, u64 stuck_ns);
bool nmiwatch_report_warning(int cpu, const struct nmiwatch_stall_record *record);
void nmiwatch_report_begin(void);
bool nmiwatch_report_can_continue(void);
void nmiwatch_report_verdict(int cpu, const struct nmiwatch_stall_record *record, bool will_panic);
void nmiwatch_report_also_stuck(const struct cpumask *cpus);
bool nmiwatch_report_can_add_stack(int cpu);
void nmiwatch_report_stack(const struct cpumask *cpus, enum nmiwatch_role role, int cpu);
void nmiwatch_report_count(int cpu, const struct nmiwatch_stall_record *record, bool is_repeat);
void nmiwatch_report_recovery(int cpu, u64 stuck_ns, bool is_logged);
void nmiwatch_report_unlogged(unsigned int lockup_count);
void nmiwatch_report_write_unprinted(void);

#endif /* _NMIWATCH_REPORT_H */
