/* SPDX-License-Identifier: GPL-2.0 */
/* Trace events that follow one Call through the server, by its XID. */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM nfsrdma

#if !defined(NFSRDMA_SERVER_TRACE_H) || defined(TRACE_HEADER_MULTI_READ)
#define NFSRDMA_SERVER_TRACE_H

#include <linux/tracepoint.h>

#include "svcrdma.h"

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

/* It has arrived, and its header is sound. */
DEFINE_EVENT(nfsrdma_server_class, nfsrdma_server_call,
	TP_PROTO(const struct svcrdma_call *call, u32 length),
	TP_ARGS(call, length)
);

/* The RDMA Reads of its Read chunks are submitted. */
DEFINE_EVENT(nfsrdma_server_class, nfsrdma_server_read,
	TP_PROTO(const struct svcrdma_call *call, u32 length),
	TP_ARGS(call, length)
);

/* They have completed. */
DEFINE_EVENT(nfsrdma_server_class, nfsrdma_server_read_done,
	TP_PROTO(const struct svcrdma_call *call, u32 length),
	TP_ARGS(call, length)
);

/* An nfsd thread takes it. */
DEFINE_EVENT(nfsrdma_server_class, nfsrdma_server_dispatch,
	TP_PROTO(const struct svcrdma_call *call, u32 length),
	TP_ARGS(call, length)
);

/* It was deferred, or is the copy of a running Call, and will start again. */
DEFINE_EVENT(nfsrdma_server_class, nfsrdma_server_restart,
	TP_PROTO(const struct svcrdma_call *call, u32 length),
	TP_ARGS(call, length)
);

/*
 * It is a copy, and gets the kept Reply of its original without nfsd. The length is that Reply's.
 */
DEFINE_EVENT(nfsrdma_server_class, nfsrdma_server_repeat,
	TP_PROTO(const struct svcrdma_call *call, u32 length),
	TP_ARGS(call, length)
);

/* Its Reply is submitted. The length is that of the RDMA Writes. */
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
