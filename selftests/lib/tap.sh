# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# The TAP emitter of every shell script. It needs no other file, so scripts/ sources it too.

TAP_COUNT=0
TAP_FAILURE_COUNT=0

print_tap_version() { echo "TAP version 13"; }

# print_tap_plan COUNT [SKIP_REASON]
print_tap_plan() { echo "1..$1${2:+ # SKIP $2}"; }

print_diagnostic() {
	local text=$*

	echo "# ${text//$'\n'/$'\n'# }"
}

print_tap_pass() { echo "ok $((++TAP_COUNT)) $1"; }

# print_tap_skip NAME REASON
print_tap_skip() { print_tap_pass "$1 # SKIP $2"; }

print_tap_failure() {
	echo "not ok $((++TAP_COUNT)) $1"
	((++TAP_FAILURE_COUNT))
}

# run_tap_test NAME COMMAND...: the command's output is shown only if it fails.
run_tap_test() {
	local output

	if output=$("${@:2}" 2>&1); then
		print_tap_pass "$1"
	else
		print_diagnostic "$output"
		print_tap_failure "$1"
	fi
}

# Prints the plan after the results, and exits with 1 if a test failed.
finish_tap() {
	print_tap_plan "$TAP_COUNT"
	exit $((TAP_FAILURE_COUNT > 0))
}
