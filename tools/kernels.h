/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KERNELS_H
#define KERNELS_H

#include <stdbool.h>

const char *kernel_get_running(void);
const char *kernel_find_next(const char *running, const char **unknown_reason);
const char *kernel_get_arch_package(const char *release);
bool kernel_has_headers(const char *release);
const char *kernel_find_module(const char *release);

#endif
