#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Usage: interfaces.sh nmiwatch
# Times each interface that users call, in µs, with a full stall table and a full incident record.

# shellcheck source=bench/guest/common.sh
source "$(dirname "$0")/common.sh"

# time_command NAME COMMAND...
time_command() {
	local begin=${EPOCHREALTIME/./}

	"${@:2}" > /dev/null || fail "${*:2} failed"
	print_figure "$1" $((${EPOCHREALTIME/./} - begin))
}

# Its verdict is about the guest's installation, which is none.
run_check() {
	nmiwatchctl check
	(($? <= 1))
}

# The pauses let the kernel's kprobe optimizer finish.
for _ in {1..9}; do
	time_command modprobe load_module
	sleep 1
	time_command rmmod unload_module
	sleep 1
done

load_module threshold_ms=100
for _ in 1 2 3 4; do
	start_fault deep "$LAST" 130
	wait_for_stalls
	sleep_ms 50
done
expect_file $STATUS/lockups 4

for setting in threshold_ms=0 shadow={1,0} panic={1,auto} enabled={0,1} source={apic,auto} warn_ms=10; do
	time_command sysctl sysctl "kernel.nmiwatch.$setting"
done
start_fault distinct "$LAST" 15 repeat=130 gap_ms=1
wait_for_stalls
(($(grep -c ^stack /proc/driver/nmiwatch-stalls) == 128)) || fail "the stall table is not full"

while read -r file; do
	time_command sysfs cat "$file"
done <<< "$(find $STATUS -type f -perm -400)"
time_command selftest nmiwatchctl selftest
for command in status 'status --json' metrics incidents 'incidents --json' report; do
	read -ra words <<< "$command"
	time_command nmiwatchctl nmiwatchctl "${words[@]}"
done
time_command nmiwatchctl run_check
time_command stalls nmiwatchctl stalls
for option in --json --folded --reset; do
	time_command stalls nmiwatchctl stalls $option
done
