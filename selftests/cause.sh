#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# In a lockup of several CPUs, the report names the cause first, and says what the others wait for.

# shellcheck source=selftests/lib.sh
source "$(dirname "$0")/lib.sh"

readonly ADDRESS='[0-9a-f]{16}'
readonly OUTER='waits_for=spinlock lock=outer_lock' DEVICE="waits_for=spinlock lock=$ADDRESS"
readonly TIMEKEEPER='waits_for=seqcount lock=(tk_core|timekeeper_data)'
# For each shape: the cause's role beside idle CPUs, and the keys of some CPU's line.
declare -rA EXPECTED=(
	[irqs-off]="holder $OUTER" [irqs-on]="holder $OUTER" [device]="holder $DEVICE"
	[bh]="holder $DEVICE" [irq]="holder $OUTER" [work]="holder $DEVICE" [touch]="holder $DEVICE"
	[halt]="holder $OUTER" [deep]="holder $OUTER" [no-orc]="holder $OUTER"
	[writer]="holder waits_for=rwlock lock=$ADDRESS" [reader]="holder waits_for=rwlock lock=$ADDRESS"
	[seqcount]="holder waits_for=seqcount lock=$ADDRESS"
	[bit-lock]="holder waits_for=bit-lock lock=$ADDRESS"
	[flag]='stuck module=nmiwatch_inject' [run-queue]="holder $DEVICE"
	[timekeeper]="holder $TIMEKEEPER" [ipi]='stuck module=nmiwatch_inject'
	[ipi-chain]="stuck $OUTER" [lock-chain]='holder waits_for=spinlock lock=inner_lock'
	[recursion]="holder $OUTER" [irq-recursion]="holder $DEVICE" [kretprobe]="waiter $DEVICE"
	[ipi-under-lock]="holder $OUTER" [abba]="waiter $DEVICE" [brief-waits]="holder $OUTER"
	[time-readers]="holder $TIMEKEEPER"
)

prepare_shapes() {
	require_cpus 5
	pin_shell_to_first_cpu
	set_until_exit /sys/module/rcupdate/parameters/rcu_cpu_stall_suppress 1
	# The same CPUs in every run, so that a failure can be repeated.
	RANDOM=${NMIWATCH_SEED:-1}
	is_icount_mode && T=500
	load_with_threshold "$@"
}

# test_shape NAME LOAD [OPTION...]
test_shape() {
	local line

	pick_shape_cpus
	set_shape_expectations "$1"
	reset_log
	set_stall_duration 150
	run_shape "$1" "$STALL_MS" "${@:2}"
	sleep_ms "T / 4"
	print_diagnostic "$1 on $SHAPE_CPUS, cause $CAUSE, target $TARGET, CPU $BYSTANDER $2"
	expect_log ';nmiwatch: stack '
	# Nothing need distinguish a bystander that is never preemptible from a holder.
	[[ $2 != preempt-off || ${FOUND[0]} != *" cpus=$BYSTANDER role=candidate" ]] ||
		FOUND=("${FOUND[@]:1}")
	[[ ${FOUND[0]} =~ \ cpus=$CAUSES\  ]] || fail "the cause is not first: ${FOUND[*]#*;}"
	[[ $2 != idle || ${FOUND[0]} == *" role=${EXPECTED[$1]%% *}" ]] ||
		fail "the role is not ${EXPECTED[$1]%% *}: ${FOUND[*]#*;}"
	for line in "${FOUND[@]}"; do
		[[ $line != *role=holder || $line =~ \ cpus=$HOLDERS\  ]] ||
			fail "a wrong holder: ${FOUND[*]#*;}"
	done
	expect_log ";nmiwatch: lockup .* ${EXPECTED[$1]#* }(\+0x[0-9a-f]+)?( steal_ms=.*)?$"
}

# test_shapes LOAD...: each shape, beside one of these.
test_shapes() {
	local shape

	prepare_shapes
	for shape in ${NMIWATCH_SHAPES:-"${SHAPES[@]}"}; do
		test_shape "$shape" "${@:1 + RANDOM % $#:1}"
		# Refills the rate limit's burst.
		unload_module
		load_with_threshold
	done
}

case_shapes() { test_shapes idle; }
case_shapes_beside_load() { test_shapes "${BYSTANDER_LOADS[@]:1}"; }

case_ipi_waiter() {
	prepare_shapes
	test_shape kretprobe idle
	expect_log ';nmiwatch: stack ' 2
	[[ ${FOUND[1]} == *' role=waiter' ]] || fail "the second stack: ${FOUND[1]#*;}"
	expect_log ';RIP: 0010:(__)?smp_call_function_single' 1
}

# Nearly every sample finds the holder waiting for another lock, in an interrupt.
case_brief_waits() {
	prepare_shapes
	for _ in 1 2 3; do
		test_shape brief-waits idle
	done
}

# Each waiter's interrupt waits for the lock that the interrupted code was waiting for.
# That could mislead only where the holder has no reference to the lock, as on Linux 7.3.
case_nested_waits() {
	prepare_shapes
	test_shape time-readers idle
	reject_log ';nmiwatch: stack .* role=candidate'
}

# The address of the lock is only in the registers that the kretprobe has saved.
case_recursion_beside_atomic_cpu() {
	prepare_shapes
	pick_shape_cpus
	SHAPE_CPUS=$CAUSE
	# The first run registers the kretprobe, which waits for every CPU to schedule.
	run_shape kretprobe 10 idle
	set_stall_duration 150
	run_shape kretprobe "$STALL_MS" preempt-off
	expect_log ";nmiwatch: stack cpus=$CAUSE role=waiter" 1
	expect_log ";nmiwatch: stack cpus=$BYSTANDER role=candidate" 1
}

case_abba_locks() {
	local first_lock

	prepare_shapes
	test_shape abba idle
	expect_log ";nmiwatch: lockup cpu=$CAUSE .* $DEVICE" 1
	first_lock=${FOUND[0]##* lock=}
	expect_log ";nmiwatch: lockup cpu=$TARGET .* $DEVICE" 1
	assert "0x$first_lock - 0x${FOUND[0]##* lock=} == 4" "the locks are not the two adjacent ones"
	expect_log ";nmiwatch: stack cpus=$CAUSES role=waiter" 2
}

# Each waiter reaches T long after the last one was reported.
case_late_waiters() {
	local waiter_count=$((${#CPUS[@]} - 2))

	prepare_shapes
	set_stall_duration $((125 + 15 * waiter_count))
	run_fault shape-irqs-off "1-$LAST" "$STALL_MS" holder="$LAST" gap_ms=$((T * 15 / 100))
	sleep_ms "T / 4"
	expect_log ';nmiwatch: lockup ' $((waiter_count + 1))
	expect_log ';nmiwatch: stack ' 2
	[[ ${FOUND[0]} == *" cpus=$LAST role=holder" ]] || fail "the first stack: ${FOUND[0]#*;}"
	assert "$(grep -c '^incident ' $INCIDENTS) == 1" "the record has several incidents"
	assert "$(grep -c '^nmiwatch: lockup ' $INCIDENTS) == waiter_count + 1" "the record lacks a CPU"

	# Once it is over, the same stack is printed again.
	expect_lockup_report shape-irqs-off "1-$LAST" 125 irqs-off holder="$LAST"
	expect_log ';nmiwatch: stack ' 2
	assert "$(grep -c '^incident ' $INCIDENTS) == 2" "the second lockup is no new incident"
}

# Two CPUs could hold a lock that neither has the address of.
case_candidates() {
	prepare_shapes
	set_stall_duration 125
	start_fault irqs-off 1 "STALL_MS + T"
	sleep_ms 20
	run_fault shape-no-orc "2-$LAST" "$STALL_MS" holder="$LAST"
	expect_log ';nmiwatch: stack '
	[[ ${FOUND[0]} == *' cpus=1 role=candidate' && ${FOUND[1]} == *" cpus=$LAST role=candidate" ]] ||
		fail "the stacks: ${FOUND[*]#*;}"
}

case_paravirtual_spinlock() {
	require_cpus 3
	[[ $(dmesg) == *'PV spinlocks enabled'* ]] || skip "needs paravirtual spinlocks"
	load_with_threshold
	set_stall_duration 150
	# With a verdict of its own, the holder would start two sampling rounds, which wake the waiter.
	run_fault shape-irqs-on "$((LAST - 1))-$LAST" "$STALL_MS" holder="$LAST"
	expect_log ";nmiwatch: lockup cpu=$((LAST - 1)) .* function=[a-z_]*(halt|wait).* $OUTER" 1
	expect_log ";nmiwatch: stack cpus=$LAST role=holder" 1

	reset_log
	run_fault shape-irqs-off "$((LAST - 1))-$LAST" "$STALL_MS" holder="$LAST"
	expect_log ";nmiwatch: lockup cpu=$((LAST - 1)) .* $OUTER" 1
	expect_log ";nmiwatch: stack cpus=$LAST role=holder" 1
}

# It panics, so it needs a boot of its own. Every CPU is stuck, and the cause is not the lowest.
case_timekeeper_panics() {
	prepare_shapes panic=1
	start_busy_loop "0-$((LAST - 2))"
	expect_panic timekeeper_panics "nmiwatch: lockup cpu=$LAST .* action=panic" \
		"$TIMEKEEPER" "nmiwatch: stack cpus=$LAST role=holder" \
		'stall_in_timekeeper' 'Kernel panic - not syncing: Hard LOCKUP' "CPU: $LAST .*Comm: inject"
	# Only a timer interrupt calls this function. The busy loop's module is below that interrupt.
	[[ ! ${NMIWATCH_HOST-} ]] ||
		send_host_request reject 'function=ktime_get_update_offsets_now.* module=\S+ waits_for='
	start_fault shape-timekeeper "$((LAST - 1))-$LAST" "4 * T" holder="$LAST" delay_ms=100
	sleep_ms "5 * T"
	fail "the kernel did not panic"
}

# Five different stacks are more than 150 lines. The host counts the lines before the panic.
case_panic_report_length() {
	prepare_shapes panic=1
	expect_panic panic_report_length "$HEADLINE" 'role=stuck' 'role=stuck' 'role=stuck' \
		'Kernel panic - not syncing: Hard LOCKUP'
	send_host_request reject "$HEADLINE(.*\n){151,}.*Kernel panic - not syncing"
	start_fault varied "$ONLINE" "4 * T" delay_ms=100
	sleep_ms "5 * T"
	fail "the kernel did not panic"
}

run_cases "$@"
