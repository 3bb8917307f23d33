/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _NMIWATCH_RENDEZVOUS_H
#define _NMIWATCH_RENDEZVOUS_H

#include <linux/types.h>

bool nmiwatch_rendezvous_run(void (*function)(void *), void *argument);

#endif /* _NMIWATCH_RENDEZVOUS_H */
