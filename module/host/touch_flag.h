/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _NMIWATCH_TOUCH_FLAG_H
#define _NMIWATCH_TOUCH_FLAG_H

#include <linux/percpu.h>

u8 __percpu *nmiwatch_touch_flag_find(const u8 *code);

#endif /* _NMIWATCH_TOUCH_FLAG_H */
