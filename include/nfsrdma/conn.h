/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A connection: one queue pair and everything else that is tied to its device.
 * A role embeds it in an object of its own, and makes a new one to reconnect.
 */
#ifndef NFSRDMA_CONN_H
#define NFSRDMA_CONN_H

#include <rdma/rdma_cm.h>

#include <nfsrdma/proto/trunk.h>
#include <nfsrdma/host.h>
#include <nfsrdma/quirks.h>
#include <nfsrdma/reclaim.h>
#include <nfsrdma/proto/state.h>
#include <nfsrdma/status.h>

struct nfsrdma_conn;
struct nfsrdma_recv;

/**
 * struct nfsrdma_conn_ops - what the core asks of a role
 * @owner: the role's module, which each connection pins
 * @role: for the negotiation and for /proc
 * @gfp: for the connection's allocations. Without __GFP_IO, its pools keep reserves.
 * @host_size: of the role's zeroed object for a peer host, which starts with a nfsrdma_host
 * @init_host: optional. The object may be freed unused, and has no destructor.
 * @resolve: for the active side only. Binds the id if it wants to, and calls rdma_resolve_addr().
 * @introduce: what to say of trunks, just before the request or the answer is sent. @join is
 *	zeroed, and conn->local is set.
 * @established: at most once, and before @failed. The parameters are final.
 * @failed: exactly once, however the connection ends. Teardown begins when it returns.
 * @wake: optional. In a softirq: wakes a thread of the role's, to call nfsrdma_poll(). Returns
 *	false if there is none.
 * @polled: optional. After a batch of completion handlers, for what need not hold up the next.
 *	Several may run at once.
 * @receive: from the completion handler, so one at a time, and also before @established and
 *	after @failed. The role owns the Receive until it calls nfsrdma_recv_put().
 * @tick: at each keepalive tick, for the role's own deadlines, and when conn->port_down changes.
 *	Never overlaps @failed.
 * @retry: after nfsrdma_retry_later(), and before @release: wake what waits. Does not sleep.
 * @trim: optional. Every few seconds while established: free what has lain unused.
 * @show: prints the role's own keys of the connection's record
 * @report: once, after @failed: log the ending, unless it is routine
 * @release: the device can touch no memory any more, every chain is done, and nothing else
 *	of the role has entered the connection. Give back every map and message.
 * @free: the last reference is gone
 *
 * All but @wake run in process context, and of those all but @retry and @free may sleep.
 */
struct nfsrdma_conn_ops {
	struct module *owner;
	enum nfsrdma_role role;
	gfp_t gfp;
	size_t host_size;

	void (*init_host)(struct nfsrdma_host *host);
	int (*resolve)(struct nfsrdma_conn *conn, struct rdma_cm_id *id, unsigned long timeout_ms);
	void (*introduce)(struct nfsrdma_conn *conn, struct nfsrdma_join *join);
	void (*established)(struct nfsrdma_conn *conn);
	void (*failed)(struct nfsrdma_conn *conn);
	bool (*wake)(struct nfsrdma_conn *conn);
	void (*polled)(struct nfsrdma_conn *conn);
	void (*receive)(struct nfsrdma_conn *conn, struct nfsrdma_recv *recv);
	void (*tick)(struct nfsrdma_conn *conn);
	void (*retry)(struct nfsrdma_conn *conn);
	void (*trim)(struct nfsrdma_conn *conn);
	void (*show)(struct seq_file *file, struct nfsrdma_conn *conn);
	void (*report)(struct nfsrdma_conn *conn, const struct nfsrdma_ending *ending);
	void (*release)(struct nfsrdma_conn *conn);
	void (*free)(struct nfsrdma_conn *conn);
};

/* What a role chooses for one connection. */
struct nfsrdma_conn_attr {
	struct net *net;
	struct nfsrdma_tunables tunables;
	struct workqueue_struct *completions;	/* unbound; or NULL for the vector's own CPU */
	unsigned int xprt_id;			/* a client's, for /proc */
	bool for_swap;				/* see nfsrdma_conn_set_swap() */
	u8 traffic_class;			/* to ask for, or the listener's; may be zero */
	bool insists_on_class;			/* an attempt in another than the next one fails */
	u16 required_class;
};

/* For what a connection needs before it has a device. Reclaim may be waiting for it. */
static inline gfp_t nfsrdma_setup_gfp(const struct nfsrdma_conn_attr *attr)
{
	return GFP_NOIO | __GFP_NOWARN | (attr->for_swap ? __GFP_MEMALLOC : 0);
}

/* Before rdma_resolve_route() or rdma_listen(). Even a zero would replace the port's default. */
static inline void nfsrdma_set_traffic_class(struct rdma_cm_id *id, u8 traffic_class)
{
	if (traffic_class)
		rdma_set_service_type(id, traffic_class);
}

/* What a role may read. Only the core writes it, but for the counters. */
struct nfsrdma_conn {
	const struct nfsrdma_conn_ops *ops;
	struct nfsrdma_record record;		/* its id names the connection in traces */
	struct net *net;			/* a reference, until teardown ends */
	struct sockaddr_storage peer;
	struct nfsrdma_host *host;		/* NULL if there was no memory to start */

	/* Set on the way to being established */
	struct sockaddr_storage local;
	char device[IB_DEVICE_NAME_MAX];
	int ifindex;
	struct nfsrdma_params params;
	struct nfsrdma_join answer;		/* the server's, on the active side */
	bool peer_is_ours;			/* on the active side */
	u16 traffic_class;			/* the one in use */
	u32 quirks;
	bool iwarp;
	bool infiniband;
	int numa_node;

	/* Read without a lock, through the helpers below */
	enum nfsrdma_state state;
	bool port_down;
	bool for_swap;
	unsigned long transfer_seen;
	atomic64_t counters[NFSRDMA_COUNTER_COUNT];

	struct nfsrdma_cm *cm;			/* private to common/conn/ */
	struct nfsrdma_io *io;			/* private to common/io/ and common/conn/ */
};

int nfsrdma_conn_init(struct nfsrdma_conn *conn, const struct nfsrdma_conn_ops *ops,
		      const struct nfsrdma_conn_attr *attr);
void nfsrdma_connect(struct nfsrdma_conn *conn, const struct sockaddr_storage *server);
void nfsrdma_accept(struct nfsrdma_conn *conn, struct rdma_cm_id *id,
		    const struct rdma_cm_event *request);
void nfsrdma_reject(struct rdma_cm_id *id, enum nfsrdma_reason reason);
void nfsrdma_conn_fail(struct nfsrdma_conn *conn, enum nfsrdma_reason reason);

void nfsrdma_conn_get(struct nfsrdma_conn *conn);
void nfsrdma_conn_put(struct nfsrdma_conn *conn);
bool nfsrdma_conn_enter(struct nfsrdma_conn *conn);
void nfsrdma_conn_leave(struct nfsrdma_conn *conn);

struct nfsrdma_cause nfsrdma_conn_cause(struct nfsrdma_conn *conn);
bool nfsrdma_conn_held_up(struct nfsrdma_conn *conn);
unsigned long nfsrdma_conn_silence(struct nfsrdma_conn *conn);
void nfsrdma_conn_hurry(struct nfsrdma_conn *conn);
bool nfsrdma_conn_acked_since(struct nfsrdma_conn *conn, unsigned long since);
void nfsrdma_poll(struct nfsrdma_conn *conn);
void nfsrdma_retry_later(struct nfsrdma_conn *conn);

struct nfsrdma_host *nfsrdma_host_get(struct nfsrdma_conn *conn,
				      const struct sockaddr_storage *address);
void nfsrdma_host_put(struct nfsrdma_host *host);

static inline enum nfsrdma_state nfsrdma_conn_state(const struct nfsrdma_conn *conn)
{
	return READ_ONCE(conn->state);
}

static inline bool nfsrdma_conn_failed(const struct nfsrdma_conn *conn)
{
	return nfsrdma_conn_state(conn) >= NFSRDMA_STATE_CLOSING;
}

static inline bool nfsrdma_conn_port_down(const struct nfsrdma_conn *conn)
{
	return READ_ONCE(conn->port_down);
}

/* While swap depends on @conn, its works may use the memory reserves. */
static inline void nfsrdma_conn_set_swap(struct nfsrdma_conn *conn, bool for_swap)
{
	WRITE_ONCE(conn->for_swap, for_swap);
}

/* For a work of @conn's. nfsrdma_reclaim_leave() ends the scope. */
static inline struct nfsrdma_reclaim_scope nfsrdma_conn_reclaim_enter(struct nfsrdma_conn *conn)
{
	return nfsrdma_reclaim_enter(READ_ONCE(conn->for_swap));
}

/* Whether, within the last @window jiffies, a slow RDMA Read or Write of the peer's has moved. */
static inline bool nfsrdma_conn_saw_transfer(const struct nfsrdma_conn *conn, unsigned long window)
{
	return jiffies - READ_ONCE(conn->transfer_seen) < window;
}

static inline void nfsrdma_count(struct nfsrdma_conn *conn, enum nfsrdma_counter counter, s64 n)
{
	atomic64_add(n, &conn->counters[counter]);
}

#endif /* NFSRDMA_CONN_H */
