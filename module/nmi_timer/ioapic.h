/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _NMIWATCH_IOAPIC_H
#define _NMIWATCH_IOAPIC_H

void nmiwatch_ioapic_init(void);
void nmiwatch_ioapic_exit(void);

#endif /* _NMIWATCH_IOAPIC_H */
