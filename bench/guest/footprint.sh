#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Usage: footprint.sh nmiwatch
# Wake-ups, scans and memory. Run it where an instruction takes 1 ns.

# shellcheck source=bench/guest/common.sh
source "$(dirname "$0")/common.sh"

trace_command() {
	: > $TRACING/trace
	write_file $TRACING/tracing_on 1
	"$@"
	write_file $TRACING/tracing_on 0
}

# measure_allocations COMMAND...: sets BYTES to what the module allocates meanwhile, freed again or not.
measure_allocations() {
	trace_command "$@"
	# The loader allocates the module's static per-CPU variables.
	BYTES=$(awk -v cpus=${#CPUS[@]} '
		function field(name) { match($0, " " name "=[0-9]+"); return substr($0, RSTART + length(name) + 2) + 0 }
		/percpu_alloc_percpu:.*(\[nmiwatch\]|reserved=1)/ { bytes += field("size") * cpus }
		/ kmalloc:.*\[nmiwatch\]/ { bytes += field("bytes_alloc") }
		END { print bytes + 0 }' $TRACING/trace)
}

stall_after_idle() {
	sleep 10
	measure_latency halt "$LAST" 12000
	[[ $LATENCY != missed ]] || fail "a lockup was missed"
	sleep 3
}

init_tracing
load_module
sleep 20
write_file $TRACING/set_event 'timer:hrtimer_expire_entry timer:hrtimer_expire_exit'
pings=$(< $STATUS/pings)
trace_command sleep 60
print_figure wakeups $(($(list_timer_runs | tee /tmp/runs | grep -c ' 1$') + $(< $STATUS/pings) - pings))
# The median: now and then another CPU takes its turn in the middle of a scan.
mapfile -t scans <<< "$(grep "^$(< $STATUS/scanner_cpu) " /tmp/runs | cut -d ' ' -f 2 | sort -n)"
print_figure scan "${scans[${#scans[@]} / 2]}"

for delay_ms in 5000 5130 5310 5470 5620 5790 5940 6500 7300 8100; do
	measure_latency halt "$LAST" 10200 delay_ms=$delay_ms
	[[ $LATENCY != missed ]] || fail "a lockup of an idle host was missed"
	print_figure idle_lateness $((LATENCY - 10000000))
done

unload_module

write_file $TRACING/set_event 'kmem:kmalloc percpu:percpu_alloc_percpu'
measure_allocations load_module
vmalloced=$(awk '/\[nmiwatch\]/ && /vmalloc/ { bytes += $2 } END { print bytes + 0 }' /proc/vmallocinfo)
print_figure allocated $((BYTES + vmalloced))
print_figure image "$(< /sys/module/nmiwatch/coresize)"
measure_allocations stall_after_idle
print_figure allocated_later "$BYTES"
