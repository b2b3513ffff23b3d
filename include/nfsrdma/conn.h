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
 * @owner: The role's module. Each connection holds a reference to it.
 * @role: Whether this is the client or the server, for the negotiation and for /proc.
 * @gfp: The flags for the connection's allocations. Without __GFP_IO, its pools keep reserves.
 * @host_size: The size of the role's object for a peer host, which starts with a nfsrdma_host.
 * @init_host: Optional. Sets up that zeroed object. It may be freed unused, and has no destructor.
 * @resolve: Only a client has this. It may bind the id, and calls rdma_resolve_addr().
 * @introduce: Fills in the zeroed join, just before the connect request or its answer is sent.
 *	conn->local is set by then.
 * @established: Runs at most once, and before @failed. The parameters are final by then.
 * @failed: Runs exactly once, however the connection ends. Teardown begins when it returns.
 * @wake: Optional. Wakes a thread of the role's to call nfsrdma_poll(), from a softirq. It returns
 *	false if there is no such thread.
 * @polled: Optional. Runs after a poll, for work that need not hold up the next one. Several
 *	may run at once.
 * @receive: Takes a message, in the completion handler. It runs for one message at a time, and may
 *	run before @established and after @failed. The role owns the Receive until it calls
 *	nfsrdma_recv_put().
 * @received: Optional. Runs in the completion handler after each batch of messages, when the credits
 *	show them all.
 * @tick: Runs at each keepalive tick, for the role's own deadlines, and when conn->port_down
 *	changes. It never overlaps @failed.
 * @retry: Wakes the work that waits for the device, after nfsrdma_retry_later() and before
 *	@release.
 * @trim: Optional. Frees what has lain unused, every few seconds while established.
 * @show: Prints the role's own keys of the connection's record.
 * @report: Runs once, after @failed, and logs the ending unless it is routine.
 * @release: Gives back every scatterlist and send buffer. By then the device can touch no memory,
 *	every chain is done, and no thread of the role has the connection entered.
 * @free: Frees the role's object, after the last reference is gone.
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
	void (*received)(struct nfsrdma_conn *conn);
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
	/*
	 * Completion handlers run on this unbound workqueue. If it is NULL, they run on the CPU of
	 * the interrupt.
	 */
	struct workqueue_struct *completions;
	/* /proc shows this as a client connection's transport. */
	unsigned int xprt_id;
	/* Swap depends on the connection: see nfsrdma_conn_set_swap(). */
	bool for_swap;
	/*
	 * A client asks for this traffic class, and a server's listener has it. Zero leaves it to
	 * the port.
	 */
	u8 traffic_class;
	/* The attempt fails unless its traffic class turns out to be @required_class. */
	bool insists_on_class;
	u16 required_class;
};

/*
 * Returns the flags for what a connection allocates before it has a device. Reclaim may be waiting
 * for that connection, so they allow no I/O.
 */
static inline gfp_t nfsrdma_setup_gfp(const struct nfsrdma_conn_attr *attr)
{
	return GFP_NOIO | __GFP_NOWARN | (attr->for_swap ? __GFP_MEMALLOC : 0);
}

/*
 * This must come before rdma_resolve_route() or rdma_listen(). A class of zero is not passed on, as
 * it would replace the port's default.
 */
static inline void nfsrdma_set_traffic_class(struct rdma_cm_id *id, u8 traffic_class)
{
	if (traffic_class)
		rdma_set_service_type(id, traffic_class);
}

/*
 * The part of a connection that a role may read. Only the core writes it, except for the counters
 * and the urgency.
 */
struct nfsrdma_conn {
	const struct nfsrdma_conn_ops *ops;
	struct nfsrdma_record record;		/* Its id also names the connection in traces. */
	/* The connection holds a reference until teardown ends. */
	struct net *net;
	struct sockaddr_storage peer;
	/*
	 * This is the host at the other end. It is NULL if there was no memory to start the
	 * connection.
	 */
	struct nfsrdma_host *host;

	/* The handshake sets this block, before the connection is established. */
	struct sockaddr_storage local;
	char device[IB_DEVICE_NAME_MAX];
	int ifindex;
	struct nfsrdma_params params;
	struct nfsrdma_join answer;		/* A client finds the server's answer here. */
	/* A client has learnt that its server is one of ours. */
	bool peer_is_ours;
	bool timed_replies;			/* A Reply may end with the server's times. */
	u16 traffic_class;			/* The connection's packets have this class. */
	u32 quirks;
	bool iwarp;
	bool infiniband;
	int numa_node;

	/* This block changes at any time. Read it without a lock, through the helpers below. */
	enum nfsrdma_state state;
	bool port_down;
	bool for_swap;
	/* While this is not zero, completion handlers run as if attr.completions were NULL. */
	u32 urgency;
	unsigned long transfer_seen;
	/*
	 * These come from a client's latest round trips, and are zero while it has measured none.
	 */
	u32 least_round_trip_us, mean_round_trip_us;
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

/* Adds to the reasons to handle completions at high priority. The role serialises its calls. */
static inline void nfsrdma_conn_add_urgency(struct nfsrdma_conn *conn, int change)
{
	WRITE_ONCE(conn->urgency, conn->urgency + change);
}

/* While swap depends on @conn, the works that serve it may use the memory reserves. */
static inline void nfsrdma_conn_set_swap(struct nfsrdma_conn *conn, bool for_swap)
{
	WRITE_ONCE(conn->for_swap, for_swap);
}

/*
 * Makes the allocations of a work that serves @conn safe for reclaim to wait for, until
 * nfsrdma_reclaim_leave().
 */
static inline struct nfsrdma_reclaim_scope nfsrdma_conn_reclaim_enter(struct nfsrdma_conn *conn)
{
	return nfsrdma_reclaim_enter(READ_ONCE(conn->for_swap));
}

/*
 * Whether the peer was seen to read or write our memory, in a slow transfer, within the last
 * @window jiffies.
 */
static inline bool nfsrdma_conn_saw_transfer(const struct nfsrdma_conn *conn, unsigned long window)
{
	return jiffies - READ_ONCE(conn->transfer_seen) < window;
}

static inline void nfsrdma_count(struct nfsrdma_conn *conn, enum nfsrdma_counter counter, s64 n)
{
	atomic64_add(n, &conn->counters[counter]);
}

#endif /* NFSRDMA_CONN_H */
