// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: properties SCENARIOS [FIRST_SEED]
 * Runs seeded scenarios and prints TAP, with the smallest counterexample to
 * each property that fails. A single scenario is also traced.
 */

#include <err.h>
#include <stdio.h>
#include <stdlib.h>

#include "reference_model.h"
#include "unit.h"

/* The number of counterexamples per property that are shrunk. */
#define MAX_SHRINK_COUNT	50

#define MAX_UNIT_SEEDS		30000UL

/* Each has found a fault of the module or of a mutant, and is beyond the default range. */
static const u64 regression_seeds[] = { 224690, 409702, 456287, 519440, 652059, 837511 };

static const char * const names[PROPERTY_COUNT] = {
	[NEVER_EARLY]		= "no verdict before the threshold",
	[REPORTS_IN_TIME]	= "a report by the bound",
	[PANICS_IN_TIME]	= "a panic by the bound, where one is configured",
	[NO_FALSE_PANIC]	= "no panic for a CPU that is healthy, touched or not running",
	[NO_STOLEN_STALL]	= "steal time causes no headline and no panic",
	[FRESH_REPORT]		= "a fresh sample and report precede a panic",
	[COUNTED_ONCE]		= "a stall is counted once",
	[CORRECT_DURATION]	= "a recovery gives the true duration",
	[CORRECT_VERDICT]	= "the verdict names the fault",
	[CORRECT_ROLES]		= "a lock's holder and waiters have their roles",
	[CORRECT_RECOVERY]	= "no recovery while still stuck",
	[NO_INTERFERENCE]	= "no NMI and no ping on a healthy host",
	[NO_IDLE_SAMPLE]	= "a report waits for no sample of an idle CPU",
	[PROFILED]		= "a stall of warn_ms is recorded, with its duration and its stack",
	[NO_STOLEN_PROFILE]	= "a recorded duration excludes steal time",
	[INTERRUPT_BUDGET]	= "the profiler interrupts two CPUs, within its budget",
};

static struct result {
	u64 tested, violated, seed;
	struct scenario smallest;
} results[PROPERTY_COUNT];

static const char * const row_names[ROW_COUNT] = {
	"tick", "tickless", "idle", "concurrent", "polled", "nmi_timer_takeover",
	"standby_takeover",
};

/* The scenario that came closest to each bound. */
static struct {
	s64 margin_percent;
	u64 seed;
} closest[ROW_COUNT];

static bool is_counterexample(const struct scenario *candidate, enum property property)
{
	machine_run(candidate);
	return outcome.is_violated && outcome.property == property;
}

/* Drops events for as long as the same property fails. */
static void shrink_scenario(struct scenario *failing, enum property property)
{
	for (int i = failing->event_count - 1; i >= 0; i--) {
		struct scenario smaller = *failing;

		scenario_remove_event(&smaller, i);
		if (is_counterexample(&smaller, property)) {
			*failing = smaller;
			i = failing->event_count;
		}
	}
}

static void run_seed(u64 seed)
{
	struct scenario generated;
	struct result *result;

	scenario_generate(&generated, seed);
	machine_run(&generated);
	for (int property = 0; property < PROPERTY_COUNT; property++)
		results[property].tested += !!(outcome.tested & BIT(property));
	for (int row = 0; row < ROW_COUNT; row++) {
		if (outcome.is_violated ||
		    (closest[row].seed &&
		     outcome.margin_percent[row] >= closest[row].margin_percent))
			continue;
		closest[row].margin_percent = outcome.margin_percent[row];
		closest[row].seed = seed;
	}
	if (!outcome.is_violated)
		return;

	result = &results[outcome.property];
	if (result->violated++ >= MAX_SHRINK_COUNT)
		return;
	printf("# seed %lu: %s\n", seed, outcome.reason);
	shrink_scenario(&generated, outcome.property);
	if (result->violated == 1 || generated.event_count < result->smallest.event_count) {
		result->smallest = generated;
		result->seed = seed;
	}
}

static bool print_result(enum property property, bool single)
{
	const struct result *result = &results[property];
	bool ok = !result->violated && (result->tested || single);

	if (result->violated) {
		printf("# %lu counterexamples; seed %lu, shrunk:\n",
		       result->violated, result->seed);
		scenario_print(&result->smallest);
		is_tracing = single;
		machine_run(&result->smallest);
		is_tracing = false;
		printf("# %s\n", outcome.reason);
	}
	printf("%s %d %s (evaluated in %lu scenarios)\n", ok ? "ok" : "not ok", property + 1,
	       names[property], result->tested);
	return ok;
}

static void trace_seed(u64 seed)
{
	struct scenario generated;

	scenario_generate(&generated, seed);
	scenario_print(&generated);
	is_tracing = true;
	machine_run(&generated);
	is_tracing = false;
}

static u64 parse_u64(const char *text)
{
	char *end;
	u64 value = strtoull(text, &end, 10);

	if (*text < '0' || *text > '9' || *end)
		errx(2, "not a number: %s", text);
	return value;
}

int main(int argc, char **argv)
{
	u64 scenarios, first_seed;
	bool ok = true;

	if (argc < 2 || argc > 3)
		errx(2, "usage: properties SCENARIOS [FIRST_SEED]");
	scenarios = parse_u64(argv[1]);
	first_seed = argc > 2 ? parse_u64(argv[2]) : 1;

	printf("TAP version 13\n1..%d\n", PROPERTY_COUNT + unit_get_test_count());
	if (scenarios == 1)
		trace_seed(first_seed);
	for (u64 i = 0; i < scenarios; i++)
		run_seed(first_seed + i);
	for (size_t i = 0; scenarios > 1 && i < ARRAY_SIZE(regression_seeds); i++)
		run_seed(regression_seeds[i]);
	for (int property = 0; property < PROPERTY_COUNT; property++)
		ok &= print_result(property, scenarios == 1);
	ok &= unit_run_tests(PROPERTY_COUNT + 1, first_seed, min(scenarios, MAX_UNIT_SEEDS));
	for (int row = 0; row < ROW_COUNT; row++) {
		if (closest[row].margin_percent != S64_MAX)
			printf("# bound %s: least margin %ld%% of T, seed %lu\n", row_names[row],
			       closest[row].margin_percent, closest[row].seed);
	}
	return !ok;
}
