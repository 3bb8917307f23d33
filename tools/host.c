// SPDX-License-Identifier: GPL-2.0
/* The host's files, as seen under --root, and its programs. */
#include <err.h>
#include <fcntl.h>
#include <glob.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "host.h"

/* The maximum size of a sysfs attribute. */
#define VALUE_SIZE 4096

static const char *root = "";

void host_set_root(const char *directory)
{
	if (access(format("%s/", directory), X_OK))
		err(EXIT_FAILURE, "--root %s", directory);
	root = directory;
}

/* Empty without --root. */
const char *host_get_root(void)
{
	return root;
}

const char *host_get_path(const char *path)
{
	return *root ? format("%s%s", root, path) : path;
}

bool host_path_exists(const char *path)
{
	return !access(host_get_path(path), F_OK);
}

/* Returns the count of matches. @pattern may have braces, and @paths include the root. */
int host_glob(const char *pattern, char ***paths)
{
	const char *escaped_root = "";
	glob_t matches;

	for (const char *c = root; *c; c++)
		escaped_root = format("%s%s%c", escaped_root, strchr("\\*?[{", *c) ? "\\" : "", *c);
	if (glob(format("%s%s", escaped_root, pattern), GLOB_BRACE, NULL, &matches))
		return 0;
	if (paths)
		*paths = matches.gl_pathv;
	return matches.gl_pathc;
}

/* One read(), which is enough for a sysfs or sysctl file. */
ssize_t host_read_bytes(int dirfd, const char *path, void *buffer, size_t size)
{
	int fd = openat(dirfd, path, O_RDONLY);
	ssize_t length;

	if (fd < 0)
		return -1;
	length = read(fd, buffer, size);
	close(fd);
	return length;
}

/* The first line without its newline, or NULL with errno set. */
char *host_read_line(int dirfd, const char *path)
{
	char value[VALUE_SIZE + 1];
	ssize_t length = host_read_bytes(dirfd, path, value, VALUE_SIZE);

	if (length < 0)
		return NULL;
	value[length] = '\0';
	return strndup(value, strchrnul(value, '\n') - value);
}

char *host_read_value(const char *path)
{
	return host_read_line(AT_FDCWD, host_get_path(path));
}

/* Reads and closes @stream, which may be NULL. Returns NULL with errno set on failure. */
char *host_read_stream(FILE *stream, size_t *length)
{
	size_t capacity = BUFSIZ / 2, used = 0;
	char *text = NULL;
	bool failed;

	if (!stream)
		return NULL;
	do {
		capacity *= 2;
		text = realloc(text, capacity + 1);
		if (!text)
			errx(EXIT_FAILURE, "out of memory");
		used += fread(text + used, 1, capacity - used, stream);
	} while (used == capacity);
	text[used] = '\0';
	if (length)
		*length = used;
	failed = ferror(stream);
	fclose(stream);
	return failed ? NULL : text;
}

char *host_read_file(const char *path)
{
	return host_read_stream(fopen(host_get_path(path), "r"), NULL);
}

/* The program's standard output, or NULL if it is not installed or fails. */
char *host_run_program(const char * const argv[])
{
	posix_spawn_file_actions_t actions;
	int pipe_fds[2], error, status;
	char *output;
	pid_t pid;

	if (pipe2(pipe_fds, O_CLOEXEC))
		err(EXIT_FAILURE, "cannot run %s", argv[0]);
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, pipe_fds[1], STDOUT_FILENO);
	posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
	error = posix_spawnp(&pid, argv[0], &actions, NULL, (char * const *)argv, environ);
	posix_spawn_file_actions_destroy(&actions);
	close(pipe_fds[1]);
	output = host_read_stream(fdopen(pipe_fds[0], "r"), NULL);
	return error || waitpid(pid, &status, 0) < 0 || status ? NULL : output;
}
