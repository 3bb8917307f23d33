#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The stock watchdog's settings mean the same before the load, after it, and across a reload.

# shellcheck source=selftests/lib.sh
source "$(dirname "$0")/lib.sh"

# Loads as on a host that sets kernel.hardlockup_panic=1.
load_with_stock_panic() {
	load_with_threshold
	begin_quiet_period
}

reload_module() {
	unload_module
	load_module
}

case_threshold_follows() {
	require_file $KERNEL/watchdog_thresh
	load_with_threshold
	T=3000
	set_until_exit $KERNEL/watchdog_thresh 3
	expect_detection
	T=1500
	set_until_exit $SETTINGS/threshold_ms $T
	expect_detection
}

case_cpumask_follows() {
	require_cpus 3
	require_file $KERNEL/watchdog_cpumask
	load_with_threshold
	begin_quiet_period
	set_until_exit $KERNEL/watchdog_cpumask "${CPUS[0]}"
	wait_for_file $STATUS/cpus "${CPUS[0]}" 2000
	expect_report_without_panic "$LAST" 125
	set_until_exit $KERNEL/watchdog_cpumask "$ONLINE"
	wait_for_file $STATUS/cpus "$ONLINE" 2000
	reset_log
	end_quiet_period
}

# Up to 6.12, reading these sysctls makes their effective state the user's choice.
case_soft_watchdog_off() {
	require_stock
	require_command sysctl
	set_until_exit $KERNEL/soft_watchdog 0
	load_with_threshold
	sysctl -a &> /dev/null
	expect_detection
	unload_module
	expect_file $KERNEL/nmi_watchdog 1
	expect_file $KERNEL/watchdog 1
	expect_stock_detection
}

case_panic_cleared_late() {
	require_panic
	require_cpus 2
	require_file $KERNEL/hardlockup_panic
	pin_shell_to_first_cpu
	load_with_threshold
	set_until_exit $KERNEL/hardlockup_panic 1
	start_fault irqs-off "$LAST" "T * 5 / 2"
	# After the report, and before the panic.
	sleep_ms "T * 3 / 2"
	set_until_exit $KERNEL/hardlockup_panic 0
	wait_for_stalls
	sleep_ms "T / 4"
	expect_reports "$LAST" 105 irqs-off
}


# expect_paused REASON: even a stall beyond 2 T gets no report.
expect_paused() {
	expect_state paused "$1"
	expect_panic_decision 0 "$1"
	expect_file $STATUS/threshold_ms 0
	expect_file $STATUS/counter none
	run_fault irqs-off "$LAST" "T * 5 / 2"
	expect_quiet
}

# test_pause SYSCTL VALUE before_load|after_load
test_pause() {
	local previous

	enable_stock_at_exit
	enable_suspend_test_mode
	disable_panics
	previous=$(< "$KERNEL/$1")
	begin_quiet_period
	[[ $3 == before_load ]] || load_module
	write_file "$KERNEL/$1" "$2"
	[[ $3 == after_load ]] || load_module
	expect_paused "kernel.$1"
	run_suspend_cycle
	expect_state paused "kernel.$1"
	unload_module
	expect_file "$KERNEL/$1" "$2"
	load_module
	expect_state paused "kernel.$1"

	write_file "$KERNEL/$1" "$previous"
	expect_state watching enabled
	expect_stock_replaced
	end_quiet_period
	expect_file $STATUS/source '!(apic)'
	unload_module
	expect_file $KERNEL/nmi_watchdog 1
}

case_watchdog_off_before_load() { test_pause watchdog 0 before_load; }
case_watchdog_off_after_load() { test_pause watchdog 0 after_load; }
case_thresh_zero_before_load() { test_pause watchdog_thresh 0 before_load; }
case_thresh_zero_after_load() { test_pause watchdog_thresh 0 after_load; }

case_boot_nowatchdog() {
	require_boot_option nowatchdog
	disable_panics
	begin_quiet_period
	load_module
	expect_paused kernel.watchdog
	unload_module
	expect_file $KERNEL/watchdog 0
	load_module
	at_exit write_file $KERNEL/watchdog 0
	write_file $KERNEL/watchdog 1
	expect_state watching enabled
	end_quiet_period
}

expect_stock_off() {
	wait_for_file $STATUS/would_panic 0 2000
	expect_panic_decision 0 kernel.nmi_watchdog
	expect_state watching enabled
	expect_file $STATUS/stock off
	wait_for_file $STATUS/counter none 2000
}

# The module is loaded, and the operator has turned stock off.
test_stock_stays_off() {
	expect_stock_off
	expect_report_without_panic "$LAST" 105
	run_suspend_cycle
	expect_stock_off
	write_file $SETTINGS/enabled 0
	expect_file $KERNEL/nmi_watchdog 0
	write_file $SETTINGS/enabled 1
	unload_module
	expect_file $KERNEL/nmi_watchdog 0
	load_module
	expect_stock_off

	write_file $KERNEL/nmi_watchdog 1
	expect_stock_replaced
	expect_panic_decision "2 * T" kernel.hardlockup_panic
	expect_file $STATUS/source '!(apic)'
	write_file $KERNEL/hardlockup_panic 0
	unload_module
	expect_file $KERNEL/nmi_watchdog 1
}

case_nmi_watchdog_off_before_load() {
	require_panic
	enable_stock_at_exit
	enable_suspend_test_mode
	write_file $KERNEL/nmi_watchdog 0
	load_with_stock_panic
	test_stock_stays_off
}

case_nmi_watchdog_off_after_load() {
	local writer

	read -r writer < /proc/self/comm
	writer="written by \"$writer\" \(pid $BASHPID\)"
	require_panic
	enable_stock_at_exit
	enable_suspend_test_mode
	load_with_stock_panic
	write_file $KERNEL/nmi_watchdog 0
	expect_stock_off
	expect_log ";nmiwatch: kernel.nmi_watchdog=0 $writer: panic=auto does not panic until 1 is" 1
	test_stock_stays_off
}

# The kernel refuses each of these writes, so none is the operator's setting.
case_refused_writes() {
	local text

	require_panic
	load_with_stock_panic
	for text in '0\0' '0\r' '+0' '0x' 2; do
		# shellcheck disable=SC2059
		! printf "$text" 2> /dev/null > $KERNEL/nmi_watchdog || fail "the kernel took '$text'"
		expect_file $STATUS/would_panic 1
	done
	unload_module
	expect_file $KERNEL/nmi_watchdog 1
}

case_boot_nmi_watchdog_off() {
	require_panic
	require_boot_option nmi_watchdog=0
	enable_suspend_test_mode
	at_exit write_file $KERNEL/nmi_watchdog 0
	load_with_stock_panic
	test_stock_stays_off
}

# As "sysctl --system" does on a host whose sysctl.d enables stock.
case_nmi_watchdog_on_after_load() {
	require_command sysctl
	enable_stock_at_exit
	load_with_threshold
	printf 'kernel.%s = 1\n' watchdog nmi_watchdog soft_watchdog > "$WORK/watchdog.conf"
	for _ in 1 2; do
		sysctl -q -p "$WORK/watchdog.conf" || fail "sysctl failed"
		expect_stock_replaced
	done
	# Stock would add a headline of its own within 3 T.
	expect_lockup_report irqs-off "$LAST" 105 irqs-off ms=$((3 * T))
	unload_module
	expect_file $KERNEL/nmi_watchdog 1
}

# As a profiler does to get the counter, and afterwards.
case_profiler_toggles_stock() {
	enable_stock_at_exit
	load_with_threshold
	write_file $KERNEL/nmi_watchdog 0
	expect_detection
	write_file $KERNEL/nmi_watchdog 1
	expect_stock_replaced
	expect_state watching enabled
	expect_detection
	expect_all_cpu_detection
	unload_module
	expect_file $KERNEL/nmi_watchdog 1
}

# The kernel keeps the bits of CPUs that cannot exist, and prints them.
case_cpumask_beyond_possible() {
	local mask

	require_cpus 4
	require_stock
	[[ $(< $CPU_DIR/possible) == 0-?([1-5])[0-9] ]] || skip "needs at most 60 possible CPUs"
	(($(< $CPU_DIR/kernel_max) >= 255)) || skip "needs CONFIG_NR_CPUS of at least 256"
	set_until_exit $KERNEL/watchdog_cpumask 0-1,64-65
	load_with_stock_panic
	expect_file $STATUS/cpus 0-1
	expect_report_without_panic "$LAST" 125

	# As text, this is longer than any list of the possible CPUs.
	write_file $KERNEL/watchdog_cpumask "0,2,$(seq -s , 64 2 254)"
	wait_for_file $STATUS/cpus 0,2 2000
	for mask in 64-65 ''; do
		write_file $KERNEL/watchdog_cpumask "$mask"
		expect_state paused kernel.watchdog_cpumask
		reload_module
		expect_state paused kernel.watchdog_cpumask
		write_file $KERNEL/watchdog_cpumask "$ONLINE"
		expect_state watching enabled
	done
	reset_log
	end_quiet_period
}

# With hardlockup_panic=1, stock may spare any stall that is shorter than 2 T.
case_no_panic_before_2t() {
	require_cpus 2
	require_stock
	require_panic
	require_icount_mode
	load_with_stock_panic
	expect_lockup_report irqs-off "$LAST" 105 irqs-off ms=$((T * 11 / 10))
	expect_log ' action=report' 1
	expect_lockup_report irqs-off "$LAST" 105 irqs-off touch_ms="$T" ms=$((T + T * 18 / 10))
	expect_log ' action=report' 1
	expect_lockup_report irqs-off "$ONLINE" 125 irqs-off ms=$((T * 19 / 10))
	reject_log ' action=panic'

	# Two stalls of one CPU do not add up.
	reset_log
	run_fault irqs-off "$LAST" "T * 3 / 2" repeat=2 gap_ms=2
	sleep_ms "T / 4"
	expect_log ";nmiwatch: lockup cpu=$LAST .* action=report" 2
	expect_panic_decision "2 * T" kernel.hardlockup_panic
}

run_cases "$@"
