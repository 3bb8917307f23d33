// SPDX-License-Identifier: GPL-2.0
/* nmiwatchctl selftest */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "commands.h"
#include "host.h"
#include "snapshot.h"

/* Has the module send its NMIs, and returns whether all of them arrived. */
static bool send_test_nmis(void)
{
	int fd = open(host_get_path(SYSFS_DIR "/selftest"), O_WRONLY);
	bool passed;

	if (fd < 0 && errno == EACCES)
		errx(EXIT_FAILURE, "selftest needs root");
	if (fd < 0)
		err(EXIT_FAILURE, "cannot open " SYSFS_DIR "/selftest");
	passed = write(fd, "1\n", 2) >= 0;
	if (!passed && errno != EIO)
		err(EXIT_FAILURE, "cannot run the selftest");
	close(fd);
	return passed;
}

int selftest_run(const struct options *options)
{
	struct detector before, after;
	bool passed, source_failed;

	module_require();
	detector_read(&before);
	if (!detector_is_active(&before))
		errx(EXIT_FAILURE, "nmiwatch is %s; 'nmiwatchctl check' says why", before.state);
	passed = send_test_nmis();
	detector_read(&after);
	source_failed = detector_has_nmi_timer(&before) && !streq(after.source, before.source);

	if (*after.unreachable_cpus)
		printf("failed: no NMI reaches CPUs %s\n", after.unreachable_cpus);
	else
		printf("ok: an NMI reaches CPUs %s\n", after.cpus);

	if (!detector_has_nmi_timer(&before))
		puts("note: source apic has no NMI timer to test");
	else if (source_failed)
		printf("failed: source %s: %s; the source is now %s\n", before.source,
		       module_read_source_result(before.source) ?: "dmesg has the reason",
		       after.source);
	else if (passed)
		printf("ok: the NMI timer's NMI arrives by %s\n", before.source);

	if (*after.unreachable_cpus || source_failed)
		return EXIT_FAILURE;
	if (!passed)
		puts("failed: the module reports a failure; dmesg has the reason");
	return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
