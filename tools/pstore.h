/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PSTORE_H
#define PSTORE_H

#include "incident.h"

struct pstore_dump {
	const char *origin;	/* "pstore" or "systemd-pstore"; NULL if there is no dump */
	time_t time;
	struct incident_list list;
};

struct pstore_dump pstore_read_last_dump(void);

#endif
