/* SPDX-License-Identifier: GPL-2.0 */
/* Unit tests of module/core/. Each runs once per seed, without the simulated machine. */
#ifndef _LOGIC_UNIT_H
#define _LOGIC_UNIT_H

#include "random.h"

/* The Makefile links every test_*.c. */
#define UNIT_TEST(function, name)					\
	static void __attribute((constructor)) register_##function(void) \
	{								\
		unit_register_test(function, name);			\
	}

void unit_register_test(void (*function)(void), const char *name);

/* Records the first failure of the current test. */
void unit_expect(bool condition, const char *format, ...) __attribute((format(printf, 2, 3)));

int unit_get_test_count(void);

/* Prints one TAP result per test, starting at @first_number. Returns true if all pass. */
bool unit_run_tests(int first_number, u64 first_seed, u64 seed_count);

#endif /* _LOGIC_UNIT_H */
