#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The module's own settings, and the conditions that force shadow mode.

# shellcheck source=selftests/lib.sh
source "$(dirname "$0")/lib.sh"

expect_einval() {
	local name=$1 old value

	old=$(< "$SETTINGS/$name")
	for value in "${@:2}"; do
		write_file "$SETTINGS/$name" "$value" 2> "$WORK/error"
		expect_file "$WORK/error" '*Invalid argument*'
		expect_file "$SETTINGS/$name" "$old"
	done
	expect_log ";nmiwatch: $name must be ."
}

case_defaults() {
	local pair

	load_module
	for pair in enabled=1 threshold_ms=0 warn_ms=0 panic=auto shadow=0 source=auto; do
		expect_file "$SETTINGS/${pair%=*}" "${pair#*=}"
	done
}

case_bad_values() {
	local long

	printf -v long '%05000d' 1
	load_module threshold_ms=5000 warn_ms=4000
	expect_einval threshold_ms 1 99 600001 -1 4294967396 99999999999999999999 1.5 10s \
		'100 200' '' "1$long"
	expect_einval warn_ms 9 -100 600001 soon
	expect_einval enabled 2 -1 maybe ''
	expect_einval shadow 2 -1 10 01x
	expect_einval panic 2 -1 automatic aut
	expect_einval source tsc hpet-fs apicx 'hpet apic' 1 '%s%n'
	expect_file $STATUS/threshold_ms 5000
	expect_file $STATUS/state watching
}

expect_normalized() {
	set_until_exit "$SETTINGS/$1" "$2"
	expect_file "$SETTINGS/$1" "$3"
}

case_values_as_typed() {
	load_module
	expect_normalized threshold_ms ' 5000 ' 5000
	expect_normalized threshold_ms $'\t6000\r' 6000
	expect_normalized threshold_ms '7000 # seven seconds' 7000
	expect_normalized threshold_ms 600000 600000
	expect_file $STATUS/threshold_ms 600000
	expect_normalized source APIC apic
	expect_file $STATUS/source apic
	expect_normalized source $' Auto\r' auto
	expect_normalized panic $'0\r' 0
	expect_normalized panic 'AUTO # as stock' auto
	expect_normalized shadow '1 ' 1
	expect_file $STATUS/state shadow
}

case_parameters() {
	local pair pairs=(threshold_ms=7000 warn_ms=3000 panic=0 shadow=1 source=apic)

	load_module "${pairs[@]}"
	for pair in "${pairs[@]}"; do
		expect_file "$SETTINGS/${pair%=*}" "${pair#*=}"
	done
	expect_file $STATUS/threshold_ms 7000
	expect_file $STATUS/period_ms 600
}

# Each spelling that the kernel takes for a boolean parameter.
case_booleans() {
	local pair name

	for pair in shadow=Y:1 shadow=on:1 shadow:1 shadow=n:0 enabled=N:0 enabled=off:0 enabled:1 \
		panic=y:1 panic=OFF:0 panic:1; do
		name=${pair%%[=:]*}
		load_module "${pair%:*}"
		expect_file "$SETTINGS/$name" "${pair#*:}"
		unload_module
	done
	load_module
	for name in panic shadow enabled; do
		for pair in Y:1 no:0 on:1 N:0 yes:1 Off:0; do
			expect_normalized $name "${pair%:*}" "${pair#*:}"
		done
	done
}

case_inactive_warning() {
	local inactive='is inactive: it is not below the threshold of'

	load_with_threshold warn_ms="$T"
	expect_log ";nmiwatch: warn_ms=$T $inactive $T ms$" 1
	expect_file $STATUS/warn_ms 0
	expect_file $SETTINGS/warn_ms "$T"

	write_file $SETTINGS/threshold_ms $((2 * T))
	expect_file $STATUS/warn_ms "$T"
	reset_log
	write_file $SETTINGS/warn_ms $((3 * T))
	expect_log ";nmiwatch: warn_ms=$((3 * T)) $inactive $((2 * T)) ms$" 1
	expect_file $STATUS/warn_ms 0

	# The threshold can also fall below it.
	write_file $SETTINGS/warn_ms $((T * 3 / 2))
	reset_log
	write_file $SETTINGS/threshold_ms 0
	expect_log ";nmiwatch: warn_ms=$((T * 3 / 2)) $inactive $T ms$" 1
	expect_detection
	expect_file $STATUS/warnings 0
}

case_root_only() {
	local file

	require_command setpriv
	load_module
	for file in "$SETTINGS"/* $STATUS/selftest; do
		! run_unprivileged bash -c "echo 1 > $file" 2> /dev/null ||
			fail "an unprivileged user can write $file"
	done
	! run_unprivileged cat $INCIDENTS 2> /dev/null ||
		fail "an unprivileged user can read stacks"
	run_unprivileged cat $STATUS/{source,lockups} "$SETTINGS"/* > /dev/null || fail "status needs root"
}

run_unprivileged() { setpriv --reuid 65534 --regid 65534 --clear-groups "$@"; }

case_enabled() {
	local stock

	stock=$(cat $KERNEL/nmi_watchdog 2> /dev/null)
	load_with_threshold
	set_until_exit $SETTINGS/enabled 0
	expect_file $STATUS/state disabled
	[[ ! $stock ]] || expect_file $KERNEL/nmi_watchdog "$stock"
	run_fault irqs-off "$LAST" "2 * T"
	reject_log ';nmiwatch: lockup'
	set_until_exit $SETTINGS/enabled 1
	[[ ! $stock ]] || expect_file $KERNEL/nmi_watchdog 0
	expect_detection
}

readonly KPROBES_SWITCH=/sys/kernel/debug/kprobes/enabled

# Touches are then followed by the kernel's own flag, and the module keeps the job.
case_kprobes_disarmed() {
	require_stock
	require_panic
	require_file $KPROBES_SWITCH
	load_with_threshold panic=1
	expect_file $STATUS/touch_tracking kprobe
	begin_quiet_period
	set_until_exit $KPROBES_SWITCH 0
	run_fault irqs-off "$LAST" "3 * T" touch_ms=$((3 * T))
	expect_state watching enabled
	expect_file $STATUS/touch_tracking flag
	expect_stock_replaced
	expect_panic_decision T kernel.nmiwatch.panic
	run_fault irqs-off "$ONLINE" "3 * T" touch_ms=$((3 * T))
	! has_synchronous_console || run_fault print "$LAST" "3 * T"
	expect_quiet

	write_file $SETTINGS/panic 0
	expect_lockup_report irqs-off "$LAST" 105 irqs-off touch_ms="$T" ms=$((T * 5 / 2))
	write_file $KPROBES_SWITCH 1
	wait_for_file $STATUS/touch_tracking kprobe 2000
	reset_log
	end_quiet_period
}

# A write of 0 to kernel.nmi_watchdog would go unnoticed, so panic=auto must not panic.
case_sysctl_writes_untracked() {
	require_stock
	require_panic
	require_file $KPROBES_SWITCH
	load_with_threshold
	begin_quiet_period
	set_until_exit $KPROBES_SWITCH 0
	expect_state shadow sysctl-writes-untracked
	expect_panic_decision 0 sysctl-writes-untracked
	wait_for_file $KERNEL/nmi_watchdog 1 2000
	write_file $KERNEL/hardlockup_panic 0
	expect_state watching enabled
	expect_stock_replaced
	end_quiet_period
}

case_touches_untracked() {
	require_cpus 2
	load_with_threshold panic=1
	[[ $(< $STATUS/touch_tracking) == none ]] || skip "needs a kernel without a stock detector"
	expect_log ';nmiwatch: state=shadow reason=touches-untracked panic=no$' 1
	expect_state shadow touches-untracked
	begin_quiet_period
	run_fault irqs-off "$LAST" "3 * T" touch_ms=$((3 * T))
	sleep_ms T
	reject_log "$HEADLINE"
	expect_file $STATUS/would_panic 0

	set_until_exit $SETTINGS/panic auto
	expect_state watching enabled
	reset_log
	start_busy_loop "$ONLINE"
	sleep_ms "3 * T"
	end_quiet_period
}

# The stock watchdog ejects a BPF scheduler where it would panic, and a module cannot.
case_sched_ext() {
	local scheduler=${0%/*}/scheduler.bpf.o state=/sys/kernel/sched_ext/state

	require_stock
	require_command bpftool
	require_file "$scheduler"
	grep -qw scx_hardlockup /proc/kallsyms || skip "this stock watchdog ejects no scheduler"
	# The soft-lockup check ejects it too, and at a threshold this low does so for no reason.
	set_until_exit_if_present $KERNEL/soft_watchdog 0
	load_with_threshold
	begin_quiet_period
	bpftool struct_ops register "$scheduler" &> /dev/null || fail "cannot load the scheduler"
	at_exit eval 'bpftool struct_ops unregister name nmiwatch_test &> /dev/null'
	sleep_ms T
	expect_file $state enabled
	expect_state shadow sched_ext
	expect_panic_decision 0 sched_ext
	expect_file $KERNEL/nmi_watchdog 1

	# No ejection cures this stall, so stock would go on to panic.
	set_until_exit $KERNEL/hardlockup_panic 0
	run_fault irqs-off "$LAST" "4 * T"
	sleep_ms "2 * T"
	expect_log ";sched_ext: Hard lockup - CPU $LAST"
	expect_log ";nmiwatch: shadow cpu=$LAST "
	expect_file $state disabled
	expect_file $STATUS/state watching
	expect_file $KERNEL/nmi_watchdog 0
	reset_log
	end_quiet_period
}

case_reload_under_load() {
	local source before changes=(threshold_ms="$((2 * T))" warn_ms="$T" source=apic shadow=1 enabled=0)
	local change

	load_with_threshold
	source=$(< $STATUS/source)
	begin_quiet_period
	start_busy_loop "$LAST"
	set_round_count 200
	while ((ROUND_COUNT--)); do
		change=${changes[RANDOM % ${#changes[@]}]}
		set_until_exit "$SETTINGS/${change%=*}" "${change#*=}"
		! write_file $SETTINGS/threshold_ms 5 2> /dev/null || fail "threshold_ms=5 was taken"
		sleep_ms "RANDOM % (T / 8)"
		unload_module
		reload_module
		expect_file $STATUS/source "$source"
	done

	# With stock off too, nothing is left that could raise an NMI.
	unload_module
	! is_stock_enabled || set_until_exit $KERNEL/nmi_watchdog 0
	read_interrupts NMI
	before=${INTERRUPTS[*]}
	sleep_ms "3 * T"
	read_interrupts NMI
	[[ ${INTERRUPTS[*]} == "$before" ]] || fail "NMIs after unload: $before, then ${INTERRUPTS[*]}"
	reload_module
	end_quiet_period
}

reload_module() { load_module threshold_ms="$T"; }

run_cases "$@"
