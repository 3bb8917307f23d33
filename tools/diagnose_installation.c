// SPDX-License-Identifier: GPL-2.0
/* Whether the running kernel and the next one can load the module. */
#include "diagnose.h"
#include "distribution.h"
#include "host.h"
#include "kernels.h"
#include "signature.h"

#define DKMS_NAME "nmiwatch/" VERSION

static bool uses_dkms(void)
{
	return host_path_exists("/usr/src/nmiwatch-" VERSION "/dkms.conf");
}

static const char *get_build_fix(const char *release)
{
	const char *command = format("dkms install " DKMS_NAME " -k %s", release);

	if (!uses_dkms())
		return format("install nmiwatch for DKMS%s",
			      distribution_describe_prebuilt(release));
	if (kernel_has_headers(release))
		return command;
	return format("%s, then %s", distribution_get_headers_command(release), command);
}

static const char *get_signing_fix(const char *release)
{
	if (!uses_dkms())
		return "build the module's package again, with SIGN_KEY and SIGN_CERT";
	return format("have DKMS sign it: dkms remove %s -k %s && dkms install %s -k %s",
		      DKMS_NAME, release, DKMS_NAME, release);
}

static void diagnose_signature(struct health *health, const char *path, const char *release)
{
	const char *enforcer = signature_get_enforcer();
	struct signature signature;
	const char *refusal;

	if (!enforcer)
		return;
	signature = signature_inspect(path);
	refusal = format("%s refuses the module for %s", enforcer, release);
	switch (signature.trust) {
	case TRUST_ENROLLED:
		break;
	case TRUST_UNSIGNED:
		health_add_problem(health, "unsigned", format("%s: it is unsigned", refusal),
				   get_signing_fix(release));
		break;
	case TRUST_NOT_ENROLLED:
		health_add_problem(health, "key-not-enrolled",
				   format("%s: its key, '%s', is not enrolled", refusal,
					  signature.signer),
				   format("mokutil --import %s, reboot, and confirm at the console",
					  signature.certificate_path));
		break;
	case TRUST_UNKNOWN:
		health_add_note(health, "key-unknown",
				format("cannot tell whether %s accepts the module for %s: %s",
				       enforcer, release, signature.unknown_reason));
		break;
	}
}

/* @role is "running" or "next". */
static void diagnose_module(struct health *health, const char *role, const char *release,
			    bool check_signature)
{
	const char *path = kernel_find_module(release);

	if (!path)
		health_add_problem(health, "not-built",
				   format("the module is not built for the %s kernel, %s", role,
					  release),
				   get_build_fix(release));
	else if (check_signature)
		diagnose_signature(health, path, release);
}

void diagnose_installation(struct health *health, bool loaded)
{
	const char *running = kernel_get_running(), *unknown_reason;
	const char *next = kernel_find_next(running, &unknown_reason);

	if (!loaded) {
		diagnose_module(health, "running", running, true);
		health_add_problem(health, "not-loaded", NOT_LOADED,
				   health->problem_count ? "after the above, modprobe nmiwatch" :
				   "modprobe nmiwatch; if that fails, dmesg says why");
	}
	if (!next)
		health_add_note(health, "next-kernel-unknown",
				format("cannot tell which kernel boots next: %s", unknown_reason));
	else if (loaded || !streq(next, running))
		diagnose_module(health, "next", next, !streq(next, running));
}
