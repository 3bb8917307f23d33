# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034,SC2086,SC2153
# Assertions on what the detector does: a report, no report, or a panic.

# expect_rcu_warning REGEX: RCU lets about one stall in a hundred pass in silence, with or without
# the module. The case then starts again, so this comes after the checks of the detector.
expect_rcu_warning() {
	search_log "$1"
	((${#FOUND[@]})) || { print_diagnostic "RCU did not log '$1'"; exit $EXIT_RETRY; }
}

# Sets STALL_MS to a stall, in ms, that exceeds a bound of PERCENT of T.
set_stall_duration() {
	if is_icount_mode; then STALL_MS=$((T * $1 / 100 + T / 10 + 150)); else STALL_MS=$((T * ($1 / 100 + 2))); fi
}

# With an unstable TSC, the log's clock stands still on a CPU that has IRQs off.
can_measure_latency() {
	is_icount_mode && [[ $(< $CLOCKSOURCE/current_clocksource) == tsc ]]
}

# Before Linux 5.15, what an NMI prints reaches the log when its CPU next takes an interrupt.
# With every CPU stuck, only the report itself can then say when it was made.
is_nmi_printk_deferred() { [[ $(< $KERNEL/osrelease) == @(4.18|5.1[0-4]).* ]]; }

# expect_reports CPUS PERCENT VERDICT [WORD]
# Each of these CPUs, and no other, was reported once, between T and PERCENT of T
# after its stall began. The design allows 20 ms more for each report.
# With WAITERS=1, CPUs that wait for a spinlock may be reported as well.
# ALL_IRQS_OFF=1 says that the other CPUs take no interrupt either.
expect_reports() {
	local word=${4:-lockup} stuck cpu line stamp late_us worst_us=0
	local -A reports

	expand_cpus stuck "$1"
	search_log ";nmiwatch: $word cpu="
	REPORTS=${#FOUND[@]}
	for line in "${FOUND[@]}"; do
		[[ ! ${WAITERS-} || $line != *function=*spin_lock* ]] || continue
		cpu=${line#*cpu=} cpu=${cpu%% *}
		[[ " ${stuck[*]} " == *" $cpu "* ]] || fail "CPU $cpu was reported, and is not stuck: $line"
		[[ ! ${reports[$cpu]-} ]] || fail "CPU $cpu was reported twice"
		reports[$cpu]=$line
	done
	for cpu in "${stuck[@]}"; do
		line=${reports[$cpu]-}
		[[ $line ]] || fail "CPU $cpu was not reported"
		[[ $word == warning || $line == *" verdict=$3 "* ]] || fail "not $3: $line"
		can_measure_latency || continue
		stamp=${line#*,*,}
		late_us=$((${stamp%%,*} - TOUCHED[cpu] - T * 1000))
		if is_nmi_printk_deferred && ((ALL_IRQS_OFF || ${#stuck[@]} == ${#CPUS[@]})); then
			stamp=${line#* stuck_ms=}
			late_us=$(((${stamp%% *} - T) * 1000))
		fi
		assert "late_us >= 0" "CPU $cpu was reported $((-late_us)) us before T"
		assert "late_us <= T * ($2 - 100) * 10 + 20000 * REPORTS" \
			"CPU $cpu was reported $late_us us after T = $T ms; the bound is $2%"
		((late_us < worst_us)) || worst_us=$late_us
	done
	! can_measure_latency || print_diagnostic "$3 on $1: reported $((worst_us / 1000)) ms after T = $T ms"
}

# expect_lockup_report KIND CPUS PERCENT [VERDICT [OPTION...]]: stall, and expect the reports.
expect_lockup_report() {
	local before console

	before=$(< $STATUS/lockups) console=$(< $KERNEL/printk)
	reset_log
	set_stall_duration "$3"
	# Such a CPU still prints what the kernel logs on it, and a UART touches the watchdog.
	[[ ${4-} != timer-dead ]] || set_until_exit $KERNEL/printk 1
	run_fault "$1" "$2" "$STALL_MS" "${@:5}"
	write_file $KERNEL/printk "$console"
	# One more scan sees the recovery.
	sleep_ms "T / 4"
	expect_reports "$2" "$3" "${4:-irqs-off}"
	expect_log "$HEADLINE" "$REPORTS"
	expect_file $STATUS/lockups $((before + REPORTS))
}

# expect_report_without_panic CPU PERCENT: a stall that lasts beyond 2 T gets one report, at T.
expect_report_without_panic() {
	expect_lockup_report irqs-off "$1" "$2" irqs-off ms=$((T * 5 / 2))
	expect_log ";nmiwatch: lockup cpu=$1 .* action=report" 1
}

# expect_recovery CPU DURATION_MS EARLY_MS: "recovered" understates the stall by at most EARLY_MS.
expect_recovery() {
	local reported_ms

	expect_log ";nmiwatch: recovered cpu=$1 stuck_ms=[0-9]+$" 1
	reported_ms=${FOUND[0]##*=}
	! is_icount_mode || assert "reported_ms >= $2 - ($3) && reported_ms <= $2 + T / 10 + 20" \
		"CPU $1 was stuck for $(($2)) ms, and recovered with stuck_ms=$reported_ms"
}

# The detector works: it reports a lockup on the last CPU that has a timer.
expect_detection() {
	local monitored percent=125

	expand_cpus monitored "$(< $STATUS/cpus)"
	# Only a high-resolution timer's expiry gives the start time of a stall.
	((${#monitored[@]} == 1)) || grep -q 'hres_active *: 0' /proc/timer_list || percent=105
	expect_lockup_report irqs-off "${monitored[-1]}" $percent
	expect_log ' inject_spin\+|:inject_spin\+'
}

# The NMI timer works too, where there is one.
expect_all_cpu_detection() {
	[[ $(< $STATUS/source) == apic ]] || expect_lockup_report irqs-off "$ONLINE" 125
}

# The stock watchdog works. It reports a CPU again only after an NMI has found it healthy.
expect_stock_detection() {
	# Emulated NMIs are so slow that perf would throttle stock's event.
	set_until_exit $KERNEL/perf_cpu_time_max_percent 0
	start_busy_loop "$LAST"
	sleep_ms "3 * T"
	stop_stalls
	reset_log
	run_fault irqs-off "$LAST" "4 * T"
	expect_log "$HEADLINE $LAST"
}

# Between begin_quiet_period and end_quiet_period, any alarm is a false one.
begin_quiet_period() {
	local setting

	require_stall
	load_injector
	reset_log
	[[ ${NMIWATCH_PANIC-} == 1 ]] || return 0
	for setting in hardlockup_panic unknown_nmi_panic panic_on_warn; do
		set_until_exit_if_present $KERNEL/$setting 1
	done
}

expect_quiet() { reject_log "$HEADLINE|;nmiwatch: (lockup|shadow|warning) cpu="; }

# Ends with a real lockup, because a broken detector is quiet too.
end_quiet_period() {
	stop_stalls
	sleep_ms "T / 2"
	expect_quiet
	set_until_exit_if_present $KERNEL/hardlockup_panic 0
	expect_detection
}

# expect_panic NAME [REGEX...]: the kernel is about to panic. In an emulator the host checks
# that it does so once, with these on the console in this order, and gives the result.
expect_panic() {
	local pattern

	require_panic
	print_diagnostic "$1: the kernel should now panic"
	[[ ${NMIWATCH_HOST-} ]] || return 0
	send_host_request expect-panic "$1"
	send_host_request reject 'NMI received for unknown reason'
	for pattern in "${@:2}"; do
		send_host_request expect "$pattern"
	done
}
