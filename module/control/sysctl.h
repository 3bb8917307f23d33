/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _NMIWATCH_SYSCTL_H
#define _NMIWATCH_SYSCTL_H

int nmiwatch_sysctl_init(void);
void nmiwatch_sysctl_exit(void);

#endif /* _NMIWATCH_SYSCTL_H */
