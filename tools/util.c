// SPDX-License-Identifier: GPL-2.0
/* Strings, arrays and CPU lists. */
#include <err.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "util.h"

char *format(const char *fmt, ...)
{
	va_list args;
	char *text;

	va_start(args, fmt);
	if (vasprintf(&text, fmt, args) < 0)
		errx(EXIT_FAILURE, "out of memory");
	va_end(args);
	return text;
}

/* Returns @array, which has @count elements, with space for one more. */
void *array_reserve(void *array, size_t count, size_t element_size)
{
	/* The capacity doubles whenever @count reaches a power of two. */
	if (count & (count - 1))
		return array;
	array = reallocarray(array, count ? 2 * count : 1, element_size);
	if (!array)
		errx(EXIT_FAILURE, "out of memory");
	return array;
}

/* Expands "0-2,5" into @cpus, and returns their count. It stops at a malformed range. */
size_t cpu_list_parse(const char *list, int **cpus)
{
	size_t count = 0;

	*cpus = NULL;
	while (*list) {
		char *end;
		unsigned long first = strtoul(list, &end, 10);
		unsigned long last = *end == '-' ? strtoul(end + 1, &end, 10) : first;

		if (end == list || last >= MAX_CPUS)
			break;
		while (first <= last) {
			*cpus = array_reserve(*cpus, count, sizeof(**cpus));
			(*cpus)[count++] = first++;
		}
		list = end + (*end == ',');
	}
	return count;
}
