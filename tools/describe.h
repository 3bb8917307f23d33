/* SPDX-License-Identifier: GPL-2.0 */
#ifndef DESCRIBE_H
#define DESCRIBE_H

#include <time.h>

#include "snapshot.h"

const char *describe_reason(const char *reason);
const char *describe_coverage(const struct detector *detector);
const char *describe_counter(const struct snapshot *snapshot);
const char *describe_stock(const struct detector *detector);
const char *describe_time(time_t time);

#endif
