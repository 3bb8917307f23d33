// SPDX-License-Identifier: GPL-2.0
/*
 * The stock headline starts with "NMI watchdog: ", "watchdog: " or "watchdog: CPU%u: ".
 * Distributions backport those changes, and no header shows them, so the prefix is
 * read from the running kernel's own format string.
 */

#include <linux/hash.h>
#include <linux/irq.h>
#include <linux/sizes.h>
#include <linux/uaccess.h>

#include "compat/compat.h"
#include "compat/headline.h"

#define MAX_DISTANCE	SZ_16M
#define PREFIX_SIZE	32
#define CPU_FORMAT	"CPU%u: "

/* The headline is long enough to contain one of the 4-byte words that are this far apart. */
#define STRIDE		32
#define FILTER_BITS	14

static char prefix[PREFIX_SIZE] = "watchdog: ";
static bool has_cpu;

/* Has a bit set for the hash of every word of the headline. */
static DECLARE_BITMAP(filter, 1 << FILTER_BITS) __initdata;

static bool __init read_prefix(const char *word)
{
	char text[PREFIX_SIZE + STRIDE + sizeof(COMPAT_HEADLINE)], *headline, *start;

	if (copy_from_kernel_nofault(text, word - STRIDE - PREFIX_SIZE, sizeof(text)))
		return false;
	headline = strnstr(text + PREFIX_SIZE, COMPAT_HEADLINE, sizeof(text) - PREFIX_SIZE);
	if (!headline)
		return false;

	*headline = '\0';
	start = strnstr(headline - PREFIX_SIZE, KERN_EMERG, PREFIX_SIZE);
	if (!start)
		return false;
	strscpy(prefix, start + strlen(KERN_EMERG), sizeof(prefix));
	start = strstr(prefix, CPU_FORMAT);
	has_cpu = start;
	if (start)
		*start = '\0';
	return true;
}

static bool __init search_page(const char *page)
{
	const char *word;
	char byte;

	if (copy_from_kernel_nofault(&byte, page, 1))
		return false;
	for (word = page; word < page + PAGE_SIZE; word += STRIDE) {
		u32 value = READ_ONCE_NOCHECK(*(const unsigned long *)word);

		if (test_bit(hash_32(value, FILTER_BITS), filter) && read_prefix(word))
			return true;
	}
	return false;
}

void __init compat_headline_init(void)
{
	/* Any string of kernel/ is near the headline, in the kernel's read-only data. */
	const char *origin = (const char *)((unsigned long)dummy_irq_chip.name & PAGE_MASK);
	unsigned long distance;
	u32 value;
	int i;

	if (!IS_ENABLED(CONFIG_HARDLOCKUP_DETECTOR))
		return;
	for (i = 0; i < STRIDE; i++) {
		memcpy(&value, &COMPAT_HEADLINE[i], sizeof(value));
		__set_bit(hash_32(value, FILTER_BITS), filter);
	}
	for (distance = 0; distance < MAX_DISTANCE; distance += PAGE_SIZE) {
		if (search_page(origin + distance) || search_page(origin - distance - PAGE_SIZE))
			return;
	}
}

/* With preemption off. */
void compat_headline_format_prefix(char *text, size_t size)
{
	if (has_cpu)
		snprintf(text, size, "%s" CPU_FORMAT, prefix, smp_processor_id());
	else
		strscpy(text, prefix, size);
}
