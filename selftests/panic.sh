#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Lockups that must panic, once, on the stuck CPU. Each case needs a boot of its own.

# shellcheck source=selftests/lib.sh
source "$(dirname "$0")/lib.sh"

readonly PANIC='Kernel panic - not syncing: Hard LOCKUP'

# enable_panic [panic=1]: sets PANIC_DELAY_PERCENT, the time from the report to the panic, of T.
enable_panic() {
	require_panic
	require_stall
	# Without stock, panic=auto never panics.
	is_stock_enabled || set -- panic=1
	PANIC_DELAY_PERCENT=$(($# ? 0 : 100))
	load_with_threshold "$@"
	set_until_exit_if_present $KERNEL/hardlockup_panic 1
	expect_file $STATUS/panic_after_ms $((T + T * PANIC_DELAY_PERCENT / 100))
}

# The stall ends just after the bound, so a late panic misses it.
run_fatal_stall() {
	set_stall_duration $(($3 + PANIC_DELAY_PERCENT))
	run_fault "$1" "$2" "$STALL_MS" "${@:4}"
	sleep_ms T
	fail "the kernel did not panic"
}

# expect_panic_on_stuck_cpu NAME KIND [PERCENT]
expect_panic_on_stuck_cpu() {
	local first_report=("$HEADLINE $LAST" "nmiwatch: lockup cpu=$LAST .* action=report")
	local panic_stack=('\] +(RIP: (0010|e030):)?inject_spin\+')

	((PANIC_DELAY_PERCENT)) || first_report=()
	# Linux 4.18 can flush the panic's first lines from its NMI buffer after the stack.
	[[ $(< $KERNEL/osrelease) != 4.18.* ]] || panic_stack=()
	expect_panic "$1" "${first_report[@]}" \
		"$HEADLINE $LAST" "nmiwatch: lockup cpu=$LAST .* action=panic" \
		'RIP: (0010|e030):inject_spin' "$PANIC" "CPU: $LAST .*Comm: " "${panic_stack[@]}"
	run_fatal_stall "$2" "$LAST" $((${#CPUS[@]} > 1 ? ${3:-105} : 125))
}

case_one_cpu() { enable_panic; expect_panic_on_stuck_cpu one_cpu irqs-off; }
case_forced() { enable_panic panic=1; expect_panic_on_stuck_cpu forced irqs-off; }
case_console_lock() { enable_panic; expect_panic_on_stuck_cpu console_lock console-lock; }
case_port_lock() { enable_panic; expect_panic_on_stuck_cpu port_lock port-lock; }
case_rq_lock() { enable_panic; expect_panic_on_stuck_cpu rq_lock rq-lock 125; }

case_every_cpu() {
	local afterwards=("$PANIC" 'Comm: inject')

	enable_panic
	require_source '!(apic)'
	# There it is the panic that brings the report out.
	! is_nmi_printk_deferred || afterwards=()
	expect_panic every_cpu "$HEADLINE" 'action=panic' 'RIP: (0010|e030):inject_spin' "${afterwards[@]}"
	run_fatal_stall irqs-off "$ONLINE" 125
}

case_inside_nmi() {
	require_cpus 2
	! is_guest || skip "a guest cannot tell this from a vCPU that is not running"
	enable_panic
	expect_panic inside_nmi "$HEADLINE $LAST" "cpu=$LAST verdict=no-response .* action=panic" "$PANIC"
	run_fatal_stall nmi "$LAST" 105
}

case_holder_first() {
	require_cpus 4
	enable_panic
	expect_panic holder_first "nmiwatch: stack cpus=$LAST role=holder" 'RIP: (0010|e030):inject_spin' \
		"nmiwatch: stack cpus=1-$((LAST - 1)) role=waiter" "$PANIC" 'inject_wait_for_lock'
	run_fatal_stall lock-irqs-on "1-$LAST" 125 holder="$LAST"
}

case_abba() {
	require_cpus 3
	enable_panic
	# Two CPUs that only wait are slow to emulate, unless a third takes long turns.
	start_busy_loop 0
	expect_panic abba 'nmiwatch: lockup cpu=[12] .* lock=lock_[ab]'{,} \
		'nmiwatch: stack cpus=[12] role=waiter'{,} 'inject_wait_for_lock' "$PANIC"
	start_fault abba 1-2 1
	sleep_ms "5 * T"
	fail "the kernel did not panic"
}

# On bare metal an idle CPU that stops responding delays the panic, but not for ever.
case_beside_unresponsive_cpu() {
	require_cpus 4
	require_host
	! is_guest || skip "in a guest that CPU may only be descheduled"
	pin_shell_to_first_cpu
	T=4000
	enable_panic panic=1
	expect_panic beside_unresponsive_cpu "cpu=${CPUS[2]} verdict=not-running" "cpu=$LAST .* action=report" \
		"cpu=$LAST .* action=panic" "$PANIC"
	# Guest time races ahead while the host answers; a busy CPU holds it back.
	start_busy_loop "${CPUS[1]}"
	start_fault irqs-off "$LAST" "4 * T" delay_ms=$((T * 3 / 4))
	send_host_request freeze-cpu "${CPUS[2]}" "$((6 * T))e-3"
	fail "the kernel did not panic"
}

# The report before a panic has lines for four CPUs, and one that lists the rest.
case_also_stuck() {
	require_cpus 6
	enable_panic panic=1
	expect_panic also_stuck 'nmiwatch: lockup cpu='{1..4}' ' \
		"nmiwatch: also stuck cpus=5$( ((LAST == 5)) || echo "-$LAST")$" \
		"nmiwatch: stack cpus=1-$LAST " "$PANIC"
	[[ ! ${NMIWATCH_HOST-} ]] || send_host_request reject 'nmiwatch: lockup cpu=5 '
	run_fatal_stall irqs-off "1-$LAST" 125
}

# The stall begins while stock is still running, and there must be only one panic.
case_beside_stock() {
	require_stock
	enable_panic
	write_file $KERNEL/nmi_watchdog 1
	expect_panic beside_stock "$HEADLINE $LAST" "$PANIC" "CPU: $LAST "
	run_fatal_stall irqs-off "$LAST" 300
}

run_cases "$@"
