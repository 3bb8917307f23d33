#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0
# shellcheck disable=SC2154

load mock

@test "the metrics pass promtool, and the histogram is cumulative" {
	set_attributes near_misses/10=5 near_misses/500=2 near_misses/inf=1 \
		near_miss_sum_ms=12345 shadow_lockups=9
	run -0 run_ctl metrics
	promtool check metrics <<<"$output"
	expect_output '^nmiwatch_lockups_total 1$' '^nmiwatch_healthy 1$' '^nmiwatch_threshold_seconds 10$' \
		'^nmiwatch_scans_total 5000000000$' '_bucket\{le="0.2"\} 5$' \
		'_bucket\{le="0.5"\} 7$' '_bucket\{le="\+Inf"\} 8$' '_count 8$' '_sum 12.345$' \
		'^nmiwatch_shadow_lockups_total 9$' '^nmiwatch_stuck_cpus 0$' \
		'^nmiwatch_last_lockup_timestamp_seconds 1799409601$' "^nmiwatch_info.*version=\"$version\""
}

@test "stuck CPUs are counted, and make the host unhealthy" {
	set_attributes stuck_cpus=0,2-4,63
	run -0 run_ctl metrics
	expect_output '^nmiwatch_stuck_cpus 5$' '^nmiwatch_healthy 0$'
}

@test "the unit creates the collector's directory" {
	local command

	while read -r command; do
		PATH=${NMIWATCHCTL%/*}:$PATH TEXTFILE_DIR=$BATS_TEST_TMPDIR/absent/textfiles \
			sh -c "${command/nmiwatchctl/nmiwatchctl --root $root}"
	done < <(sed -En 's/^ExecStart(Pre)?=//p' "$BATS_TEST_DIRNAME/../nmiwatch-metrics.service")
	grep -x 'nmiwatch_loaded 1' "$BATS_TEST_TMPDIR/absent/textfiles/nmiwatch.prom"
}

@test "without the module there are still metrics, and they say so" {
	unload_module
	run -0 --separate-stderr run_ctl metrics
	promtool check metrics <<<"$output"
	expect_output '^nmiwatch_loaded 0$' '^nmiwatch_healthy 0$'
	[[ $stderr == *"not loaded"* ]]
}

@test "--output replaces the file whole or not at all, readable by the collector" {
	local directory=$BATS_TEST_TMPDIR/textfiles

	mkdir "$directory"
	umask 077
	run_ctl metrics --output "$directory/nmiwatch.prom"
	[[ $(stat -c %a "$directory/nmiwatch.prom") == 644 ]]
	set_attributes lockups=2 nmis=bad
	run -1 run_ctl metrics --output "$directory/nmiwatch.prom"
	grep -x 'nmiwatch_lockups_total 1' "$directory/nmiwatch.prom"
	[[ $(ls "$directory") == nmiwatch.prom ]]
}

@test "--output refuses a missing directory, and anything but a file" {
	run -1 run_ctl metrics --output "$BATS_TEST_TMPDIR/absent/nmiwatch.prom"
	expect_output 'cannot write'
	mkfifo "$BATS_TEST_TMPDIR/fifo"
	run -1 run_ctl metrics --output "$BATS_TEST_TMPDIR/fifo"
	[[ -p $BATS_TEST_TMPDIR/fifo ]]
}

@test "the alert rules fire when they should, on metrics that exist" {
	local rules=$BATS_TEST_DIRNAME/../alerts.yml name

	promtool check rules "$rules"
	promtool test rules "$BATS_TEST_DIRNAME/alerts-test.yml"
	run -0 run_ctl metrics
	while read -r name; do
		expect_output "^${name}[ {]"
	done < <(grep -o 'nmiwatch_[a-z_]*' "$rules")
}
