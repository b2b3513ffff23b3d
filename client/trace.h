/* SPDX-License-Identifier: GPL-2.0 */
/* Trace events that follow one RPC through the client by its XID, and those of a path's state. */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM nfsrdma

#if !defined(NFSRDMA_CLIENT_TRACE_H) || defined(TRACE_HEADER_MULTI_READ)
#define NFSRDMA_CLIENT_TRACE_H

#include <linux/tracepoint.h>

#include "pm/policy/path_state.h"
#include "rpc/request.h"

TRACE_DEFINE_ENUM(REQUEST_NEW);
TRACE_DEFINE_ENUM(REQUEST_RESENT);
TRACE_DEFINE_ENUM(REQUEST_NULL_CALL);
TRACE_DEFINE_ENUM(REQUEST_MEMBERSHIP);

#define show_kind(value) __print_symbolic(value, \
	{ REQUEST_NEW, "new" }, \
	{ REQUEST_RESENT, "resent" }, \
	{ REQUEST_NULL_CALL, "null" }, \
	{ REQUEST_MEMBERSHIP, "membership" })

TRACE_DEFINE_ENUM(NFSRDMA_INLINE);
TRACE_DEFINE_ENUM(NFSRDMA_PAYLOAD_CHUNK);
TRACE_DEFINE_ENUM(NFSRDMA_WHOLE_CHUNK);

#define show_chunk_type(value) __print_symbolic(value, \
	{ NFSRDMA_INLINE, "inline" }, \
	{ NFSRDMA_PAYLOAD_CHUNK, "payload" }, \
	{ NFSRDMA_WHOLE_CHUNK, "long" })

TRACE_DEFINE_ENUM(REQUEST_SENT);
TRACE_DEFINE_ENUM(REQUEST_ABANDONED);
TRACE_DEFINE_ENUM(REQUEST_REVOKING);
TRACE_DEFINE_ENUM(REQUEST_FENCED);
TRACE_DEFINE_ENUM(REQUEST_REPLIED);
TRACE_DEFINE_ENUM(REQUEST_DISCARDED);

#define show_request_state(value) __print_symbolic(value, \
	{ REQUEST_SENT, "sent" }, \
	{ REQUEST_ABANDONED, "abandoned" }, \
	{ REQUEST_REVOKING, "revoking" }, \
	{ REQUEST_FENCED, "fenced" }, \
	{ REQUEST_REPLIED, "replied" }, \
	{ REQUEST_DISCARDED, "discarded" })

TRACE_EVENT(nfsrdma_client_call,
	TP_PROTO(const struct xprtrdma_request *request),
	TP_ARGS(request),
	TP_STRUCT__entry(
		__field(unsigned long, id)
		__field(u32, xid)
		__field(u32, kind)
		__field(u32, call)
		__field(u32, reply)
	),
	TP_fast_assign(
		__entry->id = request->conn->core.record.id;
		__entry->xid = be32_to_cpu(request->xid);
		__entry->kind = request->kind;
		__entry->call = request->plan.call;
		__entry->reply = request->plan.reply;
	),
	TP_printk("conn=%lu xid=0x%08x kind=%s call=%s reply=%s",
		  __entry->id, __entry->xid,
		  show_kind(__entry->kind),
		  show_chunk_type(__entry->call),
		  show_chunk_type(__entry->reply))
);

TRACE_EVENT(nfsrdma_client_reply,
	TP_PROTO(const struct xprtrdma_request *request, u32 grant, const struct reply_info *info),
	TP_ARGS(request, grant, info),
	TP_STRUCT__entry(
		__field(unsigned long, id)
		__field(u32, xid)
		__field(u32, grant)
		__field(u32, placed)
		__field(u32, invalidated)
		__field(u32, failed)
	),
	TP_fast_assign(
		__entry->id = request->conn->core.record.id;
		__entry->xid = be32_to_cpu(request->xid);
		__entry->grant = grant;
		__entry->placed = info->placed;
		__entry->invalidated = info->recv->invalidated;
		__entry->failed = info->failed;
	),
	TP_printk("conn=%lu xid=0x%08x grant=%u chunk_bytes=%u invalidated=%u failed=%u",
		  __entry->id, __entry->xid,
		  __entry->grant,
		  __entry->placed,
		  __entry->invalidated,
		  __entry->failed)
);

TRACE_EVENT_CONDITION(nfsrdma_client_state,
	TP_PROTO(const struct xprtrdma_request *request),
	TP_ARGS(request),
	TP_CONDITION(!request_is_ours(request)),
	TP_STRUCT__entry(
		__field(unsigned long, id)
		__field(u32, xid)
		__field(u32, state)
	),
	TP_fast_assign(
		__entry->id = request->conn->core.record.id;
		__entry->xid = be32_to_cpu(request->xid);
		__entry->state = request->state;
	),
	TP_printk("conn=%lu xid=0x%08x state=%s",
		  __entry->id, __entry->xid,
		  show_request_state(__entry->state))
);

TRACE_EVENT(nfsrdma_client_done,
	TP_PROTO(const struct xprtrdma_request *request, u32 length),
	TP_ARGS(request, length),
	TP_STRUCT__entry(
		__field(unsigned long, id)
		__field(u32, xid)
		__field(u32, length)
	),
	TP_fast_assign(
		__entry->id = request->conn->core.record.id;
		__entry->xid = be32_to_cpu(request->xid);
		__entry->length = length;
	),
	TP_printk("conn=%lu xid=0x%08x length=%u",
		  __entry->id, __entry->xid,
		  __entry->length)
);

TRACE_DEFINE_ENUM(PM_IDLE);
TRACE_DEFINE_ENUM(PM_CONNECTING);
TRACE_DEFINE_ENUM(PM_PROBATION);
TRACE_DEFINE_ENUM(PM_ACTIVE);
TRACE_DEFINE_ENUM(PM_SUSPECT);
TRACE_DEFINE_ENUM(PM_BACKING_OFF);
TRACE_DEFINE_ENUM(PM_DRAINING);
TRACE_DEFINE_ENUM(PM_ON_ATTEMPT);
TRACE_DEFINE_ENUM(PM_ON_UNPROVEN);
TRACE_DEFINE_ENUM(PM_ON_PROVEN);
TRACE_DEFINE_ENUM(PM_ON_SILENCE);
TRACE_DEFINE_ENUM(PM_ON_FAILURE);
TRACE_DEFINE_ENUM(PM_ON_UNUSED);
TRACE_DEFINE_ENUM(PM_ON_DISABLED);
TRACE_DEFINE_ENUM(PM_ON_ENABLED);

#define show_path_state(state) __print_symbolic(state, \
	{ PM_IDLE, "idle" }, { PM_CONNECTING, "connecting" }, { PM_PROBATION, "probation" }, \
	{ PM_ACTIVE, "active" }, { PM_SUSPECT, "suspect" }, { PM_BACKING_OFF, "backing_off" }, \
	{ PM_DRAINING, "draining" })

#define show_path_event(event) __print_symbolic(event, \
	{ PM_ON_ATTEMPT, "attempt" }, { PM_ON_UNPROVEN, "unproven" }, { PM_ON_PROVEN, "proven" }, \
	{ PM_ON_SILENCE, "silence" }, { PM_ON_FAILURE, "failure" }, { PM_ON_UNUSED, "unused" }, \
	{ PM_ON_DISABLED, "disabled" }, { PM_ON_ENABLED, "enabled" })

TRACE_EVENT(nfsrdma_path_state,
	TP_PROTO(unsigned long id, enum pm_state from, enum pm_state to, enum pm_event event),
	TP_ARGS(id, from, to, event),
	TP_STRUCT__entry(
		__field(unsigned long, id)
		__field(u32, from)
		__field(u32, to)
		__field(u32, event)
	),
	TP_fast_assign(
		__entry->id = id;
		__entry->from = from;
		__entry->to = to;
		__entry->event = event;
	),
	TP_printk("path=%lu from=%s to=%s event=%s",
		  __entry->id, show_path_state(__entry->from), show_path_state(__entry->to),
		  show_path_event(__entry->event))
);

#endif /* NFSRDMA_CLIENT_TRACE_H */

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH .
#undef TRACE_INCLUDE_FILE
#define TRACE_INCLUDE_FILE trace
#include <trace/define_trace.h>
