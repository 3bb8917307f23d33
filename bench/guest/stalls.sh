#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Usage: stalls.sh nmiwatch KIND:CPU:MS...
# Injects each stall, and prints what the profiler has recorded. Then profiles a mix of stalls.

# shellcheck source=bench/guest/common.sh
source "$(dirname "$0")/common.sh"

readonly TABLE=/proc/driver/nmiwatch-stalls

# Prints the true duration in µs, then the duration and the function of the CPU's longest record.
measure_stall() {
	local line recorded_ms=0 function=none longest_ms

	write_file $STATUS/reset_stalls 1
	start_fault "$1" "$2" "$3" delay_ms=$((5 + RANDOM % 4))
	wait_for_stalls
	assert "ERROR[$2] == 0" "'$1' failed with error ${ERROR[$2]}"
	sleep_ms 10
	while read -r line; do
		[[ $line == "stack "*" cpu=$2 "* ]] || continue
		longest_ms=${line#*longest_ms=} longest_ms=${longest_ms%% *}
		((longest_ms > recorded_ms)) || continue
		recorded_ms=$longest_ms
		read -r function _
	done <<< "$(< $TABLE)"
	print_figure stall "$((ENDED[$2] - BEGAN[$2])),$recorded_ms,$function"
}

load_module warn_ms=10
RANDOM=1
for stall; do
	IFS=: read -r kind cpu ms <<< "$stall"
	measure_stall "$kind" "$cpu" "$ms"
done

nmiwatchctl stalls --reset
for stall in "irqs-off $LAST 25 repeat=4" "hrtimer $LAST 70" "lock $((LAST - 1))-$LAST 60"; do
	read -ra words <<< "$stall"
	start_fault "${words[@]}" gap_ms=5
	wait_for_stalls
done
sleep_ms 10
nmiwatchctl stalls --folded | while read -r frames total_ms; do
	print_figure folded "$frames,$total_ms"
done
