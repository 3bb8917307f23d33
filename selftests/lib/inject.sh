# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034,SC2086,SC2153
# Stalls and other faults, through the module nmiwatch_inject.

load_injector() {
	[[ -e $INJECTOR ]] || modprobe nmiwatch_inject || skip "needs the module nmiwatch_inject"
}

# start_fault KIND CPUS MS [OPTION...]: see injector/main.c. Does not wait.
start_fault() {
	require_stall
	load_injector
	echo "$1 cpus=$2 ms=$(($3)) ${*:4}" > $INJECTOR || fail "cannot inject $*"
}

# Waits for all stalls, and fills these arrays, by CPU; the times are in µs.
wait_for_stalls() {
	local cpu kind begin touch end count error

	while read -r cpu kind begin touch end count error; do
		BEGAN[cpu]=$begin TOUCHED[cpu]=$touch ENDED[cpu]=$end COUNT[cpu]=$count
		ERROR[cpu]=$error
	done <<< "$(< $INJECTOR)"
}

# For a case that acts during a stall: moves its shell to the first CPU. An idle CPU keeps the
# address space that it ran last, and a fork would wait for that CPU to flush its TLB.
pin_shell_to_first_cpu() {
	local cpu

	taskset -pc "${CPUS[0]}" $BASHPID > /dev/null
	for cpu in "${CPUS[@]:1}"; do
		taskset -c "$cpu" true
	done
}

# run_fault KIND CPUS MS [OPTION...]: inject at a random phase of the scan, and wait.
run_fault() {
	local first=${2%%[,-]*}

	start_fault "$@" delay_ms=$((20 + RANDOM % (T * 2 / 5)))
	wait_for_stalls
	((ERROR[first] != -95)) || skip "this kernel cannot stage '$1'"
	assert "ERROR[first] == 0" "'$1' failed with error ${ERROR[first]}"
}

# Keeps these CPUs busy, with IRQs on, until "stop_stalls" or the end of the case.
start_busy_loop() { start_fault busy "$1" 3600000; }
stop_stalls() { [[ ! -e $INJECTOR ]] || write_file $INJECTOR stop; }

# run_rcu_stall KIND MS: stall the last CPU while a grace period is pending, so that RCU warns of it.
run_rcu_stall() {
	pin_shell_to_first_cpu
	start_fault "$1" "$LAST" "$2"
	# A task's exit starts one.
	sleep 0.1
	wait_for_stalls
}

# start_fifo_loop CPU: until the case ends, no ordinary task runs on this CPU. Sets FIFO_LOOP_PID.
start_fifo_loop() {
	local softirq_thread

	require_stall
	require_command chrt
	pin_shell_to_first_cpu
	set_until_exit $KERNEL/sched_rt_runtime_us -1
	set_until_exit_if_present "/sys/kernel/debug/sched/fair_server/cpu$1/runtime" 0
	# Before Linux 6.5 a starved ksoftirqd stops its CPU's softirqs, and with them RCU.
	softirq_thread=$(pidof "ksoftirqd/$1")
	at_exit chrt --other --pid 0 "$softirq_thread"
	chrt --fifo --pid 2 "$softirq_thread" || fail "cannot raise the priority of ksoftirqd/$1"
	taskset -c "$1" chrt --fifo 1 bash -c 'while :; do :; done' &
	FIFO_LOOP_PID=$!
	until [[ $(chrt --pid $FIFO_LOOP_PID) == *SCHED_FIFO* ]]; do
		kill -0 $FIFO_LOOP_PID || fail "cannot start a SCHED_FIFO loop on CPU $1"
		sleep_ms 50
	done
	sleep_ms 200
}
