#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Suspend and hotplug complete beside a CPU that runs no ordinary task, as without the module.

# shellcheck source=selftests/lib.sh
source "$(dirname "$0")/lib.sh"

readonly TIMEOUT_MS=3000

# After a load or an unload, the kernel's optimizer holds the hotplug lock and text_mutex.
wait_for_kprobe_optimizer() { sleep_ms 3000; }

prepare_blocking_test() {
	require_cpus 4
	require_stock
	disable_panics
	load_injector
	pin_rcu_thread "${CPUS[0]}"
	wait_for_kprobe_optimizer
}

# test_operation CPU COMMAND...: the run without the module is the control.
test_operation() {
	start_fifo_loop "$1"
	expect_completion $TIMEOUT_MS "${@:2}"
	kill_job "$FIFO_LOOP_PID"
	print_diagnostic "'${*:2}' completes without the module"

	load_with_threshold
	wait_for_kprobe_optimizer
	begin_quiet_period
	SOURCE=$(< $STATUS/source)
	start_fifo_loop "$1"
	expect_completion $TIMEOUT_MS "${@:2}"
	wait_for_file $STATUS/source "$SOURCE" 2000
	expect_state watching enabled
}

# Stock may have been restored while the loop was frozen, and stays on until the loop ends.
test_suspend() {
	prepare_blocking_test
	enable_suspend_test_mode
	test_operation "${CPUS[$1]}" run_suspend_cycle
	kill_job "$FIFO_LOOP_PID"
	wait_for_file $STATUS/stock replaced 10000
	end_quiet_period
	expect_all_cpu_detection
}

replug_cpu() {
	set_online "$1" 0
	set_online "$1" 1
}

# The NMI timer starts on the second CPU, and the loop is on the CPU to which it would move.
case_hotplug() {
	prepare_blocking_test
	at_exit set_online "${CPUS[1]}" 1
	test_operation "${CPUS[2]}" replug_cpu "${CPUS[1]}"
	end_quiet_period
	expect_all_cpu_detection
}

# The kprobe optimizer would wait for this task.
start_starved_task() {
	start_fifo_loop "${CPUS[2]}"
	taskset -c "${CPUS[2]}" true &
	sleep_ms 200
}

# test_load COMMAND...: it starts the FIFO loop.
test_load() {
	prepare_blocking_test
	at_exit set_online "${CPUS[1]}" 1
	"$@"
	expect_completion $TIMEOUT_MS replug_cpu "${CPUS[1]}"
	print_diagnostic "hotplug completes without the module"
	kill_job "$FIFO_LOOP_PID"
	sleep_ms 1000

	"$@"
	expect_completion 10000 load_module
	sleep_ms 200
	expect_completion $TIMEOUT_MS replug_cpu "${CPUS[1]}"
	expect_file $STATUS/stock running
	kill_job "$FIFO_LOOP_PID"
	wait_for_file $STATUS/stock replaced 10000
	wait_for_file $STATUS/touch_tracking kprobe 10000
	begin_quiet_period
	run_fault irqs-off "$LAST" "3 * T" touch_ms=$((3 * T))
	end_quiet_period
}

case_load_beside_starved_task() { test_load start_starved_task; }

case_load_beside_fifo_loop() { test_load start_fifo_loop "${CPUS[2]}"; }

# In shadow mode stock needs no restoring, so only the kprobes can make the unload wait.
case_unload_beside_starved_task() {
	local rmmod_pid

	prepare_blocking_test
	at_exit set_online "${CPUS[1]}" 1
	load_with_threshold shadow=1
	wait_for_kprobe_optimizer
	start_starved_task
	rmmod nmiwatch &
	rmmod_pid=$!
	sleep_ms 2000
	expect_completion $TIMEOUT_MS replug_cpu "${CPUS[1]}"
	kill_job "$FIFO_LOOP_PID"
	wait $rmmod_pid || fail "rmmod failed"
}

case_suspend() { test_suspend 2; }

case_suspend_with_loop_on_nmi_timer_cpu() { test_suspend 1; }

# Only the notifiers are timed: the freezer may wait for that CPU, with or without the module.
expect_pm_notifiers_complete() {
	local entry_us freezer_us

	reset_log
	start_fault preempt-off "$LAST" "2 * TIMEOUT_MS"
	run_suspend_cycle
	stop_stalls
	expect_log ';(PM: suspend entry|Freezing user space processes)'
	IFS=, read -r _ _ entry_us _ <<< "${FOUND[0]}"
	IFS=, read -r _ _ freezer_us _ <<< "${FOUND[1]}"
	assert "freezer_us - entry_us <= TIMEOUT_MS * 1000" \
		"the PM notifiers took $(((freezer_us - entry_us) / 1000)) ms $1 the module"
}

case_suspend_with_preemption_off() {
	prepare_blocking_test
	enable_suspend_test_mode
	pin_shell_to_first_cpu
	expect_pm_notifiers_complete without
	load_with_threshold
	wait_for_kprobe_optimizer
	expect_pm_notifiers_complete with
	expect_state watching enabled
	wait_for_file $STATUS/stock replaced 10000
	end_quiet_period
}

# Stock cannot start until the loop ends, so the module has to keep the job.
case_disable() {
	prepare_blocking_test
	load_with_threshold
	wait_for_kprobe_optimizer
	start_fifo_loop "${CPUS[2]}"
	expect_completion 15000 write_file $SETTINGS/enabled 0
	expect_state watching stock-not-restored
	# A write to nmi_watchdog would now hold the hotplug lock until the loop ends.
	at_exit set_online "${CPUS[1]}" 1
	expect_completion $TIMEOUT_MS replug_cpu "${CPUS[1]}"
	expect_detection
	kill_job "$FIFO_LOOP_PID"
	wait_for_file $STATUS/stock running 10000
	expect_state disabled kernel.nmiwatch.enabled
}

run_cases "$@"
