#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Usage: guest.sh stock|nmiwatch SCRIPT
# Performs the scenarios that SCRIPT calls, and prints the kernel's log of each. It judges nothing:
# it adds the markers that transcript.py parses. README.md describes the steps.
# shellcheck disable=SC2317

# shellcheck source=selftests/lib.sh
source "$(dirname "$0")/../lib.sh"

readonly DETECTOR=$1 TRACING=/sys/kernel/tracing DEBUGFS=/sys/kernel/debug
# Guest time for one step. The longest stall takes 8 s.
readonly STEP_TIMEOUT_SECONDS=15

log_marker() { echo "<6>differential: $*" > /dev/kmsg; }
print_log() { busybox dmesg -c; }
is_stock_run() { [[ $DETECTOR == stock ]]; }

### Steps

step_set() { write_file "$KERNEL/$1" "$2"; }
step_sysctl() { sysctl "$1" 2> /dev/null > "$WORK/sysctls"; [[ -s $WORK/sysctls ]]; }
step_sleep() { sleep_ms "$1"; }
step_load() { is_stock_run || modprobe nmiwatch "$@"; }
step_unload() { [[ ! -d $STATUS ]] || rmmod nmiwatch; }
step_disable_module() { is_stock_run || write_file $SETTINGS/enabled 0; }
step_offline() { write_file "$CPU_DIR/cpu$1/online" 0; }
step_online() { write_file "$CPU_DIR/cpu$1/online" 1; }
step_reboot() { print_log; reboot -f; }

# Runs the PM notifiers and the freezer, and resumes at once.
step_suspend() {
	write_file /sys/module/suspend/parameters/pm_test_delay 0 &&
		write_file /sys/power/pm_test freezer && write_file /sys/power/state freeze
}

# step_fault KIND CPUS MS [OPTION...]: anything of the injector's that no detector should report.
step_fault() { start_fault "$@"; }

step_stall() {
	local cpu stalled_cpus

	expand_cpus stalled_cpus "$2"
	for cpu in "${stalled_cpus[@]}"; do
		STALL_STEP[cpu]=$STEP_INDEX
	done
	start_fault "$@"
}

step_wait() {
	local cpu status=0

	wait_for_stalls
	for cpu in "${!STALL_STEP[@]}"; do
		log_marker "stall ${STALL_STEP[cpu]} $cpu ${TOUCHED[cpu]} ${ENDED[cpu]}"
		((ERROR[cpu] == 0)) || status=1
	done
	STALL_STEP=()
	# One more scan sees the recovery, and deferred messages reach the log.
	sleep_ms 250
	return $status
}

# step_start_hog normal|fifo CPU
step_start_hog() {
	start_fault busy "$2" 3600000 "name=hog$2"
	[[ $1 == normal ]] || chrt --fifo --pid 1 "$(pidof "hog$2")"
}

step_stop_hogs() { stop_stalls; }

# step_start_kprobe p|r FUNCTION
step_start_kprobe() {
	at_exit write_file $TRACING/kprobe_events ''
	at_exit write_file $TRACING/events/kprobes/enable 0
	write_file $TRACING/kprobe_events "$*" && write_file $TRACING/events/kprobes/enable 1
}

step_disarm_kprobes() {
	at_exit write_file $DEBUGFS/kprobes/enabled 1
	write_file $DEBUGFS/kprobes/enabled 0
}

# step_start_perf record|pinned: sample every CPU, or fill its PMU with pinned events.
step_start_perf() {
	local arguments=(record -q -e cycles -F 20 --no-bpf-event --synth=no -B -N)

	[[ $1 == record ]] || arguments=(stat -e "cycles:D$(printf ',cycles:D%.0s' {1..9})")
	# Otherwise "perf record" parses it, which outlasts STEP_TIMEOUT_SECONDS.
	mount --bind /dev/null /proc/kallsyms
	at_exit umount -l /proc/kallsyms
	# The workload starts once the events are open, and ends at the next line of input.
	coproc PERF { exec perf "${arguments[@]}" -a -o /dev/null -- sh -c 'echo; read -r _'; }
	at_exit step_stop_perf
	read -ru "${PERF[0]}"
}

# shellcheck disable=SC2153
step_stop_perf() {
	[[ ${PERF_PID-} ]] || return 0
	echo >&"${PERF[1]}"
	wait "$PERF_PID"
}

### Scenarios

# Crashes the kernel, for its log, once no step has started for STEP_TIMEOUT_SECONDS.
crash_on_timeout() {
	local status=0

	until ((status)); do
		read -rt $STEP_TIMEOUT_SECONDS
		status=$?
	done
	((status > 128)) || return
	log_marker timeout
	write_file /proc/sysrq-trigger w
	write_file /proc/sysrq-trigger c
}

# prepare_guest WATCHDOG_THRESH
prepare_guest() {
	local file

	# Printing to the UART touches the watchdog. At level 0 a panic would be silent too.
	write_file $KERNEL/printk 1
	# Emulated NMIs are so slow that perf would throttle stock's event.
	write_file $KERNEL/perf_cpu_time_max_percent 0
	# A SCHED_FIFO hog then leaves its CPU to no other task.
	write_file $KERNEL/sched_rt_runtime_us -1
	for file in "$DEBUGFS"/sched/fair_server/cpu*/runtime; do
		[[ ! -e $file ]] || write_file "$file" 0
	done
	write_file $KERNEL/watchdog_thresh "$1"
	read_cpus
	load_injector
	pin_shell_to_first_cpu
	exec {HEARTBEAT}> >(crash_on_timeout)
	print_log > /dev/null
}

run_step() {
	echo >&"$HEARTBEAT"
	log_marker "step $STEP_INDEX $*"
	"step_$1" "${@:2}" || log_marker "failed $STEP_INDEX"
	((++STEP_INDEX))
}

# The last step of every scenario: unload, log the settings, and restore those of the boot.
step_finish() {
	local setting name value cpu

	stop_stalls
	step_unload || return
	eval "$EXIT_COMMANDS"

	log_marker "final watchdog $(< $KERNEL/watchdog)"
	# While it is 0, older kernels show nmi_watchdog and soft_watchdog as 0.
	write_file $KERNEL/watchdog 1
	for setting in "${BOOT_SYSCTLS[@]}"; do
		name=${setting%=*}
		[[ $name == watchdog ]] || log_marker "final $name $(< "$KERNEL/$name")"
	done

	for cpu in "${CPUS[@]:1}"; do
		step_online "$cpu"
	done
	for setting in "${BOOT_SYSCTLS[@]}"; do
		step_set "${setting%=*}" "${setting#*=}"
	done
	value=$(< /proc/nmiwatch_registers)
	[[ $value != "$INITIAL_REGISTERS" ]] || value=unchanged
	log_marker "final registers ${value//$'\n'/, }"
}

# run_scenario NAME STEP...
run_scenario() {
	local step EXIT_COMMANDS='' STEP_INDEX=0 STALL_STEP=() INITIAL_REGISTERS

	INITIAL_REGISTERS=$(< /proc/nmiwatch_registers)
	log_marker "begin $1"
	# Also prints the previous scenario's log.
	print_log
	for step in "${@:2}" finish; do
		# shellcheck disable=SC2086
		run_step $step
	done
	log_marker end
}

init_environment
BOOT_SYSCTLS=()
# shellcheck source=/dev/null
source "$2"
print_log
