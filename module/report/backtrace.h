/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _NMIWATCH_BACKTRACE_H
#define _NMIWATCH_BACKTRACE_H

#include "report/log.h"

void nmiwatch_backtrace_print(struct nmiwatch_channel channel, int cpu);
unsigned int nmiwatch_backtrace_get_max_line_count(int cpu);

#endif /* _NMIWATCH_BACKTRACE_H */
