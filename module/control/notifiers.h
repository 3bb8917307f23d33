/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _NMIWATCH_NOTIFIERS_H
#define _NMIWATCH_NOTIFIERS_H

void nmiwatch_notifiers_init(void);
void nmiwatch_notifiers_exit(void);

#endif /* _NMIWATCH_NOTIFIERS_H */
