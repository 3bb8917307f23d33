/* SPDX-License-Identifier: GPL-2.0 */
/* The parts of dump_stack()'s first lines that differ between kernels. None is exported. */
#ifndef _NMIWATCH_DUMP_FORMAT_H
#define _NMIWATCH_DUMP_FORMAT_H

#include <linux/kernel.h>

#include "compat/compat.h"

/* Debian's kernels print their package's version. */
#ifdef HAVE_PACKAGE_H
#include <generated/package.h>
#else
#define LINUX_PACKAGE_ID	""
#endif

/* The UID and the line that names each taint came in one release. */
#ifdef HAVE_PRINT_TAINTED_VERBOSE
#define COMPAT_DUMP_IS_VERBOSE	true
#else
#define COMPAT_DUMP_IS_VERBOSE	false
#endif

struct compat_taint {
	char letter;	/* 0: the flag is reserved */
	const char *name;
};

static const struct compat_taint compat_taints[TAINT_FLAGS_COUNT] = {
	[TAINT_PROPRIETARY_MODULE] = { 'P', "PROPRIETARY_MODULE" },
	[TAINT_FORCED_MODULE] = { 'F', "FORCED_MODULE" },
	[TAINT_CPU_OUT_OF_SPEC] = { 'S', "CPU_OUT_OF_SPEC" },
	[TAINT_FORCED_RMMOD] = { 'R', "FORCED_RMMOD" },
	[TAINT_MACHINE_CHECK] = { 'M', "MACHINE_CHECK" },
	[TAINT_BAD_PAGE] = { 'B', "BAD_PAGE" },
	[TAINT_USER] = { 'U', "USER" },
	[TAINT_DIE] = { 'D', "DIE" },
	[TAINT_OVERRIDDEN_ACPI_TABLE] = { 'A', "OVERRIDDEN_ACPI_TABLE" },
	[TAINT_WARN] = { 'W', "WARN" },
	[TAINT_CRAP] = { 'C', "CRAP" },
	[TAINT_FIRMWARE_WORKAROUND] = { 'I', "FIRMWARE_WORKAROUND" },
	[TAINT_OOT_MODULE] = { 'O', "OOT_MODULE" },
	[TAINT_UNSIGNED_MODULE] = { 'E', "UNSIGNED_MODULE" },
	[TAINT_SOFTLOCKUP] = { 'L', "SOFTLOCKUP" },
	[TAINT_LIVEPATCH] = { 'K', "LIVEPATCH" },
	[TAINT_AUX] = { 'X', "AUX" },
	[TAINT_RANDSTRUCT] = { 'T', "RANDSTRUCT" },
#ifdef TAINT_TEST
	[TAINT_TEST] = { 'N', "TEST" },
#endif
#ifdef TAINT_FWCTL
	[TAINT_FWCTL] = { 'J', "FWCTL" },
#endif
#if defined(TAINT_TECH_PREVIEW)
	[TAINT_SUPPORT_REMOVED] = { 'r', "SUPPORT_REMOVED" },
	[TAINT_TECH_PREVIEW] = { 't', "TECH_PREVIEW" },
#elif defined(TAINT_PARTNER_SUPPORTED)
	[TAINT_PARTNER_SUPPORTED] = { 'p', "PARTNER_SUPPORTED" },
	[TAINT_SUPPORT_REMOVED] = { 'h', "SUPPORT_REMOVED" },
#endif
#ifdef TAINT_UNPRIVILEGED_BPF
	[TAINT_UNPRIVILEGED_BPF] = { 'u', "UNPRIVILEGED_BPF" },
#endif
};

#ifndef HAVE_PREEMPT_MODEL_LAZY
#define preempt_model_lazy()	false
#endif

/* With its leading space; empty where the kernel prints none. */
static inline const char *compat_get_preempt_model(void)
{
#if !defined(HAVE_PREEMPT_MODEL_STR)
	return "";
#elif defined(CONFIG_PREEMPT_RT) && defined(CONFIG_PREEMPT_DYNAMIC)
	return preempt_model_lazy() ? " PREEMPT_{RT,(lazy)}" : " PREEMPT_{RT,(full)}";
#elif defined(CONFIG_PREEMPT_RT)
	return preempt_model_lazy() ? " PREEMPT_{RT,LAZY}" : " PREEMPT_RT";
#elif defined(CONFIG_PREEMPT_DYNAMIC)
	if (preempt_model_none())
		return " PREEMPT(none)";
	if (preempt_model_voluntary())
		return " PREEMPT(voluntary)";
	return preempt_model_lazy() ? " PREEMPT(lazy)" : " PREEMPT(full)";
#elif defined(CONFIG_PREEMPT_BUILD)
	return preempt_model_lazy() ? " PREEMPTLAZY" : " PREEMPT";
#else
	return preempt_model_voluntary() ? " VOLUNTARY" : " NONE";
#endif
}

#endif /* _NMIWATCH_DUMP_FORMAT_H */
