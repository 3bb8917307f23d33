/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _NMIWATCH_SOURCES_H
#define _NMIWATCH_SOURCES_H

#include "nmi_timer/source.h"

/* An upper bound, for arrays with one element for each source. */
#define NMIWATCH_MAX_SOURCES	8

extern const struct nmiwatch_source nmiwatch_sources[];
extern const unsigned int nmiwatch_source_count;

#define nmiwatch_sources_end	(nmiwatch_sources + nmiwatch_source_count)

int nmiwatch_sources_format_names(char *text, size_t size);

#endif /* _NMIWATCH_SOURCES_H */
