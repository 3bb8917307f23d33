# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034,SC2086,SC2153
# Running cases, and cleaning up after each.

end_case() {
	local result=$? jobs

	stop_stalls
	# The unload would wait for a CPU that a real-time job occupies.
	mapfile -t jobs <<< "$(jobs -pr)"
	kill "${jobs[@]}" 2> /dev/null
	# Disarmed first: the stock watchdog is about to return, at this case's threshold.
	[[ ! -e $KERNEL/hardlockup_panic ]] || write_file $KERNEL/hardlockup_panic 0
	(unload_module) || result=1
	eval "$EXIT_COMMANDS"
	read_log
	if grep -Eq "$KERNEL_WARNING" "$WORK"/log.*; then
		print_diagnostic "kernel warning: $(grep -Eh -m1 "$KERNEL_WARNING" "$WORK"/log.*)"
		result=1
	fi
	((result == 0 || result == KSFT_SKIP)) || tail -n 60 "$LOG" | sed 's/^/#   /'
	exit "$result"
}

run_case() (
	EXIT_COMMANDS='' LOG_PART=0 LOG=/dev/null
	rm -f "$WORK"/log.*
	reset_log
	[[ ! -e $KERNEL/hardlockup_panic ]] || set_until_exit $KERNEL/hardlockup_panic "$(< $KERNEL/hardlockup_panic)"
	trap end_case EXIT
	trap 'exit 1' INT TERM
	read_cpus
	"case_$1"
	exit 0
)

# Unloads the operator's nmiwatch, and arranges for it to return as it was.
unload_until_exit() {
	local file parameters=()

	[[ -d $STATUS ]] || return 0
	for file in "$SETTINGS"/*; do
		parameters+=("${file##*/}=$(< "$file")")
	done
	unload_module
	at_exit load_module "${parameters[@]}"
}

# Creates what the library needs: the directory WORK, and the kernel's log on descriptor KMSG.
init_environment() {
	EXIT_COMMANDS=''
	trap 'eval "$EXIT_COMMANDS"' EXIT
	WORK=$(mktemp -d) && exec {KMSG}< /dev/kmsg || exit 1
	at_exit rm -rf "$WORK"
	mkfifo "$WORK/sleep_fifo"
}

# run_cases [NAME...]: all cases, or those named. Having been named, a case that
# skips makes the exit status KSFT_SKIP, so that no plan passes by skipping.
run_cases() {
	local names=("$@") name pass_count=0 attempt result

	(($#)) || mapfile -t names <<< "$(compgen -A function case_)"
	names=("${names[@]#case_}")
	for name in "${names[@]}"; do
		declare -F "case_$name" > /dev/null || { echo "$0: no case '$name'" >&2; exit 2; }
	done
	print_tap_version
	((EUID == 0)) || { print_tap_plan 0 "needs root"; exit $KSFT_SKIP; }
	print_tap_plan ${#names[@]}

	init_environment
	unload_until_exit
	for name in "${names[@]}"; do
		for ((attempt = 0; attempt < MAX_ATTEMPTS; attempt++)); do
			((attempt == 0)) || print_diagnostic "retry $attempt: $name"
			run_case "$name"
			result=$?
			((result == EXIT_RETRY)) || break
		done
		case $result in
		0) print_tap_pass "$name"; ((++pass_count)) ;;
		"$KSFT_SKIP") print_tap_skip "$name" "$(< "$WORK/skip")" ;;
		*) print_tap_failure "$name" ;;
		esac
	done
	[[ ! -e $INJECTOR ]] || rmmod nmiwatch_inject

	((TAP_FAILURE_COUNT == 0)) || return 1
	((pass_count && pass_count >= $#)) || return $KSFT_SKIP
}
