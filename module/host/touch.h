/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _NMIWATCH_TOUCH_H
#define _NMIWATCH_TOUCH_H

#include <linux/percpu.h>
#include <linux/types.h>

enum nmiwatch_touch_tracking {
	NMIWATCH_TOUCH_UNTRACKED,
	NMIWATCH_TOUCH_BY_FLAG,
	NMIWATCH_TOUCH_BY_KPROBE,
};

/* The touches that one scan must account for. Each scan starts a new epoch. */
struct nmiwatch_touch_view {
	u64 epoch;
	u64 first_epoch;		/* of the last scan that reached every CPU */
	u64 tsc;
	unsigned long missed_count;	/* the kprobe's */
	bool is_kprobe_armed;
};

/* The stock watchdog's flag, or NULL if it was not found. */
extern u8 __percpu *nmiwatch_touch_flags;
DECLARE_PER_CPU(u8, nmiwatch_touch_saved_flag);

void nmiwatch_touch_init(void);
void nmiwatch_touch_register_kprobe(void);
bool nmiwatch_touch_is_kprobe_unoptimized(void);
void nmiwatch_touch_exit(void);
enum nmiwatch_touch_tracking nmiwatch_touch_get_tracking(void);
void nmiwatch_touch_view_begin(struct nmiwatch_touch_view *view);
void nmiwatch_touch_view_end(const struct nmiwatch_touch_view *view);
u64 nmiwatch_touch_get_last_age_ns(int cpu, const struct nmiwatch_touch_view *view);
u64 nmiwatch_touch_get_age_ns(int cpu, const struct nmiwatch_touch_view *view, u64 limit_ns);
bool nmiwatch_touch_has_occurred_since(u64 epoch);
void nmiwatch_touch_poll_flag(int cpu);
void nmiwatch_touch_clear_flag(void);

/* These bracket the NMI_LOCAL handlers, to undo the touch of a backtrace. Every NMI runs them. */
static inline void nmiwatch_touch_save_flag(void)
{
	if (nmiwatch_touch_flags)
		raw_cpu_write(nmiwatch_touch_saved_flag, raw_cpu_read(*nmiwatch_touch_flags));
}

static inline bool nmiwatch_touch_was_flag_raised(void)
{
	return nmiwatch_touch_flags &&
	       raw_cpu_read(*nmiwatch_touch_flags) > raw_cpu_read(nmiwatch_touch_saved_flag);
}

static inline void nmiwatch_touch_restore_flag(void)
{
	if (nmiwatch_touch_was_flag_raised())
		nmiwatch_touch_clear_flag();
}

#endif /* _NMIWATCH_TOUCH_H */
