/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The client: a transport, which sunrpc knows, has one link at a time, which is a
 * connection. Each Call in flight on a link is an exchange.
 */
#ifndef NFSRDMA_CLIENT_H
#define NFSRDMA_CLIENT_H

#include <linux/hashtable.h>

#include <nfsrdma/compat.h>
#include <nfsrdma/map.h>
#include <nfsrdma/plan.h>
#include <nfsrdma/requester.h>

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
	bool futile;			/* the last one was no passing trouble */
	bool overwhelmed;		/* the last link broke before any resent Call was answered */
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

	spinlock_t lock;		/* guards the three below, and is held to use them */
	struct transport *listener;	/* who wants to hear of the connection's fate */
	struct link *suspect;		/* the silent link that this attempt checks on */
	bool ready;

	/* Set once the link is adopted. The transport then outlives its teardown. */
	struct transport *transport;
	unsigned long replies;
	unsigned long replies_at_look;
	bool needs_opener;		/* under the send lock */
	struct link *scout;		/* the watch's own: see stale.c */

	/* xprt.queue_lock guards this block and the exchanges in the table. */
	DECLARE_HASHTABLE(exchanges, 7);
	unsigned int open_resends;	/* resent Calls that have no Reply yet */
	bool resend_answered;
	bool timer_armed;
	unsigned long timer_due;
	struct delayed_work timer;

	struct nfsrdma_pool exchange_pool;
	struct nfsrdma_pool bounce_pool;
	struct nfsrdma_header *outgoing;	/* scratch of whoever holds the send lock */
	struct nfsrdma_header *incoming;	/* scratch of the completion handler */
};

/* What a Reply's header said, once checked against the offer. */
struct outcome {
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

/* Lives from the Call's Send until its Reply, even if its RPC gives up before that. */
struct exchange {
	struct list_head node;
	struct hlist_node hash;
	struct link *link;
	__be32 xid;
	unsigned long sent;
	unsigned long patience;		/* how long until it counts as lost */
	bool resent;			/* an earlier connection carried the Call too */
	bool opener;			/* the NULL Call that asks for the first grant */
	u32 gss_sequence;		/* what the Reply will be signed over */

	struct nfsrdma_plan plan;
	struct nfsrdma_map *call_map;
	struct nfsrdma_map *reply_map;
	u32 reply_head;			/* the layout that a Reply chunk was offered for */
	struct edges edges;

	bool posted;			/* only now can it be answered */
	bool abandoned;
	bool answered;			/* @outcome is set */
	bool exposed;			/* the server may reach the maps' memory */
	bool fencing;			/* somebody is ending that */
	struct completion *fenced;	/* the abandoning task, waiting for it to end */
	struct outcome outcome;
};

static inline struct transport *to_transport(struct rpc_xprt *xprt)
{
	return container_of(xprt, struct transport, xprt);
}

static inline struct link *to_link(struct nfsrdma_conn *conn)
{
	return container_of(conn, struct link, conn);
}

static inline spinlock_t *link_table_lock(struct link *link)
{
	return &link->transport->xprt.queue_lock;
}

static inline void transport_count(struct transport *transport, enum transport_stat stat, u64 n)
{
	atomic64_add(n, &transport->stats[stat]);
}

/* main.c */
extern struct xprt_class transport_class;
extern struct workqueue_struct *client_workqueue;

/* sysctl.c */
extern struct nfsrdma_tunables client_tunables;
extern u32 client_slow_call_timeout;
extern u32 client_pin_completions;
int client_sysctl_init(void);
void client_sysctl_exit(void);

/* transport.c */
struct rpc_xprt *transport_setup(struct xprt_create *args);

/* connect.c */
void connect_init(struct transport *transport);
void connect_start(struct rpc_xprt *xprt, struct rpc_task *task);
void connect_close(struct rpc_xprt *xprt);
bool connect_begin_scouting(void);
void connect_end_scouting(void);

/* link.c */
struct link *link_open(struct transport *transport, u64 quiet_reasons, bool reserved_port);
struct link *link_open_beside(struct link *suspect);
bool link_is_ready(struct link *link);
void link_adopt(struct link *link, struct transport *transport);
void link_drop(struct link *link);
void link_close(struct link *link);

/* stale.c */
void stale_look(struct link *link);
void stale_confirm(struct link *link);
void stale_stop(struct link *link);

/* timeout.c */
unsigned long timeout_patience(const struct rpc_rqst *rqst, bool resent);
unsigned long timeout_before_failure(const struct rpc_rqst *rqst);
void timeout_init(struct link *link);
void timeout_arm(struct link *link, unsigned long due);
void timeout_rpc(struct rpc_xprt *xprt, struct rpc_task *task);
void timeout_look(struct link *link);

/* bounce.c */
extern const struct nfsrdma_pool_type bounce_type;
int bounce_collect(struct exchange *exchange, const struct xdr_buf *buf,
		   const struct nfsrdma_shape *room);
void bounce_copy(const struct exchange *exchange, struct xdr_buf *buf, u32 placed);

/* call.c */
int call_prepare(struct rpc_rqst *rqst, struct xdr_buf *buf);
int call_send(struct link *link, struct rpc_rqst *rqst);

/* exchange.c */
extern const struct nfsrdma_pool_type exchange_type;
struct exchange *exchange_get(struct link *link, struct rpc_rqst *rqst);
void exchange_put(struct exchange *exchange);
struct exchange *exchange_find(struct link *link, __be32 xid);
void exchange_begin(struct exchange *exchange);
void exchange_answer(struct exchange *exchange, const struct outcome *outcome);
void exchange_abandon(struct rpc_rqst *rqst);
void exchange_end_all(struct link *link);

/* reply.c */
void reply_receive(struct nfsrdma_conn *conn, struct nfsrdma_recv *recv);
u32 reply_deliver(struct exchange *exchange, struct rpc_rqst *rqst);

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

#endif /* NFSRDMA_CLIENT_H */
