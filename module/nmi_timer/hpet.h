/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _NMIWATCH_HPET_H
#define _NMIWATCH_HPET_H

#include <linux/types.h>

int nmiwatch_hpet_format_capabilities(char *text, size_t size);
void nmiwatch_hpet_init(void);
void nmiwatch_hpet_exit(void);

#endif /* _NMIWATCH_HPET_H */
