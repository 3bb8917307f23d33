// SPDX-License-Identifier: GPL-2.0
/* kallsyms_lookup() is not exported, so this splits "NAME+OFFSET/SIZE [MODULE]". */

#include <linux/kernel.h>
#include <linux/string.h>

#include "host/symbol.h"

/* Any context. Returns false if @address has no symbol; offset and size are then 0. */
bool nmiwatch_symbol_lookup(struct nmiwatch_symbol *symbol, unsigned long address)
{
	char *rest = symbol->name;

	snprintf(symbol->name, sizeof(symbol->name), "%pS", (void *)address);
	symbol->module = NULL;
	strsep(&rest, "+");
	if (!rest || sscanf(rest, "%lx/%lx", &symbol->offset, &symbol->size) != 2) {
		symbol->offset = 0;
		symbol->size = 0;
		return false;
	}
	strsep(&rest, "[");
	symbol->module = strsep(&rest, "]");
	return true;
}
