#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Usage: guest.sh SECONDS LOCKUPS SEED
#
# The soak as the guest sees it. There is one round for each lockup: a benign
# event that must raise no alarm, the lockup, and idleness for the rest of the
# round's share of the time. The seed fixes every choice.

# shellcheck source=selftests/lib.sh
source "$(dirname "$0")/../lib.sh"

readonly LENGTH_S=$1 LOCKUPS=$2 SEED=$3
# Memory is read after each epoch. The first two fill the kernel's caches.
readonly EPOCHS=10 WARM_EPOCHS=2 MAX_GROWTH_KIB=512

declare -A STEP_COUNTS
LOADED_MS=0

# choose_random WORD...: sets CHOICE. Not a subshell, which would leave the seeded sequence.
choose_random() { local words=("$@"); CHOICE=${words[RANDOM % $#]}; }

read_clock() { read -r NOW_MS _ < /proc/uptime; NOW_MS=$((10#${NOW_MS/./}0)); }

### Load

# stress-ng takes long to start under emulation, so it is stopped between bursts.
start_stress() {
	setsid stress-ng --quiet --temp-path /tmp --yield 1 --switch 1 --fork 1 --fault 1 \
		--timer 1 --timer-freq 200 &
	STRESS=$!
	until (($(pidof stress-ng stress-ng-{yield,switch,fork,fault,timer} | wc -w) > 5)); do
		sleep_ms 2000
		kill -0 $STRESS || fail "stress-ng ended"
	done
	kill -STOP -- "-$STRESS"
}

end_stress() {
	[[ ${STRESS-} ]] || return 0
	kill -KILL -- "-$STRESS"
	wait "$STRESS" 2> /dev/null
	STRESS=
}

# run_stressed COMMAND...
run_stressed() {
	read_clock
	LOADED_MS=$((LOADED_MS - NOW_MS))
	kill -CONT -- "-$STRESS" || fail "stress-ng ended"
	"$@"
	kill -STOP -- "-$STRESS"
	read_clock
	LOADED_MS=$((LOADED_MS + NOW_MS))
}

# run_profiled COMMAND...
run_profiled() {
	local input

	# Its command runs once the events do, and ends with its input.
	coproc PERF { exec perf record -q -a -e cycles -F 100 -m 8 --no-bpf-event --synth=no -B -N \
		-o /dev/null cat; }
	input=${PERF[1]}
	echo >&"$input"
	read -ru "${PERF[0]}" || fail "perf did not start"
	"$@"
	exec {input}>&-
	wait "$PERF_PID" || fail "perf failed"
}

### Benign events

do_stress() { run_stressed sleep_ms "2 * T"; }
do_perf() { run_profiled run_stressed sleep_ms T; }

replug_cpu() {
	write_file "$CPU_DIR/cpu$1/online" 0 || fail "cannot take CPU $1 offline"
	sleep_ms "RANDOM % T"
	write_file "$CPU_DIR/cpu$1/online" 1 || fail "cannot bring CPU $1 online"
	expect_file $STATUS/cpus "$ONLINE"
}

do_hotplug() { choose_random "${CPUS[@]:1}"; run_stressed replug_cpu "$CHOICE"; }

# In icount mode the clock stops in either kind of pause, so there a short one is as good.
do_pause() {
	choose_random pause-qmp pause-signal
	if is_icount_mode; then send_host_request "$CHOICE" 0.1; else send_host_request "$CHOICE" "$((3 * T))e-3"; fi
	sleep_ms T
}

do_reload() {
	run_stressed unload_module
	load_module
	expect_file $STATUS/source "$SOURCE"
}

do_near_miss() { choose_random "${CPUS[@]}"; run_fault irqs-off "$CHOICE" "$((T * NEAR_MISS_PERCENT / 100))"; }
do_touched() { choose_random "${CPUS[@]}"; run_fault irqs-off "$CHOICE" $((2 * T)) touch_ms=$((2 * T)); }

### Lockups

lock_one() { expect_lockup_report irqs-off "$1" 105; }
# Load makes emulated timer interrupts overrun, and the next may then be due 100 ms later.
lock_loaded() { expect_lockup_report irqs-off "$1" $((105 + 100 * 100 / T)); }
lock_stressed() { run_stressed lock_loaded "$1"; }
lock_profiled() { run_profiled lock_loaded "$1"; }
lock_two() { expect_lockup_report irqs-off "$1,$((($1 + 1 + RANDOM % LAST) % (LAST + 1)))" 125; }
lock_all() { expect_lockup_report irqs-off "$ONLINE" 125; }
lock_halt() { expect_lockup_report halt "$1" 105; }
lock_nmi() { expect_lockup_report nmi "$1" 105 no-response; }
lock_idle() { expect_lockup_report idle "$1" 160; }
lock_timer() { expect_lockup_report hrtimer "$1" 125; }
lock_masked() { expect_lockup_report timer-masked "$1" 105 timer-dead; }
lock_blocked() { expect_lockup_report blocked "$1" 105 irqs-blocked; }

### Rounds

# The log is in the guest's memory, which must not grow.
discard_log() {
	read_log
	! grep -Eh "$KERNEL_WARNING" "$WORK"/log.* || fail "kernel warning"
	rm "$WORK"/log.*
	reset_log
}

# Load is slow to emulate, so it gets the smallest threshold.
set_threshold() {
	choose_random "${THRESHOLDS[@]}"
	T=$CHOICE
	[[ " stress perf hotplug stressed profiled " != *" $1 "* ]] || T=${THRESHOLDS[0]}
	write_file $KERNEL/watchdog_thresh $((T / 1000))
	expect_file $STATUS/threshold_ms "$T"
}

# run_step PREFIX NAME [ARGUMENT]
run_step() {
	CURRENT_STEP="round $ROUND: $*"
	set_threshold "$2"
	"$1_$2" "${@:3}"
	STEP_COUNTS[$1_$2]=$((${STEP_COUNTS[$1_$2]-0} + 1))
}

run_round() {
	local kind

	write_file $KERNEL/hardlockup_panic 1
	choose_random stress stress stress stress perf hotplug hotplug pause pause reload near_miss \
		near_miss touched
	run_step 'do' "$CHOICE"
	sleep_ms "T / 4"
	expect_quiet

	write_file $KERNEL/hardlockup_panic 0
	choose_random one one one one one one stressed stressed stressed profiled two two all all halt nmi \
		idle timer masked blocked
	kind=$CHOICE
	choose_random "${CPUS[@]}"
	run_step lock "$kind" "$CHOICE"
	discard_log

	CURRENT_STEP="round $ROUND: idle"
	write_file $KERNEL/watchdog_thresh 10
	read_clock
	((NOW_MS >= START_MS + ROUND * ROUND_MS)) || sleep_ms "START_MS + ROUND * ROUND_MS - NOW_MS"
}

# All the memory that a module can hold on to. Slabs count by their live objects, since their
# pages go on fragmenting for hundreds of rounds. A fork would refill the caches just shrunk.
read_kernel_kib() {
	local pass cache slabs

	# A dropped dentry or inode stays live for an RCU grace period, and may pin its parent.
	for ((pass = 0; pass < 4; pass++)); do
		sleep_ms 4000
		write_file /proc/sys/vm/drop_caches 3
	done
	sleep_ms 4000
	for cache in /sys/kernel/slab/*/shrink; do
		write_file "$cache" 1
	done
	read -rd '' slabs < /proc/slabinfo
	{
		awk 'NR > 2 { print $1, $2 * $4 / 1024 }' <<< "$slabs"
		awk '/^(VmallocUsed|Percpu):/ { print $1, $2 }' /proc/meminfo
	} > "$WORK/memory"
	KERNEL_KIB=$(awk '{ kib += $2 } END { printf "%d", kib }' "$WORK/memory")
}

list_largest_growth() {
	awk 'NR == FNR { warm[$1] = $2; next } { printf "%d KiB %s\n", $2 - warm[$1], $1 }' \
		"$WORK/warm" "$WORK/memory" | sort -rn | head -n 4 | xargs
}

print_summary() {
	local name

	for name in $(printf '%s\n' "${!STEP_COUNTS[@]}" | sort); do
		print_diagnostic "$name: ${STEP_COUNTS[$name]}"
	done
	print_diagnostic "$ROUND lockups reported in $(((NOW_MS - START_MS) / 1000)) s," \
		"$((LOADED_MS / 1000)) s of them under stress-ng"
}

print_last_step() { [[ ! ${CURRENT_STEP-} ]] || print_diagnostic "stopped in $CURRENT_STEP, T = $T ms"; }

case_soak() {
	local epoch warm_kib=''

	RANDOM=$SEED ROUND=0 ROUND_MS=$(((LENGTH_S * 1000 + LOCKUPS - 1) / LOCKUPS))
	# A busy host lengthens a stall by holding its vCPU back.
	if is_icount_mode; then
		THRESHOLDS=(1000 2000 10000 10000) NEAR_MISS_PERCENT=90
	else
		THRESHOLDS=(2000) NEAR_MISS_PERCENT=50
	fi
	load_with_threshold
	SOURCE=$(< $STATUS/source)
	begin_quiet_period
	# perf would spend minutes on the whole list, at every start.
	grep -Ewm2 '_s?text' /proc/kallsyms > "$WORK/kallsyms"
	mount --bind "$WORK/kallsyms" /proc/kallsyms && at_exit umount /proc/kallsyms
	at_exit end_stress
	at_exit print_last_step
	read_clock
	START_MS=$NOW_MS

	for ((epoch = 1; epoch <= EPOCHS; epoch++)); do
		((ROUND < LOCKUPS * epoch / EPOCHS)) || continue
		start_stress
		while ((ROUND < LOCKUPS * epoch / EPOCHS)); do
			ROUND=$((ROUND + 1))
			run_round
		done
		end_stress
		read_kernel_kib
		if ((epoch <= WARM_EPOCHS)) || [[ ! $warm_kib ]]; then
			warm_kib=$KERNEL_KIB
			cp "$WORK/memory" "$WORK/warm"
		fi
		read_clock
		print_diagnostic "$ROUND lockups, $(((NOW_MS - START_MS) / 1000)) s, kernel memory $KERNEL_KIB KiB;" \
			"grown: $(list_largest_growth)"
	done
	CURRENT_STEP=
	expect_quiet
	print_summary
	assert "KERNEL_KIB - warm_kib <= $MAX_GROWTH_KIB" \
		"kernel memory grew from $warm_kib to $KERNEL_KIB KiB"
}

run_cases soak
