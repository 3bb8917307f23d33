#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Lockups that must be reported, in time, and on the right CPU.

# shellcheck source=selftests/lib.sh
source "$(dirname "$0")/lib.sh"

readonly RCU=/sys/module/rcupdate/parameters

case_one_cpu() {
	local cpu

	require_cpus 2
	load_with_threshold
	for cpu in "${CPUS[0]}" "$LAST" scanner_cpu nmi_timer_cpu; do
		[[ $cpu != *_cpu ]] || cpu=$(< "$STATUS/$cpu")
		((cpu >= 0)) || continue
		expect_lockup_report irqs-off "$cpu" 105
		expect_log ";nmiwatch: stack cpus=$cpu " 1
		expect_log ';RIP: (0010|e030):inject_spin\+' 1
		expect_log ';Call Trace:' 1
		expect_log '; stall_thread\+' 1
	done
}

case_every_cpu() {
	load_with_threshold
	require_source '!(apic)'
	set_round_count 3
	while ((ROUND_COUNT--)); do
		expect_lockup_report irqs-off "$ONLINE" 125
		expect_log ';RIP: (0010|e030):inject_spin\+'
	done
}

case_all_but_one() {
	local healthy_index stuck

	require_cpus 2
	load_with_threshold source=apic
	for healthy_index in 0 $((${#CPUS[@]} - 1)); do
		stuck="${CPUS[*]:0:healthy_index} ${CPUS[*]:healthy_index+1}"
		read -ra stuck <<< "$stuck"
		expect_lockup_report irqs-off "$(IFS=,; echo "${stuck[*]}")" 125
	done
}

case_halt() {
	require_cpus 2
	load_with_threshold
	expect_lockup_report halt "$LAST" 105
	expect_log ' function=(inject_halt|xen_hypercall_\w+)\+.* samples=one-instruction '
	expect_lockup_report halt "$(< $STATUS/scanner_cpu)" 105
}

test_random_phases() {
	require_cpus 2
	load_with_threshold
	set_round_count "$1"
	while ((ROUND_COUNT--)); do
		expect_lockup_report irqs-off "${CPUS[RANDOM % ${#CPUS[@]}]}" 105
	done
	expect_all_cpu_detection
}

case_default_threshold() {
	T=10000
	test_random_phases 4
}

case_smallest_threshold() {
	require_icount_mode
	T=100
	test_random_phases 8
}

case_inside_nmi() {
	local cpu

	require_cpus 2
	! is_guest || skip "a guest cannot tell this from a vCPU that is not running"
	load_with_threshold
	for cpu in "$LAST" "$(< $STATUS/nmi_timer_cpu)"; do
		((cpu < 0)) || expect_lockup_report nmi "$cpu" 105 no-response
	done
	expect_all_cpu_detection
}

# expect_kind_detection KIND PERCENT VERDICT: on an ordinary CPU, then on the scanner.
expect_kind_detection() {
	expect_lockup_report "$1" "$LAST" "$2" "$3"
	expect_lockup_report "$1" "$(< $STATUS/scanner_cpu)" "$2" "$3"
}

test_stall_kind() {
	require_cpus 2
	load_with_threshold
	expect_kind_detection "$@"
}

case_inside_idle() { test_stall_kind idle 160 irqs-off; }
case_inside_timer() { test_stall_kind hrtimer 125 irqs-off; }
case_timer_masked() { test_stall_kind timer-masked 105 timer-dead; }
case_irq_work_storm() { test_stall_kind irq-work 105 timer-dead; }
case_vectors_blocked() { test_stall_kind blocked 105 irqs-blocked; }
case_after_overrun() { test_stall_kind after-overrun 105 irqs-off; }
case_holding_console_lock() { test_stall_kind console-lock 105 irqs-off; }
case_holding_port_lock() { WAITERS=1 test_stall_kind port-lock 105 irqs-off; }
# The injector takes this lock inside a timer callback.
case_holding_rq_lock() { WAITERS=1 test_stall_kind rq-lock 125 irqs-off; }

# Every CPU has IRQs off, so the NMI timer scans. With the source pmu, each scan is up to T/40 late.
case_stop_machine() {
	local percent=105

	require_cpus 2
	load_with_threshold
	[[ $(< $STATUS/source) != pmu ]] || percent=110
	ALL_IRQS_OFF=1 expect_kind_detection stop-machine $percent irqs-off
}

case_touched() {
	require_cpus 2
	load_with_threshold
	set_stall_duration 105
	run_fault irqs-off "$LAST" "3 * T + STALL_MS" touch_ms=$((3 * T))
	sleep_ms "T / 4"
	assert "TOUCHED[LAST] > BEGAN[LAST]" "the injector did not touch"
	expect_reports "$LAST" 105 irqs-off
}

# Inside a kprobe's handler no other kprobe fires, and the UART touches the watchdog.
case_beside_kprobe_handler() {
	require_cpus 3
	load_with_threshold
	start_fault kprobe-log "${CPUS[1]}" 3600000 gap_ms=$((T / 2))
	expect_lockup_report irqs-off "$LAST" 105 irqs-off ms=$((3 * T))
	stop_stalls
	expect_log ';inject: line '
}

# test_beside_touches KIND [OPTION]: one CPU's touches exempt that CPU, and no other.
test_beside_touches() {
	require_cpus 3
	pin_shell_to_first_cpu
	load_with_threshold
	start_fault "$1" "${CPUS[1]}" "3 * T" "${@:2}"
	run_fault irqs-off "$LAST" "2 * T"
	sleep_ms "T / 4"
	expect_reports "$LAST" 125 irqs-off
}

case_beside_touches() { test_beside_touches irqs-off touch_ms=$((3 * T)); }
case_beside_touches_in_kprobe() { test_beside_touches kprobe-print; }

case_rcu_warnings_suppressed() {
	require_file $RCU/rcu_cpu_stall_suppress
	set_until_exit $RCU/rcu_cpu_stall_suppress 1
	load_with_threshold
	expect_detection
}

# RCU's backtrace NMI touches the watchdog on the stuck CPU, at 21 s and again at 84 s.
test_rcu_backtraces() {
	require_cpus 2
	require_icount_mode
	set_until_exit $RCU/rcu_cpu_stall_timeout 21
	T=90000
	load_with_threshold
	set_stall_duration 105
	reset_log
	run_rcu_stall irqs-off "$STALL_MS"
	sleep_ms "T / 4"
	expect_reports "$LAST" 105 irqs-off
	expect_rcu_warning "NMI backtrace for cpu $LAST"
}

case_rcu_backtraces() { test_rcu_backtraces; }

case_rcu_backtraces_slow_probes() {
	require_file /proc/sys/debug/kprobes-optimization
	set_until_exit /proc/sys/debug/kprobes-optimization 0
	test_rcu_backtraces
}

run_cases "$@"
