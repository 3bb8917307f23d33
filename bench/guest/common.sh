# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034
# Shared by the scripts that run in a guest. Each takes "stock" or "nmiwatch" first.

# shellcheck source=selftests/lib.sh
source /selftests/lib.sh

readonly TRACING=/sys/kernel/tracing

DETECTOR=$1
shift
init_environment
read_cpus
load_injector

# Printing to the UART touches the watchdog, and so does the backtrace in RCU's stall warning.
# Either would make the stock detectors look late.
write_file $KERNEL/printk 0
write_file /sys/module/rcupdate/parameters/rcu_cpu_stall_suppress 1
# Each report makes an NMI slow. After a few, perf would throttle its own detector into silence.
write_file $KERNEL/perf_cpu_time_max_percent 0

print_figure() { echo "figure $*"; }

# start_detector SECONDS: the detector under test watches, with this threshold.
start_detector() {
	write_file $KERNEL/watchdog_thresh "$1"
	[[ $DETECTOR == stock ]] || load_module
}

# Sets REPORTED to the time, in µs, of the first headline since the last call, or to nothing.
read_first_report() {
	REPORTED=$(dmesg --read-clear | sed -n "/$HEADLINE/{s/].*//; s/[^0-9]//g; s/^0*//; p}")
	REPORTED=${REPORTED%%$'\n'*}
}

# run_busy_loop CPUS MS: perf's detector counts only unhalted time. Work sets its phase, and lets it
# forget the last report, which touched the watchdog.
run_busy_loop() {
	start_busy_loop "$1"
	sleep_ms "$2"
	stop_stalls
}

# measure_latency KIND CPUS MS [OPTION...]: sets LATENCY to the µs from the stall's last touch to its report.
measure_latency() {
	local first=${2%%[,-]*}

	dmesg --clear
	start_fault "$@"
	wait_for_stalls
	assert "ERROR[first] == 0" "'$1' failed with error ${ERROR[first]}"
	read_first_report
	if [[ $REPORTED ]] && ((REPORTED < ENDED[first])); then
		LATENCY=$((REPORTED - TOUCHED[first]))
	else
		LATENCY=missed
	fi
}

# count_interrupts ROWS SECONDS: sets INTERRUPT_COUNT, by CPU, and TOTAL.
count_interrupts() {
	local before cpu

	read_interrupts "$1"
	before=("${INTERRUPTS[@]}")
	sleep "$2"
	read_interrupts "$1"
	TOTAL=0
	for cpu in "${CPUS[@]}"; do
		INTERRUPT_COUNT[cpu]=$((INTERRUPTS[cpu] - before[cpu]))
		TOTAL=$((TOTAL + INTERRUPT_COUNT[cpu]))
	done
}

init_tracing() {
	write_file $TRACING/tracing_on 0
	write_file $TRACING/buffer_size_kb 1024
	write_file $TRACING/trace_clock x86-tsc
}

# One line for each run of the module's timer: CPU, instructions, and 1 if it caused the
# interrupt. Timers run in the order of their deadlines, so the first one did.
list_timer_runs() {
	awk '
		{ cpu = substr($2, 2) + 0 }
		/hrtimer_expire_entry/ {
			began[cpu] = /\[nmiwatch\]/ ? $4 + 0 : 0
			first[cpu] = $NF != now[cpu]
			now[cpu] = $NF
		}
		/hrtimer_expire_exit/ && began[cpu] { print cpu, $4 - began[cpu], first[cpu] }
	' $TRACING/trace
}
