#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Restoring the stock watchdog is confirmed. While it has no counter, the module keeps detecting.

# shellcheck source=selftests/lib.sh
source "$(dirname "$0")/lib.sh"

# Pinned events take the counter that the module has freed, on every CPU but the first.
load_and_fill_pmu() {
	require_cpus 3
	enable_stock_at_exit
	load_with_threshold
	require_source 'hpet-*'
	FILLED=${CPUS[1]}-$LAST
	at_exit release_pmu
	run_fault pmu-fill "$FILLED" 1
	assert "COUNT[LAST] > 0" "no pinned event got a counter"
}

release_pmu() { run_fault pmu-release "$FILLED" 1; }

expect_restoring() {
	expect_file $STATUS/stock restoring
	expect_log "^4,.*;nmiwatch: the stock watchdog has no PMU counter on CPUs $FILLED; retrying$" 1
}

case_disable_with_full_pmu() {
	load_and_fill_pmu
	write_file $SETTINGS/enabled 0
	expect_lockup_report irqs-off "$LAST" 105
	expect_state watching stock-not-restored
	expect_file $STATUS/stock restoring

	# Whichever detector has the job just after the events end must report.
	release_pmu
	reset_log
	run_fault irqs-off "$LAST" "4 * T"
	expect_log "$HEADLINE $LAST"

	wait_for_file $STATUS/stock running 30000
	expect_state disabled kernel.nmiwatch.enabled
	expect_stock_detection
}

case_shadow_with_full_pmu() {
	load_and_fill_pmu
	write_file $SETTINGS/shadow 1
	# Retries add no line.
	sleep_ms "3 * T"
	expect_restoring
	release_pmu
	wait_for_file $STATUS/stock running 30000
	expect_file $STATUS/counter stock
	expect_stock_detection
}

case_unload_with_full_pmu() {
	local repair='write 0 and then 1 to kernel.nmi_watchdog once a PMU counter is free'

	load_and_fill_pmu
	unload_module
	expect_log "^3,.*;nmiwatch: the stock watchdog is not running: $repair$" 1
	release_pmu
	write_file $KERNEL/nmi_watchdog 0
	write_file $KERNEL/nmi_watchdog 1
	expect_stock_detection
}

run_cases "$@"
