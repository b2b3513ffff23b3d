/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The client. A transport is the rpc_xprt that sunrpc knows. It has one or more paths to its
 * server, and on those its connections, each a connection of the core's. An RPC's Call waits in the
 * transport's queue until a connection can take it, and is then a request of that connection.
 */
#ifndef NFSRDMA_CLIENT_H
#define NFSRDMA_CLIENT_H

#include <linux/hashtable.h>
#include <linux/sunrpc/addr.h>

#include <nfsrdma/compat.h>
#include <nfsrdma/map.h>
#include <nfsrdma/netlink.h>
#include <nfsrdma/plan.h>
#include <nfsrdma/rails.h>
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

/* A transport is loaded from its LOAD_SIGNS'th sign of load, until LOAD_MEMORY passes with none. */
#define LOAD_SIGNS	4
#define LOAD_MEMORY	(15 * HZ)
/* Between the roster Calls of a transport that is in use, but not loaded. */
#define IDLE_REFRESH	(30 * HZ)

enum rpc_class {
	CLASS_OTHER,
	CLASS_DATA,			/* a READ or a WRITE of a file */
	CLASS_COUNT
};

/* An RPC's slot. xprt.queue_lock guards what follows its class. */
struct xprtrdma_rpc {
	struct rpc_rqst rqst;		/* first, for xprt_free() */
	enum rpc_class class;

	struct list_head node;		/* in one of the transport's queues, or else empty */
	struct xprtrdma_request *request;	/* while its Call is in flight */
	u32 ticket;			/* its place among the transport's GSS Calls, or zero */

	/* Of the connection that last carried it, if @serial is not zero */
	u32 serial;
	struct in6_addr source, destination;
	unsigned long detached;

	/* Under xprt.reserve_lock. The fields above are zero in a free slot. */
	struct list_head taken_node;
	unsigned long taken;

	/* The rest of the slot, which holds the heads and tails of most RPCs. */
	u8 buffer[] __aligned(ARCH_DMA_MINALIGN);
};

/* What a path remembers from one attempt to the next. */
struct history {
	unsigned long last_attempt;
	unsigned long outage_began;
	unsigned int failures;		/* in a row */
	u8 jitter;
	bool rejected;			/* by the peer, or connections keep failing: retry more slowly */
	bool infiniband;		/* where each attempt asks the subnet manager for a path */
	bool iwarp;
	bool resends_failed;		/* the last connection broke with no resent Call answered */
	u64 logged_reasons;
	unsigned long logged_at;
};

enum path_origin {
	ORIGIN_MOUNTED		= BIT(0),
	ORIGIN_ADDED		= BIT(1),	/* the operator vouches for it */
	ORIGIN_DISCOVERED	= BIT(2),	/* only a trunk's proof does */
};

#define PATH_COUNTERS	3

/* A source address, a server address and the port between them. transport->lock guards it. */
struct xprtrdma_path {
	struct list_head node;
	struct xprtrdma_xprt *transport;
	struct nfsrdma_record record;
	struct sockaddr_storage source;	/* of no family, if routing chooses */
	unsigned int origins;		/* with none, it drains and goes */
	bool avoided;			/* by a rule: it drains and stays */
	bool left_behind;		/* by a floating address, so it needs a trunk's proof again */
	unsigned long offered;		/* when both ends last had its addresses */

	struct xprtrdma_conn *attempt;
	struct xprtrdma_conn *parallel;		/* a second attempt: see xprtrdma_attempt_may_double() */
	unsigned long last_try;		/* the start of either */
	u32 port_picks;			/* that were taken, in this attempt */
	bool tried;			/* it has failed since sunrpc asked to connect */
	bool tried_urgently;		/* since RPCs last had all the connections that they need */
	bool untried;			/* it is owed an attempt */
	struct history history;
	unsigned long rest_began, rest;

	/* For /proc. Changing these takes xprt.queue_lock too. */
	struct sockaddr_storage peer;	/* its port is the transport's */
	struct sockaddr_storage local;
	char device[IB_DEVICE_NAME_MAX];
	int ifindex;
	bool down;
	unsigned int failures;
	time64_t failed_at;
	struct nfsrdma_cause cause;
	u64 counts[PATH_COUNTERS];	/* of its connections that have gone */
};

enum rule_use {
	RULE_ADD,
	RULE_AVOID,
	RULE_CLASS,
};

/* One line of 'nfsrdma path'. */
struct rule {
	struct list_head node;
	struct nfsrdma_record record;
	enum rule_use use;
	u8 traffic_class;
	bool of_mount;
	struct sockaddr_storage server, peer, source;
	char name[];
};

/* What becomes of a Call that is resent. */
enum group_state {
	GROUP_PLAIN,			/* only nfsd's own cache knows the copy; also without a trunk */
	GROUP_KEEPS_REPLIES,		/* the server answers it with the first copy's Reply */
	GROUP_LEAVING,			/* the host has a new address, so the next trunk will not know it */
};

/* Where a trunk's first connection ran. The server knows the whole trunk by its source. */
struct first_path {
	struct in6_addr source, peer;
	int ifindex;
};

/* As sunrpc sees it. */
enum transport_state {
	TRANSPORT_DOWN,
	TRANSPORT_CONNECTING,		/* it holds the send lock */
	TRANSPORT_UP,
	TRANSPORT_CLOSING,		/* it has lost its last connection, and has told sunrpc */
};

/* What the upkeep has yet to act on. */
enum transport_event {
	EVENT_RULES,
	EVENT_ADDRESSES,
	EVENT_DEVICE,
	EVENT_FLOATED,			/* another transport has followed the mounted address */
};

/* See health.c. Changing it takes both of the transport's locks. */
struct health {
	struct nfsrdma_record record;
	enum { HEALTH_UNCONNECTED, HEALTH_UP, HEALTH_DOWN } state;
	time64_t since;
	struct nfsrdma_cause cause;	/* of its not being up */
	bool interrupted;		/* so its next connection counts as a reconnect */
	u32 reconnects;
};

/* A transport's RPCs that have a slot. The times are in jiffies. */
struct waiters {
	u32 count;
	unsigned long oldest;
	unsigned long unanswered;	/* spent waiting since the last Reply, also by RPCs that gave up */
	unsigned long since_reply;
	unsigned long unused;		/* since any RPC waited */
};

struct xprtrdma_xprt {
	struct rpc_xprt xprt;		/* first, for xprt_alloc() */
	struct nfsrdma_tunables tunables;
	bool multipath;
	char name[NFSRDMA_NAME_LENGTH + 1];	/* as mounted; sunrpc frees its copy too soon */
	struct list_head node;		/* see rules.c */
	struct health health;
	unsigned long events;
	struct delayed_work upkeep;
	struct delayed_work queue_work;

	/*
	 * Held to send, and for the upkeep. It guards this block, and nests inside the send lock.
	 */
	struct mutex lock;
	enum transport_state state;
	unsigned long upkeep_delay;
	bool soft_connect;		/* the task that wants to connect would rather fail */
	bool needs_route;		/* it would rather fail than wait for a network that is gone */
	bool pinging;			/* its Call is a NULL */
	u32 program, version;
	unsigned short port;

	struct list_head paths;
	u32 path_count;
	struct xprtrdma_path *mounted;		/* the first, which is always there */
	struct xprtrdma_path *hurried_path;	/* to be tried next, and at once */
	unsigned long last_path;	/* the id of the last main connection's */
	bool has_added_paths;
	bool has_class;			/* a rule puts @traffic_class in place of the host's */
	u8 traffic_class;
	bool binds_explicitly;		/* see note_gss_call() */
	u32 sibling;			/* its number among the transports of nconnect */

	struct xprtrdma_conn *main, *control;
	u32 data_conns;
	unsigned long load_seen;
	u32 load_signs;
	u32 tickets;
	bool gss_data;			/* it has carried some */
	enum rpc_class turn;		/* whose queue goes first */
	u32 serial;			/* of the latest connection */

	bool trunked;			/* the server is ours, and has given us @key */
	bool founded_insecurely;
	enum group_state group_state;
	struct nfsrdma_group_key key;
	struct first_path first;
	unsigned long doubted;		/* since when the server may not know it, or zero */
	unsigned long roster_sent;
	bool used;			/* since then */

	/* xprt.queue_lock guards this block. Changing @connections takes @lock too. */
	struct list_head conns;		/* oldest first */
	struct list_head queues[CLASS_COUNT];
	struct list_head quarantined;
	struct list_head lost;		/* RPCs whose connection has ended */
	unsigned int losses;		/* Calls that were left unanswered so */
	u64 queued_kib;
	struct nfsrdma_roster_result result;
	bool has_result;		/* from this trunk */

	/* See slots.c. */
	u32 slots[CLASS_COUNT];
	struct rpc_wait_queue other_backlog;
	struct list_head taken_slots;	/* oldest first */
	unsigned long last_answer, last_use;
	unsigned long wait_began;	/* when an RPC last ended, or began alone */
	unsigned long waited;		/* from the last Reply until then */

	/* From the latest first connection, for those who cannot wait for one. */
	u32 callback_credits;
	u32 callback_size;
	unsigned int backchannel_users;	/* under xprt.bc_pa_lock */

	atomic_t siblings;
	atomic64_t stats[STAT_COUNT];
};

/* See uses.c. */
enum conn_use {
	USE_SPARE,
	USE_MAIN,
	USE_DATA,
	USE_CONTROL,
};

/* How fast a connection moves file data, while it has any to move. */
struct meter {
	u64 queued_kib;
	ktime_t progress;		/* its last Reply, or the Call that ended its idleness */
	u64 busy_ns;			/* these two decay together */
	u32 moved_kib;
};

struct xprtrdma_conn {
	struct nfsrdma_conn core;
	struct sockaddr_storage server;	/* as it is mounted */
	struct sockaddr_storage source;
	unsigned long born;
	u32 timeout;			/* of its attempt, in seconds */
	bool in_parallel;		/* it began as a parallel connect attempt */
	bool ready;			/* it was established, and may have failed since */
	bool reserved_port;		/* it binds a source port under 1024 */
	bool reconnecting;		/* the server has been reached before */
	u64 quiet_reasons;		/* a bit for each that a failed attempt does not log */
	struct completion released;

	u32 serial;
	enum nfsrdma_join_type join;
	struct nfsrdma_group_key key;
	struct first_path first;
	bool may_detour;		/* see is_detour() */
	unsigned long path_id;

	spinlock_t lock;		/* guards the two below, and is held to use them */
	struct xprtrdma_xprt *owner;	/* who wants to hear of the connection's fate */
	struct xprtrdma_conn *suspect;		/* the silent connection that this attempt checks on */

	/* Set once the connection is adopted. The transport then outlives its teardown. */
	struct xprtrdma_xprt *transport;
	unsigned long replies;
	unsigned long replies_at_tick;
	bool starved;			/* a Call has found no credit since the last Reply */
	atomic_t callbacks;		/* that it has yet to answer */
	struct xprtrdma_conn *parallel;		/* only the notify work uses it: see stale.c */

	/* Under transport->lock, while the transport owns it */
	struct list_head node;
	struct xprtrdma_path *path;
	enum conn_use use;
	unsigned int losses_told;	/* to the server: see xprtrdma_trunk_fence() */
	unsigned long suspected, witnessed;	/* since when, or zero: see failover.c */
	bool ending_noted;
	u32 own_calls;

	/* xprt.queue_lock guards this block and the state of each request in the table. */
	DECLARE_HASHTABLE(requests, 7);
	unsigned int rpcs;		/* that wait for one of those */
	bool cautious;			/* it takes one RPC at a time, until one is answered */
	unsigned int open_resends;	/* resent Calls that have no Reply yet */
	bool resend_answered;
	struct meter meter;
	unsigned long last_reply, last_data;	/* any, and one to a READ or WRITE */
	struct list_head unverified;	/* GSS Calls that the server may not have seen, in order */
	u32 calls;			/* that it has ever sent */
	bool wants_roster;		/* to learn whether the server still has its slow Calls */
	bool timer_armed;
	unsigned long timer_due;
	struct delayed_work timer;

	struct nfsrdma_pool request_pool;
	struct nfsrdma_pool bounce_pool;
	struct nfsrdma_pool callback_pool;
	struct nfsrdma_header *outgoing;	/* scratch of whoever holds transport->lock */
	struct nfsrdma_header *incoming;	/* scratch of the completion handler */
};

/* What failover.c has found. */
enum unrest {
	UNREST_NONE,
	UNREST_SUSPECT,			/* a connection is silent */
	UNREST_NO_WITNESS,		/* and no other path has a connection that is not */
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
	REQUEST_ROSTER,		/* our own too: see trunk.c */
};

/* Lives from the Call's Send until its Reply, even if its RPC gives up before that. */
struct xprtrdma_request {
	struct list_head node;
	struct hlist_node hash;
	struct xprtrdma_conn *conn;
	struct xprtrdma_rpc *rpc;		/* while that waits for it */
	__be32 xid;
	enum request_kind kind;
	u32 number;			/* its place among the connection's Calls */
	unsigned long sent;
	unsigned long vouched;		/* when it was sent, or the server last said that it has it */
	unsigned long timeout;		/* how long after that it counts as lost */
	u32 gss_sequence;		/* what the Reply will be signed over */
	u32 kib;			/* what it counts for in the connection's meter */
	u32 ticket;
	bool may_be_overtaken;		/* by a later Call of its connection, while its chunk is read */
	struct list_head in_order;	/* in conn->unverified, or else empty */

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

static inline bool request_is_answered(const struct xprtrdma_request *request)
{
	return request->state >= REQUEST_REPLIED;
}

static inline bool request_is_ours(const struct xprtrdma_request *request)
{
	return request->kind >= REQUEST_NULL_CALL;
}

static inline struct xprtrdma_rpc *to_rpc(struct rpc_rqst *rqst)
{
	return container_of(rqst, struct xprtrdma_rpc, rqst);
}

/* The size of its data, and a little for what any RPC costs. */
static inline u32 rpc_kib(const struct xprtrdma_rpc *rpc)
{
	return (rpc->rqst.rq_snd_buf.page_len + rpc->rqst.rq_rcv_buf.page_len) / SZ_1K + 4;
}

static inline struct xprtrdma_xprt *to_transport(struct rpc_xprt *xprt)
{
	return container_of(xprt, struct xprtrdma_xprt, xprt);
}

static inline struct xprtrdma_conn *to_conn(struct nfsrdma_conn *core)
{
	return container_of(core, struct xprtrdma_conn, core);
}

static inline bool conn_is_ready(const struct xprtrdma_conn *conn)
{
	/* Pairs with link_established(), so that the negotiated parameters are seen. */
	return conn && smp_load_acquire(&conn->ready);
}

static inline bool conn_carries_data(const struct xprtrdma_conn *conn)
{
	return conn->use == USE_MAIN || conn->use == USE_DATA;
}

/* With either of the transport's locks. Returns the next that has not failed, or NULL. */
static inline struct xprtrdma_conn *next_live_conn(struct xprtrdma_xprt *transport, struct xprtrdma_conn *conn)
{
	conn = list_prepare_entry(conn, &transport->conns, node);
	list_for_each_entry_continue(conn, &transport->conns, node)
		if (!nfsrdma_conn_failed(&conn->core))
			return conn;
	return NULL;
}

#define for_each_live_conn(conn, transport) \
	for ((conn) = NULL; ((conn) = next_live_conn(transport, conn));)

static inline bool transport_has_conn(struct xprtrdma_xprt *transport)
{
	return next_live_conn(transport, NULL);
}

/* For a work of the transport's. nfsrdma_reclaim_leave() ends the scope. */
static inline struct nfsrdma_reclaim_scope transport_reclaim_enter(struct xprtrdma_xprt *transport)
{
	return nfsrdma_reclaim_enter(atomic_read(&transport->xprt.swapper));
}

static inline bool transport_binds_explicitly(const struct xprtrdma_xprt *transport)
{
	return transport->binds_explicitly && !transport->trunked;
}

/* Needs no lock, as a hint. */
static inline bool transport_wants_roster(const struct xprtrdma_xprt *transport, unsigned long period)
{
	return READ_ONCE(transport->trunked) && READ_ONCE(transport->used) &&
	       jiffies - READ_ONCE(transport->roster_sent) >= period;
}

/* Needs no lock. The upkeep then sends a roster Call at once. */
static inline void transport_demand_roster(struct xprtrdma_xprt *transport)
{
	WRITE_ONCE(transport->used, true);
	WRITE_ONCE(transport->roster_sent, jiffies - IDLE_REFRESH);
}

static inline bool same_address(const struct sockaddr_storage *a, const struct sockaddr_storage *b)
{
	return rpc_cmp_addr((const struct sockaddr *)a, (const struct sockaddr *)b);
}

static inline bool path_is_usable(const struct xprtrdma_path *path)
{
	return path->origins && !path->avoided;
}

static inline spinlock_t *conn_table_lock(struct xprtrdma_conn *conn)
{
	return &conn->transport->xprt.queue_lock;
}

static inline void transport_count(struct xprtrdma_xprt *transport, enum transport_stat stat, u64 n)
{
	atomic64_add(n, &transport->stats[stat]);
}

/* Runs the works and the timers. Those may wait for transport->lock. */
extern struct workqueue_struct *xprtrdma_workqueue;
/*
 * Runs the completion handlers, which never wait for that lock: its holder may need memory that
 * only a Reply can free. It shares its workers with rpciod, so the worker that completes an RPC can
 * go on to run it, where the RDMA core's would wake another.
 */
extern struct workqueue_struct *xprtrdma_completion_workqueue;

static inline void upkeep_now(struct xprtrdma_xprt *transport)
{
	mod_delayed_work(xprtrdma_workqueue, &transport->upkeep, 0);
}

/* In the upkeep itself. */
static inline void upkeep_within(struct xprtrdma_xprt *transport, unsigned long delay)
{
	transport->upkeep_delay = min(transport->upkeep_delay, delay);
}

static inline void queue_run_within(struct xprtrdma_xprt *transport, unsigned long delay)
{
	queue_delayed_work(xprtrdma_workqueue, &transport->queue_work, delay);
}

/* After a change that may let a Call go on. Whoever queues one meanwhile sees the change. */
static inline void queue_run(struct xprtrdma_xprt *transport)
{
	if (!list_empty(&transport->queues[CLASS_OTHER]) || !list_empty(&transport->queues[CLASS_DATA]) ||
	    !list_empty(&transport->lost))
		mod_delayed_work(xprtrdma_workqueue, &transport->queue_work, 0);
	xprt_write_space(&transport->xprt);
}

/* The files, from the top down. Each calls only those below it. */

/* xprt.c */
extern struct xprt_class xprtrdma_transport_class;

/* netlink.c */
extern struct genl_family xprtrdma_netlink_family;

/* connect.c */
void xprtrdma_connect_start(struct rpc_xprt *xprt, struct rpc_task *task);
void xprtrdma_connect_close(struct rpc_xprt *xprt);

/* upkeep.c */
void xprtrdma_pm_init(struct xprtrdma_xprt *transport);
void xprtrdma_pm_reap(struct xprtrdma_xprt *transport);

/* demand.c */
bool xprtrdma_demand_may_try(const struct xprtrdma_path *path);
void xprtrdma_demand_one(struct xprtrdma_xprt *transport, bool last_resort);
void xprtrdma_demand_more(struct xprtrdma_xprt *transport, bool striping);

/* uses.c */
struct xprtrdma_path *xprtrdma_uses_home(struct xprtrdma_xprt *transport);
void xprtrdma_uses_assign(struct xprtrdma_xprt *transport, bool striping, enum unrest unrest);

/* failover.c */
enum unrest xprtrdma_failover_check(struct xprtrdma_xprt *transport);

/* attempt.c */
void xprtrdma_attempt_start(struct xprtrdma_path *path, bool urgent);
bool xprtrdma_attempt_may_double(const struct xprtrdma_path *path);
void xprtrdma_attempt_double(struct xprtrdma_path *path);
void xprtrdma_attempt_settle(struct xprtrdma_path *path);
void xprtrdma_attempt_cancel(struct xprtrdma_path *path);

/* pace.c */
unsigned long xprtrdma_backoff_urgent(const struct xprtrdma_path *path);
unsigned long xprtrdma_backoff_at_leisure(const struct xprtrdma_path *path, bool loaded);
void xprtrdma_backoff_note_attempt(struct xprtrdma_path *path, bool urgent);
void xprtrdma_backoff_note_success(struct xprtrdma_path *path);
void xprtrdma_backoff_note_failure(struct xprtrdma_path *path, bool rejected);
void xprtrdma_backoff_note_ending(struct xprtrdma_conn *conn, enum nfsrdma_reason reason);
void xprtrdma_backoff_restart(struct xprtrdma_path *path);

/* discover.c */
void xprtrdma_discover_paths(struct xprtrdma_xprt *transport);

/* rules.c */
extern struct pernet_operations xprtrdma_rules_net_ops;
void xprtrdma_rules_subscribe(struct xprtrdma_xprt *transport);
void xprtrdma_rules_unsubscribe(struct xprtrdma_xprt *transport);
void xprtrdma_rules_broadcast(const struct net *net, const struct sockaddr_storage *server,
			      enum transport_event event);
int xprtrdma_rules_replace(struct net *net, struct list_head *rules);
void xprtrdma_rules_free(struct net *net, struct list_head *rules);
void xprtrdma_rules_apply(struct xprtrdma_xprt *transport);

/* events.c */
extern const struct nfsrdma_conn_ops xprtrdma_conn_ops;

/* stale.c */
void xprtrdma_stale_tick(struct xprtrdma_conn *conn);
void xprtrdma_stale_confirm(struct xprtrdma_conn *conn);

/* connection.c */
struct xprtrdma_conn *xprtrdma_conn_create(struct xprtrdma_xprt *transport, const struct nfsrdma_conn_ops *ops,
					   u32 timeout, bool in_parallel);
void xprtrdma_conn_adopt(struct xprtrdma_conn *conn, struct xprtrdma_xprt *transport);
void xprtrdma_conn_drop(struct xprtrdma_conn *conn);
void xprtrdma_conn_remove(struct xprtrdma_conn *conn);
void xprtrdma_conn_free(struct nfsrdma_conn *core);

/* path.c */
extern const enum nfsrdma_counter xprtrdma_path_counters[PATH_COUNTERS];
struct xprtrdma_path *xprtrdma_path_create(struct xprtrdma_xprt *transport, const struct sockaddr_storage *peer,
					   const struct sockaddr_storage *source);
void xprtrdma_path_destroy(struct xprtrdma_path *path);
u32 xprtrdma_path_links(const struct xprtrdma_path *path);
void xprtrdma_path_note_device(struct xprtrdma_path *path, const struct nfsrdma_conn *core);
void xprtrdma_path_note_failure(struct xprtrdma_path *path, struct nfsrdma_cause cause, bool down);
void xprtrdma_path_show_address(struct seq_file *file, enum nfsrdma_key key,
				const struct sockaddr_storage *address);

/* health.c */
int xprtrdma_health_init(struct xprtrdma_xprt *transport);
void xprtrdma_health_exit(struct xprtrdma_xprt *transport);
void xprtrdma_health_note_link(struct xprtrdma_xprt *transport);
void xprtrdma_health_note_ending(struct xprtrdma_xprt *transport, struct nfsrdma_cause cause);
void xprtrdma_health_note_failure(struct xprtrdma_path *path, struct nfsrdma_cause cause);

/* queue.c */
void xprtrdma_queue_init(struct xprtrdma_xprt *transport);
int xprtrdma_queue_call(struct xprtrdma_xprt *transport, struct xprtrdma_rpc *rpc);
void xprtrdma_queue_clear(struct xprtrdma_xprt *transport);

/* reply.c */
void xprtrdma_reply_receive(struct nfsrdma_conn *core, struct nfsrdma_recv *recv);

/* trunk.c */
void xprtrdma_trunk_prepare(struct xprtrdma_conn *conn);
void xprtrdma_trunk_introduce(struct nfsrdma_conn *core, struct nfsrdma_join *join);
enum nfsrdma_reason xprtrdma_trunk_accept(struct xprtrdma_conn *conn);
void xprtrdma_trunk_upkeep(struct xprtrdma_xprt *transport);
int xprtrdma_trunk_send_roster(struct xprtrdma_conn *conn);
int xprtrdma_trunk_fence(struct xprtrdma_conn *conn);
void xprtrdma_trunk_forget(struct xprtrdma_xprt *transport);
bool xprtrdma_trunk_take_result(const struct xprtrdma_request *roster, const struct nfsrdma_body *body);
void xprtrdma_trunk_note_reply(struct xprtrdma_xprt *transport);

/* call.c */
int xprtrdma_call_prepare(struct rpc_rqst *rqst, struct xdr_buf *buf);
int xprtrdma_call_send(struct xprtrdma_conn *conn, struct xprtrdma_rpc *rpc);
int xprtrdma_call_send_own(struct xprtrdma_conn *conn, enum request_kind kind, __be32 *words, u32 length);
int xprtrdma_call_send_null(struct xprtrdma_conn *conn);

/* invalidation.c */
void xprtrdma_request_replied(struct xprtrdma_request *request, const struct reply_info *info);
void xprtrdma_request_abandon(struct xprtrdma_rpc *rpc);
void xprtrdma_request_end_all(struct xprtrdma_conn *conn);

/* deliver.c */
u32 xprtrdma_reply_deliver(struct xprtrdma_request *request, struct rpc_rqst *rqst);

/* choose.c */
struct xprtrdma_conn *xprtrdma_sched_choose(struct xprtrdma_xprt *transport, const struct xprtrdma_rpc *rpc);
void xprtrdma_sched_note_call(struct xprtrdma_request *request);
void xprtrdma_sched_note_end(struct xprtrdma_request *request, bool answered);

/* deadline.c */
unsigned long xprtrdma_deadline_for_call(const struct rpc_rqst *rqst, bool resent);
unsigned long xprtrdma_deadline_for_own_call(const struct xprtrdma_xprt *transport);
unsigned long xprtrdma_deadline_before_failure(const struct rpc_rqst *rqst);
void xprtrdma_deadline_init(struct xprtrdma_conn *conn);
void xprtrdma_deadline_start(struct xprtrdma_request *request);
void xprtrdma_deadline_vouch(const struct xprtrdma_request *roster, u32 held_calls);
void xprtrdma_deadline_rpc(struct rpc_xprt *xprt, struct rpc_task *task);
void xprtrdma_deadline_tick(struct xprtrdma_conn *conn);

/* table.c */
extern const struct nfsrdma_pool_type xprtrdma_request_type;
void xprtrdma_request_attach(struct xprtrdma_request *request, struct xprtrdma_rpc *rpc);
void xprtrdma_request_detach(struct xprtrdma_request *request);
void xprtrdma_request_hold_pages(struct xprtrdma_request *request, u32 entries);
void xprtrdma_request_unmap(struct xprtrdma_request *request);
void xprtrdma_request_put(struct xprtrdma_request *request);
bool xprtrdma_request_any_could_run_twice(struct xprtrdma_conn *conn);
struct xprtrdma_request *xprtrdma_request_find(struct xprtrdma_conn *conn, __be32 xid);
struct nfsrdma_mr *xprtrdma_request_find_mr(const struct xprtrdma_request *request, u32 rkey);

/* bounce.c */
extern const struct nfsrdma_pool_type xprtrdma_bounce_type;
int xprtrdma_bounce_collect(struct xprtrdma_request *request, const struct xdr_buf *buf,
			    const struct nfsrdma_shape *room);
void xprtrdma_bounce_copy(const struct xprtrdma_request *request, struct xdr_buf *buf, u32 placed);

/* backchannel.c */
extern const struct nfsrdma_pool_type xprtrdma_callback_type;
bool xprtrdma_backchannel_receive(struct xprtrdma_conn *conn, struct nfsrdma_header *header,
				  struct nfsrdma_recv *recv, const struct nfsrdma_body *body);
int xprtrdma_backchannel_send(struct rpc_rqst *rqst);
int xprtrdma_backchannel_setup(struct rpc_xprt *xprt, unsigned int count);
void xprtrdma_backchannel_destroy(struct rpc_xprt *xprt, unsigned int count);
void xprtrdma_backchannel_free(struct rpc_rqst *rqst);
size_t xprtrdma_backchannel_max_payload(struct rpc_xprt *xprt);
unsigned int xprtrdma_backchannel_slots(struct rpc_xprt *xprt);

/* slots.c */
int xprtrdma_slots_init(struct xprtrdma_xprt *transport);
void xprtrdma_slots_resize(struct xprtrdma_xprt *transport);
struct waiters xprtrdma_slots_waiters(struct xprtrdma_xprt *transport);
void xprtrdma_slots_trim(struct xprtrdma_xprt *transport);
int xprtrdma_slots_alloc_buffer(struct rpc_task *task);
void xprtrdma_slots_alloc(struct rpc_xprt *xprt, struct rpc_task *task);
void xprtrdma_slots_free(struct rpc_xprt *xprt, struct rpc_rqst *rqst);

/* procedures.c */
enum rpc_class xprtrdma_procedure_class(const struct rpc_task *task);
bool xprtrdma_procedure_binds_session(const struct rpc_task *task);
bool xprtrdma_procedure_may_be_resent(const struct rpc_task *task);
struct xprtrdma_xprt *xprtrdma_procedure_main_transport(const struct rpc_task *task);

/* stats.c */
void xprtrdma_stats_absorb(struct xprtrdma_xprt *transport, struct xprtrdma_conn *conn);
void xprtrdma_stats_print(struct rpc_xprt *xprt, struct seq_file *file);

/* resolve.c */
int xprtrdma_resolve_server(struct nfsrdma_conn *core, struct rdma_cm_id *id, unsigned long timeout_ms);

/* route.c */
bool xprtrdma_route_is_missing(struct net *net, const struct sockaddr_storage *peer);
void xprtrdma_route_solicit_neighbour(struct net *net, const struct sockaddr_storage *peer, int ifindex);

/* sysctl.c */
extern struct nfsrdma_tunables xprtrdma_tunables;
extern u32 xprtrdma_slow_call_timeout, xprtrdma_pin_completions, xprtrdma_traffic_class;
extern u32 xprtrdma_multipath, xprtrdma_path_timeout_ms, xprtrdma_quarantine;
extern struct nfsrdma_interfaces xprtrdma_interfaces;
struct ctl_table_header *xprtrdma_sysctl_register(void);

#endif /* NFSRDMA_CLIENT_H */
