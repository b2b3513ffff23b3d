/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The server. A transport is the svc_xprt that nfsd knows. It has one connection or, for a client
 * of ours, a trunk of them. An nfsd thread sees a Call only once all of its data has arrived, and
 * is done with it once the Reply is queued, so no thread ever waits for a client.
 *
 * The files at the top are the glue to nfsd and to the core. They call the folders, and each folder
 * calls only those after it:
 *
 *	admin/	takes the operator's settings and commands
 *	rpc/	carries one Call from its Receive to its Reply
 *	accept/	decides who may connect, and to which transport a connection belongs
 *	rdma/	builds the RDMA Reads and Writes of chunks, and budgets their memory
 *	mem/	lends pages to those, and keeps the pages of nfsd's threads
 *	stats/	shows nfsd's threads and times, and each rail's traffic
 *
 * A member of the structs below that has a folder's name is written only by that folder.
 * docs/design/locks.md gives the order of the locks.
 */
#ifndef SVCRDMA_H
#define SVCRDMA_H

#include <nfsrdma/compat.h>
#include <nfsrdma/rails.h>

#include "accept/accept.h"
#include "rdma/rdma.h"
#include "rpc/rpc.h"
#include "stats/stats.h"

/* These are the values of sunrpc.svc_rdma.*, which admin/sysctl.c writes. */
struct svcrdma_settings {
	struct nfsrdma_tunables tunables;
	struct nfsrdma_interfaces interfaces;
	u32 bulk_kb;
	u32 host_bulk_kb;
	u32 poll_us;
	u32 multipath;
	u32 traffic_class;
	u32 trunk_timeout;
};

/* These counters are shown as sunrpc.svc_rdma.rdma_stat_*. */
enum svcrdma_stat {
	STAT_READS,
	STAT_WRITES,
	STAT_RECEIVES,
	STAT_SQ_STARVES,
	STAT_COUNT
};

/*
 * A peer is one client address. The connections that come from the address share its budgets. The
 * connections that nfsd attributes to it, which may come from other rails, share its @rpc part.
 */
struct svcrdma_peer {
	struct nfsrdma_host host;	/* It comes first, as the core allocates the peer. */
	struct svcrdma_peer_accept accept;
	struct svcrdma_peer_rpc rpc;
};

struct svcrdma_xprt {
	struct svc_xprt xprt;		/* It is initialised only when nfsd adopts the transport. */
	/* Each connection holds a reference. So does the listener's backlog, and later @xprt. */
	refcount_t ref;
	u32 callback_size;		/* The latest connection allows callbacks of this size. */
	/* nfsd has @xprt. Changing this takes both accept.lock and rpc.ready_lock. */
	bool adopted;

	struct svcrdma_xprt_accept accept;
	struct svcrdma_xprt_rpc rpc;
};

struct svcrdma_conn {
	struct nfsrdma_conn core;
	struct svcrdma_xprt *transport;	/* The connection holds a reference to it. */
	/*
	 * This is a reference to the peer of the transport's address, or NULL for lack of memory.
	 */
	struct svcrdma_peer *peer;
	struct nfsrdma_join answer;	/* The handshake tells the client this about its trunk. */

	struct svcrdma_conn_accept accept;
	struct svcrdma_conn_rpc rpc;
	struct svcrdma_conn_rdma rdma;
	struct svcrdma_page_store mem;
	struct svcrdma_conn_stats stats;
};

static inline struct svcrdma_xprt *to_transport(struct svc_xprt *xprt)
{
	return container_of(xprt, struct svcrdma_xprt, xprt);
}

static inline struct svcrdma_conn *to_conn(struct nfsrdma_conn *core)
{
	return container_of(core, struct svcrdma_conn, core);
}

static inline struct svcrdma_peer *to_peer(struct nfsrdma_host *host)
{
	return container_of(host, struct svcrdma_peer, host);
}

static inline bool conn_is_trunked(const struct svcrdma_conn *conn)
{
	return conn->answer.type != NFSRDMA_JOIN_NONE;
}

/* @words are the start of an RPC Call. GSS handshakes use the NULL procedure too. */
static inline bool is_null_procedure(const __be32 *words)
{
	return !words[NFSRDMA_RPC_PROCEDURE];
}

static inline bool has_gss_credential(const __be32 *words)
{
	return words[NFSRDMA_RPC_CREDENTIAL] == cpu_to_be32(RPC_AUTH_GSS);
}

/* main.c */
extern struct svcrdma_settings svcrdma_settings;
DECLARE_PER_CPU(unsigned long, svcrdma_stats[STAT_COUNT]);
/* It runs the Calls and Replies that had to wait. Teardown waits for it, and so may writeback. */
extern struct workqueue_struct *svcrdma_workqueue;

/* xprt.c */
extern struct svc_xprt_class svcrdma_xprt_class;
struct svcrdma_xprt *svcrdma_xprt_alloc(void);
void svcrdma_xprt_put(struct svcrdma_xprt *transport);

static inline void svcrdma_xprt_get(struct svcrdma_xprt *transport)
{
	refcount_inc(&transport->ref);
}

/* conn.c */
int svcrdma_conn_accept(struct net *net, const struct svcrdma_admission *admission,
			struct rdma_cm_id *id, const struct rdma_cm_event *request);

#endif /* SVCRDMA_H */
