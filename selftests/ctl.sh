#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# shellcheck disable=SC2317,SC2086 # cases are called by name; the paths are constants
# nmiwatchctl against the real module.

# shellcheck source=selftests/lib.sh
source "$(dirname "$0")/lib.sh"

readonly LIMIT_US=50000 TRACING=/sys/kernel/tracing PSTORE=/sys/fs/pstore
readonly DETECTOR_RULES=/usr/share/nmiwatch/node-problem-detector.json
# The module follows a write to a stock sysctl within this time.
readonly FOLLOW_MS=2000
COMMAND_PREFIX=()

# run_ctl STATUS ARGUMENT...: the output is in OUT.
run_ctl() {
	local status

	require_command nmiwatchctl
	OUT=$("${COMMAND_PREFIX[@]}" nmiwatchctl "${@:2}" 2>&1)
	status=$?
	assert "status == $1" "nmiwatchctl ${*:2} exited $status, not $1: ${OUT//$'\n'/ | }"
}

expect_output() {
	local regex

	for regex; do
		grep -Eq -- "$regex" <<< "$OUT" || fail "no line matches '$regex': ${OUT//$'\n'/ | }"
	done
}

# expect_json_output CONDITION: it holds for the last output.
expect_json_output() {
	require_command jq
	jq -e "$1" <<< "$OUT" > /dev/null || fail "not true: $1: ${OUT//$'\n'/}"
}

# expect_json CONDITION: it holds for the status.
expect_json() {
	run_ctl 0 status --json
	expect_json_output "$1"
}

case_status() {
	load_with_threshold panic=0
	run_ctl 0 status
	expect_output '^State: +watching' "^Source: +$(< $STATUS/source)" "^Threshold: +$T ms" \
		'^Panic: +no, decided by kernel.nmiwatch.panic'
	set_until_exit $SETTINGS/panic 1
	expect_json ".would_panic and .cpus == \"$(< $STATUS/cpus)\" and .lockups == 0 and
		.panic_after_ms == $T and .stuck_cpus == \"\" and .version == \"$(< /sys/module/nmiwatch/version)\" and
		(.sources | keys_unsorted | join(\" \")) == \"$(< $STATUS/available_sources)\" and
		(.source == \"apic\" or .sources[.source] == \"verified\")"
	set_until_exit $SETTINGS/shadow 1
	expect_json '.state == "shadow" and .panic_decided_by == "kernel.nmiwatch.shadow"'
	run_ctl 0 report
	expect_output "^Kernel: +$(uname -r | sed 's/+/\\+/')" '^CPU: .*family [0-9]+' 'hpet-lint0: .'
}

# The emulated HPETs have the layouts of an Intel PCH and of AMD Zen.
case_hpet_capabilities() {
	load_module
	run_ctl 0 report
	case ${NMIWATCH_MACHINE-} in
	server | noremap)
		expect_output '^HPET: +vendor=8086 comparators=8 counter_bits=64 period_fs=10000000$' \
			' comparator=0 bits=64 routes=0x00f00000 ' ' comparator=1 bits=32 routes=0x00f00000 ' \
			' comparator=2 bits=32 routes=0x00f00800 ' ' comparator=3 bits=32 routes=0x00f01000 ' \
			' comparator='{4..7}' bits=32 routes=0x00000000 fsb=1$'
		;;
	zen)
		expect_output '^HPET: .* comparators=3 counter_bits=32 ' \
			' comparator='{0..2}' bits=32 routes=0x00c00000 '
		;;
	client | cloud) expect_output '^HPET: +no ACPI table$' ;;
	*) skip "this machine's HPET layout is not known" ;;
	esac
}

case_counter_cpu() {
	require_cpus 3
	load_module
	require_source pmu
	run_ctl 0 status
	expect_output "^PMU counter: +held by nmiwatch, on CPU ${CPUS[1]} only$"
	at_exit set_online "${CPUS[1]}" 1
	set_online "${CPUS[1]}" 0
	run_ctl 0 status
	expect_output "^PMU counter: +held by nmiwatch, on CPU ${CPUS[2]} only$"
}

# Without an NMI timer, "check" suggests source=pit if and only if that setting works.
case_pit_suggestion() {
	require_cpus 2
	! is_stock_enabled || set_until_exit $KERNEL/nmi_watchdog 0
	load_module
	require_source apic
	run_ctl 0 check
	expect_output '^note: no NMI timer'
	if write_file $SETTINGS/source pit 2> /dev/null; then
		expect_output '^note: no NMI timer: .*kernel.nmiwatch.source=pit adds one'
		expect_json '.source == "pit"'
		run_ctl 0 check
	fi
	[[ $OUT != *source=pit* ]] || fail "source=pit is suggested, and adds no NMI timer: $OUT"
}

case_near_miss() {
	require_cpus 2
	load_with_threshold
	run_fault irqs-off "$LAST" "T * 7 / 10"
	sleep_ms "T / 4"
	expect_json '.lockups == 0 and ([.near_misses[].count] | add) >= 1'
	run_ctl 0 status
	expect_output ' ms +[0-9]+ #+$'
}

case_check() {
	run_ctl 1 check
	expect_output '^problem: .*not loaded' '^fix: modprobe nmiwatch'
	load_with_threshold
	run_ctl 0 check
	set_until_exit $SETTINGS/enabled 0
	run_ctl 1 check
	expect_output '^fix: sysctl kernel.nmiwatch.enabled=1$'
	set_until_exit $SETTINGS/enabled 1
	run_ctl 0 check

	require_file $KERNEL/watchdog_thresh
	# Not "set_until_exit": up to Linux 6.12, reading this setting can change it.
	at_exit write_file $KERNEL/watchdog 1
	write_file $KERNEL/watchdog 0
	run_ctl 1 check
	expect_output '^fix: sysctl kernel.watchdog=1$'
	write_file $KERNEL/watchdog 1
	run_ctl 0 check
	set_until_exit $KERNEL/watchdog_thresh 0
	run_ctl 1 check
	expect_output '^fix: sysctl kernel.watchdog_thresh=10$'
}

case_inactive() {
	require_stock
	load_with_threshold panic=1 "warn_ms=$T"
	run_ctl 0 status
	expect_output '^Warning: +inactive' '^Stock: +replaced' '^Panic: +yes'
	set_until_exit $SETTINGS/enabled 0
	run_ctl 0 status
	expect_output '^Stock: +running' '^Panic: +no, decided by kernel.nmiwatch.enabled$'
	set_until_exit $SETTINGS/enabled 1

	set_until_exit $KERNEL/watchdog_cpumask ''
	sleep_ms $FOLLOW_MS
	run_ctl 1 check
	expect_output '^problem: paused: kernel.watchdog_cpumask has no online CPU$'
	expect_json '.stock != "running" and .counter == "none" and (.would_panic | not)'
}

case_stock_off() {
	require_stock
	load_with_threshold
	set_until_exit $KERNEL/hardlockup_panic 1
	at_exit write_file $KERNEL/nmi_watchdog 1
	write_file $KERNEL/nmi_watchdog 0
	sleep_ms $FOLLOW_MS
	run_ctl 0 check
	expect_output '^note: .*panic=auto does not panic.*sysctl kernel.nmi_watchdog=1 undoes'
	write_file $KERNEL/nmi_watchdog 1
	sleep_ms $FOLLOW_MS
	expect_json ".stock == \"replaced\" and .would_panic and .panic_after_ms == 2 * $T"
}

case_stock_restoring() {
	require_cpus 2
	require_stock
	load_with_threshold
	require_source 'hpet-*'
	at_exit run_fault pmu-release "$LAST" 1
	run_fault pmu-fill "$LAST" 1
	write_file $SETTINGS/enabled 0
	run_ctl 0 check
	expect_output '^note: the stock watchdog is being restored'
	expect_json '.stock == "restoring" and .state_reason == "stock-not-restored"'
	run_fault pmu-release "$LAST" 1
}

case_stuck_cpu() {
	require_cpus 2
	load_with_threshold
	pin_shell_to_first_cpu
	start_fault irqs-off "$LAST" "20 * T"
	sleep_ms "T * 3 / 2"
	run_ctl 1 check
	expect_output "^problem: CPUs $LAST are locked up$"
	run_ctl 0 metrics
	expect_output '^nmiwatch_stuck_cpus 1$' '^nmiwatch_healthy 0$'
	stop_stalls
	sleep_ms "T / 4"
	run_ctl 0 check
	expect_json '.stuck_cpus == "" and (now - .last_lockup_time | fabs) < 60'
}

case_shadow_metrics() {
	require_cpus 2
	load_with_threshold shadow=1
	run_fault irqs-off "$LAST" "T * 7 / 10"
	run_fault irqs-off "$LAST" "T * 3 / 2"
	sleep_ms "T / 4"
	run_ctl 0 metrics
	expect_output '^nmiwatch_lockups_total 0$' '^nmiwatch_shadow_lockups_total 1$' \
		'^nmiwatch_near_miss_seconds_sum [0-9.]*[1-9]'
}

case_no_nmi_timer() {
	require_cpus 2
	load_with_threshold source=apic
	run_ctl 0 check
	expect_output '^note: no NMI timer: a lockup of all CPUs at once is not detected'
	run_ctl 0 selftest
	expect_output '^note: source apic has no NMI timer'
}

case_selftest() {
	local before watched

	load_with_threshold
	before=$(< $STATUS/nmis)
	expand_cpus watched "$(< $STATUS/cpus)"
	run_ctl 0 selftest
	expect_output "^ok: an NMI reaches CPUs $(< $STATUS/cpus)$"
	assert "$(< $STATUS/nmis) - before >= ${#watched[@]}" "too few NMIs were sent"
	expect_quiet
}

case_selftest_unreachable() {
	require_cpus 2
	T=30000
	load_with_threshold source=apic
	pin_shell_to_first_cpu
	start_fault nmi "$LAST" 10000 delay_ms=200
	sleep_ms 400
	run_ctl 1 selftest
	expect_output "^failed: no NMI reaches CPUs $LAST$"
	run_ctl 1 check
	wait_for_stalls
	run_ctl 0 selftest
	run_ctl 0 check
}

case_incidents() {
	require_cpus 2
	load_with_threshold
	run_ctl 0 incidents
	expect_output 'no incidents'
	expect_lockup_report irqs-off "$LAST" 105 irqs-off 'name=a\x22\x0a\x1bb'
	run_ctl 0 incidents
	expect_output "$HEADLINE $LAST" 'nmiwatch: lockup .* task="a\\x22\\x0a\\x1bb"' 'inject_spin\+'
	[[ $OUT != *$'\e'* ]] || fail "a task's name has an unescaped control character"
	run_ctl 0 incidents --json
	expect_json_output ".incidents[0] | .cpus == [$LAST] and (.time | fromdate) > now - 60 and
		.reports[0].task == \"a\\\\x22\\\\x0a\\\\x1bb\" and .reports[0].stuck_ms >= $T and
		.stacks[0].role == \"stuck\" and .recoveries[0].cpu == $LAST and
		any(.stacks[0].frames[]; .module == \"nmiwatch_inject\" and .reliable)"
	run_ctl 0 metrics
	expect_output '^nmiwatch_lockups_total 1$' '^nmiwatch_recoveries_total 1$' '^nmiwatch_healthy 1$'
}

case_non_root() {
	local command

	require_command setpriv
	load_with_threshold
	expect_detection
	COMMAND_PREFIX=(setpriv --reuid=65534 --regid=65534 --clear-groups)
	for command in status "status --json" check "check --json" metrics report; do
		run_ctl 0 $command
		[[ ! $OUT =~ ff[0-9a-f]{14}|\+0x ]] || fail "$command shows an address: $OUT"
	done
	for command in selftest incidents "incidents --previous-boot"; do
		run_ctl 1 $command
		expect_output "${command% *} needs root"
	done
}

# As a profiler does to get the counter, and afterwards.
toggle_stock() {
	write_file $KERNEL/nmi_watchdog 0
	write_file $KERNEL/nmi_watchdog 1
}

case_profiler() {
	require_cpus 2
	require_stock
	load_with_threshold
	toggle_stock
	sleep_ms $FOLLOW_MS
	expect_json '.state == "watching" and .stock == "replaced" and .counter != "stock"'
	run_ctl 0 check --json
	expect_json_output 'all(.notes[]; .id | startswith("stock") | not)'
	expect_detection
}

# The two writes leave panic=auto in effect.
case_profiler_panic() {
	require_panic
	require_stock
	load_with_threshold
	toggle_stock
	set_until_exit $KERNEL/hardlockup_panic 1
	send_host_request expect-panic profiler_panic
	send_host_request expect 'Kernel panic - not syncing: Hard LOCKUP'
	run_fault irqs-off "$LAST" "4 * T"
	fail "no panic"
}

# The real /sys and /proc, with one more kernel installed.
case_new_kernel() {
	local root=$WORK/root

	load_with_threshold
	mkdir -p "$root/boot" "$root/lib/modules/99.0"
	ln -s /sys /proc "$root"
	touch "$root/boot/vmlinuz-99.0"
	run_ctl 1 --root "$root" check
	expect_output '^problem: .*not built for the next kernel, 99.0$' '^fix: install '
}

case_unsigned() {
	local enforce=/sys/module/module/parameters/sig_enforce

	[[ -e $enforce && $(< $enforce) == Y && -z $(modinfo --field signer nmiwatch) ]] ||
		skip "needs module.sig_enforce=1 and an unsigned module"
	require_stock
	! modprobe nmiwatch 2> /dev/null || fail "the unsigned module was loaded"
	is_stock_enabled || fail "the stock watchdog is off"
	run_ctl 1 check
	expect_output '^problem: .* it is unsigned$' '^fix: .*(DKMS sign it|SIGN_KEY)'
}

# time_program NAME ARGUMENT...: sets DURATION_US, from its exec to its exit.
time_program() {
	local timestamps

	: > $TRACING/trace
	"$@" > "$WORK/out" || fail "$* failed"
	read -ra timestamps <<< "$(sed -En "s/^ *$1-.* ([0-9]+)\.([0-9]+): sched.*/\1\2/p" \
		$TRACING/trace | xargs)"
	assert "${#timestamps[@]} == 2" "the trace has ${#timestamps[@]} events of $1"
	DURATION_US=$((timestamps[1] - timestamps[0]))
}

# expect_within_limit COMMAND...: each is one string of arguments.
# At 32 ns an instruction, starting the C library takes half of the limit,
# so the limit is for what a command takes beyond a program that does only that.
expect_within_limit() {
	local command libc_us slow_commands=()

	require_icount_mode
	require_file $TRACING/events/sched
	set_until_exit $TRACING/events/sched/sched_process_exec/enable 1
	set_until_exit $TRACING/events/sched/sched_process_exit/enable 1
	time_program chrt --version
	libc_us=$DURATION_US
	print_diagnostic "chrt --version: $libc_us us"
	for command; do
		time_program nmiwatchctl $command
		print_diagnostic "$command: $DURATION_US us"
		((DURATION_US - libc_us <= LIMIT_US)) || slow_commands+=("$command")
	done
	assert "${#slow_commands[@]} == 0" "too slow: ${slow_commands[*]@Q}"
}

case_speed() {
	require_icount_mode
	load_with_threshold
	expect_detection
	set_until_exit $KERNEL/watchdog_thresh 10
	expect_within_limit {status,check,incidents}{," --json"} metrics report
}

# expect_detector_reasons JSON: the reasons of the rules that match the log, in its order.
expect_detector_reasons() {
	search_log 'nmiwatch|LOCKUP'
	OUT=$(printf '%s\n' "${FOUND[@]}" | jq --raw-input --slurpfile config $DETECTOR_RULES \
		'sub("^[^;]*;"; "") as $line | $config[0].rules[] | select(.pattern as $pattern |
		 $line | test($pattern + "\\z")) | .reason' | jq --slurp .)
	expect_json_output ". == $1"
}

case_node_problem_detector() {
	require_cpus 2
	require_command jq
	require_file $DETECTOR_RULES
	load_with_threshold "warn_ms=$((T / 2))"
	expect_lockup_report irqs-off "$LAST" 105
	expect_detector_reasons '["CpuLockedUp", "CpuRecovered"]'

	set_until_exit $SETTINGS/shadow 1
	reset_log
	run_fault irqs-off "$LAST" "T * 3 / 2"
	sleep_ms "T / 4"
	expect_log ';nmiwatch: shadow cpu='
	expect_detector_reasons '["CpuRecovered"]'
}

case_node_problem_detector_not_running() {
	require_host
	require_cpus 3
	require_command jq
	require_file $DETECTOR_RULES
	is_guest || skip "not a guest"
	pin_shell_to_first_cpu
	load_with_threshold
	start_busy_loop "$LAST"
	send_host_request freeze-cpu "$LAST" "$((3 * T))e-3"
	stop_stalls
	sleep_ms "T / 2"
	expect_detector_reasons '["CpuNotRunning", "CpuRecovered"]'
}

# This case runs twice: the guest resets after the panic, with its RAM intact.
case_previous_boot() {
	require_cpus 2
	require_panic
	require_boot_option ramoops.mem_address=
	modprobe ramoops || skip "needs the module ramoops"
	grep -q " $PSTORE " /proc/mounts || mount -t pstore pstore $PSTORE || fail "cannot mount pstore"
	if ! compgen -G "$PSTORE/dmesg-*" > /dev/null; then
		run_ctl 1 incidents --previous-boot
		load_with_threshold panic=1
		expect_panic panic_into_ramoops 'Kernel panic - not syncing: Hard LOCKUP'
		run_fault irqs-off "$LAST" "4 * T" 'name=a\x22\xffb'
		fail "no panic"
	fi

	run_ctl 0 incidents --previous-boot
	expect_output '^incident at .*Z, from pstore$' "$HEADLINE $LAST" 'inject_spin\+' '^Kernel panic'
	run_ctl 0 incidents --previous-boot --json
	expect_json_output ".origin == \"pstore\" and (.incidents | length) == 1 and (.incidents[0] |
		.cpus == [$LAST] and .reports[0].action == \"panic\" and
		.reports[0].task == \"a\\\\x22\\\\xffb\" and (now - (.time | fromdate) | fabs) < 120 and
		any(.stacks[0].frames[]; .module == \"nmiwatch_inject\"))"
	load_with_threshold
	run_ctl 0 metrics
	expect_output '^nmiwatch_last_lockup_timestamp_seconds [1-9][0-9]{9}$' '^nmiwatch_lockups_total 0$'
	expect_within_limit "incidents --previous-boot"{," --json"} metrics
}

run_cases "$@"
