#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The cross-check against RCU: each value of rcu=, and the verdicts that RCU decides.

# shellcheck source=selftests/lib.sh
source "$(dirname "$0")/lib.sh"

# One grace period follows another, for as long as no CPU blocks them.
load_with_grace_periods() {
	require_cpus 3
	pin_shell_to_first_cpu
	pin_rcu_thread "${CPUS[1]}"
	load_with_threshold
	start_fault rcu-sync "${CPUS[1]}" 3600000
}

# expect_rcu_state VERDICT STATE
expect_rcu_state() {
	expect_log ";nmiwatch: lockup cpu=$LAST " 1
	[[ ${FOUND[0]} == *" verdict=$1 "*" rcu=$2 "* ]] ||
		fail "expected verdict=$1 and rcu=$2: ${FOUND[0]#*;}"
}

# retry_if_rcu_stalled VERDICT: other work in the kernel can start or block a grace period.
retry_if_rcu_stalled() {
	search_log ";nmiwatch: lockup cpu=$LAST verdict=$1 .* rcu=stalled "
	((${#FOUND[@]} == 0)) || { print_diagnostic "unexpected rcu=stalled"; exit $EXIT_RETRY; }
}

case_stalled() {
	load_with_grace_periods
	expect_lockup_report irqs-off "$LAST" 105
	expect_rcu_state irqs-off stalled
}

# RCU does not wait for a CPU in the idle path.
case_advancing() {
	load_with_grace_periods
	expect_lockup_report idle "$LAST" 160
	retry_if_rcu_stalled irqs-off
	expect_rcu_state irqs-off advancing
}

case_idle() {
	require_cpus 2
	require_icount_mode
	load_with_threshold
	load_injector
	reset_log
	set_stall_duration 105
	# RCU defers lazy callbacks for up to 10 s.
	start_fault irqs-off "$LAST" "$STALL_MS" delay_ms=15000
	wait_for_stalls
	sleep_ms "T / 4"
	expect_reports "$LAST" 105 irqs-off
	retry_if_rcu_stalled irqs-off
	expect_rcu_state irqs-off idle
}

case_no_response() {
	! is_guest || skip "a guest cannot tell this from a vCPU that is not running"
	load_with_grace_periods
	expect_lockup_report nmi "$LAST" 105 no-response
	expect_rcu_state no-response stalled
}

# On bare metal, only RCU tells whether a CPU that answers nothing was running the kernel.
deschedule_last_cpu() {
	send_host_request freeze-cpu "$LAST" "$((2 * T))e-3"
	stop_stalls
	sleep_ms "T / 2"
}

prepare_deschedule() {
	require_host
	! is_guest || skip "in a guest the verdict is always not-running"
	load_with_grace_periods
}

case_unresponsive_in_kernel() {
	prepare_deschedule
	start_busy_loop "$LAST"
	deschedule_last_cpu
	expect_rcu_state no-response stalled
	expect_log "$HEADLINE $LAST" 1
	# If it was stopped with a lock held, its waiters are lockups too.
	search_log ";nmiwatch: lockup .* waits_for="
	expect_file $STATUS/lockups $((1 + ${#FOUND[@]}))
}

case_unresponsive_in_idle() {
	prepare_deschedule
	# Work left from the load could wait for that CPU with preemption off, and so block RCU.
	sleep_ms "2 * T"
	# Guest time races ahead while the host answers; a busy CPU holds it back.
	start_busy_loop "${CPUS[0]}"
	deschedule_last_cpu
	retry_if_rcu_stalled '(not-running|no-response)'
	expect_rcu_state not-running advancing
	reject_log "$HEADLINE"
	expect_file $STATUS/lockups 0
	expect_file $STATUS/not_running 1
}

run_cases "$@"
