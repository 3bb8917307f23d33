#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The stall profiler. Its bounds need a machine on which a warning is printed within a tick.

# shellcheck source=selftests/lib.sh
source "$(dirname "$0")/lib.sh"

readonly TABLE=/proc/driver/nmiwatch-stalls
# Two ticks at HZ=250.
readonly TOLERANCE_MS=8

# load_profiler WARN_MS
load_profiler() {
	require_icount_mode
	require_command nmiwatchctl
	require_command jq
	load_injector
	# A UART stalls the CPU that prints a warning.
	set_until_exit $KERNEL/printk 1
	load_with_threshold "warn_ms=$1"
}

# expect_stalls CONDITION: it holds for "stalls --json". The variable spins has the injector's stacks.
expect_stalls() {
	local output

	output=$(nmiwatchctl stalls --json) || fail "nmiwatchctl stalls failed"
	jq -e "[.stacks[] | select(.frames[0].symbol == \"inject_spin\")] as \$spins | $1" \
		<<< "$output" > /dev/null || fail "'$1' is false: $(< $TABLE)"
}

# expect_recorded KIND CPUS DURATION_MS COUNT: on each of these CPUs. The gaps vary the phase.
expect_recorded() {
	local stalled count

	expand_cpus stalled "$2"
	count=$(($4 * ${#stalled[@]}))
	nmiwatchctl stalls --reset || fail "cannot reset the table"
	start_fault "$1" "$2" "$3" "repeat=$4" gap_ms=7
	wait_for_stalls
	sleep_ms "$(< $STATUS/period_ms) + 20"
	expect_stalls "(\$spins | length == 1) and (\$spins[0] | .count == $count
		and .longest_ms <= $3 + $TOLERANCE_MS and .total_ms >= ($3 - $TOLERANCE_MS) * $count
		and .cpu >= ${stalled[0]} and .cpu <= ${stalled[-1]})"
}

case_shortest() {
	local cpu

	require_cpus 2
	load_profiler 10
	for cpu in "$LAST" "${CPUS[0]}" "${CPUS[1]}"; do
		expect_recorded irqs-off "$cpu" $((10 + TOLERANCE_MS)) 10
	done
	expect_file $STATUS/lockups 0
}

# The scanner's role moves at each of its stalls.
case_scanner() {
	load_profiler 10
	for _ in 1 2 3; do
		expect_recorded irqs-off "$(< $STATUS/scanner_cpu)" $((10 + TOLERANCE_MS)) 1
	done
}

case_every_cpu() {
	load_profiler 10
	require_source '!(apic)'
	expect_recorded irqs-off "$ONLINE" 30 3
}

# Scans are 40 ms apart, and the durations are still correct to two ticks.
case_duration() {
	require_cpus 2
	load_profiler 200
	expect_recorded irqs-off "$LAST" 333 2
	expect_recorded hrtimer "$LAST" 333 1
	expect_log ";nmiwatch: warning cpu=$LAST stuck_ms=20[0-9] " 3
	expect_log ";nmiwatch: stall ended cpu=$LAST stuck_ms=3(2[5-9]|3[0-9]) .* function=inject_spin$" 3
	expect_stalls ".longest_stall_ms >= 333 - $TOLERANCE_MS and .lowest_threshold_ms == 700"
}

case_longest_is_logged() {
	require_cpus 2
	load_profiler 10
	start_fault irqs-off "$LAST" 20 repeat=15 gap_ms=7
	wait_for_stalls
	run_fault irqs-off "$LAST" 150 'name=a\x22\x0ab'
	sleep_ms 20
	expect_log ';nmiwatch: warning cpu=' 10
	expect_log ";nmiwatch: stall ended cpu=$LAST stuck_ms=1(4[2-9]|5[0-8]) " 1
	# shellcheck disable=SC2016
	expect_stalls '$spins[0] | .count == 16 and .task == "a\\x22\\x0ab"'
	[[ $(nmiwatchctl stalls --folded) == *";stall_thread;"*";inject_spin "4[0-9][0-9]* ]] ||
		fail "folded: $(nmiwatchctl stalls --folded)"
}

# The longest stall has the least total of all, and still stays in the table.
case_full_table() {
	local count

	require_cpus 2
	load_profiler 10
	run_fault irqs-off "$LAST" 39
	for count in 127 140; do
		start_fault distinct "$LAST" 22 repeat=$count gap_ms=3
		wait_for_stalls
	done
	sleep_ms 20
	expect_stalls "(.stacks | length == 128) and .dropped.count > 0
		and ([.stacks[].count] | add) + .dropped.count >= 1 + 127 + 140
		and any(\$spins[]; .count == 1 and .longest_ms > 22 + $TOLERANCE_MS)"
}

# It is in the table, but no threshold would report it.
case_touched() {
	require_cpus 2
	load_profiler 50
	run_fault irqs-off "$LAST" 200 touch_ms=200
	sleep_ms 50
	expect_stalls "(.stacks | map(.longest_ms) | max >= 200 - $TOLERANCE_MS) and .longest_stall_ms < 50"
	expect_file $STATUS/warnings 0
}

case_root_only() {
	local option unprivileged=(setpriv --reuid=65534 --regid=65534 --clear-groups)

	load_profiler 10
	expect_recorded irqs-off "$LAST" 30 1
	for option in --json --folded --reset; do
		! "${unprivileged[@]}" nmiwatchctl stalls $option &> "$WORK/output" ||
			fail "stalls $option works without root"
		expect_file "$WORK/output" '*needs root*'
	done
	! write_file $STATUS/reset_stalls 0 2> /dev/null || fail "reset_stalls accepts 0"
	"${unprivileged[@]}" nmiwatchctl status > "$WORK/output"
	expect_file "$WORK/output" '*Longest: *[23][0-9] ms*Resolution:*Supports: *100 ms*'
	nmiwatchctl stalls --reset
	expect_stalls '.stacks == [] and .longest_stall_ms == 0 and ([.near_misses[].count] | add) == 0'
}

# Sets ADDED to each CPU's timer interrupts and IPIs in half a second, less BASELINE.
count_added_interrupts() {
	local before cpu

	read_interrupts 'LOC|RES|IWI|NMI'
	before=("${INTERRUPTS[@]}")
	sleep_ms 500
	read_interrupts 'LOC|RES|IWI|NMI'
	for cpu in "${CPUS[@]}"; do
		ADDED[cpu]=$((INTERRUPTS[cpu] - before[cpu] - BASELINE[cpu]))
	done
}

case_interrupts() {
	local warn_ms pings nmis

	require_cpus 3
	pin_shell_to_first_cpu
	load_profiler 0
	count_added_interrupts
	BASELINE=("${ADDED[@]}")
	for warn_ms in 10 40; do
		write_file $SETTINGS/warn_ms $warn_ms
		pings=$(< $STATUS/pings) nmis=$(< $STATUS/nmis)
		count_added_interrupts
		print_diagnostic "warn_ms=$warn_ms: added in 500 ms: ${ADDED[*]}"
		assert "ADDED[CPUS[0]] + ADDED[CPUS[1]] <= 5000 / warn_ms" "two CPUs exceed the budget"
		# The kernel's own timers vary by 10. At 10 ms, a standby's would add 100.
		assert "ADDED[LAST] <= 50" "CPU $LAST has ${ADDED[LAST]} more interrupts"
		expect_file $STATUS/pings "$pings"
		# A 32-bit comparator may wrap once.
		assert "$(< $STATUS/nmis) <= $nmis + 1" "a healthy host got NMIs"
	done
	expect_stalls '.stacks == []'
}

# The shortest scan interval leaves the verdict and its time as they are.
case_lockup() {
	load_profiler 10
	expect_lockup_report irqs-off "$LAST" 105
	expect_stalls "\$spins[0].longest_ms >= $STALL_MS - $TOLERANCE_MS"
}

# Without warn_ms a stall is still counted in the bucket of its duration.
case_histogram() {
	require_cpus 2
	load_profiler 0
	run_fault irqs-off "$LAST" 215
	run_fault irqs-off "$LAST" 515
	sleep_ms "T / 4"
	expect_file $STATUS/near_misses/500 1
	expect_file $STATUS/near_misses/1000 1
	expect_stalls ".stacks == [] and .max_missed_stall_ms >= $T / 10"
}

run_cases "$@"
