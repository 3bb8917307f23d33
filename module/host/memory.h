/* SPDX-License-Identifier: GPL-2.0 */
/* Reads through a word that may be no pointer at all, or one to a device. Any context. */
#ifndef _NMIWATCH_MEMORY_H
#define _NMIWATCH_MEMORY_H

#include <linux/mm.h>
#include <linux/uaccess.h>

/* Reading a device's register can have side effects, or hang. Those are not write-back. */
static inline bool nmiwatch_memory_is_ram(unsigned long address)
{
	unsigned int level;
	pte_t *entry;

	if (address < PAGE_OFFSET)
		return false;
	entry = lookup_address(address, &level);
	return entry &&
	       (pte_flags(*entry) & (_PAGE_PRESENT | _PAGE_PCD | _PAGE_PWT)) == _PAGE_PRESENT;
}

static inline bool nmiwatch_memory_read(void *buffer, unsigned long address, size_t size)
{
	return nmiwatch_memory_is_ram(address) && nmiwatch_memory_is_ram(address + size - 1) &&
	       !copy_from_kernel_nofault(buffer, (void *)address, size);
}

#endif /* _NMIWATCH_MEMORY_H */
