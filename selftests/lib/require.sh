# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034,SC2086,SC2153
# Preconditions: each skips the case, with the reason, unless it holds.

require_stall() { [[ ${NMIWATCH_STALL-} == 1 ]] || skip "stalls CPUs: set NMIWATCH_STALL=1"; }
require_panic() { [[ ${NMIWATCH_PANIC-} == 1 ]] || skip "ends this kernel: set NMIWATCH_PANIC=1"; }
require_host() { [[ ${NMIWATCH_HOST-} ]] || skip "needs the emulator's host"; }
require_cpus() { ((${#CPUS[@]} >= $1)) || skip "needs $1 CPUs"; }
require_file() { [[ -e $1 ]] || skip "no $1"; }
require_command() { command -v "$1" > /dev/null || skip "needs $1"; }
require_boot_option() { [[ " $(< /proc/cmdline)" == *" $1"* ]] || skip "needs the boot option $1"; }
require_icount_mode() { is_icount_mode || skip "needs icount mode"; }
require_stock() { is_stock_enabled || skip "the stock watchdog is not running"; }
# require_source PATTERN
# shellcheck disable=SC2053
require_source() { [[ $(< $STATUS/source) == $1 ]] || skip "the source is $(< $STATUS/source)"; }
