/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _NMIWATCH_HEADLINE_H
#define _NMIWATCH_HEADLINE_H

#include <linux/types.h>

#define COMPAT_HEADLINE	"Watchdog detected hard LOCKUP on cpu "

void compat_headline_init(void);
void compat_headline_format_prefix(char *text, size_t size);

#endif /* _NMIWATCH_HEADLINE_H */
