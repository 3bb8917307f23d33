// SPDX-License-Identifier: GPL-2.0
/*
 * nmiwatchctl report: the hardware, and the result of each source. It is meant
 * to be posted in public, so it has no host name, serial number or address.
 */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>

#include "commands.h"
#include "host.h"
#include "kernels.h"
#include "snapshot.h"

/* Enough for the first CPU. The kernel formats only as many CPUs as a read asks for. */
#define CPUINFO_SIZE 4096

#define MODALIAS_PATH "/sys/bus/pci/devices/0000:00:%s/modalias"

static const char *read_value(const char *path)
{
	return host_read_value(path) ?: "unknown";
}

static const char *read_dmi_field(const char *name)
{
	return read_value(format("/sys/class/dmi/id/%s", name));
}

/* From the first CPU's lines of "name<tabs>: value". */
static const char *get_cpu_field(const char *cpuinfo, const char *name)
{
	const char *line = strstr(cpuinfo, format("\n%s\t", name));
	const char *colon = line ? strstr(line, ": ") : NULL;

	return colon ? strndup(colon + 2, strchrnul(colon, '\n') - colon - 2) : "unknown";
}

static void print_cpu(void)
{
	static const char * const features[] = { "hypervisor", "x2apic", "arat", "arch_perfmon" };
	char cpuinfo[CPUINFO_SIZE + 1] = "";
	const char *flags;

	host_read_bytes(AT_FDCWD, host_get_path("/proc/cpuinfo"), cpuinfo, CPUINFO_SIZE);
	printf("CPU:          %s (family %s, model %s, stepping %s)\n",
	       get_cpu_field(cpuinfo, "model name"), get_cpu_field(cpuinfo, "cpu family"),
	       get_cpu_field(cpuinfo, "model"), get_cpu_field(cpuinfo, "stepping"));
	flags = format(" %s ", get_cpu_field(cpuinfo, "flags"));
	printf("Features:    ");
	for (size_t i = 0; i < ARRAY_SIZE(features); i++)
		printf(" %c%s", strstr(flags, format(" %s ", features[i])) ? '+' : '-',
		       features[i]);
	printf("\nOnline:       %s\n", read_value("/sys/devices/system/cpu/online"));
}

/* A bridge's modalias holds its vendor, device and class, in one read. */
static void print_chipset(void)
{
	/* The host bridge; the ISA bridge of a PCH, of an AMD FCH, of a PIIX. */
	static const char * const slots[] = { "00.0", "1f.0", "14.3", "01.0" };

	for (size_t i = 0; i < ARRAY_SIZE(slots); i++) {
		const char *alias = host_read_value(format(MODALIAS_PATH, slots[i]));
		unsigned int vendor, device, subclass;

		if (!alias || sscanf(alias, "pci:v%8xd%8xsv%*8xsd%*8xbc06sc%2x",
				     &vendor, &device, &subclass) != 3)
			continue;
		if (subclass <= 1)
			printf("%-13s %04x:%04x at 00:%s\n",
			       subclass ? "ISA bridge:" : "Host bridge:", vendor, device, slots[i]);
	}
}

/* Only the module can read the registers. The ACPI table lacks the routes, and may be wrong. */
static void print_hpet(void)
{
	char *text = host_read_file(SYSFS_DIR "/hpet");
	const char *label = "HPET:", *line;

	if (text && *text) {
		for (; (line = strsep(&text, "\n")) && *line; label = "")
			printf("%-13s %s\n", label, line);
	} else if (host_path_exists("/sys/firmware/acpi/tables/HPET")) {
		printf("%-13s present; %s\n", label,
		       text ? "not used" : "the details need the module of this version");
	} else {
		printf("%-13s no ACPI table\n", label);
	}
}

/* Only the options that affect NMIs and timers: the others can name hosts or hold secrets. */
static bool option_is_relevant(const char *option)
{
	static const char * const words[] = {
		"apic", "clocksource", "cpus", "cstate", "hpet", "idle", "intremap",
		"iommu", "lockdown", "nmi", "nohz", "nosm", "tsc", "watchdog",
	};
	size_t name_length = strcspn(option, "=");

	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		if (memmem(option, name_length, words[i], strlen(words[i])))
			return true;
	return false;
}

static void print_boot_options(void)
{
	char *cmdline = host_read_value("/proc/cmdline");
	const char *option;

	printf("Boot options:");
	while ((option = strsep(&cmdline, " ")))
		if (option_is_relevant(option))
			printf(" %s", option);
	putchar('\n');
}

int report_run(const struct options *options)
{
	printf("nmiwatchctl:  " VERSION "\n");
	printf("Kernel:       %s\n", kernel_get_running());
	print_boot_options();
	printf("Machine:      %s %s\n", read_dmi_field("sys_vendor"),
	       read_dmi_field("product_name"));
	printf("Firmware:     %s, %s\n", read_dmi_field("bios_version"),
	       read_dmi_field("bios_date"));
	print_cpu();
	print_chipset();
	print_hpet();
	printf("Clocksource:  %s\n\n",
	       read_value("/sys/devices/system/clocksource/clocksource0/current_clocksource"));
	return module_is_loaded() ? status_run(options) : check_run(options);
}
