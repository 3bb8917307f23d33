/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _NMIWATCH_CONTROL_H
#define _NMIWATCH_CONTROL_H

#include <linux/types.h>

int nmiwatch_control_init(void);
int nmiwatch_control_start(void);
void nmiwatch_control_stop(void);
void nmiwatch_control_exit(void);
int nmiwatch_control_set_setting(unsigned int *setting, unsigned int value);
void nmiwatch_control_set_suspending(bool is_suspending);
void nmiwatch_control_set_rebooting(void);
int nmiwatch_control_run_selftest(void);

#endif /* _NMIWATCH_CONTROL_H */
