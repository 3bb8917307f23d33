#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Stalls from the kernel's own test modules. NMIWATCH_DETECTOR=stock puts stock to the same test.

# shellcheck source=selftests/lib.sh
source "$(dirname "$0")/lib.sh"

readonly LKDTM=/sys/kernel/debug/provoke-crash/DIRECT

require_module() { modinfo "$1" &> /dev/null || skip "needs the kernel's module $1"; }

start_detector() {
	require_stall
	require_cpus 3
	if [[ ${NMIWATCH_DETECTOR-} == stock ]]; then
		require_stock
		disable_panics
	else
		load_with_threshold
	fi
	# These stalls are slow to emulate, unless another CPU takes long turns.
	start_busy_loop 0
}

expect_headlines() {
	sleep_ms "T / 2"
	expect_log "$HEADLINE" "$1"
	(($1)) || expect_quiet
}

# run_test_lockup HEADLINES PARAMETER...: its load stalls, and then fails on purpose.
run_test_lockup() {
	require_module test_lockup
	start_detector
	(($1)) || begin_quiet_period
	taskset -c "$LAST" modprobe test_lockup "${@:2}" 2> /dev/null
	expect_log 'test_lockup: FINISH'
	expect_headlines "$1"
	(($1)) || end_with_lockup
}

end_with_lockup() {
	set_until_exit_if_present $KERNEL/hardlockup_panic 0
	reset_log
	run_fault irqs-off 1 "4 * T"
	expect_log "$HEADLINE 1"
}

case_test_lockup_irqs_off() { run_test_lockup 1 time_secs=$((4 * T / 1000)) disable_irq=1; }
case_test_lockup_preempt_off() { run_test_lockup 0 time_secs=$((4 * T / 1000)) disable_preempt=1; }
case_test_lockup_softirqs_off() { run_test_lockup 0 time_secs=$((4 * T / 1000)) disable_softirq=1; }

case_test_lockup_touched() {
	run_test_lockup 0 time_nsecs=1000000 iterations=$((4 * T)) disable_irq=1 touch_hardlockup=1
}

# run_rcutorture IRQS_OFF
run_rcutorture() {
	require_module rcutorture
	start_detector
	(($1)) || begin_quiet_period
	modprobe rcutorture stall_cpu=$((5 * T / 1000)) stall_cpu_holdoff=1 stall_cpu_irqsoff="$1" \
		nreaders=1 nfakewriters=0 fwd_progress=0 irqreader=0 shuffle_interval=0 \
		read_exit_burst=0 || fail "cannot load rcutorture"
	sleep_ms "7 * T + 1000"
	expect_log 'rcu_torture_stall.* end'
	rmmod rcutorture
	expect_headlines "$1"
	(($1)) || end_with_lockup
}

case_rcutorture_irqs_off() { run_rcutorture 1; }
case_rcutorture_irqs_on() { run_rcutorture 0; }

# LKDTM's stalls never end, so each needs a boot of its own.
start_lkdtm() {
	require_panic
	require_module lkdtm
	modprobe lkdtm || fail "cannot load lkdtm"
	start_detector
	set_until_exit $KERNEL/hardlockup_panic 1
}

provoke_crash() { taskset -c "$LAST" bash -c "echo $1 > $LKDTM" & }

# test_lkdtm_hard_lockup TYPE: the panic comes on the CPU that spins in LKDTM.
test_lkdtm_hard_lockup() {
	start_lkdtm
	grep -qx "$1" $LKDTM || skip "this LKDTM has no $1"
	expect_panic "lkdtm_$1" "$HEADLINE" 'not syncing: Hard LOCKUP' "RIP: 0010:_*lkdtm_$1"
	provoke_crash "$1"
	sleep_ms "5 * T"
	fail "the kernel did not panic"
}

# test_lkdtm_soft_lockup TYPE...: a soft lockup and no more, until a hard one is injected elsewhere.
test_lkdtm_soft_lockup() {
	local type

	start_lkdtm
	expect_panic "lkdtm_$1" "soft lockup - CPU#$LAST" "$HEADLINE 1" 'not syncing: Hard LOCKUP'
	[[ ! ${NMIWATCH_HOST-} ]] || send_host_request reject "$HEADLINE $LAST"
	pin_shell_to_first_cpu
	# It is set going now, since starting a thread may need the CPU that is about to be lost.
	start_fault irqs-off 1 "4 * T" delay_ms=$((7 * T))
	for type; do
		provoke_crash "$type"
		sleep_ms T
	done
	wait_for_stalls
	fail "the kernel did not panic"
}

case_lkdtm_hardlockup() { test_lkdtm_hard_lockup HARDLOCKUP; }
case_lkdtm_smp_call_lockup() { test_lkdtm_hard_lockup SMP_CALL_LOCKUP; }
case_lkdtm_softlockup() { test_lkdtm_soft_lockup SOFTLOCKUP; }
case_lkdtm_spinlockup() { test_lkdtm_soft_lockup SPINLOCKUP SPINLOCKUP; }

run_cases "$@"
