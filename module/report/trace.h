/* SPDX-License-Identifier: GPL-2.0 */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM nmiwatch

#if !defined(_NMIWATCH_TRACE_H) || defined(TRACE_HEADER_MULTI_READ)
#define _NMIWATCH_TRACE_H

#include <linux/tracepoint.h>

DECLARE_EVENT_CLASS(nmiwatch_stall,
		    TP_PROTO(int cpu, u64 stuck_ms),
		    TP_ARGS(cpu, stuck_ms),
		    TP_STRUCT__entry(__field(int, stuck_cpu)
				     __field(u64, stuck_ms)),
		    TP_fast_assign(__entry->stuck_cpu = cpu;
				   __entry->stuck_ms = stuck_ms;),
		    TP_printk("cpu=%d stuck_ms=%llu", __entry->stuck_cpu, __entry->stuck_ms));

DEFINE_EVENT(nmiwatch_stall, nmiwatch_suspect,
	     TP_PROTO(int cpu, u64 stuck_ms), TP_ARGS(cpu, stuck_ms));

DEFINE_EVENT(nmiwatch_stall, nmiwatch_warning,
	     TP_PROTO(int cpu, u64 stuck_ms), TP_ARGS(cpu, stuck_ms));

DEFINE_EVENT(nmiwatch_stall, nmiwatch_recovery,
	     TP_PROTO(int cpu, u64 stuck_ms), TP_ARGS(cpu, stuck_ms));

TRACE_EVENT(nmiwatch_lockup,
	    TP_PROTO(int cpu, const char *verdict, u64 stuck_ms),
	    TP_ARGS(cpu, verdict, stuck_ms),
	    TP_STRUCT__entry(__field(int, stuck_cpu)
			     __array(char, verdict, 16)
			     __field(u64, stuck_ms)),
	    TP_fast_assign(__entry->stuck_cpu = cpu;
			   strscpy_pad(__entry->verdict, verdict, sizeof(__entry->verdict));
			   __entry->stuck_ms = stuck_ms;),
	    TP_printk("cpu=%d verdict=%s stuck_ms=%llu",
		      __entry->stuck_cpu, __entry->verdict, __entry->stuck_ms));

#endif /* _NMIWATCH_TRACE_H */

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH report
#define TRACE_INCLUDE_FILE trace
#include <trace/define_trace.h>
