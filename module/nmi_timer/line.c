// SPDX-License-Identifier: GPL-2.0
/* Selects the interrupt line that a clock raises, from a delivery path's candidates. */

#include <linux/interrupt.h>
#include <linux/irq.h>

#include "compat/compat.h"
#include "nmi_timer/line.h"

static struct nmiwatch_output make_output(unsigned int line)
{
	return (struct nmiwatch_output) { .type = NMIWATCH_OUTPUT_LINE, .line = line };
}

/* Not NMI-safe. The PIT itself checks whether the kernel uses the timer's line. */
bool nmiwatch_line_is_requested(unsigned int line)
{
	return line != NMIWATCH_TIMER_LINE && irq_has_action(line);
}

bool nmiwatch_line_can_drive_any(const struct nmiwatch_clock *clock, const u8 *lines,
				 size_t line_count)
{
	size_t i;

	for (i = 0; i < line_count; i++) {
		struct nmiwatch_output output = make_output(lines[i]);

		if (clock->can_drive(&output))
			return true;
	}
	return false;
}

/* Opens @clock on the first of @lines that is free. Returns that line, or -1. */
int nmiwatch_line_open_clock(const struct nmiwatch_clock *clock, int cpu, const u8 *lines,
			     size_t line_count)
{
	size_t i;

	for (i = 0; i < line_count; i++) {
		struct nmiwatch_output output = make_output(lines[i]);

		if (!nmiwatch_line_is_requested(output.line) && clock->can_drive(&output) &&
		    clock->open(&output, cpu))
			return output.line;
	}
	return -1;
}
