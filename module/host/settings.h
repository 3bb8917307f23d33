/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _NMIWATCH_SETTINGS_H
#define _NMIWATCH_SETTINGS_H

#include <linux/types.h>

enum nmiwatch_source_setting {
	NMIWATCH_SOURCE_AUTO,
	NMIWATCH_SOURCE_APIC,
	NMIWATCH_SOURCE_HPET,
	NMIWATCH_SOURCE_NAMED,	/* plus an index into nmiwatch_sources[] */
};

/* Written under the control lock, and read in any context. */
struct nmiwatch_settings {
	/* kernel.nmiwatch.* */
	unsigned int enabled;
	unsigned int threshold_ms;
	unsigned int warn_ms;
	unsigned int panic;	/* enum nmiwatch_panic_setting */
	unsigned int shadow;
	unsigned int source;	/* enum nmiwatch_source_setting */

	bool is_suspending;
	bool is_rebooting;
	bool is_unloading;
};

extern struct nmiwatch_settings nmiwatch_settings;

#endif /* _NMIWATCH_SETTINGS_H */
