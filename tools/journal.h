/* SPDX-License-Identifier: GPL-2.0 */
#ifndef JOURNAL_H
#define JOURNAL_H

#include "incident.h"

struct journal_boot {
	time_t start_time;	/* 0 if the journal has no previous boot */
	struct incident_list list;
};

struct journal_boot journal_read_previous_boot(void);

#endif
