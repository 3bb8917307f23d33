# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034,SC2086,SC2153
# Ending a case with a failure or a skip.

fail() { print_diagnostic "$*"; exit 1; }
skip() { echo "$*" > "$WORK/skip"; exit $KSFT_SKIP; }

# assert CONDITION MESSAGE: the condition is arithmetic.
assert() { (($1)) || fail "$2"; }
# expect_file FILE PATTERN
# shellcheck disable=SC2053
expect_file() { [[ $(< "$1") == $2 ]] || fail "$1 is '$(< "$1")', not '$2'"; }

# wait_for_file FILE PATTERN TIMEOUT_MS: as expect_file, but FILE has this long to match.
# shellcheck disable=SC2053
wait_for_file() {
	local deadline_us=$((${EPOCHREALTIME/./} + ($3) * 1000))

	until [[ $(< "$1") == $2 ]]; do
		((${EPOCHREALTIME/./} < deadline_us)) ||
			fail "$1 is '$(< "$1")', not '$2', after $(($3)) ms"
		sleep_ms 50
	done
}

# Each task in an uninterruptible sleep, with its stack.
print_blocked_stacks() {
	local file

	grep -sl '^State:.D' /proc/[0-9]*/status | while read -r file; do
		cat "${file%status}"{comm,stack}
	done
}

# expect_completion TIMEOUT_MS COMMAND...: the command succeeds within the timeout.
expect_completion() {
	local status_file=$WORK/completion begin_us=${EPOCHREALTIME/./} elapsed_ms

	echo running > "$status_file"
	(trap 'echo $? > "$status_file"' EXIT; "${@:2}") &
	(wait_for_file "$status_file" '+([0-9])' "$1" > /dev/null) ||
		fail "'${*:2}' did not complete within $(($1)) ms"$'\n'"$(print_blocked_stacks)"
	assert "$(< "$status_file") == 0" "'${*:2}' failed"
	# A suspend freezes this shell, which then cannot see the timeout pass.
	elapsed_ms=$(((${EPOCHREALTIME/./} - begin_us) / 1000))
	assert "elapsed_ms <= $1" "'${*:2}' took $elapsed_ms ms, and the timeout is $(($1)) ms"
}
