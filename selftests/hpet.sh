#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The HPET's comparators, which /dev/hpet hands out too.

# shellcheck source=selftests/lib.sh
source "$(dirname "$0")/lib.sh"

# Each open takes one comparator, and sets its route, which stays after the close.
exhaust_comparators() {
	local descriptor descriptors=()

	while { exec {descriptor}< /dev/hpet; } 2> "$WORK/error"; do
		descriptors+=("$descriptor")
	done
	expect_file "$WORK/error" '*Device or resource busy*'
	assert "${#descriptors[@]} > 0" "/dev/hpet has no comparator"
	sleep_ms "2 * T"
	for descriptor in "${descriptors[@]}"; do
		exec {descriptor}<&-
	done
}

case_device_exhausted() {
	local source attempt

	require_file /dev/hpet
	load_with_threshold
	require_source 'hpet-*'
	source=$(< $STATUS/source)
	begin_quiet_period
	exhaust_comparators
	# A failed source is retried after 2 s, 4 s, 8 s and so on.
	for ((attempt = 0; attempt < 16; attempt++)); do
		[[ $(< $STATUS/source) == "$source" ]] || sleep_ms 1000
	done
	expect_file $STATUS/source "$source"
	end_quiet_period
	expect_all_cpu_detection

	unload_module
	exhaust_comparators
	load_with_threshold
	expect_file $STATUS/source "$source"
	expect_all_cpu_detection
}

run_cases "$@"
