/* SPDX-License-Identifier: GPL-2.0 */
#ifndef OUTPUT_H
#define OUTPUT_H

#include <jansson.h>

/* Both end the program if @value is NULL, as it is after a failure to encode it. */
void output_set(json_t *object, const char *key, json_t *value);
void output_print(json_t *value);

json_t *output_pack_optional_string(const char *text);
json_t *output_pack_optional_integer(long long number);
void output_set_integer(json_t *object, const char *key, long long number);

#endif
