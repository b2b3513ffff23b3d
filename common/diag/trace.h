/* SPDX-License-Identifier: GPL-2.0 */
/* Trace events. Each names its connection by the id of /proc/net/nfsrdma. */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM nfsrdma

#if !defined(NFSRDMA_TRACE_H) || defined(TRACE_HEADER_MULTI_READ)
#define NFSRDMA_TRACE_H

#include <linux/tracepoint.h>
#include <rdma/ib_cm.h>
#include <rdma/rdma_cm.h>
#include <trace/misc/rdma.h>

#include <nfsrdma/conn.h>
#include <nfsrdma/proto/credits.h>
#include <nfsrdma/proto/header.h>

#define NFSRDMA_TRACE_WORD	24

TRACE_EVENT(nfsrdma_state,
	TP_PROTO(const struct nfsrdma_conn *conn, enum nfsrdma_reason reason),
	TP_ARGS(conn, reason),
	TP_STRUCT__entry(
		__field(unsigned long, id)
		__array(char, state, NFSRDMA_TRACE_WORD)
		__array(char, reason, NFSRDMA_TRACE_WORD)
	),
	TP_fast_assign(
		__entry->id = conn->record.id;
		strscpy(__entry->state, nfsrdma_state_word(conn->state), NFSRDMA_TRACE_WORD);
		strscpy(__entry->reason, nfsrdma_explain(reason)->word, NFSRDMA_TRACE_WORD);
	),
	TP_printk("conn=%lu state=%s reason=%s", __entry->id, __entry->state, __entry->reason)
);

TRACE_EVENT(nfsrdma_cm_event,
	TP_PROTO(const struct nfsrdma_conn *conn, const struct rdma_cm_event *event),
	TP_ARGS(conn, event),
	TP_STRUCT__entry(
		__field(unsigned long, id)
		__field(unsigned int, event)
		__field(int, status)
	),
	TP_fast_assign(
		__entry->id = conn->record.id;
		__entry->event = event->event;
		__entry->status = event->status;
	),
	TP_printk("conn=%lu event=%s status=%d", __entry->id, rdma_show_cm_event(__entry->event),
		  __entry->status)
);

TRACE_EVENT(nfsrdma_qp_event,
	TP_PROTO(const struct nfsrdma_conn *conn, const struct ib_event *event),
	TP_ARGS(conn, event),
	TP_STRUCT__entry(
		__field(unsigned long, id)
		__field(unsigned int, event)
	),
	TP_fast_assign(
		__entry->id = conn->record.id;
		__entry->event = event->event;
	),
	TP_printk("conn=%lu event=%s", __entry->id, rdma_show_ib_event(__entry->event))
);

DECLARE_EVENT_CLASS(nfsrdma_header_class,
	TP_PROTO(const struct nfsrdma_conn *conn, const struct nfsrdma_header *header),
	TP_ARGS(conn, header),
	TP_STRUCT__entry(
		__field(unsigned long, id)
		__field(u32, xid)
		__field(u32, type)
		__field(u32, reads)
		__field(u32, writes)
		__field(u32, reply)
		__field(u32, segments)
	),
	TP_fast_assign(
		__entry->id = conn->record.id;
		__entry->xid = header->xid;
		__entry->type = header->type;
		__entry->reads = header->read_count;
		__entry->writes = header->write_count;
		__entry->reply = header->has_reply;
		__entry->segments = header->segment_count;
	),
	TP_printk("conn=%lu xid=0x%08x type=%u read_chunks=%u write_chunks=%u reply_chunks=%u segments=%u",
		  __entry->id, __entry->xid, __entry->type, __entry->reads, __entry->writes,
		  __entry->reply, __entry->segments)
);

DEFINE_EVENT(nfsrdma_header_class, nfsrdma_send,
	TP_PROTO(const struct nfsrdma_conn *conn, const struct nfsrdma_header *header),
	TP_ARGS(conn, header)
);

DEFINE_EVENT(nfsrdma_header_class, nfsrdma_receive,
	TP_PROTO(const struct nfsrdma_conn *conn, const struct nfsrdma_header *header),
	TP_ARGS(conn, header)
);

TRACE_EVENT(nfsrdma_post,
	TP_PROTO(const struct nfsrdma_conn *conn, u32 requests, u32 used,
		 const struct nfsrdma_credits *credits),
	TP_ARGS(conn, requests, used, credits),
	TP_STRUCT__entry(
		__field(unsigned long, id)
		__field(u32, requests)
		__field(u32, used)
		__field(u32, awaited)
		__field(u32, held)
		__field(u32, receives)
	),
	TP_fast_assign(
		__entry->id = conn->record.id;
		__entry->requests = requests;
		__entry->used = used;
		__entry->awaited = credits->awaited;
		__entry->held = credits->held;
		__entry->receives = credits->posted;
	),
	TP_printk("conn=%lu requests=%u slots_used=%u calls_awaited=%u calls_held=%u receives=%u",
		  __entry->id, __entry->requests, __entry->used, __entry->awaited, __entry->held,
		  __entry->receives)
);

DECLARE_EVENT_CLASS(nfsrdma_completion_class,
	TP_PROTO(const struct nfsrdma_conn *conn, const struct ib_wc *wc),
	TP_ARGS(conn, wc),
	TP_STRUCT__entry(
		__field(unsigned long, id)
		__field(unsigned int, status)
		__field(u32, vendor_error)
	),
	TP_fast_assign(
		__entry->id = conn->record.id;
		__entry->status = wc->status;
		__entry->vendor_error = wc->status ? wc->vendor_err : 0;
	),
	TP_printk("conn=%lu status=%s vendor_error=0x%x", __entry->id,
		  rdma_show_wc_status(__entry->status), __entry->vendor_error)
);

DEFINE_EVENT(nfsrdma_completion_class, nfsrdma_send_completion,
	TP_PROTO(const struct nfsrdma_conn *conn, const struct ib_wc *wc),
	TP_ARGS(conn, wc)
);

DEFINE_EVENT(nfsrdma_completion_class, nfsrdma_recv_completion,
	TP_PROTO(const struct nfsrdma_conn *conn, const struct ib_wc *wc),
	TP_ARGS(conn, wc)
);

DECLARE_EVENT_CLASS(nfsrdma_key_class,
	TP_PROTO(const struct nfsrdma_conn *conn, const struct nfsrdma_segment *segment),
	TP_ARGS(conn, segment),
	TP_STRUCT__entry(
		__field(unsigned long, id)
		__field(u32, key)
		__field(u32, length)
	),
	TP_fast_assign(
		__entry->id = conn->record.id;
		__entry->key = segment->handle;
		__entry->length = segment->length;
	),
	TP_printk("conn=%lu key=0x%08x length=%u", __entry->id, __entry->key, __entry->length)
);

DEFINE_EVENT(nfsrdma_key_class, nfsrdma_register,
	TP_PROTO(const struct nfsrdma_conn *conn, const struct nfsrdma_segment *segment),
	TP_ARGS(conn, segment)
);

DEFINE_EVENT(nfsrdma_key_class, nfsrdma_invalidate,
	TP_PROTO(const struct nfsrdma_conn *conn, const struct nfsrdma_segment *segment),
	TP_ARGS(conn, segment)
);

#endif /* NFSRDMA_TRACE_H */

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH diag
#undef TRACE_INCLUDE_FILE
#define TRACE_INCLUDE_FILE trace
#include <trace/define_trace.h>
