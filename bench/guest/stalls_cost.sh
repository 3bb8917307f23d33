#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Usage: stalls_cost.sh nmiwatch
# The profiler's cost to a busy host at warn_ms=10. Run it where an instruction takes 1 ns.

# shellcheck source=bench/guest/common.sh
source "$(dirname "$0")/common.sh"

init_tracing
write_file $TRACING/set_event 'timer:hrtimer_expire_entry timer:hrtimer_expire_exit'
load_module warn_ms=10
start_busy_loop "$ONLINE"
sleep_ms 20
pings=$(< $STATUS/pings) nmis=$(< $STATUS/nmis) begin_us=${EPOCHREALTIME/./}
write_file $TRACING/tracing_on 1
sleep_ms 250
write_file $TRACING/tracing_on 0
print_figure window_us $((${EPOCHREALTIME/./} - begin_us))
print_figure ipis $(($(< $STATUS/pings) - pings + $(< $STATUS/nmis) - nmis))
stop_stalls
list_timer_runs | while read -r cpu instructions is_cause; do
	print_figure run "$cpu,$instructions,$is_cause"
done
