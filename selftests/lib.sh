# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034
#
# A test script sources this file, defines a function case_NAME for each case,
# and ends with: run_cases "$@"
#
# A case runs in a subshell and starts with nmiwatch unloaded. It ends at the
# first "fail" or "skip". Afterwards whatever it changed through "set_until_exit"
# is restored, and a kernel warning or an unknown NMI in its log fails it.
#
#	NMIWATCH_STALL=1	run the cases that stall CPUs
#	NMIWATCH_PANIC=1	run those that panic, and let a false alarm panic
#	NMIWATCH_CLOCK=NAME	the emulator's clock; any but "host" is icount mode,
#				in which latencies are asserted
#	NMIWATCH_ROUNDS=N	repeat N times what would be repeated more often
#	NMIWATCH_HOST=TTY	where the emulator's host takes requests

readonly KERNEL=/proc/sys/kernel SETTINGS=/proc/sys/kernel/nmiwatch STATUS=/sys/kernel/nmiwatch
readonly CPU_DIR=/sys/devices/system/cpu INJECTOR=/proc/nmiwatch_inject
readonly INCIDENTS=/proc/driver/nmiwatch-incidents
readonly CLOCKSOURCE=/sys/devices/system/clocksource/clocksource0
readonly KSFT_SKIP=4 EXIT_RETRY=75 MAX_ATTEMPTS=3
readonly HEADLINE='Watchdog detected hard LOCKUP on cpu'
readonly KERNEL_WARNING='WARNING:|BUG: ([^s]|s[^o])|Oops|NMI received for unknown reason|DMAR: \[INTR'
LIBRARY=$(dirname "${BASH_SOURCE[0]}")/lib
export LC_ALL=C

# shellcheck source=selftests/lib/tap.sh
source "$LIBRARY/tap.sh"
# shellcheck source=selftests/lib/assert.sh
source "$LIBRARY/assert.sh"
# shellcheck source=selftests/lib/require.sh
source "$LIBRARY/require.sh"
# shellcheck source=selftests/lib/system.sh
source "$LIBRARY/system.sh"
# shellcheck source=selftests/lib/log.sh
source "$LIBRARY/log.sh"
# shellcheck source=selftests/lib/module.sh
source "$LIBRARY/module.sh"
# shellcheck source=selftests/lib/inject.sh
source "$LIBRARY/inject.sh"
# shellcheck source=selftests/lib/detection.sh
source "$LIBRARY/detection.sh"
# shellcheck source=selftests/lib/shapes.sh
source "$LIBRARY/shapes.sh"
# shellcheck source=selftests/lib/runner.sh
source "$LIBRARY/runner.sh"

# The threshold in ms. A case may set another before it calls "load_with_threshold".
if is_icount_mode; then T=1000; else T=2000; fi
