/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _NMIWATCH_LINE_H
#define _NMIWATCH_LINE_H

#include "nmi_timer/source.h"

/* Wired to the PIT. */
#define NMIWATCH_TIMER_LINE	0

bool nmiwatch_line_is_requested(unsigned int line);
bool nmiwatch_line_can_drive_any(const struct nmiwatch_clock *clock, const u8 *lines,
				 size_t line_count);
int nmiwatch_line_open_clock(const struct nmiwatch_clock *clock, int cpu, const u8 *lines,
			     size_t line_count);

#endif /* _NMIWATCH_LINE_H */
