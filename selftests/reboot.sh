#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A reboot does not wait for a CPU that runs no ordinary task. Each case needs a boot of its own.

# shellcheck source=selftests/lib.sh
source "$(dirname "$0")/lib.sh"

readonly TIMEOUT_MS=3000

# The injector panics if the reboot passes the last notifier in time.
case_beside_blocked_cpus() {
	require_cpus 4
	require_stock
	require_panic
	require_host
	load_with_threshold
	start_fifo_loop "${CPUS[2]}"
	run_fault panic-on-reboot "${CPUS[0]}" $TIMEOUT_MS
	start_fault preempt-off "$LAST" "2 * TIMEOUT_MS"
	expect_panic beside_blocked_cpus 'not syncing: inject: every reboot notifier has returned'
	reboot -f -n &
	sleep_ms $TIMEOUT_MS
	fail "the reboot notifiers did not return within $TIMEOUT_MS ms"
}

run_cases "$@"
