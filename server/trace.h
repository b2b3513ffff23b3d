/* SPDX-License-Identifier: GPL-2.0 */
/* Trace events that follow one Call through the server, by its XID. */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM nfsrdma

#if !defined(NFSRDMA_SERVER_TRACE_H) || defined(TRACE_HEADER_MULTI_READ)
#define NFSRDMA_SERVER_TRACE_H

#include <linux/tracepoint.h>

#include "rpc/call.h"

TRACE_DEFINE_ENUM(CALL_FREE);
TRACE_DEFINE_ENUM(CALL_RECEIVED);
TRACE_DEFINE_ENUM(CALL_AWAITS_READ_BUDGET);
TRACE_DEFINE_ENUM(CALL_AWAITS_POSTING);
TRACE_DEFINE_ENUM(CALL_READING);
TRACE_DEFINE_ENUM(CALL_FETCHED);
TRACE_DEFINE_ENUM(CALL_AWAITS_EARLIER_READS);
TRACE_DEFINE_ENUM(CALL_AWAITS_REPLY_BUDGET);
TRACE_DEFINE_ENUM(CALL_READY);
TRACE_DEFINE_ENUM(CALL_RUNNING);
TRACE_DEFINE_ENUM(CALL_ANSWERED);
TRACE_DEFINE_ENUM(CALL_AWAITS_ORIGINAL);
TRACE_DEFINE_ENUM(CALL_BACKING_OFF);
TRACE_DEFINE_ENUM(CALL_RESTARTING);

#define show_call_state(state) __print_symbolic(state, \
	{ CALL_FREE, "free" }, \
	{ CALL_RECEIVED, "received" }, \
	{ CALL_AWAITS_READ_BUDGET, "awaits_read_budget" }, \
	{ CALL_AWAITS_POSTING, "awaits_posting" }, \
	{ CALL_READING, "reading" }, \
	{ CALL_FETCHED, "fetched" }, \
	{ CALL_AWAITS_EARLIER_READS, "awaits_earlier_reads" }, \
	{ CALL_AWAITS_REPLY_BUDGET, "awaits_reply_budget" }, \
	{ CALL_READY, "ready" }, \
	{ CALL_RUNNING, "running" }, \
	{ CALL_ANSWERED, "answered" }, \
	{ CALL_AWAITS_ORIGINAL, "awaits_original" }, \
	{ CALL_BACKING_OFF, "backing_off" }, \
	{ CALL_RESTARTING, "restarting" })

/* The Call moves to another state. */
TRACE_EVENT(nfsrdma_server_state,
	TP_PROTO(const struct svcrdma_call *call, enum svcrdma_call_state to),
	TP_ARGS(call, to),
	TP_STRUCT__entry(
		__field(unsigned long, id)
		__field(u32, xid)
		__field(u32, from)
		__field(u32, to)
	),
	TP_fast_assign(
		__entry->id = call->conn->core.record.id;
		__entry->xid = call->header.xid;
		__entry->from = call->state;
		__entry->to = to;
	),
	TP_printk("conn=%lu xid=0x%08x from=%s to=%s",
		  __entry->id, __entry->xid,
		  show_call_state(__entry->from), show_call_state(__entry->to))
);

DECLARE_EVENT_CLASS(nfsrdma_server_class,
	TP_PROTO(const struct svcrdma_call *call, u32 length),
	TP_ARGS(call, length),
	TP_STRUCT__entry(
		__field(unsigned long, id)
		__field(u32, xid)
		__field(u32, length)
	),
	TP_fast_assign(
		__entry->id = call->conn->core.record.id;
		__entry->xid = call->header.xid;
		__entry->length = length;
	),
	TP_printk("conn=%lu xid=0x%08x length=%u",
		  __entry->id, __entry->xid,
		  __entry->length)
);

/* A Call has arrived, and its header is sound. */
DEFINE_EVENT(nfsrdma_server_class, nfsrdma_server_call,
	TP_PROTO(const struct svcrdma_call *call, u32 length),
	TP_ARGS(call, length)
);

/* The RDMA Reads of a Call's Read chunks are submitted. */
DEFINE_EVENT(nfsrdma_server_class, nfsrdma_server_read,
	TP_PROTO(const struct svcrdma_call *call, u32 length),
	TP_ARGS(call, length)
);

/* The RDMA Reads of a Call's Read chunks have completed. */
DEFINE_EVENT(nfsrdma_server_class, nfsrdma_server_read_done,
	TP_PROTO(const struct svcrdma_call *call, u32 length),
	TP_ARGS(call, length)
);

/* An nfsd thread takes a Call. */
DEFINE_EVENT(nfsrdma_server_class, nfsrdma_server_dispatch,
	TP_PROTO(const struct svcrdma_call *call, u32 length),
	TP_ARGS(call, length)
);

/* A Call was deferred, or is the copy of a running one, and will start again. */
DEFINE_EVENT(nfsrdma_server_class, nfsrdma_server_restart,
	TP_PROTO(const struct svcrdma_call *call, u32 length),
	TP_ARGS(call, length)
);

/* The copy of a Call gets its original's kept Reply, without nfsd. The length is that Reply's. */
DEFINE_EVENT(nfsrdma_server_class, nfsrdma_server_repeat,
	TP_PROTO(const struct svcrdma_call *call, u32 length),
	TP_ARGS(call, length)
);

/* A Call's Reply is submitted. The length is that of its RDMA Writes. */
DEFINE_EVENT(nfsrdma_server_class, nfsrdma_server_reply,
	TP_PROTO(const struct svcrdma_call *call, u32 length),
	TP_ARGS(call, length)
);

#endif /* NFSRDMA_SERVER_TRACE_H */

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH .
#undef TRACE_INCLUDE_FILE
#define TRACE_INCLUDE_FILE trace
#include <trace/define_trace.h>
