// SPDX-License-Identifier: GPL-2.0
/* nmiwatchctl check */
#include <stdlib.h>

#include "commands.h"
#include "diagnose.h"
#include "output.h"

static void print_text(const struct health *health, const struct detector *detector)
{
	if (!health->problem_count)
		printf("ok: watching CPUs %s, source %s, threshold %lld ms\n",
		       detector->cpus, detector->source, detector->threshold_ms);
	for (size_t i = 0; i < health->diagnostic_count; i++) {
		const struct diagnostic *diagnostic = &health->diagnostics[i];

		if (diagnostic->fix)
			printf("problem: %s\nfix: %s\n", diagnostic->message, diagnostic->fix);
		else
			printf("note: %s\n", diagnostic->message);
	}
}

static void print_json(const struct health *health, bool loaded)
{
	json_t *problems = json_array(), *notes = json_array();

	for (size_t i = 0; i < health->diagnostic_count; i++) {
		const struct diagnostic *diagnostic = &health->diagnostics[i];
		json_t *entry = json_pack("{ss}", "id", diagnostic->id);

		output_set(entry, "message", json_string(diagnostic->message));
		if (diagnostic->fix)
			output_set(entry, "fix", json_string(diagnostic->fix));
		json_array_append_new(diagnostic->fix ? problems : notes, entry);
	}
	output_print(json_pack("{s:b, s:b, s:o, s:o}", "ok", !health->problem_count,
			       "loaded", loaded, "problems", problems, "notes", notes));
}

int check_run(const struct options *options)
{
	bool loaded = module_is_loaded();
	struct detector detector = {};
	struct health health;

	if (loaded)
		detector_read(&detector);
	health = diagnose_host(loaded ? &detector : NULL);
	if (options->json)
		print_json(&health, loaded);
	else
		print_text(&health, &detector);
	return health.problem_count ? EXIT_FAILURE : EXIT_SUCCESS;
}
