/* SPDX-License-Identifier: GPL-2.0 */
#ifndef HEALTH_H
#define HEALTH_H

#include "util.h"

/* A problem has a fix. A note has none, and is not a failure. */
struct diagnostic {
	const char *id;		/* a stable name, for scripts */
	const char *message;
	const char *fix;
};

struct health {
	struct diagnostic *diagnostics;
	size_t diagnostic_count;
	size_t problem_count;
};

void health_add_note(struct health *health, const char *id, const char *message);
void health_add_problem(struct health *health, const char *id, const char *message,
			const char *fix);

#endif
