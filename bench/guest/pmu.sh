#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Usage: pmu.sh nmiwatch
# The NMIs of the source pmu in a minute in which every CPU is busy.

# shellcheck source=bench/guest/common.sh
source "$(dirname "$0")/common.sh"

start_detector 10
write_file $SETTINGS/source pmu
start_busy_loop "$ONLINE"
count_interrupts NMI 60
print_figure nmis $TOTAL
expect_file $STATUS/source pmu
stop_stalls
