/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A connection: one queue pair and everything else that is tied to its device.
 * A role embeds it in an object of its own, and makes a new one to reconnect.
 */
#ifndef NFSRDMA_CONN_H
#define NFSRDMA_CONN_H

#include <linux/completion.h>
#include <linux/kref.h>
#include <linux/workqueue.h>
#include <rdma/ib_verbs.h>
#include <rdma/rdma_cm.h>

#include <nfsrdma/credits.h>
#include <nfsrdma/fault.h>
#include <nfsrdma/host.h>
#include <nfsrdma/pool.h>
#include <nfsrdma/state.h>
#include <nfsrdma/status.h>

struct nfsrdma_conn;
struct nfsrdma_recv;

/* All run in process context and may sleep. */
struct nfsrdma_conn_ops {
	struct module *owner;
	enum nfsrdma_role role;
	/* Of the role's object for a peer host, which starts zeroed with a struct nfsrdma_host. */
	size_t host_size;

	/* Optional. The object may be freed unused, and has no destructor. */
	void (*init_host)(struct nfsrdma_host *host);
	/* At most once, and before ->failed. The terms are final. */
	void (*established)(struct nfsrdma_conn *conn);
	/* Exactly once, however the connection ends. Teardown begins when it returns. */
	void (*failed)(struct nfsrdma_conn *conn);
	/*
	 * From the completion handler, so one at a time, and also before ->established
	 * and after ->failed. The role owns @recv until it calls nfsrdma_recv_put().
	 */
	void (*receive)(struct nfsrdma_conn *conn, struct nfsrdma_recv *recv);
	/* Optional. At each keepalive tick, for the role's own deadlines. */
	void (*look)(struct nfsrdma_conn *conn);
	/* Optional. Every few seconds while established: free what has lain unused. */
	void (*trim)(struct nfsrdma_conn *conn);
	/*
	 * The device can touch no memory any more, all work is done, and nothing else of
	 * the role has entered the connection. Give back every map and message.
	 */
	void (*release)(struct nfsrdma_conn *conn);
	/* The last reference is gone. */
	void (*free)(struct nfsrdma_conn *conn);
};

enum nfsrdma_counter {
	NFSRDMA_SENDS,
	NFSRDMA_RECEIVES,
	NFSRDMA_CALLS,
	NFSRDMA_LATENCY_US,
	NFSRDMA_SENT_BYTES,
	NFSRDMA_RECEIVED_BYTES,
	NFSRDMA_READ_CHUNKS,
	NFSRDMA_WRITE_CHUNKS,
	NFSRDMA_REPLY_CHUNKS,
	NFSRDMA_LONG_CALLS,
	NFSRDMA_MRS_ALLOCATED,
	NFSRDMA_REGISTRATIONS,
	NFSRDMA_LOCAL_INVALIDATIONS,
	NFSRDMA_REMOTE_INVALIDATIONS,
	NFSRDMA_CALLBACKS,
	NFSRDMA_CREDIT_STALLS,
	NFSRDMA_SEND_QUEUE_STALLS,
	NFSRDMA_BUDGET_STALLS,
	NFSRDMA_BAD_MESSAGES,
	NFSRDMA_MEMORY,
	NFSRDMA_COUNTER_COUNT
};

struct nfsrdma_send_queue {
	struct nfsrdma_slot *slots;	/* a ring that mirrors the device's queue */
	u32 oldest;
	u32 used;
	u32 unsignalled;		/* at the young end */
	u32 signalled;			/* completions still to come */
	struct list_head parked;	/* work that waits for slots */
	unsigned long waiting_since;	/* for the next of those completions */
	u32 transfers;			/* posted work that moves chunk data */

	struct ib_cqe marker;
	bool marker_posted;
};

/* What keepalive.c has learnt of the peer. Times are in jiffies. */
struct nfsrdma_keepalive {
	struct nfsrdma_probe *probe;
	unsigned long probe_due;
	unsigned long sign_of_life;	/* the latest, other than a completion */
	unsigned long silence;		/* how long it has owed us one, with nothing to excuse it */
	unsigned long queue_emptied;	/* the interface had nothing left to send */
	unsigned int small_arrivals;	/* ticks in which only its keepalives got through */

	bool counting;			/* its packets, from @psn on */
	u32 psn;
	u32 packets;
	unsigned long counted_since;
	unsigned long transfer_seen;	/* it was reading or writing our memory */
};

/* Why a connection ended. */
struct nfsrdma_cause {
	enum nfsrdma_reason reason;
	bool from_server;	/* the reason is the one that a refusing server gave */
	const char *detail;	/* the RDMA core's words, or NULL */
	int error;
};

struct nfsrdma_conn {
	/* Fixed before the connection starts. The role may set the last six. */
	const struct nfsrdma_conn_ops *ops;
	struct net *net;
	struct nfsrdma_tunables tunables;
	struct sockaddr_storage peer;
	unsigned long born;
	struct workqueue_struct *completions;	/* unbound; or NULL for the vector's own CPU */
	unsigned int xprt_id;
	bool for_swap;			/* may use the memory reserves to connect */
	bool reconnecting;		/* the peer has been reached before */
	bool wants_reserved_port;
	u64 quiet_reasons;		/* a bit for each that a failed attempt does not log */

	/* Set on the way to being established. */
	struct nfsrdma_host *host;
	struct rdma_cm_id *id;
	struct nfsrdma_device *device;
	struct list_head device_node;
	struct ib_device *ib;
	struct ib_pd *pd;		/* its own, so that no other peer can use its keys */
	struct ib_cq *cq;
	struct ib_qp *qp;
	struct sockaddr_storage local;
	char device_name[IB_DEVICE_NAME_MAX];
	struct nfsrdma_device_limits limits;
	struct nfsrdma_offer peer_offer;
	struct nfsrdma_terms terms;

	spinlock_t state_lock;		/* any context; guards the three below */
	enum nfsrdma_state state;
	bool was_established;
	struct nfsrdma_cause cause;

	spinlock_t lock;		/* process context; guards posting and the four below */
	struct nfsrdma_credits credits;
	u32 refusals;			/* RDMA_ERRORs that wait for the send queue */
	struct nfsrdma_send_queue send_queue;
	struct list_head buffers;	/* all that are mapped */

	struct list_head pools;
	struct nfsrdma_pool recvs;
	struct nfsrdma_pool messages;
	struct nfsrdma_pool maps;
	struct nfsrdma_pool mrs;

	struct kref ref;
	refcount_t users;		/* see nfsrdma_conn_enter() */
	wait_queue_head_t closing;	/* where teardown waits, and the role for teardown */
	struct work_struct setup_work;
	struct delayed_work watch_work;
	struct work_struct close_work;

	/* The watch's own */
	bool announced;
	bool dismissed;
	unsigned long trim_due;
	struct nfsrdma_keepalive keepalive;

	/* Evidence, read and written without a lock */
	bool heard;			/* since the last look */
	bool ever_heard;
	atomic_t mappings;		/* debug build only */

	struct nfsrdma_record record;
	struct ratelimit_state fault_limit;
	atomic64_t counters[NFSRDMA_COUNTER_COUNT];
};

/* conn.c */
void nfsrdma_conn_init(struct nfsrdma_conn *conn, const struct nfsrdma_conn_ops *ops,
		       struct net *net, const struct nfsrdma_tunables *tunables);
void nfsrdma_conn_put(struct nfsrdma_conn *conn);
void nfsrdma_conn_fail(struct nfsrdma_conn *conn, enum nfsrdma_reason reason);
struct nfsrdma_cause nfsrdma_conn_cause(struct nfsrdma_conn *conn);

/* handshake.c */
void nfsrdma_conn_connect(struct nfsrdma_conn *conn, const struct sockaddr_storage *server);
void nfsrdma_conn_accept(struct nfsrdma_conn *conn, struct rdma_cm_id *id,
			 const struct rdma_cm_event *request);
void nfsrdma_refuse(struct rdma_cm_id *id, enum nfsrdma_reason reason);

/* close.c */
void nfsrdma_conn_wait_closed(struct nfsrdma_conn *conn);

/* keepalive.c */
unsigned long nfsrdma_conn_silence(struct nfsrdma_conn *conn);

/* device.c */
bool nfsrdma_wait_for_device(unsigned long timeout);

/* log.c */
void nfsrdma_log_fault(struct nfsrdma_conn *conn, u32 xid, enum nfsrdma_fault fault);

static inline void nfsrdma_conn_get(struct nfsrdma_conn *conn)
{
	kref_get(&conn->ref);
}

static inline enum nfsrdma_state nfsrdma_conn_state(const struct nfsrdma_conn *conn)
{
	return READ_ONCE(conn->state);
}

static inline bool nfsrdma_conn_failed(const struct nfsrdma_conn *conn)
{
	return nfsrdma_conn_state(conn) >= NFSRDMA_STATE_CLOSING;
}

/* Once it has a device. */
static inline bool nfsrdma_conn_is_soft_roce(const struct nfsrdma_conn *conn)
{
	return conn->ib->ops.driver_id == RDMA_DRIVER_RXE;
}

/* A hint: whether the handshake waits for this host, and not for the peer. */
static inline bool nfsrdma_conn_setting_up(struct nfsrdma_conn *conn)
{
	return work_busy(&conn->setup_work);
}

/*
 * Keeps the device's resources alive until nfsrdma_conn_leave(), or returns false if
 * the connection has failed. Teardown waits in between, so never wait there for the
 * peer. The completion handler and the operations above need not enter.
 */
static inline bool nfsrdma_conn_enter(struct nfsrdma_conn *conn)
{
	return !nfsrdma_conn_failed(conn) && refcount_inc_not_zero(&conn->users);
}

static inline void nfsrdma_conn_leave(struct nfsrdma_conn *conn)
{
	if (refcount_dec_and_test(&conn->users))
		wake_up_all(&conn->closing);
}

/* Whether, within the last @window, the peer was at a transfer that took it seconds. */
static inline bool nfsrdma_conn_saw_transfer(const struct nfsrdma_conn *conn, unsigned long window)
{
	return jiffies - READ_ONCE(conn->keepalive.transfer_seen) < window;
}

static inline void nfsrdma_count(struct nfsrdma_conn *conn, enum nfsrdma_counter counter, s64 n)
{
	atomic64_add(n, &conn->counters[counter]);
}

/*
 * The client allocates on the path that frees memory, so it must not wait for reclaim.
 * The server can, as a failure there costs the connection.
 */
static inline gfp_t nfsrdma_gfp(const struct nfsrdma_conn *conn)
{
	if (conn->ops->role == NFSRDMA_CLIENT)
		return GFP_NOIO | __GFP_NORETRY | __GFP_NOWARN;
	return GFP_KERNEL | __GFP_RETRY_MAYFAIL | __GFP_NOWARN;
}

#endif /* NFSRDMA_CONN_H */
