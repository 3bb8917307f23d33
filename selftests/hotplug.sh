#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# CPU hotplug: every online CPU stays monitored.

# shellcheck source=selftests/lib.sh
source "$(dirname "$0")/lib.sh"

# Sets PLUGGABLE, and has each of them return to its present state at the end.
find_pluggable() {
	local file cpu

	PLUGGABLE=()
	for file in "$CPU_DIR"/cpu[0-9]*/online; do
		[[ -e $file ]] || skip "no CPU can be taken offline"
		cpu=${file%/online}
		cpu=${cpu##*cpu}
		# The serial port's interrupt and the firmware count on CPU 0.
		((cpu)) || continue
		PLUGGABLE+=("$cpu")
		at_exit write_file "$file" "$(< "$file")"
	done
	((${#PLUGGABLE[@]})) || skip "no CPU can be taken offline"
}

set_all_online() {
	local cpu

	for cpu in "${PLUGGABLE[@]}"; do set_online "$cpu" 1; done
}

expect_every_cpu_monitored() {
	local cpu

	read_cpus
	end_quiet_period
	expect_file $STATUS/cpus "$ONLINE"
	for cpu in "${CPUS[@]:0:${#CPUS[@]}-1}"; do
		expect_lockup_report irqs-off "$cpu" 105
	done
	expect_all_cpu_detection
}

case_random() {
	local source cpu

	find_pluggable
	load_with_threshold
	source=$(< $STATUS/source)
	begin_quiet_period
	set_round_count 200
	while ((ROUND_COUNT--)); do
		cpu=${PLUGGABLE[RANDOM % ${#PLUGGABLE[@]}]}
		set_online "$cpu" $((!$(< "$CPU_DIR/cpu$cpu/online")))
		expect_file $STATUS/cpus "$(< $CPU_DIR/online)"
		sleep_ms "RANDOM % (T / 4)"
	done
	set_all_online
	expect_every_cpu_monitored
	expect_file $STATUS/source "$source"
}

case_scanner_and_nmi_timer() {
	local mask source role cpu

	require_cpus 3
	require_file $KERNEL/watchdog_cpumask
	find_pluggable
	mask=$(< $KERNEL/watchdog_cpumask)
	# Neither role is to settle on CPU 0, which cannot go offline.
	set_until_exit $KERNEL/watchdog_cpumask "1-$LAST"
	load_with_threshold
	source=$(< $STATUS/source)
	begin_quiet_period
	set_round_count 6
	while ((ROUND_COUNT--)); do
		for role in scanner_cpu nmi_timer_cpu; do
			cpu=$(< $STATUS/$role)
			if ((cpu <= 0)); then
				((ROUND_COUNT)) || print_diagnostic "$role is $cpu, and stays"
				continue
			fi
			set_online "$cpu" 0
			sleep_ms T
			assert "$(< $STATUS/$role) != cpu" "$role is still $cpu, which is offline"
			expect_file $STATUS/source "$source"
			set_online "$cpu" 1
		done
	done
	set_until_exit $KERNEL/watchdog_cpumask "$mask"
	expect_every_cpu_monitored
}

case_down_to_one() {
	local cpu

	find_pluggable
	load_with_threshold
	require_source '!(apic)'
	begin_quiet_period
	for cpu in "${PLUGGABLE[@]}"; do set_online "$cpu" 0; done
	expect_every_cpu_monitored
}

case_online_after_load() {
	local cpu

	find_pluggable
	for cpu in "${PLUGGABLE[@]}"; do set_online "$cpu" 0; done
	load_with_threshold
	begin_quiet_period
	set_all_online
	expect_every_cpu_monitored
}

case_smt_off() {
	[[ -e $CPU_DIR/smt/active && $(< $CPU_DIR/smt/active) == 1 ]] || skip "SMT is not active"
	load_with_threshold
	begin_quiet_period
	set_until_exit $CPU_DIR/smt/control off
	expect_every_cpu_monitored
	begin_quiet_period
	set_until_exit $CPU_DIR/smt/control on
	expect_every_cpu_monitored
}

# test_hotplug_stall KIND STALLED_CPU PERCENT: the first CPU starts the operation on the last.
test_hotplug_stall() {
	reset_log
	set_stall_duration "$3"
	run_fault "$1" "${CPUS[0]}" "$STALL_MS" target="$LAST"
	TOUCHED[$2]=${TOUCHED[CPUS[0]]}
	sleep_ms "T / 4"
	expect_reports "$2" "$3" irqs-off
	expect_log ';RIP: 0010:inject_spin\+' 1
}

# The callbacks of a driver that was loaded earlier run before a later driver's on the way online,
# and after them on the way offline.
load_after_injector() {
	require_cpus 2
	require_stall
	find_pluggable
	pin_shell_to_first_cpu
	load_injector
	load_with_threshold
}

case_stall_in_offline_callback() {
	load_after_injector
	test_hotplug_stall offline-callback "$LAST" 105
	expect_recovery "$LAST" "$STALL_MS" "T / 10"
}

case_stall_in_online_callback() {
	load_after_injector
	set_online "$LAST" 0
	test_hotplug_stall online-callback "$LAST" 105
}

# The CPU that goes offline has the NMI timer, and the only other one is stuck.
case_stall_during_offline() {
	local cpu

	load_after_injector
	require_source '!(apic)'
	for cpu in "${PLUGGABLE[@]:1}"; do set_online "$cpu" 0; done
	read_cpus
	expect_file $STATUS/nmi_timer_cpu "$LAST"
	test_hotplug_stall during-offline "${CPUS[0]}" 125
	read_cpus
	expect_all_cpu_detection
}

# NMIWATCH_POSSIBLE_CPUS guards against a boot that has fewer possible CPUs than its plan intends.
case_more_possible_than_online() {
	local possible

	[[ ${NMIWATCH_POSSIBLE_CPUS-} ]] || skip "needs NMIWATCH_POSSIBLE_CPUS"
	expand_cpus possible "$(< $CPU_DIR/possible)"
	assert "${#possible[@]} == NMIWATCH_POSSIBLE_CPUS && ${#possible[@]} > ${#CPUS[@]}" \
		"${#possible[@]} CPUs are possible and ${#CPUS[@]} online"
	load_with_threshold
	begin_quiet_period
	sleep_ms "3 * T"
	at_exit set_online $((LAST + 1)) 0
	set_online $((LAST + 1)) 1
	expect_every_cpu_monitored
}

run_cases "$@"
