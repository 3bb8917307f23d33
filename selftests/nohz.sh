#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A nohz_full CPU is monitored without being interrupted.

# shellcheck source=selftests/lib.sh
source "$(dirname "$0")/lib.sh"

# Sets ISOLATED to the last nohz_full CPU, and keeps this shell off it.
find_isolated() {
	local all

	require_boot_option nohz_full=
	require_file $CPU_DIR/nohz_full
	expand_cpus all "$(< $CPU_DIR/nohz_full)"
	ISOLATED=${all[-1]}
	pin_shell_to_first_cpu
}

# Sets INTERRUPT_COUNT to the interrupts, of any kind, that the isolated CPU takes in 3 T.
count_interrupts() {
	sleep_ms "T / 2"
	read_interrupts '.*'
	INTERRUPT_COUNT=${INTERRUPTS[ISOLATED]}
	sleep_ms "3 * T"
	read_interrupts '.*'
	INTERRUPT_COUNT=$((INTERRUPTS[ISOLATED] - INTERRUPT_COUNT))
}

# test_no_added_interrupts COMMAND: a loop of it takes no more interrupts with the module than without.
test_no_added_interrupts() {
	local loop without

	find_isolated
	# The clocksource watchdog visits every CPU in turn.
	require_boot_option tsc=reliable
	disable_panics
	load_injector
	taskset -c "$ISOLATED" bash -c "while :; do $1; done" &
	loop=$!
	at_exit kill_job $loop
	count_interrupts
	without=$INTERRUPT_COUNT
	assert "without < T / 20" "the tick did not stop: $without interrupts without the module"
	load_with_threshold
	begin_quiet_period
	count_interrupts
	# One unrelated IPI would not recur. An interrupt of the module's would.
	((INTERRUPT_COUNT <= without)) || count_interrupts
	assert "INTERRUPT_COUNT <= without" "$INTERRUPT_COUNT interrupts with the module, $without without"
	print_diagnostic "$INTERRUPT_COUNT interrupts with the module, $without without"
	expect_quiet

	# Outside watchdog_cpumask a lockup is reported and never panics, so the panic stays armed.
	expect_lockup_report irqs-off "$ISOLATED" 125
	expect_log ' action=report ' 1
}

case_user_loop() { test_no_added_interrupts :; }
case_system_call_loop() { test_no_added_interrupts 'kill -0 $$'; }

case_idle_then_stuck() {
	find_isolated
	load_with_threshold
	begin_quiet_period
	sleep_ms "5 * T"
	end_quiet_period
	expect_lockup_report irqs-off "$ISOLATED" 125
	expect_lockup_report halt "$ISOLATED" 125
}

run_cases "$@"
