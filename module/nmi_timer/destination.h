/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _NMIWATCH_DESTINATION_H
#define _NMIWATCH_DESTINATION_H

#include <linux/types.h>

const char *nmiwatch_destination_check(int cpu);
u32 nmiwatch_destination_get_apic_id(int cpu);

#endif /* _NMIWATCH_DESTINATION_H */
