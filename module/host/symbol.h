/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _NMIWATCH_SYMBOL_H
#define _NMIWATCH_SYMBOL_H

#include <linux/types.h>

struct nmiwatch_symbol {
	char name[192];		/* the address, if it has no symbol */
	const char *module;	/* points into @name; NULL for the kernel's own */
	unsigned long offset, size;
};

bool nmiwatch_symbol_lookup(struct nmiwatch_symbol *symbol, unsigned long address);

#endif /* _NMIWATCH_SYMBOL_H */
