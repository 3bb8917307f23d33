#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Loading and unloading: the source, disabling and restoring stock, and the cost to a healthy host.

# shellcheck source=selftests/lib.sh
source "$(dirname "$0")/lib.sh"

declare -A SOURCE_OF_MACHINE=(
	[server]=hpet-lint0 [amd]=hpet-lint0 [noremap]=hpet-fsb [nofsb]=pmu [cloud]=apic
	[hpet64]=hpet-lint0 [client]=pmu [zen]=pmu [xen-pv]=apic [q35]=hpet-ioapic
)

# Every register and sysctl that the module changes.
print_host_state() {
	grep -s '' /proc/nmiwatch_registers \
		$KERNEL/{nmi_watchdog,watchdog,soft_watchdog,watchdog_thresh,watchdog_cpumask}
}

save_host_state() {
	load_injector
	print_host_state > "$WORK/host_state"
}

expect_host_unchanged() {
	print_host_state | diff "$WORK/host_state" - > "$WORK/changes" || fail "$(< "$WORK/changes")"
	[[ ! -e $STATUS && ! -e $SETTINGS ]] || fail "the module's files are left behind"
}

# NMIWATCH_EXPECTED_SOURCE overrides the machine's usual source.
case_source() {
	local source=${NMIWATCH_EXPECTED_SOURCE:-${SOURCE_OF_MACHINE[${NMIWATCH_MACHINE:-other}]-*}}

	load_module
	expect_file $STATUS/source "$source"
	source=$(< $STATUS/source)
	expect_log ";nmiwatch: source=$source \(.+\); limitation: ." 1
	print_diagnostic "${FOUND[0]#*;}"
	if [[ $source == apic ]]; then
		expect_log 'limitation: no NMI timer: a lockup of all CPUs at once is not detected$'
		expect_file $STATUS/nmi_timer_cpu -1
	else
		expect_file "$STATUS/sources/$source" verified
		assert "$(< $STATUS/nmis) > 0" "the source is shown as verified, but no NMI was raised"
	fi
	expect_selftest
}

case_disable_stock() {
	require_stock
	save_host_state
	load_module
	expect_file $STATUS/state watching
	expect_file $KERNEL/nmi_watchdog 0
	if [[ $(< $STATUS/source) == pmu ]]; then
		expect_file $STATUS/counter nmiwatch
	else
		expect_file $STATUS/counter none
	fi
	unload_module
	expect_host_unchanged
}

# The sysctl reading 1 is not enough: the stock watchdog must work again.
case_restore_stock() {
	require_stock
	require_cpus 2
	load_with_threshold
	unload_module
	expect_stock_detection
	reject_log ';nmiwatch: lockup'
}

# The right to unload a module is not the right to write the stock watchdog's sysctls.
case_restore_stock_unprivileged() {
	require_stock
	require_command setpriv
	save_host_state
	load_module
	setpriv --reuid 65534 --{inh,ambient}-caps=+sys_module rmmod nmiwatch || fail "cannot unload"
	expect_host_unchanged
}

# Once kernel.watchdog is 1, stock would see every CPU stuck, so we must as well.
case_watchdog_on_after_load() {
	require_stock
	set_until_exit $KERNEL/watchdog 0
	disable_panics
	load_module
	write_file $KERNEL/watchdog 1
	wait_for_file $STATUS/source '!(apic)' 2000
	expect_all_cpu_detection
}

case_stock_stays_off() {
	! is_stock_enabled || set_until_exit $KERNEL/nmi_watchdog 0
	save_host_state
	load_module
	expect_file $STATUS/counter none
	unload_module
	expect_host_unchanged
}

case_failed_load() {
	local parameter

	save_host_state
	for parameter in threshold_ms=99 source=tsc panic=2; do
		reset_log
		! modprobe nmiwatch $parameter 2> /dev/null || fail "it loaded with $parameter"
		expect_log "nmiwatch: ${parameter%=*} must be"
		expect_host_unchanged
	done
}

expect_no_hpet_source() {
	reset_log
	! modprobe nmiwatch source=hpet 2> "$WORK/error" || fail "it loaded with source=hpet"
	expect_file "$WORK/error" '*No such device*'
	expect_log ';nmiwatch: .*(HPET|hpet)'
	expect_host_unchanged
}

case_no_hpet_source() {
	load_module
	[[ $(< $STATUS/source) != hpet-* ]] || skip "this machine has an HPET source"
	write_file $SETTINGS/source hpet 2> "$WORK/error"
	expect_file "$WORK/error" '*No such device*'
	expect_file $SETTINGS/source auto
	unload_module
	save_host_state
	expect_no_hpet_source
}

# Here the load fails late, after it has programmed every register.
case_failed_verification() {
	require_boot_option tsc=reliable
	load_module
	require_source 'hpet-*'
	unload_module
	save_host_state
	start_fault hpet-stop "$LAST" 10000
	expect_no_hpet_source
	wait_for_stalls
}

# count_perf_events EVENTS [CPUS]: sets EVENT_COUNT to how many of perf's EVENTS were counted all
# the time, summed over these CPUs, by default the last.
count_perf_events() {
	perf stat -x , -o "$WORK/perf" --no-aggr -C "${2:-$LAST}" -e "$1" true 2> /dev/null
	EVENT_COUNT=$(grep -c '^CPU[0-9]*,[0-9].*,100\.00,' "$WORK/perf")
}

# Sets PINNED_EVENTS to more pinned cycles events than fit, and CYCLE_COUNTER_COUNT to how many do.
# Sets FULL_GROUP to a group of GROUP_SIZE events that needs every counter.
measure_pmu() {
	local group=instructions,ref-cycles i

	require_stock
	require_cpus 2
	require_command perf
	PINNED_EVENTS=cycles:D
	for i in {1..4}; do PINNED_EVENTS+=,$PINNED_EVENTS; done
	set_until_exit $KERNEL/nmi_watchdog 0
	count_perf_events "$PINNED_EVENTS"
	write_file $KERNEL/nmi_watchdog 1
	CYCLE_COUNTER_COUNT=$EVENT_COUNT
	assert "CYCLE_COUNTER_COUNT > 0" "perf counts nothing"
	# Cycles fit every general counter and one fixed; these two take the other fixed ones.
	GROUP_SIZE=$((CYCLE_COUNTER_COUNT + 2))
	# AMD has no fixed counter.
	! grep -q AuthenticAMD /proc/cpuinfo || group='' GROUP_SIZE=$CYCLE_COUNTER_COUNT
	for ((i = 0; i < CYCLE_COUNTER_COUNT; i++)); do group+=${group:+,}cycles; done
	FULL_GROUP="{$group}"
}

# expect_full_group_counted CPUS CPU_COUNT: of these CPUs, exactly CPU_COUNT count the whole group.
expect_full_group_counted() {
	count_perf_events "$FULL_GROUP" "$1"
	assert "EVENT_COUNT == GROUP_SIZE * ($2)" \
		"CPUs $1 counted $EVENT_COUNT events of a group of $GROUP_SIZE, not $((GROUP_SIZE * ($2)))"
}

case_counters() {
	measure_pmu
	count_perf_events "$PINNED_EVENTS"
	assert "EVENT_COUNT == CYCLE_COUNTER_COUNT - 1" \
		"$EVENT_COUNT of $CYCLE_COUNTER_COUNT pinned events fit beside stock"
	expect_full_group_counted "$LAST" 0

	load_module
	count_perf_events "$PINNED_EVENTS"
	assert "EVENT_COUNT == CYCLE_COUNTER_COUNT" "$EVENT_COUNT of $CYCLE_COUNTER_COUNT pinned events fit"
	expect_full_group_counted "$LAST" 1
	print_diagnostic "pinned cycles events: $((CYCLE_COUNTER_COUNT - 1)) beside stock, $CYCLE_COUNTER_COUNT with nmiwatch"
}

# A profiler asks for the watchdog's counter by writing 0, and returns it by writing 1.
case_counter_released_on_request() {
	local timer_cpu

	measure_pmu
	load_with_threshold
	require_source pmu
	timer_cpu=$(< $STATUS/nmi_timer_cpu)
	expect_full_group_counted "$timer_cpu" 0

	write_file $KERNEL/nmi_watchdog 0
	expect_full_group_counted "$ONLINE" ${#CPUS[@]}
	expect_file $STATUS/counter none
	expect_file $STATUS/source apic
	expect_detection

	write_file $KERNEL/nmi_watchdog 1
	expect_stock_replaced
	wait_for_file $STATUS/source pmu 2000
	expect_file $STATUS/nmi_timer_cpu "$timer_cpu"
	expect_full_group_counted "$timer_cpu" 0
	expect_full_group_counted "$LAST" 1
	expect_all_cpu_detection
}

is_32bit_comparator_enabled() {
	local name config _

	while read -r name config _; do
		# Bit 2 enables it, and bit 5 says that it has 64 bits.
		[[ $name == comparator* ]] && (((0x$config & 0x24) == 0x04)) && return 0
	done < /proc/nmiwatch_registers
	return 1
}

# Sets INTERRUPTS, and HPET_COUNT to the HPET's low 32 bits. No wrap is between the two readings.
read_nmis_and_hpet() {
	local earlier_count

	while :; do
		earlier_count=$(< /proc/nmiwatch_hpet_counter)
		sleep_ms 10
		read_interrupts NMI
		HPET_COUNT=$(< /proc/nmiwatch_hpet_counter)
		((HPET_COUNT < earlier_count)) || break
	done
}

# For 10 T no CPU takes an NMI, but the NMI timer's CPU exactly one if its 32-bit comparator
# wraps, and any number with a periodic source. Adds to WRAP_COUNT.
expect_no_nmi() {
	local before hpet_before timer_cpu cpu has_wrapped=0 nmi_count

	timer_cpu=$(< $STATUS/nmi_timer_cpu)
	read_nmis_and_hpet
	before=("${INTERRUPTS[@]}") hpet_before=$HPET_COUNT
	sleep_ms "10 * T"
	read_nmis_and_hpet
	! is_32bit_comparator_enabled || has_wrapped=$((HPET_COUNT < hpet_before))
	((WRAP_COUNT += has_wrapped))
	for cpu in "${!CPUS[@]}"; do
		[[ ${CPUS[cpu]} != "$timer_cpu" || $(< $STATUS/source) != @(pmu|pit) ]] || continue
		nmi_count=$((INTERRUPTS[CPUS[cpu]] - before[cpu]))
		assert "nmi_count == (CPUS[cpu] == timer_cpu ? has_wrapped : 0)" \
			"CPU ${CPUS[cpu]} took $nmi_count NMIs, during $has_wrapped wraps"
	done
}

case_no_nmi() {
	local scans

	load_with_threshold
	load_injector
	scans=$(< $STATUS/scans)
	expect_no_nmi
	start_busy_loop "$ONLINE"
	expect_no_nmi
	stop_stalls
	assert "$(< $STATUS/scans) - $scans >= 100" "fewer than 100 scans in 20 T"
	expect_detection
}

# A 32-bit comparator wraps within 430 s, at the slowest rate that the specification allows.
case_one_nmi_per_wrap() {
	local deadline_s=$((SECONDS + 900))

	require_icount_mode
	load_with_threshold
	load_injector
	is_32bit_comparator_enabled || skip "the NMI timer is not a 32-bit comparator"
	begin_quiet_period
	while ((WRAP_COUNT < 2)); do
		assert "SECONDS < $deadline_s" "the HPET's counter did not wrap twice in 900 s"
		expect_no_nmi
	done
	end_quiet_period
	expect_all_cpu_detection
}

# Stock would not panic here, so panic=auto does not either.
case_without_pmu() {
	! is_stock_enabled || skip "the stock watchdog is running"
	require_panic
	load_with_threshold
	# Levels 0 to 3 are errors.
	reject_log '^[0-3],.*;nmiwatch'
	set_until_exit $KERNEL/hardlockup_panic 1
	expect_panic_decision 0 kernel.nmi_watchdog
	expect_file $STATUS/stock unavailable
	expect_report_without_panic "$LAST" 105
}

# Run last, it covers the cases before it too.
case_no_leak() {
	local kmemleak=/sys/kernel/debug/kmemleak

	require_file $kmemleak
	load_with_threshold
	expect_detection
	unload_module
	# An object counts once it is five seconds old, and unchanged over two scans.
	sleep_ms 6000
	write_file $kmemleak scan
	write_file $kmemleak scan || fail "kmemleak cannot scan"
	expect_file $kmemleak ''
}

run_cases "$@"
