/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The client. A transport is the rpc_xprt that sunrpc knows, and has one or more connections.
 *
 * The files at the top are the glue to sunrpc and to the core. They call the folders, and each
 * folder calls only those after it:
 *
 *	admin/	takes the operator's settings, and prints mountstats
 *	pm/	the path manager, which decides which connections exist and what each is for
 *	sched/	the scheduler, which queues a Call and picks its connection
 *	rpc/	carries one request from its Call to its Reply
 *	memory/	knows whose memory a payload is in, and which adapters can reach that
 *
 * Each field is written by one folder. The locks nest in this order: sunrpc's send lock, the path
 * manager's, transport->send_mutex, and then xprt.queue_lock.
 */
#ifndef XPRTRDMA_H
#define XPRTRDMA_H

#include <linux/sunrpc/addr.h>

#include <nfsrdma/compat.h>
#include <nfsrdma/rails.h>
#include <nfsrdma/xprt.h>

#include "memory/memory.h"
#include "rpc/rpc.h"
#include "sched/sched.h"
#include "stats.h"

/* The client is on the path that frees memory, so it must not wait for reclaim. */
#define XPRTRDMA_GFP	(GFP_NOIO | __GFP_NORETRY | __GFP_NOWARN)

/* The values of sunrpc.rdma_*, which admin/sysctl.c writes. */
struct xprtrdma_settings {
	struct nfsrdma_tunables tunables;
	struct nfsrdma_interfaces interfaces;
	u32 slow_call_timeout;
	u32 pin_completions;
	u32 poll_us;
	u32 multipath;
	u32 path_timeout_ms;
	u32 quarantine;
	u32 traffic_class;
};

/* Whether the server takes a transport's connections for one, and what it does with a resend. */
enum xprtrdma_trunk_state {
	TRUNK_NONE,			/* The server sees separate connections. */
	/* There is a trunk, but only nfsd's reply cache knows a resent Call. */
	TRUNK_PLAIN,
	/* The server answers a resent Call with the first copy's Reply. */
	TRUNK_KEEPS_REPLIES,
	TRUNK_LEAVING,			/* This host has a new address, and needs a new trunk. */
};

/* What the path manager knows of a transport's server. The other folders read it without a lock. */
struct xprtrdma_server {
	enum xprtrdma_trunk_state trunk;
	bool multipath;
	bool has_added_paths;
	u32 paths_down;
	u32 program, version;		/* NULL Calls of our own go to this RPC program. */
};

struct xprtrdma_xprt {
	struct rpc_xprt xprt;		/* It comes first, for xprt_alloc(). */
	struct nfsrdma_tunables tunables;
	atomic64_t stats[STAT_COUNT];
	struct module *rpcrdma;		/* This reference comes from nfsrdma_name_get(). */

	/*
	 * A thread holds this mutex to send anything but an ordinary Call that need not wait.
	 * Changing @conns, @attempts or @serial takes both it and xprt.queue_lock.
	 */
	struct mutex send_mutex;
	/* These connections are established and in use, oldest first. */
	struct list_head conns;
	struct list_head attempts;
	u32 serial;			/* The newest connection or attempt has this serial. */

	struct xprtrdma_member *member;	/* This is the path manager's state for the transport. */
	struct xprtrdma_server server;
	struct xprtrdma_xprt_sched sched;
	struct xprtrdma_slots slots;
	struct xprtrdma_xprt_rpc rpc;
	struct xprtrdma_xprt_memory memory;
};

/*
 * A connection of the client's. It is an attempt until its transport adopts it, and then carries
 * RPCs until it is released.
 */
struct xprtrdma_conn {
	struct nfsrdma_conn core;
	struct list_head node;
	u32 serial;
	/*
	 * This is set as the connection is adopted. The transport then outlives the connection's
	 * teardown.
	 */
	struct xprtrdma_xprt *transport;
	struct completion released;
	/* The completion handler notes here what the present batch of messages has brought. */
	struct {
		bool replies;
		bool news;		/* The path manager should look at the connection. */
	} batch;

	struct xprtrdma_conn_sched sched;
	struct xprtrdma_conn_rpc rpc;
	struct xprtrdma_conn_memory memory;
};

/* What task.c carries from one step of an RPC's task to the next. */
struct xprtrdma_rpc_task {
	enum {
		TASK_AWAITS_REPLY,
		TASK_HAS_TO_SEND,	/* sunrpc counts the Call as sent, but it is not. */
		TASK_ASLEEP,		/* The task has joined sunrpc's sleepers. */
	} step;
	bool news;			/* The path manager should look at the transport. */
	struct xprtrdma_conn *conn;	/* The task has entered this connection, or it is NULL. */
	rpc_action on_wake;		/* sunrpc wanted to run this when the task wakes. */
};

/* An RPC's slot. All members before @taken_node are zero while the slot is free. */
struct xprtrdma_rpc {
	struct rpc_rqst rqst;		/* It comes first, for xprt_free(). */
	struct xprtrdma_rpc_task task;
	struct xprtrdma_rpc_call call;
	struct xprtrdma_rpc_memory memory;

	/* The scheduler owns this block. */
	enum rpc_class class;
	/* xprt.queue_lock guards it. It is empty while the RPC is in no queue. */
	struct list_head queued;
	/* This is the Call's place among the transport's GSS Calls, or zero. */
	u32 gss_order;
	/* Since this jiffy no connection could reach the payload. It is zero if one can. */
	unsigned long stranded;
	unsigned int stranded_cookie;	/* The transport had this connect cookie then. */
	struct list_head taken_node;	/* xprt.reserve_lock guards this and @taken. */
	unsigned long taken;

	/* The rest of the slot holds the heads and tails of most RPCs. */
	u8 buffer[] __aligned(ARCH_DMA_MINALIGN);
};

static inline struct xprtrdma_rpc *to_rpc(struct rpc_rqst *rqst)
{
	return container_of(rqst, struct xprtrdma_rpc, rqst);
}

static inline struct xprtrdma_xprt *to_transport(struct rpc_xprt *xprt)
{
	return container_of(xprt, struct xprtrdma_xprt, xprt);
}

static inline struct xprtrdma_conn *to_conn(struct nfsrdma_conn *core)
{
	return container_of(core, struct xprtrdma_conn, core);
}

/*
 * Returns the first connection after @conn that has not failed, or NULL. The caller holds
 * transport->send_mutex or xprt.queue_lock.
 */
static inline struct xprtrdma_conn *next_live_conn(struct xprtrdma_xprt *transport,
						   struct xprtrdma_conn *conn)
{
	conn = list_prepare_entry(conn, &transport->conns, node);
	list_for_each_entry_continue(conn, &transport->conns, node)
		if (!nfsrdma_conn_failed(&conn->core))
			return conn;
	return NULL;
}

#define for_each_live_conn(conn, transport) \
	for ((conn) = NULL; ((conn) = next_live_conn(transport, conn));)

/* Whether sunrpc has to send the Call again, because its connection has ended. */
static inline bool rqst_is_outdated(const struct rpc_rqst *rqst)
{
	return rqst->rq_connect_cookie != rqst->rq_xprt->connect_cookie ||
	       !xprt_connected(rqst->rq_xprt);
}

static inline spinlock_t *conn_table_lock(struct xprtrdma_conn *conn)
{
	return &conn->transport->xprt.queue_lock;
}

static inline enum xprtrdma_trunk_state transport_trunk(const struct xprtrdma_xprt *transport)
{
	return READ_ONCE(transport->server.trunk);
}

static inline void transport_count(struct xprtrdma_xprt *transport, enum xprtrdma_stat stat, u64 n)
{
	atomic64_add(n, &transport->stats[stat]);
}

/* main.c */
extern struct xprtrdma_settings xprtrdma_settings;
/*
 * This workqueue runs the path managers and the queues of Calls. Those may wait for
 * transport->send_mutex.
 */
extern struct workqueue_struct *xprtrdma_workqueue;
/*
 * This workqueue runs the completion handlers. They never wait for transport->send_mutex, as its
 * holder may need memory that only a Reply can free. The queue shares its workers with rpciod, so
 * the worker that completes an RPC can go on to run it, where the RDMA core's would wake another.
 */
extern struct workqueue_struct *xprtrdma_completion_workqueue;

/* xprt.c */
extern struct xprt_class xprtrdma_xprt_class;

/* task.c */
int xprtrdma_task_hand_over(struct rpc_rqst *rqst);
void xprtrdma_task_wait_for_reply(struct rpc_task *task);

/* conn.c */
int xprtrdma_conn_init(struct xprtrdma_conn *conn, struct xprtrdma_xprt *transport,
		       const struct nfsrdma_conn_attr *attr);
void xprtrdma_conn_adopt(struct xprtrdma_conn *conn, struct xprtrdma_xprt *transport);
void xprtrdma_conn_remove(struct xprtrdma_conn *conn, struct xprtrdma_xprt *transport);

#endif /* XPRTRDMA_H */
