# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034,SC2086,SC2153
# The machine under test: its CPUs, clock and settings, and the emulator's host.

is_icount_mode() { [[ ${NMIWATCH_CLOCK:-host} != host ]]; }

is_stock_enabled() { [[ -e $KERNEL/nmi_watchdog && $(< $KERNEL/nmi_watchdog) == 1 ]]; }

is_guest() { grep -qw hypervisor /proc/cpuinfo; }

# sleep_ms MS: an arithmetic expression.
sleep_ms() {
	local seconds

	printf -v seconds %.3f "$(($1))e-3"
	# The FIFO has no writer. Under emulation, forking sleep(1) takes longer than most delays.
	read -rt "$seconds" <> "$WORK/sleep_fifo"
	[[ $? -gt 128 || $seconds == 0.000 ]] || fail "cannot sleep for $seconds s"
}

# set_round_count COUNT: sets ROUND_COUNT.
set_round_count() { ROUND_COUNT=$((${NMIWATCH_ROUNDS:-$1} < $1 ? ${NMIWATCH_ROUNDS:-$1} : $1)); }

# read_interrupts REGEX: sums these rows of /proc/interrupts into INTERRUPTS, by CPU.
read_interrupts() {
	local sums i

	read -ra sums <<< "$(awk -v rows="^($1):" -v cpus=${#CPUS[@]} '
		$1 ~ rows && NF > cpus { for (i = 1; i <= cpus; i++) sum[i] += $(i + 1) }
		END { for (i = 1; i <= cpus; i++) printf "%d ", sum[i] }' /proc/interrupts)"
	for i in "${!CPUS[@]}"; do
		INTERRUPTS[CPUS[i]]=${sums[i]}
	done
}

# expand_cpus ARRAY LIST: "0-2,5" gives (0 1 2 5).
expand_cpus() {
	local -n expanded=$1
	local range cpu

	expanded=()
	for range in ${2//,/ }; do
		for ((cpu = ${range%-*}; cpu <= ${range#*-}; cpu++)); do
			expanded+=("$cpu")
		done
	done
}

# Sets ONLINE to the list of online CPUs, CPUS to its members and LAST to the last.
read_cpus() {
	ONLINE=$(< $CPU_DIR/online)
	expand_cpus CPUS "$ONLINE"
	LAST=${CPUS[-1]}
}

# at_exit COMMAND...: run it when the case ends; the latest comes first.
at_exit() { EXIT_COMMANDS="${*@Q}; $EXIT_COMMANDS"; }

kill_job() { kill "$1" 2> /dev/null; wait "$1" 2> /dev/null; }

write_file() { echo "$2" > "$1"; }

# set_until_exit FILE VALUE: write a setting, for the length of the case.
set_until_exit() {
	[[ $1 == "$SETTINGS"/* ]] || at_exit write_file "$1" "$(< "$1")"
	write_file "$1" "$2" || fail "cannot write '$2' to $1"
}

# The same, for a setting that only some kernels have.
set_until_exit_if_present() { [[ ! -e $1 ]] || set_until_exit "$@"; }

# pin_rcu_thread CPU: RCU's grace-period thread must not be woken on a CPU that cannot run it.
pin_rcu_thread() {
	local thread

	thread=$(pidof rcu_preempt rcu_sched) || skip "RCU has no grace-period thread"
	at_exit eval "taskset -pc $ONLINE $thread > /dev/null"
	taskset -pc "$1" "$thread" > /dev/null || fail "cannot move RCU's thread $thread"
}

# Flag N is a console that prints from a thread, and so touches nothing on the caller's CPU.
has_synchronous_console() { grep -Eq '^ttyS.*\([^N]*\)' /proc/consoles; }

# send_host_request REQUEST...: see vm/README.md.
send_host_request() {
	local answer

	require_host
	{ echo "$*" >&0 && read -r answer; } <> "$NMIWATCH_HOST"
	[[ $answer == ok* ]] || fail "host: $*: $answer"
}

# set_online CPU 0|1
set_online() { write_file "$CPU_DIR/cpu$1/online" "$2" || fail "cannot set CPU $1 online=$2"; }

# Prepares run_suspend_cycle to stop after the freezer, which needs no alarm and works in icount mode.
enable_suspend_test_mode() {
	require_file /sys/power/pm_test
	at_exit write_file /sys/power/pm_test none
	write_file /sys/power/pm_test freezer
	set_until_exit /sys/module/suspend/parameters/pm_test_delay 0
	set_until_exit /sys/power/sync_on_suspend 0
}

run_suspend_cycle() { write_file /sys/power/state freeze || fail "cannot suspend"; }
