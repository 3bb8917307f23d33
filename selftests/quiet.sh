#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# What must raise no alarm. Each case ends with a lockup that must be reported.

# shellcheck source=selftests/lib.sh
source "$(dirname "$0")/lib.sh"

# The least that any machine and any boot option must pass.
case_ordinary() {
	load_with_threshold
	begin_quiet_period
	sleep_ms "5 * T"
	start_busy_loop "$ONLINE"
	sleep_ms "3 * T"
	end_quiet_period
	expect_all_cpu_detection
}

test_almost_stuck() {
	require_icount_mode
	load_with_threshold
	begin_quiet_period
	run_fault irqs-off "$LAST" "T * 9 / 10" repeat=10 gap_ms=2
	run_fault irqs-off "$(< $STATUS/scanner_cpu)" "T * 9 / 10" repeat=10 gap_ms=2
	run_fault irqs-off "$ONLINE" "T * 9 / 10" repeat=10 gap_ms=2
	end_quiet_period
}

case_almost_stuck() { test_almost_stuck; }
case_almost_stuck_100ms() { T=100; test_almost_stuck; }

# The stall is long enough for RCU to warn of it.
test_irqs_on() {
	T=2000
	set_until_exit /sys/module/rcupdate/parameters/rcu_cpu_stall_timeout 3
	load_with_threshold
	begin_quiet_period
	run_rcu_stall "$1" "3 * T"
	expect_quiet
	((${#CPUS[@]} == 1)) || expect_rcu_warning 'rcu: INFO: .* stall'
	end_quiet_period
}

case_rcu_reader() { test_irqs_on rcu-reader; }
case_preemption_off() { test_irqs_on preempt-off; }

case_touched() {
	load_with_threshold
	begin_quiet_period
	run_fault irqs-off "$LAST" "3 * T" touch_ms=$((3 * T))
	run_fault irqs-off "$ONLINE" "3 * T" touch_ms=$((3 * T))
	end_quiet_period
}

case_slow_console() {
	has_synchronous_console || skip "no serial console that prints in place"
	load_with_threshold
	begin_quiet_period
	run_fault print "$LAST" "3 * T"
	end_quiet_period
}

case_sysrq_t() {
	require_file $KERNEL/sysrq
	set_until_exit $KERNEL/sysrq 1
	load_with_threshold
	begin_quiet_period
	run_fault sysrq-t "$LAST" 1
	print_diagnostic "${COUNT[LAST]} tasks took $(((ENDED[LAST] - BEGAN[LAST]) / 1000)) ms"
	! can_measure_latency || assert "ENDED[LAST] - BEGAN[LAST] > 2000 * T" "sysrq-t took less than 2 T"
	expect_file $STATUS/lockups 0
	end_quiet_period
}

case_kgdb() {
	load_with_threshold
	begin_quiet_period
	run_fault kgdb "$LAST" "3 * T"
	run_fault kgdb "${CPUS[0]}" "3 * T"
	end_quiet_period
	expect_all_cpu_detection
}

# With CONFIG_KGDB_LOW_LEVEL_TRAP, a kprobe's breakpoint would stop the host in the debugger.
case_kgdboc() {
	require_host
	require_file /sys/module/kgdboc/parameters/kgdboc
	set_until_exit /sys/module/kgdboc/parameters/kgdboc ttyS0
	load_with_threshold
	expect_file $STATUS/touch_tracking flag
	begin_quiet_period
	run_fault irqs-off "$LAST" "3 * T" touch_ms=$((3 * T))
	end_quiet_period
}

test_vm_pause() {
	require_host
	load_with_threshold panic=1
	begin_quiet_period
	set_round_count 20
	while ((ROUND_COUNT--)); do
		((ROUND_COUNT % 2)) || start_busy_loop "$LAST"
		send_host_request "$1" "$((6 * T))e-3"
		sleep_ms "T / 4 + RANDOM % (T / 4)"
		stop_stalls
	done
	set_until_exit $SETTINGS/panic 0
	end_quiet_period
	expect_all_cpu_detection
}

case_paused_by_monitor() { T=500; test_vm_pause pause-qmp; }

case_paused_by_signal() {
	! is_icount_mode || skip "in icount mode the clock stops during a pause"
	T=1000
	test_vm_pause pause-signal
}

deschedule_last_cpu() {
	send_host_request freeze-cpu "$LAST" "$((3 * T))e-3"
	stop_stalls
	sleep_ms "T / 2"
	expect_log ";nmiwatch: lockup cpu=$LAST verdict=not-running .* action=report" 1
	expect_log ";nmiwatch: recovered cpu=$LAST " 1
	reject_log "$HEADLINE $LAST"
	expect_file $STATUS/not_running 1
}

expect_detection_after_resume() {
	set_until_exit $SETTINGS/panic 0
	expect_detection
}

prepare_deschedule() {
	require_host
	require_cpus 3
	is_guest || skip "not a guest"
	pin_shell_to_first_cpu
	load_with_threshold panic=1
	begin_quiet_period
}

case_descheduled_vcpu() {
	prepare_deschedule
	start_busy_loop "$LAST"
	deschedule_last_cpu
	expect_detection_after_resume
}

case_descheduled_lock_holder() {
	prepare_deschedule
	! is_icount_mode || skip "in icount mode the host answers at an arbitrary guest time"
	# Work left from the load could hold this shell up until the lock is free again.
	sleep_ms T
	start_fault lock-irqs-on "${CPUS[1]}-$LAST" "T * 3 / 4" holder="$LAST"
	sleep_ms "T / 8"
	deschedule_last_cpu
	expect_log ";nmiwatch: lockup cpu=${CPUS[1]} .* function=[a-z_]*spin_lock.* action=report" 1
	expect_detection_after_resume
}

shift_date() { date -s "@$((EPOCHSECONDS + $1))" > /dev/null; }

case_date_jumps() {
	local seconds

	# A jump back and forth loses a second or so.
	require_host
	load_with_threshold
	begin_quiet_period
	for seconds in 86400 -86400 30 -30; do
		shift_date $seconds || fail "cannot set the date"
		sleep_ms "2 * T"
	done
	end_quiet_period
}

case_clocksource_switch() {
	local first name

	first=$(< $CLOCKSOURCE/current_clocksource)
	load_with_threshold
	begin_quiet_period
	for name in $(< $CLOCKSOURCE/available_clocksource) "$first"; do
		set_until_exit $CLOCKSOURCE/current_clocksource "$name"
		sleep_ms "2 * T"
	done
	end_quiet_period
	expect_all_cpu_detection
}

case_perf_record() {
	local perf

	require_stock
	require_command perf
	load_with_threshold
	begin_quiet_period
	perf record -q -a -e cycles -F 1000 --no-bpf-event --synth=no -B -N -o /dev/null &
	perf=$!
	at_exit kill_job $perf
	until read_interrupts PMI; ((INTERRUPTS[LAST] > 100)); do
		kill -0 $perf || fail "perf ended"
		start_fault busy "$LAST" "T / 2"
		sleep_ms T
	done
	start_busy_loop "$ONLINE"
	sleep_ms "3 * T"
	end_quiet_period
	expect_all_cpu_detection
	kill -0 $perf || fail "perf ended"
}

case_external_nmis() {
	local i

	require_host
	load_with_threshold
	begin_quiet_period
	start_fault claim-nmis "$LAST" 4000000000
	sleep_ms 100
	set_round_count 1000
	# One at a time, or two might merge before the kernel sees either.
	for ((i = 0; i < ROUND_COUNT; i++)); do
		send_host_request nmi 1
	done
	stop_stalls
	wait_for_stalls
	assert "COUNT[LAST] == ROUND_COUNT" "${COUNT[LAST]} of $ROUND_COUNT NMIs reached the kernel's handling"
	end_quiet_period
}

run_cases "$@"
