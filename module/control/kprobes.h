/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _NMIWATCH_KPROBES_H
#define _NMIWATCH_KPROBES_H

void nmiwatch_kprobes_init(void);
void nmiwatch_kprobes_prepare_exit(void);

#endif /* _NMIWATCH_KPROBES_H */
