#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0
# shellcheck disable=SC2154

load mock

@test "a watched host passes in one line" {
	run -0 run_ctl check
	[[ $output == "ok: watching CPUs 0-3, source hpet-lint0, threshold 10000 ms" ]]
}

@test "a source that the hardware lacks is a note" {
	set_attributes source=apic
	run -0 run_ctl check
	expect_output '^note: no NMI timer: a lockup of all CPUs at once is not detected'
}

@test "source=pit is suggested only where the module says that the host supports it" {
	set_attributes source=apic "sources/pit=the HPET's legacy mode disconnects the PIT"
	run -0 run_ctl check
	reject_output 'source=pit'
	set_attributes 'sources/pit=only on request'
	run -0 run_ctl check
	expect_output '^note: no NMI timer: .*kernel.nmiwatch.source=pit adds one'
	set_attributes cpus=0
	run -1 run_ctl check
	expect_output '^fix: sysctl kernel.nmiwatch.source=pit$'
}

@test "one CPU without an NMI timer is not watched" {
	set_attributes source=apic cpus=0
	set_sysctl source=apic
	run -1 run_ctl check
	expect_output '^problem: .* the only watched CPU is not detected' '^fix: sysctl kernel.nmiwatch.source=auto$'
}

@test "not loaded" {
	unload_module
	run -1 run_ctl check
	expect_output '^problem: .*not loaded$' '^fix: modprobe nmiwatch'
	((${#lines[@]} == 2))
}

@test "not built for the running kernel, with and without its headers" {
	unload_module
	install_kernel "$running"
	run -1 run_ctl check
	expect_output "^problem: .*not built for the running kernel, $running$" \
		"^fix: apt install linux-headers-$running, then dkms install nmiwatch/[0-9.]+ -k $running$"
	write_file "/lib/modules/$running/build/Makefile" ""
	run -1 run_ctl check
	expect_output '^fix: dkms install'
}

@test "a module that is indexed but deleted is not built" {
	rm "$root/lib/modules/$running/updates/dkms/nmiwatch.ko"
	run -1 run_ctl check
	expect_output 'not built for the next kernel'
}

@test "the next kernel is the newest by version that is in /boot" {
	install_kernel 6.9.0-amd64
	install_kernel 7.0.0-amd64
	rm "$root/boot/vmlinuz-7.0.0-amd64"
	run -0 run_ctl check
	install_kernel 6.12.10-amd64
	run -1 run_ctl check
	expect_output '^problem: .*not built for the next kernel, 6.12.10-amd64$'
	install_module 6.12.10-amd64 .xz
	run -0 run_ctl check
}

@test "paused and disabled name the setting" {
	set_attributes state=paused state_reason=kernel.watchdog stock=off
	run -1 run_ctl check
	expect_output '^fix: sysctl kernel.watchdog=1$'
	reject_output nmi_watchdog
	set_attributes state_reason=kernel.watchdog_thresh
	run -1 run_ctl check
	expect_output '^fix: sysctl kernel.watchdog_thresh=10$'
	set_attributes state_reason=kernel.watchdog_cpumask
	run -1 run_ctl check
	expect_output '^problem: .*kernel.watchdog_cpumask has no online CPU$'
	reject_output 'kernel.watchdog='
	set_attributes state_reason=suspend
	run -1 run_ctl check
	expect_output '^problem: paused by suspend$'
	set_attributes state=disabled
	run -1 run_ctl check
	expect_output '^fix: sysctl kernel.nmiwatch.enabled=1$'
}

@test "an unknown state does not pass" {
	set_attributes state=undefined
	run -1 run_ctl check
	expect_output "state, 'undefined', is unknown"
}

@test "a scan timer that is late passes; one that has stopped fails" {
	set_attributes scan_age_ms=3000
	run -0 run_ctl check
	set_attributes scan_age_ms=3001
	run -1 run_ctl check
	expect_output '^problem: the scan timer has stopped' '^fix: '
}

@test "a stuck CPU and an unreachable CPU each fail" {
	set_attributes stuck_cpus=1,3
	run -1 run_ctl check
	expect_output '^problem: CPUs 1,3 are locked up$' '^fix: .*nmiwatchctl incidents'
	set_attributes stuck_cpus= unreachable_cpus=2
	run -1 run_ctl check
	expect_output '^problem: .* did not reach CPUs 2$'
}

@test "shadow mode passes if configured, and fails if forced" {
	local reason

	for reason in touches-untracked sysctl-writes-untracked a-future-reason; do
		set_attributes state=shadow stock=running counter=stock panic_decided_by=$reason
		run -1 run_ctl check
		expect_output '^problem: shadow mode, because of ' '^fix: .*kernel.nmiwatch.panic=0$'
	done
	set_attributes panic_decided_by=kernel.nmiwatch.shadow
	run -0 run_ctl check
	expect_output '^note: shadow mode, because of kernel.nmiwatch.shadow'
	set_attributes panic_decided_by=sched_ext
	run -0 run_ctl check
	expect_output '^note: shadow mode, because of a sched_ext scheduler'
}

@test "a running stock watchdog is a note, which does not advise turning panics off" {
	set_attributes stock=running counter=stock
	run -0 run_ctl check
	expect_output '^note: the stock watchdog is running too'
	reject_output nmi_watchdog=0
}

@test "nmi_watchdog=0 is a note that says how to undo it" {
	set_attributes stock=off would_panic=0 panic_decided_by=kernel.nmi_watchdog
	run -0 run_ctl check
	expect_output '^note: .*panic=auto does not panic.*sysctl kernel.nmi_watchdog=1 undoes'
	set_attributes would_panic=1 panic_decided_by=kernel.nmiwatch.panic
	run -0 run_ctl check
	expect_output 'kernel.nmi_watchdog=1 undoes'
	reject_output 'does not panic'
}

@test "without a stock watchdog, the note is about hardlockup_panic=1" {
	set_attributes stock=unavailable would_panic=0 panic_decided_by=kernel.nmi_watchdog
	run -0 run_ctl check
	reject_output '^note'
	write_file /proc/sys/kernel/hardlockup_panic 1
	run -0 run_ctl check
	expect_output '^note: kernel.hardlockup_panic=1 has no effect'
	reject_output nmi_watchdog=1
}

@test "stock=restoring is a note while nmiwatch is watching, and otherwise a problem" {
	set_attributes stock=restoring state_reason=stock-not-restored
	run -0 run_ctl check
	expect_output '^note: the stock watchdog is being restored'
	set_attributes state=shadow panic_decided_by=kernel.nmiwatch.shadow
	run -1 run_ctl check
	expect_output '^problem: the stock watchdog is being restored' '^fix: free a PMU counter'
}

@test "an inactive warn_ms is a note" {
	set_sysctl warn_ms=9999
	run -0 run_ctl check
	reject_output '^note'
	set_sysctl warn_ms=10000
	run -0 run_ctl check
	expect_output '^note: warn_ms=10000 is inactive'
}

@test "check --json has the result, the problems and the notes" {
	run -0 run_ctl check --json
	jq -e '. == {ok: true, loaded: true, problems: [], notes: []}' <<<"$output"
	set_attributes stuck_cpus=2 source=apic
	run -1 run_ctl check --json
	jq -e '(.ok | not) and [.problems[].id, .notes[].id] == ["stuck-cpus", "no-nmi-timer"]
		and .problems[0].message == "CPUs 2 are locked up" and .problems[0].fix' <<<"$output"
	unload_module
	run -1 run_ctl check --json
	jq -e '(.ok or .loaded | not) and .problems[0].id == "not-loaded"' <<<"$output"
}
