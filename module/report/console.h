/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _NMIWATCH_CONSOLE_H
#define _NMIWATCH_CONSOLE_H

#include <linux/types.h>

void nmiwatch_console_write_unlocked(const char *text, size_t length);

#endif /* _NMIWATCH_CONSOLE_H */
