// SPDX-License-Identifier: GPL-2.0

#include <linux/ctype.h>
#include <linux/kernel.h>

#include "host/comm.h"

/* Any context. Any user can name a task, so no byte of @comm may end a quoted value or a line. */
void nmiwatch_comm_escape(char escaped[NMIWATCH_ESCAPED_COMM_SIZE], const char *comm)
{
	int i;

	for (i = 0; i < TASK_COMM_LEN - 1; i++) {
		u8 c = READ_ONCE(comm[i]);

		if (!c)
			break;
		if (isascii(c) && isprint(c) && c != '"' && c != '\\')
			*escaped++ = c;
		else
			escaped += sprintf(escaped, "\\x%02x", c);
	}
	*escaped = '\0';
}
