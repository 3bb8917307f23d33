/* SPDX-License-Identifier: GPL-2.0 */
#ifndef COMMANDS_H
#define COMMANDS_H

#include <stdbool.h>

struct options {
	bool json;
	bool previous_boot;
	bool folded;
	bool reset;
	const char *output_path;
};

/* Each returns the program's exit status. */
int status_run(const struct options *options);
int status_print_json(void);
int check_run(const struct options *options);
int selftest_run(const struct options *options);
int metrics_run(const struct options *options);
int incidents_run(const struct options *options);
int stalls_run(const struct options *options);
int report_run(const struct options *options);

#endif
