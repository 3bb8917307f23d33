/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _NMIWATCH_BANNER_H
#define _NMIWATCH_BANNER_H

#include "report/log.h"

void nmiwatch_banner_init(void);
void nmiwatch_banner_exit(void);
void nmiwatch_banner_print(struct nmiwatch_channel channel, int cpu, bool describes_host);

#endif /* _NMIWATCH_BANNER_H */
