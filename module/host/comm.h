/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _NMIWATCH_COMM_H
#define _NMIWATCH_COMM_H

#include <linux/sched.h>

#define NMIWATCH_ESCAPED_COMM_SIZE	(4 * TASK_COMM_LEN)

void nmiwatch_comm_escape(char escaped[NMIWATCH_ESCAPED_COMM_SIZE], const char *comm);

#endif /* _NMIWATCH_COMM_H */
