#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Usage: cause.sh DETECTOR SHAPE SEED
# Stages the shape twice, on random CPUs and beside a random load. The second time may panic.

# shellcheck source=bench/guest/common.sh
source "$(dirname "$0")/common.sh"

RANDOM=$2
pin_shell_to_first_cpu
start_detector 1
for panic in 0 1; do
	pick_shape_cpus
	run_busy_loop "$ONLINE" 2500
	write_file $KERNEL/hardlockup_panic $panic
	# At T, its first report is also its last.
	[[ $DETECTOR == stock ]] || write_file $SETTINGS/panic $panic
	set_shape_expectations "$1"
	write_file $KERNEL/printk 7
	write_file /dev/kmsg "<0>bench: causes=$CAUSES holders=$HOLDERS"
	run_shape "$1" 3500 "${BYSTANDER_LOADS[RANDOM % ${#BYSTANDER_LOADS[@]}]}"
	write_file $KERNEL/printk 1
done
