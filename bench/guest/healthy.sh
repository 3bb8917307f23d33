#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Usage: healthy.sh DETECTOR
# What the detector takes from a healthy host whose last CPU is nohz_full.

# shellcheck source=bench/guest/common.sh
source "$(dirname "$0")/common.sh"

count_pinned_events() {
	local events=cycles:D

	for _ in 1 2 3; do events+=,$events; done
	perf stat -x , -C 1 -e "$events" true 2>&1 | grep -c '^[0-9].*,100\.00,'
}

count_isolated_interrupts() {
	sleep 1
	count_interrupts '.*' 30
	print_figure "$1" "${INTERRUPT_COUNT[LAST]}"
}

taskset -pc 0 $$ > /dev/null
write_file $KERNEL/nmi_watchdog 0
print_figure events_alone "$(count_pinned_events)"
write_file $KERNEL/nmi_watchdog 1
start_detector 10
print_figure events "$(count_pinned_events)"

start_busy_loop "0-$((LAST - 1))"
count_interrupts NMI 60
print_figure nmis $TOTAL
stop_stalls

taskset -c "$LAST" bash -c 'while :; do :; done' &
# What the CPU's earlier work left behind runs out first, with any detector or none.
sleep 30
count_isolated_interrupts isolated
unload_module
write_file $KERNEL/watchdog 0
count_isolated_interrupts isolated_alone
