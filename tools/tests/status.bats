#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0
# shellcheck disable=SC2154

load mock

@test "status explains the source, the counter, the threshold and the panic" {
	run -0 run_ctl status
	expect_output '^Source: +hpet-lint0, NMI timer on CPU 3$' '^Covers: +one, several or all CPUs stuck$' \
		'hpet-fsb: interrupt remapping is on$' '^PMU counter: +free$' \
		'^Threshold: +10000 ms, from kernel.watchdog_thresh$' \
		'^Panic: +yes, decided by kernel.hardlockup_panic, after 20000 ms$' \
		'lockups 1, warnings 2, recoveries 3, not running 4$' 'scans 5000000000,' \
		'longest 1800 ns' '^Near misses: +none$'
}

@test "status names the CPU that holds the counter" {
	set_attributes source=pmu counter=nmiwatch nmi_timer_cpu=2
	run -0 run_ctl status
	expect_output '^PMU counter: +held by nmiwatch, on CPU 2 only$'
}

@test "status names the limitation of a guest without an NMI timer" {
	set_attributes source=apic nmi_timer_cpu=-1 would_panic=0 threshold_ms=500 \
		stock=unavailable panic_decided_by=kernel.nmi_watchdog
	set_sysctl threshold_ms=500
	run -0 run_ctl status
	expect_output '^Source: +apic$' 'but not all CPUs stuck at once' '^Stock: +unavailable' \
		'^Panic: +no, .*needs an enabled stock watchdog' '500 ms, from kernel.nmiwatch.threshold_ms'
}

@test "status claims no coverage, source, warning or panic while inactive" {
	set_sysctl warn_ms=500
	set_attributes state=disabled state_reason=kernel.nmiwatch.enabled stock=running \
		counter=stock nmi_timer_cpu=-1
	run -0 run_ctl status
	expect_output '^Covers: +nothing$' '^Source: +none$' 'held by the stock watchdog' \
		'^Panic: +no, decided by kernel.nmiwatch.enabled$' '^Warning: +inactive while disabled$'
	run_ctl status --json | jq -e '[.would_panic, .warn_ms, .threshold_ms] == [false, 0, 0]'
	run -0 run_ctl metrics
	expect_output '^nmiwatch_would_panic 0$' '^nmiwatch_threshold_seconds 0$'
}

@test "warn_ms is active only below the threshold" {
	set_sysctl warn_ms=9999
	run -0 run_ctl status
	expect_output '^Warning: +after 9999 ms$'
	set_sysctl warn_ms=10000
	run -0 run_ctl status
	expect_output '^Warning: +inactive: warn_ms=10000 is not below the threshold$'
	run_ctl status --json | jq -e '.warn_ms == 0'
}

@test "the sources and the buckets are those that the module offers" {
	rm "$root"/sys/kernel/nmiwatch/near_misses/{10,20,50,100,200,500,1000,2000,5000}
	set_attributes source=future 'available_sources=pmu future' sources/future=verified \
		near_misses/{5,60000}=1
	run_ctl status --json | jq -e '(.sources | keys_unsorted) == ["pmu", "future"]
		and [.near_misses[].up_to_ms] == [5, 10000, 60000, null]'
	run -0 run_ctl status
	expect_output '^ +future: verified$' '> 60000 ms'
	run -0 run_ctl selftest
	expect_output '^ok: .* by future$'
}

@test "the bars are to scale, and the rarest stall has one" {
	set_attributes near_misses/10=1000000 near_misses/50=500000 near_misses/inf=1
	run -0 run_ctl status
	expect_output '<= +10 ms +1000000 #{40}$' '<= +20 ms +0$' '<= +50 ms +500000 #{20}$' \
		'> 10000 ms +1 #$'
}

@test "the JSON is typed, and text stays text" {
	set_attributes 'sources/pmu=a "quoted" \ reason' nmi_timer_cpu=-1 near_misses/inf=9
	run_ctl status --json | jq -e '.loaded and .would_panic == true and .scans == 5000000000
		and .nmi_timer_cpu == null and .scanner_cpu == 0 and .cpus == "0-3"
		and .sources.pmu == "a \"quoted\" \\ reason"
		and .near_misses[0] == {up_to_ms: 10, count: 0}
		and .near_misses[10] == {up_to_ms: null, count: 9}'
}

@test "status without the module says so, in JSON too" {
	unload_module
	run -1 run_ctl status
	expect_output 'not loaded'
	run -1 --separate-stderr run_ctl status --json
	jq -e '. == {loaded: false}' <<<"$output"
}

@test "a malformed or missing required file is an error, not a zero" {
	local value

	for value in "" 12x 99999999999999999999; do
		set_attributes "lockups=$value"
		run -1 run_ctl status
		expect_output 'lockups is not a number'
	done
	rm "$root/sys/kernel/nmiwatch/state"
	run -1 run_ctl check
	expect_output 'cannot read /sys/kernel/nmiwatch/state'
}
