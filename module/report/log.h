/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _NMIWATCH_LOG_H
#define _NMIWATCH_LOG_H

#include <linux/compiler.h>
#include <linux/kern_levels.h>
#include <linux/types.h>

#define NMIWATCH_LOG_LINE_SIZE	448

/* A line's printk level, and whether it is added to the incident record. */
struct nmiwatch_channel {
	const char *level;
	bool is_recorded;
};

int nmiwatch_log_init(void);
void nmiwatch_log_exit(void);
void nmiwatch_log_begin_incident(void);
unsigned int nmiwatch_log_get_line_count(void);
u64 nmiwatch_log_get_last_line_ns(void);
size_t nmiwatch_log_get_free_size(void);
void nmiwatch_log_write_unprinted(void);
__printf(2, 3) void nmiwatch_log(struct nmiwatch_channel channel, const char *format, ...);

#endif /* _NMIWATCH_LOG_H */
