/* SPDX-License-Identifier: GPL-2.0 */
/* The way of a Call from its Receive to its Reply, and the callbacks that go the other way. */
#ifndef SVCRDMA_RPC_H
#define SVCRDMA_RPC_H

#include <linux/hashtable.h>

#include <nfsrdma/compat.h>
#include <nfsrdma/message.h>

#include "call_state.h"
#include "rdma/budget.h"

struct svcrdma_conn;
struct svcrdma_xprt;

/* Chunk data has a budget for each way that it travels. */
enum svcrdma_direction {
	INBOUND,			/* This is the data of Read chunks, as in an NFS WRITE. */
	/* This is the data of Write and Reply chunks, as in an NFS READ. */
	OUTBOUND,
	DIRECTION_COUNT
};

#define SVCRDMA_PEER_COUNTERS	4

struct svcrdma_peer_rpc {
	/* The lock in budgets.c guards these two. */
	struct svcrdma_share shares[DIRECTION_COUNT];
	struct list_head keepers;	/* These connections may have kept bytes. */

	struct nfsrdma_record record;
	/* This namespace's status file lists @record. It is NULL while none does. */
	struct net *listed_in;

	spinlock_t lock;		/* It guards the members below. */
	struct list_head conns;		/* A connection stays in this list until its teardown. */
	u64 counts[SVCRDMA_PEER_COUNTERS];	/* These are the sums of the past connections. */
	DECLARE_HASHTABLE(running, 6);	/* It holds the Calls that nfsd has, by XID. */
	u32 running_count;
	ktime_t idle_since;		/* nfsd answered the last running Call at this time. */
	struct svcrdma_conn *latest;	/* This connection brought the latest Call, or it is NULL. */
	struct list_head copies;	/* These Calls are in CALL_AWAITS_ORIGINAL. */
};

struct svcrdma_xprt_rpc {
	unsigned long last_call;	/* nfsd last got a Call of the transport at this jiffy. */
	/* Softirqs take this lock too. It guards @ready, and each connection's svcrdma_ready. */
	spinlock_t ready_lock;
	struct list_head ready;		/* These connections need an nfsd thread, and take turns. */
	/* The transport is queued in this pool for a busy poll, and no thread has been woken. */
	struct svc_pool *unwoken;
};

/* What a connection has for nfsd's threads to do. */
struct svcrdma_ready {
	struct list_head node;
	struct list_head calls;	/* These Calls are in CALL_READY, oldest first. */
	u32 count;
	u32 pollers;		/* This many threads poll the CQ, and will then take a Call. */
	bool wants_poll;	/* The CQ has had an interrupt that no thread has taken. */
	bool wants_busy_poll;	/* A thread that has answered a Call is on its way to poll. */
};

/* The XIDs of the callbacks that await a Reply on a connection. */
struct svcrdma_callbacks {
	spinlock_t lock;
	u32 count;
	u32 xids[NFSRDMA_CALLBACK_CREDITS];
};

struct svcrdma_conn_rpc {
	struct nfsrdma_pool calls;
	struct work_struct resume_work;	/* It continues the Calls and Replies that had to wait. */
	struct list_head peer_node;
	/* After a Call of this connection, the peer's next one came on that. Its lock guards it. */
	struct svcrdma_conn *successor;
	struct svcrdma_account accounts[DIRECTION_COUNT];
	/* Each account is still charged with this many bytes that no Call uses: see budgets.c. */
	atomic_t kept_bytes[DIRECTION_COUNT];
	struct list_head keeper_node;
	struct svcrdma_ready ready;
	struct svcrdma_callbacks callbacks;

	/* Only the completion handler writes these two. */
	u32 calls_received;
	/*
	 * A trunked connection last brought a Call without chunks at this jiffy. Zero means never.
	 */
	unsigned long last_small_call;

	bool has_had_gss;	/* nfsd has started an RPCSEC_GSS Call of this connection. */
	/* A Call with Read chunks may have been a GSS one, so such Calls must stay in order. */
	bool keeps_order;
	struct llist_head written;	/* These transfers are done, and are freed after the poll. */
	unsigned long draining;	/* Bit n is set while a thread drains waiting[n] in order. */

	spinlock_t lock;	/* It guards the members below. */
	/* The Calls in each state, oldest first, for the states that have no queue elsewhere. */
	struct list_head waiting[CALL_STATE_COUNT];
	/* These count the GSS Calls that have needed RDMA Reads, and those that have had them. */
	u32 reads_begun, reads_ended;
	struct list_head postponed;	/* These Replies wait for the device to have room. */
};

/* call.c */
void svcrdma_calls_init(struct svcrdma_conn *conn, u32 bulk_limit);
void svcrdma_calls_advance(struct nfsrdma_conn *core);
void svcrdma_calls_retry(struct nfsrdma_conn *core);
void svcrdma_calls_tick(struct nfsrdma_conn *core);
void svcrdma_calls_release(struct svcrdma_conn *conn);

/* recv.c */
void svcrdma_receive(struct nfsrdma_conn *core, struct nfsrdma_recv *recv);

/* budgets.c */
void svcrdma_budgets_open(struct svcrdma_conn *conn);

/* queue.c */
void svcrdma_queue_init(struct svcrdma_xprt *transport);
bool svcrdma_queue_for_poll(struct nfsrdma_conn *core);

/* dispatch.c */
int svcrdma_recvfrom(struct svc_rqst *rqstp);
void svcrdma_release_ctxt(struct svc_xprt *xprt, void *context);

/* reply.c */
int svcrdma_result_payload(struct svc_rqst *rqstp, unsigned int offset, unsigned int length);
int svcrdma_sendto(struct svc_rqst *rqstp);

/* peer.c */
void svcrdma_peer_init(struct nfsrdma_host *host);
void svcrdma_peer_add_conn(struct svcrdma_conn *conn);
void svcrdma_peer_remove_conn(struct svcrdma_conn *conn);

/* backchannel.c */
extern struct xprt_class svcrdma_backchannel_class;
void svcrdma_backchannel_fail_over(struct svcrdma_conn *conn);

#endif /* SVCRDMA_RPC_H */
