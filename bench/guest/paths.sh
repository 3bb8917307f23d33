#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Usage: paths.sh nmiwatch
# What the module adds to a touch and to a foreign NMI. Run it where an instruction takes 1 ns.

# shellcheck source=bench/guest/common.sh
source "$(dirname "$0")/common.sh"

readonly PROBE=/sys/module/nmiwatch_probe/parameters

# measure_hpet_use COMMAND...: sets ACCESSES and SCANS to how many there were meanwhile.
measure_hpet_use() {
	local scans before after

	# Guest time races ahead while the host answers; a busy CPU holds it back.
	start_busy_loop 0
	scans=$(< $STATUS/scans)
	before=$(get_hpet_accesses)
	stop_stalls
	"$@"
	start_busy_loop 0
	after=$(get_hpet_accesses)
	SCANS=$(($(< $STATUS/scans) - scans)) ACCESSES=$((after - before))
	stop_stalls
}

get_hpet_accesses() {
	local count

	{ echo hpet-accesses >&0 && read -r _ count; } <> "$NMIWATCH_HOST"
	echo "$count"
}

# time_path PATH [SUFFIX [CPU]]
time_path() { print_figure "$1$2" "$(taskset -c "${3:-$LAST}" cat $PROBE/"$1")"; }

count_wakeups() {
	local before

	before=$(< $PROBE/wakeups)
	sleep 1200
	print_figure "$1" $((($(< $PROBE/wakeups) - before) / 20))
}

insmod /tmp/nmiwatch_probe.ko
# The boot's idle workers take five minutes to go.
sleep 600
count_wakeups wakeups_stock
for path in touch nmi; do
	time_path $path _stock
	write_file $KERNEL/nmi_watchdog 0
	time_path $path _alone
	write_file $KERNEL/nmi_watchdog 1
done
write_file $KERNEL/nmi_watchdog 0
time_path nmi_handler
write_file $KERNEL/nmi_watchdog 1
load_module
count_wakeups wakeups
measure_hpet_use sleep 100
print_figure scan_hpet $ACCESSES
print_figure scans $SCANS

# With scans a minute apart, none falls among the timings.
write_file $SETTINGS/threshold_ms 600000
sleep 5
for path in touch nmi; do
	measure_hpet_use time_path $path
	assert "SCANS == 0" "a scan ran during the timing of $path"
	print_figure ${path}_hpet $ACCESSES
done
measure_hpet_use time_path nmi _timer_cpu "$(< $STATUS/nmi_timer_cpu)"
print_figure nmi_hpet $ACCESSES
