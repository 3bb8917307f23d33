/* SPDX-License-Identifier: GPL-2.0 */
#ifndef UTIL_H
#define UTIL_H

#include <stdbool.h>
#include <string.h>

/* The largest CONFIG_NR_CPUS on x86-64. */
#define MAX_CPUS 8192

#define ARRAY_SIZE(array) (sizeof(array) / sizeof(*(array)))
#define __printf(string, first) __attribute((format(printf, string, first)))

/* Allocations live until the program exits. A failed allocation ends the program. */
__printf(1, 2) char *format(const char *fmt, ...);
void *array_reserve(void *array, size_t count, size_t element_size);
size_t cpu_list_parse(const char *list, int **cpus);

/* NULL equals no string, so an optional value needs no test of its own. */
static inline bool streq(const char *value, const char *expected)
{
	return value && !strcmp(value, expected);
}

/* The rest of @text after @prefix, or NULL if it does not start with @prefix. */
static inline const char *skip_prefix(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) ? NULL : text + strlen(prefix);
}

#endif
