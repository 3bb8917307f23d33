/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PREVIOUS_BOOT_H
#define PREVIOUS_BOOT_H

#include "incident.h"

struct previous_boot {
	const char *origin;	/* "pstore", "systemd-pstore" or "journal"; NULL without a log */
	bool boot_confirmed;	/* false for a dump that may be from an earlier boot */
	struct incident_list list;
};

struct previous_boot previous_boot_read(void);
time_t previous_boot_get_lockup_time(void);

#endif
