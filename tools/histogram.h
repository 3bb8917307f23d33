/* SPDX-License-Identifier: GPL-2.0 */
#ifndef HISTOGRAM_H
#define HISTOGRAM_H

#include <jansson.h>

#include "snapshot.h"

void histogram_print(const struct statistics *statistics);
void histogram_add_json(json_t *object, const struct statistics *statistics);

#endif
