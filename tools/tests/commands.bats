#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0
# shellcheck disable=SC2154

load mock

# Two FIFOs order it: the first read of the source, the request, and the second read.
replace_source_during_selftest() {
	local directory=$root/sys/kernel/nmiwatch

	echo hpet-lint0 >"$directory/source"
	rm "$directory/source"
	set_attributes "source=$1"
	cat "$directory/selftest" >/dev/null
}

@test "selftest asks the module, and reports both kinds of NMI" {
	run -0 run_ctl selftest
	[[ $(<"$root/sys/kernel/nmiwatch/selftest") == 1 ]]
	expect_output '^ok: an NMI reaches CPUs 0-3$' '^ok: .* by hpet-lint0$'
}

@test "selftest fails for an unreachable CPU, a failed source or a paused module" {
	set_attributes unreachable_cpus=1,3
	run -1 run_ctl selftest
	expect_output '^failed: no NMI reaches CPUs 1,3$'
	set_attributes unreachable_cpus= 'sources/hpet-lint0=no NMI arrived'
	rm "$root"/sys/kernel/nmiwatch/{source,selftest}
	mkfifo "$root"/sys/kernel/nmiwatch/{source,selftest}
	replace_source_during_selftest pmu 3>&- &
	run -1 run_ctl selftest
	wait $!
	expect_output '^failed: source hpet-lint0: no NMI arrived; the source is now pmu$'
	set_attributes state=paused
	run -1 run_ctl selftest
	expect_output 'is paused'
}

@test "incidents prints the record unchanged, or says that it is empty" {
	write_file /proc/driver/nmiwatch-incidents "$(seq 10000)"
	run_ctl incidents | cmp - "$root/proc/driver/nmiwatch-incidents"
	: >"$root/proc/driver/nmiwatch-incidents"
	run -0 run_ctl incidents
	expect_output 'no incidents'
}

@test "selftest and incidents ask for root, and for the module" {
	local command

	write_file /proc/driver/nmiwatch-incidents secret
	chmod 0 "$root/proc/driver/nmiwatch-incidents" "$root/sys/kernel/nmiwatch/selftest"
	for command in selftest incidents; do
		run -1 run_ctl_unprivileged "$command"
		expect_output "$command needs root"
	done
	unload_module
	for command in selftest incidents; do
		run -1 run_ctl "$command"
		expect_output 'not loaded'
	done
}

@test "report has the chipset and the sources, and no private boot option" {
	write_file /proc/cmdline 'root=UUID=1234 intremap=off token=apic nohz_full=1-3'
	write_file /proc/cpuinfo $'processor\t: 0\ncpu family\t: 6\nmodel\t\t: 85\nmodel name\t: Xeon\nflags\t\t: fpu arat'
	write_file /sys/class/dmi/id/sys_vendor Acme
	write_file /sys/bus/pci/devices/0000:00:1f.0/modalias \
		pci:v00008086d0000A1C1sv00001028sd00000716bc06sc01i00
	write_file /sys/bus/pci/devices/0000:00:01.0/modalias \
		pci:v00008086d00001901sv00001028sd00000716bc06sc04i00
	run -0 run_ctl report
	expect_output '^Boot options: intremap=off nohz_full=1-3$' '^Machine: +Acme unknown$' \
		'Xeon \(family 6, model 85,' '-x2apic \+arat' '^ISA bridge: +8086:a1c1 at 00:1f.0$' \
		'hpet-fsb: interrupt remapping is on'
	[[ $output != *1901* ]]

	unload_module
	run -1 run_ctl_unprivileged report
	expect_output '^Machine: +Acme unknown$' '^problem: .*not loaded'
}

@test "report has the HPET's registers, and nothing from its ACPI table" {
	run -0 run_ctl report
	expect_output '^HPET: +no ACPI table$'

	write_file /sys/firmware/acpi/tables/HPET "$(printf '%36s\x01\xa7\x86\x80' '')"
	run -0 run_ctl report
	expect_output '^HPET: +present; the details need the module of this version$'

	: >"$root/sys/kernel/nmiwatch/hpet"
	run -0 run_ctl report
	expect_output '^HPET: +present; not used$'

	set_attributes $'hpet=vendor=1022 comparators=1\ncomparator=0 bits=32 routes=0x00c00000 fsb=1'
	run -0 run_ctl_unprivileged report
	expect_output '^HPET: {9}vendor=1022 comparators=1$' '^ {14}comparator=0 bits=32 routes=0x00c00000 fsb=1$'
	reject_output '8086|^ +$'
}

@test "a wrong command line exits 2" {
	local arguments

	for arguments in "" stat "status extra" "metrics --json" "check --previous-boot" \
		"status --output x" --bogus; do
		# shellcheck disable=SC2086
		run -2 run_ctl $arguments
		expect_output 'nmiwatchctl --help'
	done
	run -1 "$NMIWATCHCTL" --root "$root/absent" status
}

@test "lost output is a failure" {
	run -1 eval 'run_ctl metrics >/dev/full'
	expect_output 'cannot write'
}

@test "the man page and the completion know all that --help lists" {
	local word completions page=$BATS_TEST_DIRNAME/../nmiwatchctl.8

	mandoc -T lint -W warning "$page"
	# shellcheck source=tools/nmiwatchctl.bash
	source "$BATS_TEST_DIRNAME/../nmiwatchctl.bash"
	for word in "" status metrics incidents stalls; do
		COMP_WORDS=(nmiwatchctl "$word" -) COMP_CWORD=2
		_nmiwatchctl nmiwatchctl "${word:+-}" "$word"
		completions+=" ${COMPREPLY[*]} "
	done
	run -0 run_ctl --help
	while read -r word; do
		[[ $completions == *" $word "* ]]
		grep -E -- "^\.It (Cm|Fl).* ${word#-}( |$)" "$page"
	done < <(grep -Po '^  \K[a-z]+|--[a-z-]+' <<<"$output")
}
