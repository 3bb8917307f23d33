#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The interfaces that release 0.1.0 documents, used as its README, manual and man pages show them.

# shellcheck source=selftests/lib.sh
source "$(dirname "$0")/lib.sh"

# expect_exit STATUS COMMAND...: its output is in the file OUTPUT.
expect_exit() {
	"${@:2}" > "$OUTPUT" 2>&1
	assert "$? == $1" "'${*:2}' did not exit with $1: $(< "$OUTPUT")"
}

# expect_lines REGEX...: lines of OUTPUT match these, in this order.
expect_lines() {
	local line

	while (($#)) && IFS= read -r line; do
		[[ ! $line =~ $1 ]] || shift
	done < "$OUTPUT"
	(($# == 0)) || fail "no line matches '$1', in order: $(< "$OUTPUT")"
}

prepare_tools() {
	OUTPUT=$WORK/output
	require_command nmiwatchctl
	require_command sysctl
	require_command jq
	require_stock
	disable_panics
}

case_settings() {
	local setting settings=(enabled=1 threshold_ms=2000 warn_ms=500 panic=0 shadow=1 source=apic)

	prepare_tools
	load_module "${settings[@]}"
	for setting in "${settings[@]}"; do
		expect_file "$SETTINGS/${setting%=*}" "${setting#*=}"
	done
	unload_module
	load_module
	for setting in "${settings[@]}" source=hpet source=auto panic=auto shadow=0 enabled=0; do
		expect_exit 0 sysctl "kernel.nmiwatch.$setting"
		expect_file "$SETTINGS/${setting%=*}" "${setting#*=}"
	done
	expect_file $KERNEL/nmi_watchdog 1
	expect_exit 1 sysctl kernel.nmiwatch.threshold_ms=99
	expect_lines 'Invalid argument'
	expect_log ';nmiwatch: threshold_ms .*100.*600000'
	expect_file $SETTINGS/threshold_ms 2000
	expect_exit 0 modprobe -r nmiwatch
}

case_roll_out() {
	prepare_tools
	require_panic
	echo options nmiwatch shadow=1 > "$WORK/nmiwatch.conf"
	expect_exit 0 modprobe --config "$WORK/nmiwatch.conf" nmiwatch
	expect_exit 0 nmiwatchctl selftest
	expect_exit 0 nmiwatchctl status
	expect_file $STATUS/state shadow
	expect_file $KERNEL/nmi_watchdog 1

	expect_exit 0 sysctl kernel.nmiwatch.panic=0 kernel.nmiwatch.shadow=0
	expect_file $STATUS/state watching
	expect_file $STATUS/source '@(hpet-fsb|hpet-lint0|pmu)'
	expect_file $KERNEL/nmi_watchdog 0
	expect_exit 0 nmiwatchctl check

	expect_exit 0 sysctl kernel.hardlockup_panic=1 kernel.nmiwatch.panic=auto
	expect_exit 0 nmiwatchctl status
	expect_lines 'kernel\.hardlockup_panic'

	expect_exit 0 sysctl kernel.nmiwatch.enabled=0
	expect_file $KERNEL/nmi_watchdog 1
	expect_exit 1 nmiwatchctl check
	expect_lines '^problem: ' '^fix: '
}

case_report() {
	local keys="cpu=$LAST verdict=irqs-off stuck_ms=[0-9]+ rcu=(stalled|advancing|idle)"
	local event metric

	keys+=' task="worker" pid=[0-9]+ function=inject_spin\+0x[0-9a-f]+/0x[0-9a-f]+'
	keys+=' samples=(loop|one-instruction) action=report( |$)'
	prepare_tools
	require_cpus 2
	load_with_threshold warn_ms=$((T / 2))
	expect_lockup_report irqs-off "$LAST" 105 irqs-off name=worker
	expect_file $STATUS/warnings 1
	for event in suspect warning lockup recovery; do
		[[ -d /sys/kernel/tracing/events/nmiwatch/nmiwatch_$event ]] ||
			fail "no tracepoint nmiwatch:nmiwatch_$event"
	done

	expect_exit 0 cat $INCIDENTS
	expect_lines "$HEADLINE $LAST$" "^nmiwatch: lockup $keys"
	expect_exit 0 nmiwatchctl incidents
	expect_lines "watchdog: .*$HEADLINE $LAST$" "^nmiwatch: lockup $keys" \
		"^nmiwatch: stack cpus=$LAST role=stuck$" \
		"^nmiwatch: recovered cpu=$LAST stuck_ms=[0-9]+$"
	# vmcore-incidents.py finds the record by this symbol.
	grep -q ' nmiwatch_incidents[[:space:]]*\[nmiwatch\]' /proc/kallsyms ||
		fail "the module has no symbol nmiwatch_incidents"

	# Every metric and label that alerts.yml uses.
	expect_exit 0 nmiwatchctl metrics
	for metric in 'lockups_total 1$' 'not_running_total 0$' 'healthy 1$' 'loaded 1$' \
		'info\{.*state="watching"' 'info\{.*counter="(none|nmiwatch)"'; do
		expect_lines "^nmiwatch_$metric"
	done
}

# expect_status_json OPTION CONDITION
expect_status_json() {
	nmiwatchctl status "$1" > "$OUTPUT" 2> /dev/null
	jq -e "$2" "$OUTPUT" > /dev/null || fail "not true: $2: $(< "$OUTPUT")"
}

case_commands() {
	local option

	prepare_tools
	expect_exit 1 nmiwatchctl status
	expect_status_json --json '. == {loaded: false}'
	expect_exit 1 nmiwatchctl check
	expect_exit 0 nmiwatchctl metrics
	expect_lines '^nmiwatch_loaded 0$'

	load_module
	expect_exit 0 nmiwatchctl status --json
	for option in -j --json; do
		expect_status_json $option '.loaded == true and (.near_misses | length) > 0'
	done
	for option in -o --output; do
		expect_exit 0 nmiwatchctl metrics $option "$WORK/nmiwatch$option.prom"
		expect_file "$OUTPUT" ''
		expect_file "$WORK/nmiwatch$option.prom" '*nmiwatch_loaded 1*'
	done
	for option in -h --help -V --version report; do
		expect_exit 0 nmiwatchctl $option
		expect_lines .
	done
	expect_exit 0 nmiwatchctl --root / check
	expect_exit 2 nmiwatchctl no-such-command
}

run_cases "$@"
