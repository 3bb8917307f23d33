#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A fault of the NMI timer's source gives no verdict. The source is repaired, or the next is used.

# shellcheck source=selftests/lib.sh
source "$(dirname "$0")/lib.sh"

readonly RETRY_TIMEOUT_MS=40000

# expect_failure_logged SOURCE [REASON_REGEX]
expect_failure_logged() { expect_log ";nmiwatch: source $1 failed: .*${2:-.}"; }

# The source returns by itself once the fault is over, and works.
expect_source_recovery() {
	wait_for_file $STATUS/source "$SOURCE" $RETRY_TIMEOUT_MS
	expect_file "$STATUS/sources/$SOURCE" verified
	end_quiet_period
	expect_all_cpu_detection
}

# test_lasting_fault FAULT MS: the next source has the job until the fault ends.
test_lasting_fault() {
	begin_quiet_period
	start_fault "$1" "${CPUS[0]}" "$2"
	wait_for_file $STATUS/source "!($SOURCE)" "$2"
	sleep_ms "T / 2"
	expect_next_source
	wait_for_stalls
	assert "ERROR[CPUS[0]] == 0" "'$1' failed with error ${ERROR[CPUS[0]]}"
	FAULT_COUNT=${COUNT[CPUS[0]]}
	expect_source_recovery
}

# test_transient_fault FAULT MS: it must be quiet, whether or not it makes the source fail.
test_transient_fault() {
	begin_quiet_period
	run_fault "$1" "$LAST" "$2"
	sleep_ms T
	expect_source_recovery
}

# test_silent_fault SOURCE FAULT [REASON]: a register is overwritten, and no event tells the module.
test_silent_fault() {
	local failure_count

	require_cpus 2
	load_and_require_source "$1"
	begin_quiet_period
	run_fault "$2" "$(< $STATUS/nmi_timer_cpu)" 1
	# The source is checked every 0.41 T, and reopened at once.
	sleep_ms T
	expect_quiet
	search_log ";nmiwatch: source $SOURCE failed: ${3:-.}"
	failure_count=${#FOUND[@]}
	expect_file $STATUS/source "$SOURCE"
	expect_file "$STATUS/sources/$SOURCE" verified
	set_until_exit_if_present $KERNEL/hardlockup_panic 0
	expect_all_cpu_detection
	assert "failure_count == 1 || (failure_count == 0 && ${MAY_SELF_REPAIR:-0})" \
		"$failure_count log lines name the failure of $SOURCE, not 1"
}

load_and_require_source() {
	STOCK_WAS_ON=$(! is_stock_enabled; echo $?)
	load_with_threshold
	require_source "$1"
	SOURCE=$(< $STATUS/source)
}

# A machine with a PMU always has another source.
expect_next_source() {
	expect_failure_logged "$SOURCE"
	expect_file $STATUS/source "!($SOURCE)"
	expect_file "$STATUS/sources/$SOURCE" '!(verified)'
	((!STOCK_WAS_ON)) || expect_file $STATUS/source '!(apic)'
	expect_log ";nmiwatch: source=$(< $STATUS/source) \(.+\); limitation: ."
}

# At this rate perf stops an event at its first overflow, and only a tick would restart it.
case_counter_throttled() {
	local rate=$KERNEL/perf_event_max_sample_rate

	load_and_require_source pmu
	begin_quiet_period
	set_until_exit $rate 1
	start_busy_loop "$ONLINE"
	sleep_ms "2 * T"
	expect_file $STATUS/source apic
	expect_failure_logged pmu perf_event_max_sample_rate
	expect_file $KERNEL/nmi_watchdog 1

	write_file $rate 10000
	stop_stalls
	expect_source_recovery
}

case_hpet_stops() {
	require_boot_option tsc=reliable
	load_and_require_source 'hpet-*'
	test_lasting_fault hpet-stop "4 * T"
}

case_deadline_missed() {
	require_boot_option tsc=reliable
	load_and_require_source 'hpet-*'
	test_transient_fault hpet-skip "2 * T"
}

case_comparator_taken() {
	require_file /dev/hpet
	load_and_require_source 'hpet-*'
	test_transient_fault hpet-take "3 * T"
}

# A 32-bit comparator fires again if the counter wraps while the NMI for its deadline is served.
case_wrap_during_scan() {
	local source

	require_icount_mode
	load_injector
	T=100
	load_and_require_source 'hpet-*'
	source=$(< $STATUS/source)
	set_round_count 8
	while ((ROUND_COUNT--)); do
		# The emulated counter has 100,000 ticks a millisecond.
		sleep_ms "(2 ** 33 - 600 * 100000 - $(< /proc/nmiwatch_hpet_counter)) % 2 ** 32 / 100000"
		reset_log
		run_fault irqs-off "$ONLINE" 1200
		sleep_ms 500
		reject_log ';nmiwatch: source[ =]'
		expect_file $STATUS/source "$source"
	done
}

# A 32-bit counter wraps within 430 s, at the slowest rate that the specification allows.
case_counter_wraps() {
	local source

	require_icount_mode
	T=10000
	load_and_require_source 'hpet-*'
	source=$(< $STATUS/source)
	begin_quiet_period
	sleep_ms 450000
	expect_file $STATUS/source "$source"
	end_quiet_period
	set_round_count 4
	while ((ROUND_COUNT--)); do expect_all_cpu_detection; done
}

case_line_raised() {
	load_and_require_source hpet-lint0
	test_transient_fault isa-raise "2 * T"
}

# The kernel runs every NMI_UNKNOWN handler, and ipmi_watchdog's panics.
case_line_glitches() {
	require_cpus 3
	load_and_require_source hpet-lint0
	begin_quiet_period
	start_fault claim-nmis "$LAST" 3600000
	run_fault spurious-nmi "$(< $STATUS/nmi_timer_cpu)" 1
	sleep_ms T
	stop_stalls
	wait_for_stalls
	assert "COUNT[LAST] == 0" "${COUNT[LAST]} NMIs reached an NMI_UNKNOWN handler"
	reject_log ';nmiwatch: source .* failed'
	expect_file $STATUS/source hpet-lint0
	end_quiet_period
	expect_all_cpu_detection
}

case_line_requested() {
	load_and_require_source hpet-lint0
	test_lasting_fault isa-request "3 * T"
	assert "FAULT_COUNT >= 10" "the driver got $FAULT_COUNT of its 10 interrupts"
}

# The source moves to another pin.
case_pin_requested() {
	require_cpus 2
	load_and_require_source hpet-ioapic
	begin_quiet_period
	run_fault pin-request "$LAST" "2 * T"
	sleep_ms T
	expect_log ';nmiwatch: source hpet-ioapic failed: another driver has taken' 1
	reject_log ';nmiwatch: source=apic'
	expect_source_recovery
}

case_pin_requested_between_scans() { test_silent_fault hpet-ioapic pin-request; }
case_lvt0_masked() { test_silent_fault hpet-lint0 lvt0-mask; }
case_comparator_disabled() { test_silent_fault 'hpet-*' hpet-disable; }
case_fsb_message_clobbered() { test_silent_fault hpet-fsb fsb-clobber; }
# A restart of the period programs the counter again, and may come before the next check.
case_counter_zeroed() { MAY_SELF_REPAIR=1 test_silent_fault pmu pmu-zero; }
case_counter_interrupt_masked() { test_silent_fault pmu lvtpc-mask 'LVTPC was masked'; }

# The counter overflows 16 times as often as cpu_khz implies.
case_far_above_nominal_clock() {
	local scans

	require_cpus 3
	require_icount_mode
	disable_panics
	set_until_exit $KERNEL/perf_cpu_time_max_percent 0
	start_fault turbo "${CPUS[2]}" 3600000
	sleep_ms 10
	load_module
	require_source pmu
	begin_quiet_period
	# An idle scanner would also scan at other timers' interrupts.
	start_busy_loop "$(< $STATUS/scanner_cpu),$(< $STATUS/nmi_timer_cpu)"
	scans=$(< $STATUS/scans)
	sleep_ms "2 * T"
	scans=$(($(< $STATUS/scans) - scans))
	assert "scans <= 25" "$scans scans in 2 T, not 20: the NMI timer fired on a healthy host"
	run_fault irqs-off "$LAST" "T * 9 / 10"
	expect_file $STATUS/source pmu
	end_quiet_period
	expect_all_cpu_detection
}

# The tick restarts the counter's period, but for one overflow in T/4 that tests the NMI.
case_counter_nmi_rate() {
	local timer_cpu nmi_count

	require_cpus 3
	require_icount_mode
	T=2000
	set_until_exit $KERNEL/perf_cpu_time_max_percent 0
	load_and_require_source pmu
	timer_cpu=$(< $STATUS/nmi_timer_cpu)
	begin_quiet_period
	start_busy_loop "$timer_cpu"
	read_interrupts NMI
	nmi_count=${INTERRUPTS[timer_cpu]}
	sleep_ms "4 * T"
	read_interrupts NMI
	nmi_count=$((INTERRUPTS[timer_cpu] - nmi_count))
	assert "nmi_count >= 8 && nmi_count <= 20" "$nmi_count NMIs in 4 T, not 8 to 20"
	reject_log ';nmiwatch: source .* failed'
	print_diagnostic "$nmi_count NMIs in 4 T"
	end_quiet_period
	expect_all_cpu_detection
}

# On Linux 7.3, an event without exclude_guest keeps KVM from creating a VM with a mediated PMU.
case_counter_excludes_guests() {
	local tracing=/sys/kernel/tracing event=nmiwatch_selftest/create_counter
	# Bit 20 of the flags of struct perf_event_attr, and the overflow handler.
	local arguments='exclude_guest=+40(%di):b1@20/64 handler=%cx:symbol'

	require_file $tracing/kprobe_events
	echo "p:$event perf_event_create_kernel_counter $arguments" >> $tracing/kprobe_events ||
		fail "cannot add a kprobe event"
	at_exit eval "echo -:$event >> $tracing/kprobe_events"
	set_until_exit $tracing/events/$event/enable 1
	: > $tracing/trace
	load_and_require_source pmu
	grep -E 'handler=.*\[nmiwatch\]' $tracing/trace > "$WORK/events" ||
		fail "no perf event of the module was traced"
	! grep -q exclude_guest=0 "$WORK/events" || fail "the event has exclude_guest=0"
}

run_cases "$@"
