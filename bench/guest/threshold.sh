#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Usage: threshold.sh DETECTOR SECONDS MS...
# The first of these thresholds that stays quiet under load, and still detects a lockup.

# shellcheck source=bench/guest/common.sh
source "$(dirname "$0")/common.sh"

seconds=$1
shift
start_detector 1
cd /tmp || exit
for ms; do
	if [[ $DETECTOR == nmiwatch ]]; then
		write_file $SETTINGS/threshold_ms "$ms"
	elif ((ms % 1000)); then
		continue
	else
		write_file $KERNEL/watchdog_thresh $((ms / 1000))
	fi
	dmesg --clear
	stress-ng --quiet --timeout "$seconds" --cpu 1 --cpu-method int64 --fork 1 --pipe 1 \
		--switch 1 --vm 1 --vm-bytes 16M --mmap 1 --mmap-bytes 4M || fail "stress-ng failed"
	read_first_report
	[[ $REPORTED ]] && continue
	measure_latency irqs-off "$LAST" $((4 * ms))
	[[ $LATENCY != missed ]] || fail "quiet at $ms ms, but a lockup was missed"
	print_figure threshold_ms "$ms"
	exit
done
fail "no threshold stayed quiet"
