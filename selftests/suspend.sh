#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Sleep raises no alarm, is not cut short, and leaves the NMI timer working.

# shellcheck source=selftests/lib.sh
source "$(dirname "$0")/lib.sh"

readonly RTC=/sys/class/rtc/rtc0

# The emulator's RTC cannot end s2idle.
schedule_wakeup() {
	if [[ ${NMIWATCH_HOST-} ]]; then
		modprobe -q button
		send_host_request wake-after "$1"
	else
		write_file $RTC/wakealarm 0
		write_file $RTC/wakealarm "+$1" || skip "the RTC has no alarm"
	fi
}

test_suspend() {
	# The extra seconds are for getting to sleep.
	local seconds=$((3 * T / 1000 + 3)) source nmis before

	grep -qsw "$1" /sys/power/mem_sleep || skip "no sleep state '$1'"
	require_file $RTC
	! is_icount_mode || skip "in icount mode the clock stops during suspend"
	at_exit write_file /sys/power/mem_sleep "$(sed 's/.*\[\(.*\)\].*/\1/' /sys/power/mem_sleep)"
	write_file /sys/power/mem_sleep "$1"
	load_with_threshold
	source=$(< $STATUS/source)
	begin_quiet_period
	set_round_count 2
	while ((ROUND_COUNT--)); do
		nmis=$(< $STATUS/nmis)
		before=$(< $RTC/since_epoch)
		schedule_wakeup $seconds
		write_file /sys/power/state mem || fail "cannot suspend"
		assert "$(< $RTC/since_epoch) - before >= seconds - 1" "it woke before the alarm"
		sleep_ms "2 * T"
		expect_file $STATUS/source "$source"
		expect_state watching enabled
		[[ $source == apic ]] ||
			assert "$(< $STATUS/nmis) > $nmis" "the source was not verified after resume"
	done
	end_quiet_period
	expect_all_cpu_detection
}

case_to_ram() { test_suspend deep; }
case_to_idle() { test_suspend s2idle; }

run_cases "$@"
