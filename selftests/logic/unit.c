// SPDX-License-Identifier: GPL-2.0

#include <assert.h>
#include <stdarg.h>
#include <stdio.h>

#include "unit.h"

static struct unit_test {
	void (*function)(void);
	const char *name;
	u64 evaluated_count, failure_count, failing_seed;
	char reason[200];
} tests[32], *current_test;

static unsigned int test_count;
static bool is_evaluated, has_failed;

void unit_register_test(void (*function)(void), const char *name)
{
	assert(test_count < ARRAY_SIZE(tests));
	tests[test_count++] = (struct unit_test) { .function = function, .name = name };
}

int unit_get_test_count(void)
{
	return test_count;
}

void unit_expect(bool condition, const char *format, ...)
{
	va_list arguments;

	is_evaluated = true;
	if (condition || has_failed)
		return;
	has_failed = true;
	if (current_test->failure_count)
		return;
	va_start(arguments, format);
	vsnprintf(current_test->reason, sizeof(current_test->reason), format, arguments);
	va_end(arguments);
}

static void run_seed(struct unit_test *test, u64 seed)
{
	current_test = test;
	is_evaluated = false;
	has_failed = false;
	random_set_seed(seed);
	test->function();
	test->evaluated_count += is_evaluated;
	if (has_failed && !test->failure_count++)
		test->failing_seed = seed;
}

bool unit_run_tests(int first_number, u64 first_seed, u64 seed_count)
{
	bool have_all_passed = true;

	for (unsigned int i = 0; i < test_count; i++) {
		struct unit_test *test = &tests[i];
		bool has_passed;

		for (u64 offset = 0; offset < seed_count; offset++)
			run_seed(test, first_seed + offset);
		if (test->failure_count)
			printf("# %lu counterexamples; seed %lu:\n# %s\n", test->failure_count,
			       test->failing_seed, test->reason);
		has_passed = !test->failure_count && (test->evaluated_count || seed_count == 1);
		printf("%s %u %s (evaluated for %lu seeds)\n", has_passed ? "ok" : "not ok",
		       first_number + i, test->name, test->evaluated_count);
		have_all_passed &= has_passed;
	}
	return have_all_passed;
}
