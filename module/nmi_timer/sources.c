// SPDX-License-Identifier: GPL-2.0
/* The table of sources. Selection, kernel.nmiwatch.source, sysfs and messages derive from it. */

#include <linux/kernel.h>

#include "nmi_timer/sources.h"

/* In order of preference. */
const struct nmiwatch_source nmiwatch_sources[] = {
	{ "hpet-fsb",		&nmiwatch_clock_hpet,	&nmiwatch_delivery_fsb },
	{ "hpet-lint0",		&nmiwatch_clock_hpet,	&nmiwatch_delivery_lint0 },
	{ "hpet-ioapic",	&nmiwatch_clock_hpet,	&nmiwatch_delivery_ioapic },
	{ "pmu",		&nmiwatch_clock_pmu,	&nmiwatch_delivery_pmi },
	{ "pit",		&nmiwatch_clock_pit,	&nmiwatch_delivery_ioapic },
};

const unsigned int nmiwatch_source_count = ARRAY_SIZE(nmiwatch_sources);

/* Separated by spaces. Returns the length. */
int nmiwatch_sources_format_names(char *text, size_t size)
{
	const struct nmiwatch_source *source;
	int length = 0;

	BUILD_BUG_ON(ARRAY_SIZE(nmiwatch_sources) > NMIWATCH_MAX_SOURCES);
	for (source = nmiwatch_sources; source < nmiwatch_sources_end; source++)
		length += scnprintf(text + length, size - length, "%s%s", length ? " " : "",
				    source->name);
	return length;
}
