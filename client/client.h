/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The client. A transport is the rpc_xprt that sunrpc knows. It has one link at a time, which
 * is a connection of the core's. Each Call in flight on a link is a request.
 */
#ifndef NFSRDMA_CLIENT_H
#define NFSRDMA_CLIENT_H

#include <linux/hashtable.h>

#include <nfsrdma/compat.h>
#include <nfsrdma/map.h>
#include <nfsrdma/plan.h>
#include <nfsrdma/xprt.h>

/* The client is on the path that frees memory, so it must not wait for reclaim. */
#define CLIENT_GFP	(GFP_NOIO | __GFP_NORETRY | __GFP_NOWARN)

/* The fields that RDMA adds to the "xprt:" line of mountstats, in their order. */
enum transport_stat {
	STAT_READ_SEGMENTS,
	STAT_WRITE_SEGMENTS,
	STAT_REPLY_SEGMENTS,
	STAT_BYTES_OFFERED,
	STAT_BYTES_RETURNED,
	STAT_BYTES_COPIED_OUT,
	STAT_BYTES_COPIED_IN,
	STAT_BYTES_REGROWN,		/* never: no buffer grows */
	STAT_MARSHAL_FAILURES,
	STAT_BAD_REPLIES,
	STAT_LONG_CALLS,
	STAT_MRS_RECOVERED,
	STAT_MRS_ORPHANED,		/* never: each has an owner until it is freed */
	STAT_MRS_ALLOCATED,
	STAT_LOCAL_INVALIDATIONS,
	STAT_SEND_QUEUE_FULL,
	STAT_WAITS_FOR_SEND,		/* never: no Reply waits for its Call's Send */
	STAT_COUNT
};

/* What connecting remembers from one attempt to the next. The send lock guards it. */
struct history {
	unsigned long last_attempt;
	unsigned long outage_began;
	unsigned int failures;		/* in a row */
	bool rejected;			/* by the peer, or links keep failing: retry more slowly */
	bool infiniband;		/* where each attempt asks the subnet manager for a path */
	bool resends_failed;		/* the last link broke with no resent Call answered */
	u64 logged_reasons;
	unsigned long logged_at;
};

struct transport {
	struct rpc_xprt xprt;		/* first, for xprt_alloc() */
	struct nfsrdma_tunables tunables;

	/* Changing it takes both the send lock and xprt.queue_lock. */
	struct link *link;

	struct work_struct connect_work;
	wait_queue_head_t attempt_settled;
	bool soft_connect;		/* the task that wants to connect would rather fail */
	struct history history;

	/* From the latest link, for those who cannot wait for one. */
	u32 callback_credits;
	u32 callback_size;
	unsigned int backchannel_users;	/* under xprt.bc_pa_lock */

	atomic64_t stats[STAT_COUNT];
};

struct link {
	struct nfsrdma_conn conn;
	unsigned long born;
	bool in_parallel;		/* it began as a parallel connect attempt */
	bool ready;			/* it was established, and may have failed since */
	bool reserved_port;		/* it binds a source port under 1024 */
	bool reconnecting;		/* the server has been reached before */
	u64 quiet_reasons;		/* a bit for each that a failed attempt does not log */
	struct completion released;

	spinlock_t lock;		/* guards the two below, and is held to use them */
	struct transport *owner;	/* who wants to hear of the connection's fate */
	struct link *suspect;		/* the silent link that this attempt checks on */

	/* Set once the link is adopted. The transport then outlives its teardown. */
	struct transport *transport;
	unsigned long replies;
	unsigned long replies_at_tick;
	bool needs_null_call;		/* under the send lock */
	struct link *parallel;		/* only the notify work uses it: see stale.c */

	/* xprt.queue_lock guards this block and the state of each request in the table. */
	DECLARE_HASHTABLE(requests, 7);
	unsigned int open_resends;	/* resent Calls that have no Reply yet */
	bool resend_answered;
	bool timer_armed;
	unsigned long timer_due;
	struct delayed_work timer;

	struct nfsrdma_pool request_pool;
	struct nfsrdma_pool bounce_pool;
	struct nfsrdma_header *outgoing;	/* scratch of whoever holds the send lock */
	struct nfsrdma_header *incoming;	/* scratch of the completion handler */
};

/* What a Reply's header said, once checked against the offer. */
struct reply_info {
	struct nfsrdma_recv *recv;
	struct nfsrdma_body body;
	u32 placed;			/* bytes that the server wrote to our chunk */
	bool failed;
};

/* Bytes at the two ends of a Write or Reply chunk that arrive in pages of ours. */
struct edges {
	struct bounce *bounce;		/* NULL if there are none */
	u32 front;
	u32 middle;			/* the bytes between, which arrive in place */
};

/*
 * A request only moves down this list. invalidation.c makes the moves.
 *
 *	State		The RPC		The rkeys		The Reply
 */
enum request_state {
	REQUEST_SENT,		/* waits	valid			awaited */
	REQUEST_ABANDONED,	/* gave up	valid			awaited */
	REQUEST_REVOKING,	/* gave up	being invalidated	awaited */
	REQUEST_FENCED,		/* is gone	invalid			awaited, for its credit */
	REQUEST_REPLIED,	/* waits	being invalidated	here */
	REQUEST_DISCARDED,	/* gave up	invalid, or soon	here */
};

enum request_kind {
	REQUEST_NEW,
	REQUEST_RESENT,		/* an earlier connection carried the Call too */
	REQUEST_NULL_CALL,	/* our own, with no RPC, to get the first grant */
};

/* Lives from the Call's Send until its Reply, even if its RPC gives up before that. */
struct client_request {
	struct list_head node;
	struct hlist_node hash;
	struct link *link;
	__be32 xid;
	enum request_kind kind;
	unsigned long sent;
	unsigned long timeout;		/* how long until it counts as lost */
	u32 gss_sequence;		/* what the Reply will be signed over */

	struct nfsrdma_plan plan;
	struct nfsrdma_map *call_map;
	struct nfsrdma_map *reply_map;
	u32 held_entries;		/* the last of @call_map, to whose pages it has references */
	u32 reply_head;			/* the head's length when a Reply chunk was offered */
	struct edges edges;

	bool posted;			/* the send queue's flag: see nfsrdma_send_call() */
	enum request_state state;
	struct completion *fenced;	/* an RPC that gave up, waiting for its memory */
	struct reply_info info;		/* once the Reply is here */
};

static inline bool request_is_answered(const struct client_request *request)
{
	return request->state >= REQUEST_REPLIED;
}

static inline bool request_has_rpc(const struct client_request *request)
{
	return request->state == REQUEST_SENT || request->state == REQUEST_REPLIED;
}

static inline struct transport *to_transport(struct rpc_xprt *xprt)
{
	return container_of(xprt, struct transport, xprt);
}

static inline struct link *to_link(struct nfsrdma_conn *conn)
{
	return container_of(conn, struct link, conn);
}

static inline bool link_is_ready(const struct link *link)
{
	/* Pairs with link_established(), so that the negotiated parameters are seen. */
	return link && smp_load_acquire(&link->ready);
}

static inline spinlock_t *link_table_lock(struct link *link)
{
	return &link->transport->xprt.queue_lock;
}

static inline void transport_count(struct transport *transport, enum transport_stat stat, u64 n)
{
	atomic64_add(n, &transport->stats[stat]);
}

/* The files, from the top down. Each calls only those below it. */

/* xprt.c */
extern struct xprt_class transport_class;

/* connect.c */
void connect_init(struct transport *transport);
void connect_start(struct rpc_xprt *xprt, struct rpc_task *task);
void connect_close(struct rpc_xprt *xprt);

/* events.c */
extern const struct nfsrdma_conn_ops link_ops;

/* stale.c */
void stale_tick(struct link *link);
void stale_confirm(struct link *link);

/* link.c */
struct link *link_create(struct transport *transport, const struct nfsrdma_conn_ops *ops,
			 bool in_parallel);
void link_adopt(struct link *link, struct transport *transport);
void link_drop(struct link *link);
void link_close(struct link *link);
void link_free(struct nfsrdma_conn *conn);

/* call.c */
int call_prepare(struct rpc_rqst *rqst, struct xdr_buf *buf);
int call_send(struct link *link, struct rpc_rqst *rqst);

/* reply.c */
void reply_receive(struct nfsrdma_conn *conn, struct nfsrdma_recv *recv);

/* invalidation.c */
void request_replied(struct client_request *request, const struct reply_info *info);
void request_abandon(struct rpc_rqst *rqst);
void request_end_all(struct link *link);

/* deliver.c */
u32 reply_deliver(struct client_request *request, struct rpc_rqst *rqst);

/* timeout.c */
extern struct workqueue_struct *client_workqueue;
unsigned long timeout_for_call(const struct rpc_rqst *rqst, bool resent);
unsigned long timeout_before_failure(const struct rpc_rqst *rqst);
void timeout_init(struct link *link);
void timeout_arm(struct link *link, unsigned long due);
void timeout_rpc(struct rpc_xprt *xprt, struct rpc_task *task);
void timeout_tick(struct link *link);

/* table.c */
extern const struct nfsrdma_pool_type request_type;
void request_hold_pages(struct client_request *request, u32 entries);
void request_unmap(struct client_request *request);
void request_put(struct client_request *request);
struct client_request *request_find(struct link *link, __be32 xid);
struct nfsrdma_mr *request_find_mr(const struct client_request *request, u32 rkey);

/* bounce.c */
extern const struct nfsrdma_pool_type bounce_type;
int bounce_collect(struct client_request *request, const struct xdr_buf *buf,
		   const struct nfsrdma_shape *room);
void bounce_copy(const struct client_request *request, struct xdr_buf *buf, u32 placed);

/* backchannel.c */
void backchannel_receive(struct link *link, struct nfsrdma_header *header,
			 const struct nfsrdma_body *body);
int backchannel_send(struct link *link, struct rpc_rqst *rqst);
int backchannel_setup(struct rpc_xprt *xprt, unsigned int count);
void backchannel_destroy(struct rpc_xprt *xprt, unsigned int count);
void backchannel_free(struct rpc_rqst *rqst);
size_t backchannel_max_payload(struct rpc_xprt *xprt);
unsigned int backchannel_slots(struct rpc_xprt *xprt);

/* stats.c */
void stats_absorb(struct transport *transport, struct link *link);
void stats_print(struct rpc_xprt *xprt, struct seq_file *file);

/* resolve.c */
int resolve_server(struct nfsrdma_conn *conn, struct rdma_cm_id *id, unsigned long timeout_ms);

/* neighbour.c */
void neighbour_solicit(struct net *net, const struct sockaddr_storage *peer);

/* sysctl.c */
extern struct nfsrdma_tunables client_tunables;
extern u32 client_slow_call_timeout, client_pin_completions;
struct ctl_table_header *client_sysctl_register(void);

#endif /* NFSRDMA_CLIENT_H */
