#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A stack's lines are the kernel's own: nothing that the stock watchdog prints is missing.

# shellcheck source=selftests/lib.sh
source "$(dirname "$0")/lib.sh"

# Reduces each line to its kind. The lines about the host and the task are kept whole.
# A module cannot read the kernel's list of unloaded tainted modules.
print_line_kinds() {
	awk '{ sub(/^[0-9]+,[0-9]+,[0-9]+,[^;]*;/, ""); sub(/ +$/, "") }
		/^$/ { next }
		/^ (\? |<\/?NMI>)/ { next }
		match($0, / \[last unloaded: [^]()]+/) {
			print substr($0, RSTART + 1, RLENGTH - 1)
			$0 = substr($0, 1, RSTART - 1)
		}
		/^Unloaded tainted modules:/ { next }
		/^CPU: / { sub(/  Debian /, " Debian ") }
		/^(Modules linked in|CPU|Tainted|Hardware name|Workqueue|Stopper):/ { print; next }
		/^ / { sub(/\+0x.*/, ""); print; next }
		/^RIP: / { $0 = substr($0, 1, 9) }
		/^Code: / { $0 = "Code:" }
		{ gsub(/[0-9a-f]{8,16}/, "N"); print }' | sort -u
}

# compare_reports KIND [COMMAND...]: in shadow mode both detectors report one stall.
compare_reports() {
	local missing

	require_cpus 2
	require_stock
	# A console or RCU's backtrace would touch the watchdog, and slow NMIs would throttle it.
	set_until_exit $KERNEL/printk 1
	set_until_exit /sys/module/rcupdate/parameters/rcu_cpu_stall_suppress 1
	set_until_exit $KERNEL/perf_cpu_time_max_percent 0
	load_with_threshold shadow=1
	# Both then know the module that was unloaded last.
	load_injector
	rmmod nmiwatch_inject
	start_busy_loop "$LAST"
	sleep_ms "3 * T"
	stop_stalls

	reset_log
	start_fault "$1" "$LAST" "4 * T"
	(($# == 1)) || "${@:2}" || fail "'${*:2}' failed"
	wait_for_stalls
	# Before Linux 5.15, what an NMI prints reaches the log only after the stall.
	sleep_ms "T / 4"
	expect_log "$HEADLINE $LAST" 1
	print_line_kinds < $INCIDENTS > "$WORK/ours"
	# Stock's report is the lines from its headline on, but for the stall's other effects.
	search_log ''
	# On Linux 4.18 the list of modules continues the headline.
	printf '%s\n' "${FOUND[@]/Modules linked/$'\n'Modules linked}" | sed -n "/$HEADLINE/,\$p" |
		sed '/;watchdog: BUG/,$d' |
		grep -Ev "$HEADLINE|;(nmiwatch|clocksource|INFO|perf|hrtimer|sched): " |
		print_line_kinds > "$WORK/stock"
	grep -q '^CR2: ' "$WORK/stock" || fail "the stock watchdog printed no registers"
	missing=$(grep -Fxvf "$WORK/ours" "$WORK/stock")
	[[ ! $missing ]] || fail "only in the stock report:"$'\n'"$missing"$'\nours:\n'"$(< "$WORK/ours")"
	print_diagnostic "$1: all $(wc -l < "$WORK/stock") kinds of line are present"
}

# expect_kind REGEX: so that the comparison has covered it.
expect_kind() { grep -Eq "$1" "$WORK/stock" || fail "the stock report has no line '$1'"; }

case_like_stock_in_irq() {
	compare_reports in-irq
	expect_kind '^Modules linked in:.* nmiwatch\(O'
	expect_kind '^\[last unloaded: nmiwatch_inject'
	expect_kind '^CPU: .*Tainted: G'
	expect_kind '^ <IRQ>'
	assert "$(grep -c '^RAX: ' $INCIDENTS) == 2" "the interrupted frame has no registers"
}

case_like_stock_in_work() {
	compare_reports in-work
	expect_kind "^Workqueue: events_highpri inject_work .*\(inject-$LAST\)"
}

case_like_stock_in_stopper() {
	compare_reports stop-machine
	# Linux 5.11 added the line.
	[[ $(< $KERNEL/osrelease) == @(4.18|5.10).* ]] || expect_kind '^Stopper: multi_cpu_stop'
}

case_like_stock_in_syscall() {
	require_command setpriv
	compare_reports in-syscall taskset -c "$LAST" setpriv --reuid 1234 cat /proc/nmiwatch_stall
	expect_kind '^RIP: 0033'
	expect_kind 'ORIG_RAX: '
}

case_without_orc() {
	load_with_threshold
	expect_lockup_report no-orc "$LAST" 125
	expect_log ' function=inject_vendor_spin\+.* module=nmiwatch_inject' 1
	expect_log '; \? inject_stall_without_orc\+' 1
	expect_log '; \? stall_thread\+'
	expect_log '; \? kthread\+'
}

case_deep_stack() {
	load_with_threshold
	expect_lockup_report deep "$LAST" 150
	expect_log '; inject_stall_deeply\+' 151
	expect_log '; stall_thread\+' 1
	reject_log '; \? '
}

# On a slow machine the stack takes longer to log than the scan's lease lasts.
case_slow_report() {
	local first_us last_us

	load_with_threshold
	expect_lockup_report deep "$LAST" 150 irqs-off ms=$((3 * T))
	expect_log '; inject_stall_deeply\+' 151
	IFS=, read -r _ _ first_us _ <<< "${FOUND[0]}"
	IFS=, read -r _ _ last_us _ <<< "${FOUND[-1]}"
	((last_us - first_us > T * 1000 / 4)) || skip "needs a slow machine: the stack took under T/4"
}

run_cases "$@"
