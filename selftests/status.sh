#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The files in /sys/kernel/nmiwatch and the state line say what is true.

# shellcheck source=selftests/lib.sh
source "$(dirname "$0")/lib.sh"

# expect_state_line STATE REASON PANIC: it is logged once, within 2 s of the change.
expect_state_line() {
	sleep_ms 2000
	expect_log ';nmiwatch: state=' 1
	expect_log ";nmiwatch: state=$1 reason=$2 panic=$3$" 1
	expect_state "$1" "$2"
	reset_log
}

case_state_line() {
	require_panic
	enable_stock_at_exit
	load_with_threshold
	expect_state_line watching enabled no
	write_file $KERNEL/hardlockup_panic 1
	expect_state_line watching enabled "after-$((2 * T))ms"
	write_file $SETTINGS/panic 1
	expect_state_line watching enabled "after-${T}ms"
	write_file $SETTINGS/shadow 1
	expect_state_line shadow kernel.nmiwatch.shadow no
	write_file $KERNEL/watchdog 0
	expect_state_line paused kernel.watchdog no
	write_file $SETTINGS/enabled 0
	expect_state_line disabled kernel.nmiwatch.enabled no

	write_file $SETTINGS/enabled 0
	write_file $SETTINGS/warn_ms 100
	sleep_ms 2000
	reject_log ';nmiwatch: state='
}

case_panic_decision() {
	require_stock
	require_panic
	load_with_threshold
	expect_panic_decision 0 kernel.hardlockup_panic
	set_until_exit $SETTINGS/panic 1
	expect_panic_decision T kernel.nmiwatch.panic
	set_until_exit $SETTINGS/shadow 1
	expect_panic_decision 0 kernel.nmiwatch.shadow
	set_until_exit $SETTINGS/shadow 0
	set_until_exit $SETTINGS/enabled 0
	expect_panic_decision 0 kernel.nmiwatch.enabled
	set_until_exit $SETTINGS/enabled 1
	set_until_exit $SETTINGS/panic auto
	set_until_exit $KERNEL/hardlockup_panic 1
	expect_panic_decision "2 * T" kernel.hardlockup_panic
	set_until_exit $SETTINGS/panic 0
	expect_panic_decision 0 kernel.nmiwatch.panic
	expect_report_without_panic "$LAST" 105
}

case_stock() {
	enable_stock_at_exit
	load_with_threshold
	expect_stock_replaced
	write_file $SETTINGS/shadow 1
	expect_file $STATUS/stock running
	expect_file $STATUS/counter stock
	write_file $SETTINGS/enabled 0
	expect_file $STATUS/stock running
	expect_file $STATUS/threshold_ms 0
	expect_file $STATUS/period_ms 0
	write_file $KERNEL/nmi_watchdog 0
	wait_for_file $STATUS/stock off 2000
	expect_file $STATUS/counter none
	write_file $KERNEL/nmi_watchdog 1
	wait_for_file $STATUS/stock running 2000
	write_file $KERNEL/watchdog_thresh 0
	wait_for_file $STATUS/stock off 2000
	expect_file $STATUS/counter none
}

case_stuck_cpus() {
	require_cpus 2
	pin_shell_to_first_cpu
	load_with_threshold
	expect_file $STATUS/last_lockup_time 0
	start_fault irqs-off "$LAST" "3 * T"
	sleep_ms "T / 2"
	expect_file $STATUS/stuck_cpus ''
	wait_for_file $STATUS/stuck_cpus "$LAST" "2 * T"
	assert "EPOCHSECONDS - $(< $STATUS/last_lockup_time) <= 1" \
		"last_lockup_time is $(< $STATUS/last_lockup_time) at $EPOCHSECONDS"
	wait_for_stalls
	wait_for_file $STATUS/stuck_cpus '' "T / 4"
}

# Each name that the module displays can be chosen, or is refused with ENODEV.
case_available_sources() {
	local source

	load_module
	expect_file $STATUS/available_sources '*hpet-fsb hpet-lint0*pmu*'
	for source in $(< $STATUS/available_sources); do
		write_file $SETTINGS/source auto
		if write_file $SETTINGS/source "$source" 2> "$WORK/error"; then
			expect_file $STATUS/source "$source"
			expect_file "$STATUS/sources/$source" verified
		else
			expect_file "$WORK/error" '*No such device*'
			expect_file $SETTINGS/source auto
			expect_file "$STATUS/sources/$source" '!(verified)'
		fi
	done
}

run_cases "$@"
