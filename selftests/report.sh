#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# What a report says, and the other interfaces that show an incident.

# shellcheck source=selftests/lib.sh
source "$(dirname "$0")/lib.sh"

readonly TRACING=/sys/kernel/tracing

case_keys() {
	local keys='stuck_ms=[0-9]+ rcu=(stalled|advancing|idle) task="inject" pid=[1-9][0-9]*'

	keys+=' function=inject_spin\+0x[0-9a-f]+/0x[0-9a-f]+ samples=(loop|one-instruction)'
	load_with_threshold
	expect_detection
	expect_log ";nmiwatch: lockup cpu=$LAST verdict=irqs-off $keys action=report module=nmiwatch_inject$" 1
	expect_log ";(NMI )?watchdog: (CPU[0-9]+: )?$HEADLINE $LAST$" 1
	expect_log ';RSP: .* EFLAGS: ' 1
	expect_log ';RAX: [0-9a-f]{16} RBX: ' 1
}

# Two samples of a loop can hit one instruction by chance, but not every time.
case_loop_detected() {
	local try

	load_with_threshold
	for try in {1..12}; do
		expect_detection
		search_log ' samples=loop '
		((${#FOUND[@]} == 0)) || return 0
	done
	fail "$try stalls in a loop all looked like one instruction"
}

case_odd_task_name() {
	local name='a\x20\x22b\x5c\x0apid=1\xff%s'

	load_with_threshold
	expect_lockup_report irqs-off "$LAST" 125 irqs-off name="$name"
	# /dev/kmsg escapes the backslashes once more, so look at the record.
	grep -Fq ' task="a \x22b\x5c\x0apid=1\xff%s" pid=' $INCIDENTS ||
		fail "the name is mangled: $(grep -a -m1 task= $INCIDENTS)"
	! grep -q '^pid=1' $INCIDENTS || fail "the name broke a line"
}

# The holder is the last CPU, so that it does not come first by its number.
expect_holder_then_waiters() {
	expect_log ';nmiwatch: stack '
	[[ ${FOUND[0]} == *" cpus=$LAST role=holder" ]] || fail "the first stack: ${FOUND[0]#*;}"
	expect_log ';nmiwatch: stack .* role=waiter' 1
	[[ ${FOUND[0]} == *" cpus=$1 "* ]] || fail "the waiters are not $1: ${FOUND[0]#*;}"
	# Unmixed: no other report's line comes between a stack's heading and its trace.
	search_log ';(nmiwatch: |RIP: 0010|Call Trace:)|'"$HEADLINE"
	[[ $(printf '%s\n' "${FOUND[@]#*;}" | grep -A2 '^nmiwatch: stack' | cut -c1-4 | tr -d '\n-') \
		== +(nmiwRIP:Call) ]] || fail "the stacks are mixed"
}

case_lock_holder() {
	require_cpus 4
	load_with_threshold
	expect_lockup_report lock "1-$LAST" 125 irqs-off holder="$LAST"
	expect_holder_then_waiters "1-$((LAST - 1))"
	expect_log ';nmiwatch: stack ' 2
}

case_lock_holder_irqs_on() {
	require_cpus 4
	load_with_threshold
	set_stall_duration 125
	run_fault lock-irqs-on "1-$LAST" "$STALL_MS" holder="$LAST"
	sleep_ms "T / 4"
	expect_reports "1-$((LAST - 1))" 125 irqs-off
	expect_holder_then_waiters "1-$((LAST - 1))"
}

case_many_cpus() {
	require_cpus 4
	is_icount_mode || ((${#CPUS[@]} < 16)) || T=10000
	set_until_exit /sys/module/rcupdate/parameters/rcu_cpu_stall_suppress 1
	load_with_threshold
	require_source '!(apic)'
	expect_lockup_report irqs-off "$ONLINE" 125
	expect_log ";nmiwatch: stack cpus=$ONLINE " 1
	expect_log ';Call Trace:' 1
	search_log ''
	print_diagnostic "${#CPUS[@]} CPUs took ${#FOUND[@]} lines"
}

case_recovered() {
	require_cpus 2
	set_until_exit /sys/module/rcupdate/parameters/rcu_cpu_stall_timeout 3
	load_with_threshold
	run_rcu_stall irqs-off 5500
	sleep_ms "T / 2"
	expect_reports "$LAST" 105 irqs-off
	expect_recovery "$LAST" 5500 20
	expect_file $STATUS/recoveries 1
	expect_rcu_warning 'rcu: INFO: .* stall'
}

# test_recovery_duration CPUS: without a tick's expiry, a stall's start is known to two scans.
# Jiffies also lose the ticks during which the timekeeping CPU prints the report.
test_recovery_duration() {
	local stuck cpu

	expand_cpus stuck "$1"
	expect_lockup_report irqs-off "$1" 125 irqs-off ms=$((T * 14 / 10))
	for cpu in "${stuck[@]}"; do
		expect_recovery "$cpu" "T * 14 / 10" "T / 5 + 40"
	done
}

# This clock stops while the timekeeping CPU is stuck.
case_recovered_under_jiffies() {
	require_icount_mode
	require_boot_option clocksource=jiffies
	expect_file $CLOCKSOURCE/current_clocksource jiffies
	load_with_threshold
	test_recovery_duration "${CPUS[0]}"
	test_recovery_duration "$LAST"
	test_recovery_duration "$ONLINE"
}

# This clock wraps after 4.7 s with every CPU stuck.
case_recovered_under_acpi_pm() {
	require_icount_mode
	require_boot_option tsc=reliable
	T=4000
	set_until_exit $CLOCKSOURCE/current_clocksource acpi_pm
	expect_file $CLOCKSOURCE/current_clocksource acpi_pm
	load_with_threshold
	test_recovery_duration "$ONLINE"
}

case_all_cpu_backtrace() {
	local line cpus sampled=()

	require_cpus 3
	require_file $KERNEL/hardlockup_all_cpu_backtrace
	load_with_threshold
	set_until_exit $KERNEL/hardlockup_all_cpu_backtrace 0
	expect_detection
	expect_log ';nmiwatch: stack ' 1

	write_file $KERNEL/hardlockup_all_cpu_backtrace 1
	expect_detection
	expect_log ';nmiwatch: stack '
	[[ ${FOUND[0]} == *" cpus=$LAST role=stuck" ]] || fail "the first stack: ${FOUND[0]#*;}"
	for line in "${FOUND[@]}"; do
		line=${line#*cpus=}
		expand_cpus cpus "${line%% *}"
		sampled+=("${cpus[@]}")
	done
	[[ $(printf '%s\n' "${sampled[@]}" | sort -n | xargs) == "${CPUS[*]}" ]] ||
		fail "there are stacks for CPUs ${sampled[*]}, not for ${CPUS[*]}"
	expect_log ';Call Trace:' ${#FOUND[@]}
}

case_warning() {
	local threshold=$((4 * T))

	require_cpus 2
	disable_panics
	load_module threshold_ms=$threshold warn_ms="$T"
	begin_quiet_period
	run_fault irqs-off "$LAST" "2 * T"
	sleep_ms "T / 4"
	expect_reports "$LAST" 125 irqs-off warning
	expect_log ';RIP: 0010:inject_spin\+' 1
	reject_log "$HEADLINE|;nmiwatch: lockup"
	expect_file $STATUS/warnings 1
	expect_file $STATUS/lockups 0
	reset_log
	T=$threshold
	set_until_exit $SETTINGS/warn_ms 0
	end_quiet_period
}

case_warnings_are_limited() {
	require_cpus 2
	require_icount_mode
	load_with_threshold warn_ms=100
	run_fault irqs-off "$LAST" 150 repeat=40 gap_ms=30
	expect_log ';nmiwatch: warning cpu=' 10
	expect_file $STATUS/lockups 0
	# The limit is on warnings alone.
	set_until_exit $SETTINGS/warn_ms 0
	expect_detection
}

# A storm of short lockups is counted in full. After it, a long one is still logged.
case_lockups_are_limited() {
	local logged_count unlogged_count=0 line

	require_cpus 2
	require_icount_mode
	T=100
	load_with_threshold
	run_fault irqs-off "$LAST" 130 repeat=40 gap_ms=20
	sleep_ms 50
	expect_file $STATUS/lockups 40
	expect_file $STATUS/recoveries 40
	search_log ';nmiwatch: lockup '
	logged_count=${#FOUND[@]}
	assert "logged_count >= 20 && logged_count <= 22" "$logged_count of 40 lockups were logged"
	expect_log ';nmiwatch: recovered ' "$logged_count"

	# The stock watchdog, at watchdog_thresh=1, would report this one.
	run_fault irqs-off "$LAST" 2200
	sleep_ms 50
	expect_log "$HEADLINE $LAST" $((logged_count + 1))
	expect_log ';nmiwatch: rate limit: lockups=[0-9]+ '
	for line in "${FOUND[@]}"; do
		line=${line#*lockups=}
		((unlogged_count += ${line%% *}))
	done
	assert "logged_count + unlogged_count == 40" "$unlogged_count lockups are said to be unlogged"
}

case_panic_is_not_limited() {
	require_cpus 2
	require_icount_mode
	T=100
	load_with_threshold
	run_fault irqs-off "$LAST" 130 repeat=25 gap_ms=20
	sleep_ms 50
	set_until_exit $SETTINGS/panic 1
	expect_panic panic_is_not_limited "nmiwatch: lockup cpu=$LAST .* action=panic" \
		'RIP: 0010:inject_spin' 'Kernel panic - not syncing: Hard LOCKUP'
	run_fault irqs-off "$LAST" 130
	fail "the kernel did not panic"
}

# Only a direct write to the console has no timestamp, and it precedes the recovery.
case_hung_host_console() {
	require_host
	load_with_threshold
	require_source '!(apic)'
	send_host_request expect '^nmiwatch: lockup cpu=0 .* action=report'
	send_host_request expect '^RIP: 0010:inject_spin'
	send_host_request expect 'nmiwatch: recovered cpu='
	run_fault irqs-off "$ONLINE" "3 * T"
	sleep_ms "T / 4"
	expect_reports "$ONLINE" 125 irqs-off
}

# The first CPU's report is logged from an interrupt. The others join it, and then the host is hung.
case_hung_host_joins() {
	require_host
	require_cpus 2
	pin_shell_to_first_cpu
	load_with_threshold
	require_source '!(apic)'
	send_host_request expect "\] nmiwatch: lockup cpu=$LAST "
	send_host_request expect '^nmiwatch: lockup cpu=0 '
	send_host_request expect 'nmiwatch: recovered cpu='
	start_fault irqs-off "$LAST" "5 * T"
	start_fault irqs-off "0-$((LAST - 1))" "3 * T" delay_ms=$((T * 3 / 2))
	wait_for_stalls
	sleep_ms "T / 4"
	assert "$(grep -c '^incident ' $INCIDENTS) == 1" "the record has several incidents"
}

case_tracepoints() {
	local instance=$TRACING/instances/nmiwatch-selftest events

	require_file $TRACING/instances
	load_with_threshold warn_ms=$((T / 2))
	mkdir $instance || fail "cannot make a tracing instance"
	at_exit rmdir $instance
	write_file $instance/events/nmiwatch/enable 1 || fail "there are no tracepoints"
	set_stall_duration 125
	run_fault irqs-off "$LAST" "$STALL_MS"
	sleep_ms "T / 4"
	events=$(grep -Eo "nmiwatch_[a-z]+: cpu=$LAST\b" $instance/trace | cut -d : -f 1 | uniq | xargs)
	[[ $events == *'nmiwatch_suspect nmiwatch_warning nmiwatch_lockup nmiwatch_recovery'* ]] ||
		fail "traced: $events"
}

case_incident_record() {
	local i heading

	load_with_threshold
	expect_file $INCIDENTS ''
	for i in {1..5}; do
		expect_lockup_report irqs-off "$LAST" 125 irqs-off name="incident$i"
	done
	[[ $(grep -o 'task="incident.' $INCIDENTS | cut -c 15 | uniq | xargs) == '2 3 4 5' ]] ||
		fail "it does not hold the last four, oldest first: $(grep task= $INCIDENTS)"
	expect_log ';nmiwatch: lockup ' 1
	grep -Fq "${FOUND[0]#*;}" $INCIDENTS || fail "the record differs from the log"
	assert "$(grep -c 'RIP: 0010:inject_spin' $INCIDENTS) == 4" "the record lacks stacks"
	read -r heading < $INCIDENTS
	[[ $heading == "incident 2 at $(date -u +%Y)-"??-??T??:??:??Z ]] ||
		fail "the record starts with '$heading'"
}

case_near_misses() {
	local bound sum_ms
	local -A expected=([500]=1 [1000]=2 [2000]=0 [inf]=0)

	require_cpus 2
	require_icount_mode
	load_with_threshold
	begin_quiet_period
	run_fault irqs-off "$LAST" 350
	run_fault irqs-off "$LAST" 750 repeat=2 gap_ms=500
	# A lockup is no near miss.
	end_quiet_period
	for bound in "${!expected[@]}"; do
		expect_file "$STATUS/near_misses/$bound" "${expected[$bound]}"
	done
	# Each is a lower bound, within a quarter.
	sum_ms=$(< $STATUS/near_miss_sum_ms)
	assert "sum_ms >= 1850 * 3 / 4 && sum_ms <= 1850 + 50" "near_miss_sum_ms is $sum_ms, not 1850"
}

case_shadow() {
	require_cpus 2
	require_stock
	require_panic
	# Stock stays at its ten seconds, so that whatever is logged is ours.
	set_until_exit $KERNEL/watchdog_thresh 10
	load_module shadow=1 panic=1 threshold_ms="$T"
	expect_file $STATUS/state shadow
	expect_file $STATUS/counter stock
	expect_file $KERNEL/nmi_watchdog 1
	set_stall_duration 105
	run_fault irqs-off "$LAST" "$STALL_MS"
	sleep_ms "T / 4"
	expect_reports "$LAST" 105 irqs-off shadow
	expect_log ';nmiwatch: shadow .* action=panic ' 1
	reject_log 'hard LOCKUP|;nmiwatch: lockup'
	expect_file $STATUS/shadow_lockups 1

	# panic=auto would report at T, and panic at 2 T.
	set_until_exit $SETTINGS/panic auto
	set_until_exit $KERNEL/hardlockup_panic 1
	reset_log
	run_fault irqs-off "$LAST" "T * 5 / 2"
	sleep_ms "T / 4"
	expect_log ';nmiwatch: shadow ' 2
	[[ ${FOUND[0]} == *' action=report '* && ${FOUND[1]} == *' action=panic '* ]] ||
		fail "expected action=report and then action=panic: ${FOUND[*]}"
	expect_file $STATUS/shadow_lockups 2
	expect_file $STATUS/lockups 0
	expect_file $STATUS/last_lockup_time 0

	set_until_exit $SETTINGS/panic 0
	set_until_exit $SETTINGS/shadow 0
	expect_file $KERNEL/nmi_watchdog 0
	expect_detection
	set_until_exit $SETTINGS/shadow 1
	expect_file $KERNEL/nmi_watchdog 1
}

run_cases "$@"
