/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _NMIWATCH_NMI_DISPATCH_H
#define _NMIWATCH_NMI_DISPATCH_H

void nmiwatch_nmi_dispatch_init(void);
void nmiwatch_nmi_dispatch_exit(void);

#endif /* _NMIWATCH_NMI_DISPATCH_H */
