/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _NMIWATCH_POLICY_H
#define _NMIWATCH_POLICY_H

#include "core/timing.h"

enum nmiwatch_state {
	NMIWATCH_DISABLED,
	NMIWATCH_PAUSED,
	NMIWATCH_SHADOW,
	NMIWATCH_WATCHING,
};

struct nmiwatch_status {
	enum nmiwatch_state state;
	const char *reason;
	const char *panic_decider;
	u64 panic_ns;			/* the stall time at which it panics; 0: never */
	struct nmiwatch_timing timing;	/* all zeroes unless it is active */
};

static inline bool nmiwatch_status_is_active(const struct nmiwatch_status *status)
{
	return status->state == NMIWATCH_SHADOW || status->state == NMIWATCH_WATCHING;
}

void nmiwatch_policy_get_status(struct nmiwatch_status *status);
const char *nmiwatch_policy_get_state_name(enum nmiwatch_state state);
bool nmiwatch_policy_get_timing(struct nmiwatch_timing *timing);
u64 nmiwatch_policy_get_panic_delay_ns(const struct nmiwatch_timing *timing);
u64 nmiwatch_policy_get_stock_bound_ns(void);
bool nmiwatch_policy_can_panic(void);
bool nmiwatch_policy_is_enabled(void);
bool nmiwatch_policy_is_guest(void);
bool nmiwatch_policy_is_shadow(void);
bool nmiwatch_policy_wants_all_backtraces(void);
void nmiwatch_policy_poll(void);

#endif /* _NMIWATCH_POLICY_H */
