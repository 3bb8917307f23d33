// SPDX-License-Identifier: GPL-2.0
/* JSON output. */
#include <err.h>
#include <stdlib.h>

#include "output.h"

void output_set(json_t *object, const char *key, json_t *value)
{
	if (json_object_set_new(object, key, value))
		errx(EXIT_FAILURE, "cannot encode %s as JSON", key);
}

void output_print(json_t *value)
{
	/* One write to the stream: json_dumpf() calls fwrite() for every token. */
	const char *text = json_dumps(value, JSON_INDENT(2));

	if (!text)
		errx(EXIT_FAILURE, "cannot encode the output as JSON");
	puts(text);
}

json_t *output_pack_optional_string(const char *text)
{
	return text ? json_string(text) : json_null();
}

/* A negative number is null. */
json_t *output_pack_optional_integer(long long number)
{
	return number >= 0 ? json_integer(number) : json_null();
}

void output_set_integer(json_t *object, const char *key, long long number)
{
	output_set(object, key, output_pack_optional_integer(number));
}
