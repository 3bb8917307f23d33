/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A source is a clock, which raises a signal after a delay, and a delivery path,
 * which turns that signal into an NMI on one CPU.
 *
 * Operations that can fail return the reason as text, and NULL on success.
 */
#ifndef _NMIWATCH_SOURCE_H
#define _NMIWATCH_SOURCE_H

#include "core/timing.h"

/* Where a clock sends its signal. */
struct nmiwatch_output {
	enum {
		NMIWATCH_OUTPUT_LINE,		/* an edge on interrupt line @line */
		NMIWATCH_OUTPUT_MESSAGE,	/* @message: the address, above the data */
	} type;
	unsigned int line;
	u64 message;
};

enum nmiwatch_claim {
	NMIWATCH_NMI_FOREIGN,
	NMIWATCH_NMI_EXPIRED,
	NMIWATCH_NMI_INTERMEDIATE,	/* the clock's, before the deadline */
	NMIWATCH_NMI_POSSIBLE_GLITCH,	/* it may have come by the delivery path */
	NMIWATCH_NMI_SPURIOUS,		/* it has, but not from the clock */
};

struct nmiwatch_clock {
	const char *limitation;		/* states of its CPU in which no NMI is taken */
	bool counts_cycles;		/* on a PMU counter, so it stops in a halt */

	/* Process context, under the hotplug lock. */
	const char *(*check_support)(void);	/* has no side effect */
	bool (*is_automatic)(void);		/* optional: may source=auto select it? */
	bool (*can_drive)(const struct nmiwatch_output *output);
	bool (*open)(const struct nmiwatch_output *output, int cpu);	/* disabled */
	void (*close)(void);
	void (*set_resolution)(u64 resolution_ns);	/* optional */

	/* Any context and CPU. arm() has one caller at a time. */
	const char *(*arm)(u64 delay_ns);
	void (*set_enabled)(bool is_enabled);

	/* On the NMI's CPU, with interrupts off: is it still programmed, and running? */
	const char *(*check)(void);

	/*
	 * In each NMI on that CPU, so it must be fast unless @is_unknown_nmi.
	 * Sets @waited_ns to a lower bound of the time since arm().
	 */
	enum nmiwatch_claim (*claim)(bool is_unknown_nmi, u64 *waited_ns);
};

/* Only open() is required. The contexts are those of the clock's operations. */
struct nmiwatch_delivery {
	const char *(*check_support)(const struct nmiwatch_clock *clock, int cpu);
	const char *(*open)(const struct nmiwatch_clock *clock, int cpu);	/* opens @clock */
	void (*close)(void);			/* after the clock's */
	const char *(*route)(void);		/* once its NMIs are claimed */
	void (*unroute)(void);			/* while they still are */
	void (*halt)(void);			/* at a panic, in any context */
	void (*connect)(bool is_connected);	/* on the NMI's CPU, with interrupts off */
	const char *(*check_line)(void);	/* before each arm() */
	const char *(*check)(void);
	enum nmiwatch_claim (*claim)(const struct nmiwatch_clock *clock, bool is_unknown_nmi,
				     u64 *waited_ns);	/* replaces the clock's */
};

struct nmiwatch_source {
	const char *name;
	const struct nmiwatch_clock *clock;
	const struct nmiwatch_delivery *delivery;
};

extern const struct nmiwatch_clock nmiwatch_clock_hpet, nmiwatch_clock_pit, nmiwatch_clock_pmu;
extern const struct nmiwatch_delivery nmiwatch_delivery_fsb, nmiwatch_delivery_lint0,
				      nmiwatch_delivery_ioapic, nmiwatch_delivery_pmi;

#endif /* _NMIWATCH_SOURCE_H */
