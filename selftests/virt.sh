#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Under a hypervisor: stolen time is not stall time, and a guest gets an NMI timer.

# shellcheck source=selftests/lib.sh
source "$(dirname "$0")/lib.sh"

readonly PANIC='Kernel panic - not syncing: Hard LOCKUP'
# Bounds a stall that lasts an amount of work.
readonly WORK_TIMEOUT_MS=600000
readonly GUEST_BOOT_TIMEOUT_MS=120000

require_guest() { is_guest || skip "not a guest"; }

require_kvm() {
	require_host
	[[ ${NMIWATCH_MACHINE-} == kvm-!(host) ]] || skip "needs a KVM guest of the emulator"
}

require_xen_pv() { grep -qsx PV /sys/hypervisor/guest_type || skip "not a Xen PV domain"; }

# load_for_throttling [PARAMETER...]
load_for_throttling() {
	require_kvm
	require_cpus 3
	pin_shell_to_first_cpu
	load_with_threshold "$@"
	load_injector
	at_exit send_host_request cpu-quota "$LAST" 100
}

# run_throttled_stall PERCENT KIND CPUS WORK_MS: the last CPU has this quota, and holds the lock.
# Sets ELAPSED_MS.
run_throttled_stall() {
	send_host_request cpu-quota "$LAST" "$1"
	start_fault "$2" "$3" $WORK_TIMEOUT_MS holder="$LAST" work_ms=$(($4))
	wait_for_stalls
	send_host_request cpu-quota "$LAST" 100
	ELAPSED_MS=$(((ENDED[LAST] - BEGAN[LAST]) / 1000))
	print_diagnostic "$2 at $1%: $(($4)) ms of work took $ELAPSED_MS ms"
	assert "ELAPSED_MS > T * 5 / 4" "the quota did not stretch the stall beyond 1.25 T"
	sleep_ms "T / 2"
}

# test_throttled KIND CPUS: less than T of work gives at most the verdict not-running.
test_throttled() {
	local quota line

	begin_quiet_period
	# Each is PERCENT:WORK_MS.
	for quota in 1:80 2:160 10:T/2 25:T*3/4 50:T*4/5; do
		run_throttled_stall "${quota%:*}" "$1" "$2" "${quota#*:}"
		reject_log "$HEADLINE"
		search_log ';nmiwatch: lockup '
		for line in "${FOUND[@]}"; do
			[[ $line == *' verdict=not-running '* ]] || fail "at ${quota%:*}%: $line"
		done
	done
	expect_file $STATUS/lockups 0
	set_until_exit $SETTINGS/panic 0
	expect_detection
}

case_throttled_irqs_off() {
	load_for_throttling panic=1
	test_throttled irqs-off "$LAST"
}

case_throttled_lock_holder() {
	load_for_throttling panic=1
	test_throttled lock "${CPUS[1]}-$LAST"
}

case_throttled_lock_holder_irqs_on() {
	load_for_throttling panic=1
	# The holder would spend more than T of its own run time printing soft-lockup reports.
	set_until_exit $KERNEL/soft_watchdog 0
	test_throttled lock-irqs-on "${CPUS[1]}-$LAST"
}

# More than T of work is a lockup at any quota.
case_throttled_lockup() {
	local percent steal_ms expected_ms

	load_for_throttling panic=0
	for percent in 50 10; do
		reset_log
		run_throttled_stall $percent irqs-off "$LAST" "T * 3 / 2"
		expect_log "$HEADLINE $LAST" 1
		expect_log ";nmiwatch: lockup cpu=$LAST verdict=irqs-off .* steal_ms=[0-9]+" 1
		steal_ms=${FOUND[0]#* steal_ms=} steal_ms=${steal_ms%% *}
		# The report comes after T to 1.5 T of work, and the rest of the time was stolen.
		expected_ms=$((T * (100 - percent) / percent))
		print_diagnostic "steal_ms=$steal_ms; $expected_ms ms are stolen during T of work"
		assert "steal_ms >= expected_ms * 4 / 5 && steal_ms <= ELAPSED_MS - T" \
			"steal_ms=$steal_ms, in a stall of $ELAPSED_MS ms at $percent%"
	done
}

# Steal time shows that a vCPU which answers no NMI is running.
case_running_in_nmi() {
	require_kvm
	require_cpus 2
	load_with_threshold
	expect_lockup_report nmi "$LAST" 105 no-response
}

# Stock would panic for the CPU that has IRQs off, whatever the other one does.
case_panic_beside_nmi() {
	require_guest
	require_cpus 3
	require_panic
	pin_shell_to_first_cpu
	write_file $KERNEL/nmi_watchdog 1 2> /dev/null
	require_stock
	load_with_threshold
	set_until_exit $KERNEL/hardlockup_panic 1
	expect_file $STATUS/would_panic 1
	expect_panic panic_beside_nmi "$HEADLINE" 'action=panic' "$PANIC"
	start_fault nmi "${CPUS[1]}" "8 * T"
	start_fault irqs-off "$LAST" "8 * T"
	wait_for_stalls
	fail "the kernel did not panic"
}

# Prints the ticks that CPU has spent in guest mode.
print_guest_ticks() { awk -v row="cpu$1" '$1 == row { print $10 }' /proc/stat; }

# On a KVM host an NMI finds a busy vCPU thread with preemption disabled, like a lock holder.
case_vcpu_thread_is_no_holder() {
	local vcpu_cpu comm_file guest_ticks line stack_cpus

	require_command run-kvm-guest
	require_file /kvm/kernel
	require_cpus 4
	vcpu_cpu=${CPUS[1]}
	pin_shell_to_first_cpu
	: > "$WORK/guest_output"
	run-kvm-guest taskset -c 1 sh -c 'echo busy; while :; do :; done' \
		> "$WORK/guest_output" 2> /dev/null &
	wait_for_file "$WORK/guest_output" '*busy*' $GUEST_BOOT_TIMEOUT_MS
	# Alone on its CPU: a task switch would already show that it holds no lock.
	comm_file=$(grep -lFx 'CPU 1/KVM' /proc/[0-9]*/task/*/comm 2> /dev/null)
	taskset -pc "$vcpu_cpu" "$(basename "${comm_file%/comm}")" > /dev/null ||
		fail "cannot move the vCPU thread to CPU $vcpu_cpu"
	load_with_threshold
	set_stall_duration 125

	guest_ticks=$(print_guest_ticks "$vcpu_cpu")
	run_fault lock-irqs-on "${CPUS[2]}-$LAST" "$STALL_MS" holder="$LAST"
	guest_ticks=$(($(print_guest_ticks "$vcpu_cpu") - guest_ticks))
	# A tick of /proc/stat is 10 ms.
	assert "guest_ticks * 10 >= STALL_MS * 3 / 4" \
		"CPU $vcpu_cpu was in guest mode for $guest_ticks ticks of a stall of $STALL_MS ms"

	expect_reports "${CPUS[2]}-$((LAST - 1))" 125 irqs-off
	expect_log ';nmiwatch: stack '
	[[ ${FOUND[0]} == *" cpus=$LAST role=holder"* ]] || fail "the first stack: ${FOUND[0]#*;}"
	for line in "${FOUND[@]#* cpus=}"; do
		expand_cpus stack_cpus "${line%% *}"
		[[ " ${stack_cpus[*]} " != *" $vcpu_cpu "* ]] || fail "the vCPU's CPU has a role: cpus=$line"
	done
}

case_xen_pv() {
	require_xen_pv
	require_cpus 2
	load_with_threshold
	expect_file $STATUS/source apic
	expect_selftest
	expect_detection
}

case_hpet_ioapic() {
	require_guest
	require_file /dev/hpet
	load_with_threshold
	expect_file $STATUS/source hpet-ioapic
	expect_all_cpu_detection
}

require_guest_without_hpet() {
	require_guest
	! grep -q HPET /proc/iomem || skip "this guest has an HPET"
}

case_pit_on_one_vcpu() {
	require_guest_without_hpet
	((${#CPUS[@]} == 1)) || skip "needs exactly 1 CPU"
	load_with_threshold
	expect_file $STATUS/source pit
	expect_all_cpu_detection
}

# With several vCPUs only source=pit selects it, because it raises NMIs on a healthy host.
case_pit_on_request() {
	require_guest_without_hpet
	require_cpus 2
	load_with_threshold
	expect_file $STATUS/source apic
	write_file $SETTINGS/source pit || fail "cannot select the source pit"
	expect_file $STATUS/source pit
	expect_all_cpu_detection
}

run_cases "$@"
