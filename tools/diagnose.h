/* SPDX-License-Identifier: GPL-2.0 */
#ifndef DIAGNOSE_H
#define DIAGNOSE_H

#include "health.h"
#include "snapshot.h"

void diagnose_detector(struct health *health, const struct detector *detector);
void diagnose_installation(struct health *health, bool loaded);

/* @detector is NULL if the module is not loaded. */
static inline struct health diagnose_host(const struct detector *detector)
{
	struct health health = {};

	if (detector)
		diagnose_detector(&health, detector);
	diagnose_installation(&health, detector);
	return health;
}

#endif
