// SPDX-License-Identifier: GPL-2.0
/* The host's own package names and commands. */
#include "distribution.h"
#include "host.h"
#include "kernels.h"

enum family { FAMILY_DEBIAN, FAMILY_FEDORA, FAMILY_ARCH, FAMILY_SUSE, FAMILY_UNKNOWN };

static enum family find_family(char *ids)
{
	static const struct {
		const char *id;
		enum family family;
	} families[] = {
		{ "debian", FAMILY_DEBIAN }, { "ubuntu", FAMILY_DEBIAN },
		{ "fedora", FAMILY_FEDORA }, { "rhel", FAMILY_FEDORA },
		{ "arch", FAMILY_ARCH }, { "suse", FAMILY_SUSE },
	};
	const char *id;

	while ((id = strsep(&ids, "=\"' \r")))
		for (size_t i = 0; i < ARRAY_SIZE(families); i++)
			if (streq(id, families[i].id))
				return families[i].family;
	return FAMILY_UNKNOWN;
}

static enum family get_family(void)
{
	char *text = host_read_file("/etc/os-release") ?: host_read_file("/usr/lib/os-release");
	enum family family = FAMILY_UNKNOWN;
	char *line;

	while (family == FAMILY_UNKNOWN && (line = strsep(&text, "\n")))
		if (skip_prefix(line, "ID=") || skip_prefix(line, "ID_LIKE="))
			family = find_family(line);
	return family;
}

const char *distribution_get_headers_command(const char *release)
{
	const char *package = kernel_get_arch_package(release), *suffix = strrchr(release, '-');
	enum family family = get_family();

	if (family == FAMILY_DEBIAN)
		return format("apt install linux-headers-%s", release);
	/* Every variant's package provides this: kernel-devel, kernel-rt-devel and so on. */
	if (family == FAMILY_FEDORA)
		return format("dnf install 'kernel-devel-uname-r = %s'", release);
	if (family == FAMILY_ARCH && package)
		return format("pacman -S %s-headers", package);
	if (family == FAMILY_SUSE && suffix)
		return format("zypper install kernel%s-devel", suffix);
	return format("install the headers of kernel %s", release);
}

/* The alternative to DKMS, as the end of a sentence; empty if the host has none. */
const char *distribution_describe_prebuilt(const char *release)
{
	enum family family = get_family();

	if (family == FAMILY_DEBIAN)
		return format(", or the package that 'make kmod-deb' builds for %s", release);
	if (family == FAMILY_FEDORA)
		return format(", or the package that 'make kmod-rpm' builds for %s", release);
	return "";
}
