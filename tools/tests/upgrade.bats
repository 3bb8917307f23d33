#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0
# shellcheck disable=SC2154

# After an upgrade, the module of the previous release is still running.

load mock

@test "every command works, and check notes the version" {
	local command

	load_previous_release
	write_file /proc/driver/nmiwatch-incidents 'incident 1 at 2027-01-08T12:00:00'
	for command in status selftest incidents report; do
		run -0 run_ctl "$command"
	done
	run -0 run_ctl check
	expect_output '^ok: watching' "^note: the loaded module is version 0.1.0, and nmiwatchctl is $version"
	run_ctl status --json | jq -e '.loaded and (.near_misses | length) == 11
		and .version == "0.1.0" and .stuck_cpus == null and .sources == {}'
	run_ctl incidents --json | jq -e '.incidents[0].time == "2027-01-08T12:00:00Z"'
}

@test "a metric that the module lacks is absent, not 0" {
	load_previous_release
	run -0 run_ctl metrics
	promtool check metrics <<<"$output"
	expect_output '^nmiwatch_lockups_total 1$' '^nmiwatch_healthy 1$'
	reject_output 'stuck_cpus|shadow_lockups|last_lockup|seconds_sum'
}

@test "without state_reason, a pause is not attributed to one setting" {
	load_previous_release
	set_attributes state=paused
	run -1 run_ctl check
	expect_output '^problem: paused by kernel.watchdog or by kernel.watchdog_cpumask$'
	run -0 run_ctl status
	expect_output '^Panic: +no$'
	write_file /proc/sys/kernel/watchdog_thresh 0
	run -1 run_ctl check
	expect_output '^fix: sysctl kernel.watchdog_thresh=10$'
}
