/* SPDX-License-Identifier: GPL-2.0 */
/* One section for the module's variables, so that each scenario can reset them. */
SECTIONS {
	/* Coverage counters must accumulate over all scenarios. */
	.bss.gcov : { *(.bss.__gcov*) }
	module : { *(.data .data.* .bss .bss.*) }
}
