/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _NMIWATCH_SYSFS_H
#define _NMIWATCH_SYSFS_H

int nmiwatch_sysfs_init(void);
void nmiwatch_sysfs_exit(void);

#endif /* _NMIWATCH_SYSFS_H */
