#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Usage: latency.sh DETECTOR CPUS:WORK_MS...
# For each argument these CPUs work, and then spin with IRQs off for longer than any detector needs.

# shellcheck source=bench/guest/common.sh
source "$(dirname "$0")/common.sh"

start_detector 10
for attempt; do
	run_busy_loop "${attempt%:*}" "${attempt#*:}"
	measure_latency irqs-off "${attempt%:*}" 21000
	print_figure latency "$LATENCY"
done
