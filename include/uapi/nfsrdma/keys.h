/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The words of /proc/net/nfsrdma, for the kernel that prints them and the command that parses
 * them. docs/reference/monitoring.md describes them. Keys may be added, but never change.
 */
#ifndef UAPI_NFSRDMA_KEYS_H
#define UAPI_NFSRDMA_KEYS_H

#define NFSRDMA_RECORD_LISTENER	"listener"
#define NFSRDMA_RECORD_CONN	"conn"
#define NFSRDMA_RECORD_CLOSED	"closed"
#define NFSRDMA_RECORD_PATH	"path"
#define NFSRDMA_RECORD_RULE	"rule"
#define NFSRDMA_RECORD_XPRT	"xprt"
#define NFSRDMA_RECORD_CLIENT	"client"
#define NFSRDMA_RECORD_BAN	"ban"
#define NFSRDMA_RECORD_RAIL	"rail"
#define NFSRDMA_RECORD_NFSD	"nfsd"
#define NFSRDMA_RECORD_THREAD	"thread"

/*
 * Each entry of these lists is X(NAME, key, kind of value). The kind is NUMBER, WORDS, FLAG, or
 * NUMBERS for a list with commas.
 */
#define NFSRDMA_COUNTERS(X)								\
	X(SENDS, "sends", NUMBER)		X(RECEIVES, "receives", NUMBER)		\
	X(CALLS, "calls", NUMBER)		X(LATENCY_US, "latency_us", NUMBER)	\
	X(SENT_BYTES, "sent_bytes", NUMBER)	X(RECEIVED_BYTES, "received_bytes", NUMBER) \
	X(READ_CHUNKS, "read_chunks", NUMBER)	X(WRITE_CHUNKS, "write_chunks", NUMBER)	\
	X(REPLY_CHUNKS, "reply_chunks", NUMBER)	X(LONG_CALLS, "long_calls", NUMBER)	\
	X(MRS_ALLOCATED, "mrs_allocated", NUMBER) X(REGISTRATIONS, "registrations", NUMBER) \
	X(LOCAL_INVALIDATIONS, "local_invalidations", NUMBER)				\
	X(REMOTE_INVALIDATIONS, "remote_invalidations", NUMBER)				\
	X(CALLBACKS, "callbacks", NUMBER)	X(CREDIT_STALLS, "credit_stalls", NUMBER) \
	X(SEND_QUEUE_STALLS, "send_queue_stalls", NUMBER)				\
	X(BUDGET_STALLS, "budget_stalls", NUMBER) X(BAD_MESSAGES, "bad_messages", NUMBER) \
	X(MEMORY, "memory", NUMBER)		X(DEVICE_STALLS, "device_stalls", NUMBER) \
	X(BUSY_POLLS, "busy_polls", NUMBER)						\
	X(THREAD_US, "thread_us", NUMBER)	X(NFSD_US, "nfsd_us", NUMBER)

/* These are the histograms of one kind of operation: see <nfsrdma/proto/latency.h>. */
#define NFSRDMA_HISTOGRAMS(X, OP, op)							\
	X(OP##_TOTAL, op "_total", NUMBERS)	X(OP##_CLIENT, op "_client", NUMBERS)	\
	X(OP##_WIRE, op "_wire", NUMBERS)	X(OP##_THREAD, op "_thread", NUMBERS)	\
	X(OP##_NFSD, op "_nfsd", NUMBERS)	X(OP##_SERVER, op "_server", NUMBERS)

/* The code relies on each negotiated limit's key coming just before the key that ends in _by. */
#define NFSRDMA_KEYS(X)									\
	X(ID, "id", NUMBER)		X(ROLE, "role", WORDS)	X(STATE, "state", WORDS) \
	X(LOCAL, "local", WORDS)	X(PEER, "peer", WORDS)	X(DEVICE, "device", WORDS) \
	X(XPRT, "xprt", NUMBER)		X(AGE, "age", NUMBER)	X(BACKLOG, "backlog", NUMBER) \
	X(SERVER, "server", WORDS)	X(NAME, "name", WORDS)	X(CLIENT, "client", WORDS) \
	X(PATH, "path", NUMBER)		X(USE, "use", WORDS)	X(ORIGIN, "origin", WORDS) \
	X(CONNECTIONS, "connections", NUMBER)	X(FAILURES, "failures", NUMBER)		\
	X(RECONNECTS, "reconnects", NUMBER)	X(UNANSWERED, "unanswered", NUMBER)	\
	X(SINCE_REPLY, "since_reply", NUMBER)	X(UNUSED, "unused", NUMBER)		\
	X(REQUESTS, "requests", NUMBER)		X(OLDEST_REQUEST, "oldest_request", NUMBER) \
	X(RUNNING, "running", NUMBER)		X(OLDEST_RUNNING, "oldest_running", NUMBER) \
	X(QUEUED, "queued", NUMBER)		X(OLDEST_QUEUED, "oldest_queued", NUMBER) \
	X(SECONDS_LEFT, "seconds_left", NUMBER)	X(REFUSALS, "refusals", NUMBER)		\
	X(CREDITS, "credits", NUMBER)		X(CREDITS_BY, "credits_by", WORDS)	\
	X(ASKED, "asked", NUMBER)		X(GRANTED, "granted", NUMBER)		\
	X(IN_FLIGHT, "in_flight", NUMBER)	X(CALLBACK_CREDITS, "callback_credits", NUMBER) \
	X(IRD, "ird", NUMBER)			X(IRD_BY, "ird_by", WORDS)		\
	X(ORD, "ord", NUMBER)			X(ORD_BY, "ord_by", WORDS)		\
	X(SEND_INLINE, "send_inline", NUMBER)	X(SEND_INLINE_BY, "send_inline_by", WORDS) \
	X(RECV_INLINE, "recv_inline", NUMBER)	X(RECV_INLINE_BY, "recv_inline_by", WORDS) \
	X(MR_PAGES, "mr_pages", NUMBER)		X(MR_PAGES_BY, "mr_pages_by", WORDS)	\
	X(REMOTE_INVALIDATION, "remote_invalidation", FLAG)				\
	X(SEND_SGES, "send_sges", NUMBER)	X(SEND_DEPTH, "send_depth", NUMBER)	\
	X(RECV_DEPTH, "recv_depth", NUMBER)	X(POSTED, "posted", NUMBER)		\
	X(SHARED_RECEIVES, "shared_receives", FLAG)					\
	X(TRAFFIC_CLASS, "traffic_class", NUMBER)	X(INTERFACE, "interface", WORDS) \
	X(DEVICE_BYTES, "device_bytes", NUMBER)	X(DEVICE_REFUSALS, "device_refusals", NUMBER) \
	X(SERVER_RELEASE, "server_release", WORDS)	X(ROUND_TRIP_US, "round_trip_us", NUMBER) \
	X(DATA_RATE, "data_rate", NUMBER)	X(PROBE_RATE, "probe_rate", NUMBER)	\
	X(MOST_REQUESTS, "most_requests", NUMBER)	X(SESSION_WAIT_US, "session_wait_us", NUMBER) \
	X(SLOT_WAIT_US, "slot_wait_us", NUMBER)	X(CREDIT_WAIT_US, "credit_wait_us", NUMBER) \
	X(PATHS_DOWN, "paths_down", NUMBER)	X(THREADS, "threads", NUMBER)		\
	X(PROTO, "proto", WORDS)		X(RUNNING_MS, "running_ms", NUMBER)	\
	NFSRDMA_COUNTERS(X)								\
	NFSRDMA_HISTOGRAMS(X, READ, "read")	NFSRDMA_HISTOGRAMS(X, WRITE, "write")	\
	NFSRDMA_HISTOGRAMS(X, OTHER, "other")						\
	X(TIME, "time", NUMBER)			X(REPEATS, "repeats", NUMBER)		\
	X(ESTABLISHED, "established", FLAG)	X(REASON, "reason", WORDS)		\
	X(TEXT, "text", WORDS)

#endif /* UAPI_NFSRDMA_KEYS_H */
