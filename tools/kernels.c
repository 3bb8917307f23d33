// SPDX-License-Identifier: GPL-2.0
/* The installed kernels, and which of them have the module. */
#include <dirent.h>
#include <err.h>
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "host.h"
#include "kernels.h"

/* Where the Boot Loader Specification mounts the boot partitions. */
static const char * const boot_directories[] = { "/boot", "/efi", "/boot/efi" };

const char *kernel_get_running(void)
{
	const char *release = host_read_value("/proc/sys/kernel/osrelease");

	if (!release)
		err(EXIT_FAILURE, "cannot read /proc/sys/kernel/osrelease");
	return release;
}

/* The package that installed kernel @release on Arch, such as "linux-lts"; otherwise NULL. */
const char *kernel_get_arch_package(const char *release)
{
	return host_read_value(format("/lib/modules/%s/pkgbase", release));
}

/*
 * Arch names an image after its package, and an upgrade replaces it. So the
 * next kernel is from the running one's package, which is the build's user name.
 */
static bool is_next_on_arch(const char *release, const char *running)
{
	const char *package = kernel_get_arch_package(release);

	return package && (streq(release, running) ||
			   strstr(host_read_value("/proc/version") ?: "", format("(%s@", package)));
}

/* @unreadable is set to a directory that may have the image, but that this user cannot read. */
static bool has_boot_image(const char *release, const char **unreadable)
{
	if (host_path_exists(format("/boot/vmlinuz-%s", release)))
		return true;
	for (size_t i = 0; i < ARRAY_SIZE(boot_directories); i++) {
		const char *directory = boot_directories[i];

		if (access(host_get_path(directory), R_OK | X_OK)) {
			if (errno == EACCES)
				*unreadable = directory;
			continue;
		}
		/* A systemd-boot entry, or a unified image with or without a boot counter. */
		if (host_glob(format("%s/{*/%s/linux,EFI/Linux/*[-_]%s{,+*}.efi}", directory,
				     release, release), NULL))
			return true;
	}
	return false;
}

static int is_release(const struct dirent *entry)
{
	return *entry->d_name != '.';
}

/* The newest bootable kernel, which boot loaders start by default; or NULL, with the reason. */
const char *kernel_find_next(const char *running, const char **unknown_reason)
{
	struct dirent **entries;
	int count = scandir(host_get_path("/lib/modules"), &entries, is_release, versionsort);

	while (count-- > 0) {
		const char *release = entries[count]->d_name, *unreadable = NULL;

		if (has_boot_image(release, &unreadable) || is_next_on_arch(release, running))
			return release;
		/* A directory without modules.order is the remainder of a removed kernel. */
		if (unreadable && !kernel_get_arch_package(release) &&
		    host_path_exists(format("/lib/modules/%s/modules.order", release))) {
			*unknown_reason = format("only root can read %s", unreadable);
			return NULL;
		}
	}
	*unknown_reason = "no image in /boot or /efi is named after a release in /lib/modules";
	return NULL;
}

bool kernel_has_headers(const char *release)
{
	return host_path_exists(format("/lib/modules/%s/build/Makefile", release));
}

/*
 * The file that modprobe would load into kernel @release, or NULL. Through modinfo,
 * since linking libkmod would make every command load libcrypto.
 */
const char *kernel_find_module(const char *release)
{
	const char * const argv[] = {
		MODINFO, "--basedir", host_get_path("/"), "--set-version", release, "--filename",
		"nmiwatch", NULL
	};
	char *path = host_run_program(argv);

	if (!path)
		return NULL;
	path[strcspn(path, "\n")] = '\0';
	return access(path, F_OK) ? NULL : path;
}
