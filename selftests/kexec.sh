#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The next kernel starts undisturbed. Each case needs a boot of its own, and vm/run --with kexec.

# shellcheck source=selftests/lib.sh
source "$(dirname "$0")/lib.sh"

# load_next_kernel -l|-p CASE: the next kernel gives the result, by running that case.
load_next_kernel() {
	require_panic
	require_command load-next-kernel
	load-next-kernel "$1" ./kexec.sh "$2" || fail "cannot load the next kernel"
	load_with_threshold
	expect_file $STATUS/source "${NMIWATCH_EXPECTED_SOURCE:-*}"
}

# test_kdump NAME KIND CPUS
test_kdump() {
	load_next_kernel -p after_lockup
	set_until_exit $KERNEL/hardlockup_panic 1
	expect_file $STATUS/would_panic 1
	expect_panic "$1"
	run_fault "$2" "$3" "4 * T" name=culprit
	fail "the kernel did not panic"
}

case_lockup() { test_kdump lockup irqs-off "$LAST"; }
# The NMI timer is firing when this panic comes.
case_every_cpu() { test_kdump every_cpu irqs-off "$ONLINE"; }
# Some kernels lose console output to this lock, even in a panic. The dump has it all.
case_port_lock() { test_kdump port_lock port-lock "$LAST"; }

case_sysrq() {
	load_next_kernel -p after_sysrq
	expect_panic sysrq
	write_file /proc/sysrq-trigger c
	fail "the kernel did not panic"
}

case_plain() {
	load_next_kernel -l after_plain
	kexec -e
	fail "the kernel is still running"
}

expect_no_kernel_warning() {
	sleep_ms "5 * T"
	! dmesg | grep -E "$KERNEL_WARNING" || fail "the next kernel was disturbed"
}

# Leaves the crashed kernel's log from its only panic on in $WORK/panic.
read_vmcore() {
	require_file /proc/vmcore
	vmcore-dmesg /proc/vmcore > "$WORK/dmesg" || fail "cannot read the vmcore"
	assert "$(grep -c 'Kernel panic' "$WORK/dmesg") == 1" "there was not exactly one panic"
	sed -n '/Kernel panic/,$p' "$WORK/dmesg" > "$WORK/panic"
}

case_after_lockup() {
	read_vmcore
	expect_file "$WORK/dmesg" '*nmiwatch: lockup *task="culprit"*action=panic*'
	expect_file "$WORK/panic" '*Hard LOCKUP*Comm: culprit *inject_spin*'
	expect_no_kernel_warning
}

case_after_sysrq() {
	read_vmcore
	! grep 'hard LOCKUP' "$WORK/dmesg" || fail "a lockup was reported"
	expect_file "$WORK/panic" '*sysrq triggered crash*'
	expect_no_kernel_warning
}

# Whatever the last kernel left behind, the module works in this one.
case_after_plain() {
	expect_no_kernel_warning
	load_with_threshold
	expect_all_cpu_detection
	expect_selftest
}

run_cases "$@"
