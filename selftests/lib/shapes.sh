# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034,SC2086,SC2153
# Lockups of several CPUs with a known cause: injector/shapes.c describes each.

readonly SHAPES=(irqs-off irqs-on device bh irq work touch halt deep no-orc writer reader seqcount
	bit-lock flag run-queue timekeeper ipi ipi-chain lock-chain recursion irq-recursion kretprobe
	ipi-under-lock abba)
readonly BYSTANDER_LOADS=(idle busy user preempt-off)

# Gives the CPUs but the first random parts: CAUSE, TARGET, a BYSTANDER, and at least one victim
# besides. SHAPE_CPUS is the list of all but the bystander.
pick_shape_cpus() {
	local pool=("${CPUS[@]:1}") picked=() index

	while ((${#pool[@]})); do
		index=$((RANDOM % ${#pool[@]}))
		picked+=("${pool[index]}")
		pool=("${pool[@]:0:index}" "${pool[@]:index+1}")
	done
	BYSTANDER=${picked[0]} CAUSE=${picked[1]} TARGET=${picked[2]}
	picked=("${picked[@]:1:3 + RANDOM % (${#picked[@]} - 3)}")
	printf -v SHAPE_CPUS %s, "${picked[@]}"
	SHAPE_CPUS=${SHAPE_CPUS%,}
}

# start_bystander LOAD MS
start_bystander() {
	case $1 in
	busy) start_busy_loop "$BYSTANDER" ;;
	preempt-off) start_fault preempt-off "$BYSTANDER" "$2" ;;
	user)
		taskset -c "$BYSTANDER" bash -c 'while :; do :; done' &
		BYSTANDER_PID=$!
		sleep_ms 200
		;;
	esac
}

# set_shape_expectations NAME: sets two regular expressions for CPUs. CAUSES: their stack shows the
# bug. HOLDERS: they hold a lock that another waits for.
set_shape_expectations() {
	CAUSES=$CAUSE HOLDERS=$CAUSE
	case $1 in
	abba) CAUSES="($CAUSE|$TARGET)" HOLDERS=$CAUSES ;;
	lock-chain) HOLDERS="($CAUSE|$TARGET)" ;;
	ipi-chain) HOLDERS=$TARGET ;;
	flag | ipi) HOLDERS=none ;;
	esac
}

# run_shape NAME MS LOAD [OPTION...]: on the CPUs that pick_shape_cpus has chosen.
run_shape() {
	BYSTANDER_PID=''
	# CPUs that only wait are slow to emulate, unless another takes long turns.
	[[ $1 != @(halt|*recursion|kretprobe|ipi-under-lock|abba) ]] || start_busy_loop "${CPUS[0]}"
	start_bystander "$3" "$2"
	run_fault "shape-$1" "$SHAPE_CPUS" "$2" holder="$CAUSE" target="$TARGET" "${@:4}"
	stop_stalls
	[[ ! $BYSTANDER_PID ]] || kill_job "$BYSTANDER_PID"
}
