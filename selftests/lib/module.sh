# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034,SC2086,SC2153
# Loading and unloading nmiwatch.

load_module() { modprobe nmiwatch "$@" || fail "cannot load nmiwatch $*"; }
unload_module() { [[ ! -d $STATUS ]] || rmmod nmiwatch || fail "cannot unload nmiwatch"; }

expect_selftest() {
	write_file $STATUS/selftest 1 || fail "the selftest failed"
	expect_file $STATUS/unreachable_cpus ''
}

# Sets the threshold to T, and lets nothing panic.
disable_panics() {
	local setting

	for setting in hardlockup_panic softlockup_panic panic_on_rcu_stall; do
		set_until_exit_if_present $KERNEL/$setting 0
	done
	set_until_exit_if_present $KERNEL/watchdog_thresh $((T > 60000 ? 60 : (T + 999) / 1000))
}

# load_with_threshold [PARAMETER...]: load, with a threshold of T.
load_with_threshold() {
	disable_panics
	if ((T % 1000 || T > 60000)) || [[ ! -e $KERNEL/watchdog_thresh ]]; then
		set -- "threshold_ms=$T" "$@"
	fi
	load_module "$@"
	expect_file $STATUS/threshold_ms "$T"
}

# expect_state STATE REASON: the module follows a write to a stock sysctl within 2 s.
expect_state() {
	wait_for_file $STATUS/state "$1" 2000
	expect_file $STATUS/state_reason "$2"
}

# expect_panic_decision DELAY_MS SETTING: a delay of 0 is no panic.
expect_panic_decision() {
	expect_file $STATUS/would_panic $((($1) > 0))
	expect_file $STATUS/panic_after_ms $(($1))
	expect_file $STATUS/panic_decided_by "$2"
}

# The module has the job: stock is off, within 2 s, and holds no counter.
expect_stock_replaced() {
	wait_for_file $KERNEL/nmi_watchdog 0 2000
	wait_for_file $STATUS/stock replaced 500
	expect_file $STATUS/counter '!(stock)'
}

# For a case that writes these sysctls with the module loaded, when their values cannot be saved.
enable_stock_at_exit() {
	require_stock
	at_exit write_file $KERNEL/nmi_watchdog 1
	at_exit write_file $KERNEL/watchdog 1
}
