/* SPDX-License-Identifier: GPL-2.0 */
#ifndef HOST_H
#define HOST_H

#include <stdio.h>
#include <sys/types.h>

#include "util.h"

#define MODINFO "/sbin/modinfo"

void host_set_root(const char *directory);
const char *host_get_root(void);
const char *host_get_path(const char *path);
bool host_path_exists(const char *path);
int host_glob(const char *pattern, char ***paths);
ssize_t host_read_bytes(int dirfd, const char *path, void *buffer, size_t size);
char *host_read_line(int dirfd, const char *path);
char *host_read_value(const char *path);
char *host_read_stream(FILE *stream, size_t *length);
char *host_read_file(const char *path);
char *host_run_program(const char * const argv[]);

#endif
