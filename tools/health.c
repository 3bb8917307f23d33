// SPDX-License-Identifier: GPL-2.0
/* The list of diagnostics that `check` prints. */
#include "health.h"

void health_add_problem(struct health *health, const char *id, const char *message,
			const char *fix)
{
	health->diagnostics = array_reserve(health->diagnostics, health->diagnostic_count,
					    sizeof(struct diagnostic));
	health->diagnostics[health->diagnostic_count++] = (struct diagnostic){ id, message, fix };
	if (fix)
		health->problem_count++;
}

void health_add_note(struct health *health, const char *id, const char *message)
{
	health_add_problem(health, id, message, NULL);
}
