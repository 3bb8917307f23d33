#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Usage: kinds.sh DETECTOR "KIND CPUS [OPTION...]"...
# Which of these stalls, of 6 T each, are reported while they last.

# shellcheck source=bench/guest/common.sh
source "$(dirname "$0")/common.sh"

start_detector 1
for request; do
	read -r kind cpus options <<< "$request"
	run_busy_loop "$ONLINE" 3000
	if [[ $kind == abba ]]; then
		# Two CPUs that only wait are slow to emulate, unless a third takes long turns.
		start_busy_loop 0
		dmesg --clear
		start_fault abba "$cpus" 1
		sleep 6
		read_first_report
		LATENCY=${REPORTED:-missed}
	else
		measure_latency "$kind" "$cpus" 6000 "$options"
	fi
	print_figure outcome "$LATENCY"
done
