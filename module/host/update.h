/* SPDX-License-Identifier: GPL-2.0 */
/* Lets any layer, in any context, have the control layer apply the current state. */
#ifndef _NMIWATCH_UPDATE_H
#define _NMIWATCH_UPDATE_H

#include <linux/workqueue.h>

void nmiwatch_update_init(struct workqueue_struct *queue, struct work_struct *work);
void nmiwatch_update_exit(void);
void nmiwatch_update_request(void);

#endif /* _NMIWATCH_UPDATE_H */
