#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0
# shellcheck disable=SC2154

load mock

write_table() {
	write_file /proc/driver/nmiwatch-stalls "$1"
}

write_typical_table() {
	set_sysctl warn_ms=10
	set_attributes near_misses/20=7 longest_stall_ms=310
	write_table 'dropped count=2 total_ms=25
stack count=1 total_ms=310 longest_ms=310 cpu=2 task="a\x22 pid=1;b" pid=71
 spin [driver]
 poll+0x10/0x80 [driver]
 kthread+0xcf/0x100
stack count=40 total_ms=600 longest_ms=21 cpu=1 task="1234" pid=72
 spin [driver]
 poll+0x44/0x80 [driver]
 kthread+0xcf/0x100
stack count=1 total_ms=12 longest_ms=12 cpu=0 task="" pid=0'
}

@test "stalls prints the stacks by total, what was dropped, and the histogram" {
	write_typical_table
	run -0 run_ctl stalls
	[[ ${lines[0]} == 'total 600 ms, count 40, longest 21 ms on CPU 1 in "1234" (pid 72)' ]]
	[[ ${lines[2]} == '    poll+0x44/0x80 [driver]' ]]
	expect_output '^total 12 ms, count 1, longest 12 ms on CPU 0$' '^ +\[unknown\]' \
		'^Dropped: +count 2, total 25 ms' '^Longest: +310 ms' '<= +20 ms +7 #'
}

@test "the longest stall is printed even if its total is the least" {
	write_table "dropped count=0 total_ms=0
$(printf 'stack count=90 total_ms=%d longest_ms=20 cpu=0 task="a" pid=1\n frequent\n' {1000..1019})
stack count=1 total_ms=900 longest_ms=900 cpu=0 task=\"a\" pid=1
 rare"
	run -0 run_ctl stalls
	expect_output '^    rare$' '^total 1010 ms' '^Stacks: +11 of 21 shown'
	reject_output '^total 1009 ms|^Dropped'
}

@test "the JSON of stalls is typed, and a task's name stays text" {
	write_typical_table
	run_ctl stalls --json | jq -e '[.stacks[].total_ms] == [600, 310, 12]
		and [.stacks[].task] == ["1234", "a\\x22 pid=1;b", ""] and .stacks[1].pid == 71
		and (.stacks[0].frames[0] | .symbol == "spin" and .module == "driver")
		and .stacks[2].frames == [] and .dropped == {count: 2, total_ms: 25}
		and .warn_ms == 10 and .longest_stall_ms == 310 and .near_misses[1].count == 7'
}

@test "folded stacks are outermost first, and their totals are complete" {
	write_typical_table
	run -0 run_ctl stalls --folded
	[[ $output == $'kthread;poll;spin 910\n[unknown] 12\n[dropped] 25' ]]
}

@test "an empty table says whether stalls are being recorded" {
	write_table 'dropped count=0 total_ms=0'
	run -0 run_ctl stalls
	expect_output '^Stacks: +none; recording needs an active kernel.nmiwatch.warn_ms$'
	set_sysctl warn_ms=10
	# This stall ended before warn_ms was set.
	set_attributes longest_stall_ms=310
	run -0 run_ctl stalls
	expect_output '^Stacks: +none; no stall of 10 ms or more has been recorded$' '^Longest: +310 ms'
	run -0 run_ctl stalls --folded
	[[ ! $output ]]
}

@test "a malformed table is an error" {
	local table

	for table in '' $'dropped count=0 total_ms=0\nstack count=x total_ms=1'; do
		write_table "$table"
		run -1 run_ctl stalls
		expect_output 'nmiwatch-stalls has no '
	done
}

@test "stalls --reset asks the module, and takes no other option" {
	local options

	for options in '--reset --json' '--reset --folded' '--json --folded'; do
		# shellcheck disable=SC2086
		run -2 run_ctl stalls $options
	done
	run -2 run_ctl status --reset
	[[ ! $(<"$root/sys/kernel/nmiwatch/reset_stalls") ]]
	run -0 run_ctl stalls --reset
	[[ $(<"$root/sys/kernel/nmiwatch/reset_stalls") == 1 ]]
}

@test "stalls asks for root, for a module with the profiler, and for the module" {
	local option

	write_typical_table
	chmod 0 "$root/proc/driver/nmiwatch-stalls" "$root/sys/kernel/nmiwatch/reset_stalls"
	for option in --json --folded --reset; do
		run -1 run_ctl_unprivileged stalls "$option"
		expect_output 'needs root'
	done
	load_previous_release
	rm "$root/proc/driver/nmiwatch-stalls"
	for option in --json --reset; do
		run -1 run_ctl stalls "$option"
		expect_output 'has no stall profiler'
	done
	unload_module
	run -1 run_ctl stalls
	expect_output 'not loaded'
}

@test "the lowest threshold is twice the longest stall that was, or may have been, there" {
	local row longest_ms missed_ms expected_ms

	for row in '0 11 100' '310 11 700' '350 11 700' '310 1014 2100'; do
		read -r longest_ms missed_ms expected_ms <<<"$row"
		set_attributes "longest_stall_ms=$longest_ms" "max_missed_stall_ms=$missed_ms"
		run -0 run_ctl status
		expect_output "^Resolution: +a stall under $missed_ms ms may have been missed$" \
			"^Supports: +a threshold of $expected_ms ms or more$"
		run_ctl status --json | jq -e ".lowest_threshold_ms == $expected_ms"
	done
}

@test "without scans, or with an older module, no threshold is suggested" {
	set_attributes state=paused max_missed_stall_ms=0
	run -0 run_ctl status
	reject_output '^(Resolution|Supports):'
	run_ctl status --json | jq -e '.lowest_threshold_ms == null and .max_missed_stall_ms == null'
	load_previous_release
	run -0 run_ctl status
	reject_output '^(Longest|Resolution|Supports):'
}
