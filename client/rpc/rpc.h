/* SPDX-License-Identifier: GPL-2.0 */
/* What the other folders see of a request's way from its Call to its Reply. */
#ifndef XPRTRDMA_RPC_H
#define XPRTRDMA_RPC_H

#include <linux/hashtable.h>

#include <nfsrdma/conn.h>
#include <nfsrdma/xprt.h>

struct xprtrdma_conn;
struct xprtrdma_request;
struct xprtrdma_rpc;
struct xprtrdma_xprt;

#define NFS_VERSION_4	4

enum rpc_class {
	CLASS_OTHER,
	CLASS_DATA,			/* The RPC is a READ or a WRITE of a file. */
	CLASS_COUNT
};

/* Where an RPC's Call is. xprt.queue_lock guards it. */
struct xprtrdma_rpc_call {
	struct xprtrdma_request *request;	/* This is NULL unless the Call is in flight. */
	/* The task sleeps, and will call xprtrdma_reply_collect() when it wakes. */
	bool collects;
	struct xprtrdma_request *uncollected;	/* The task has to copy this one's Reply. */
	/* This is empty unless the Call has to be sent again. */
	struct list_head lost_node;

	/* These describe the connection that last carried the Call, if @serial is not zero. */
	u32 serial;
	struct in6_addr source, destination;
	unsigned long detached;
};

struct xprtrdma_xprt_rpc {
	/* xprt.queue_lock guards this block. */
	struct list_head lost;		/* sunrpc has to encode these RPCs again. */
	/* This many Calls were unanswered when their connections ended. */
	unsigned int losses;
	struct nfsrdma_membership_result membership_result;
	bool has_membership_result;	/* The path manager has yet to take the latest result. */
	struct nfsrdma_latency latency;

	/*
	 * These are the callback limits of the last connection that the transport got while it had
	 * none. sunrpc may ask for them while there is no connection.
	 */
	u32 callback_credits;
	u32 callback_size;
	unsigned int backchannel_users;	/* xprt.bc_pa_lock guards this count. */
};

struct xprtrdma_conn_rpc {
	/* xprt.queue_lock guards this block, and the state of each request in the table. */
	DECLARE_HASHTABLE(requests, 7);
	unsigned int rpcs;		/* This many RPCs wait for requests in the table. */
	unsigned int open_resends;	/* This many resent Calls have no Reply yet. */
	bool resend_answered;
	u32 calls;			/* The connection has sent this many Calls in all. */
	u32 open_nulls;			/* This many NULL Calls of our own have no Reply yet. */
	ktime_t null_answered;
	/* No request's deadline needs checking before this jiffy. */
	unsigned long check_due;

	/* The completion handler writes these, and others read them as hints. */
	unsigned long replies;
	unsigned long last_reply;
	bool starved;			/* A Call has found no credit since the last Reply. */
	/* A Call is late, and only a membership Call can tell whether the server still has it. */
	bool wants_membership;
	atomic_t callbacks;		/* This many callbacks have yet to be answered. */

	/* transport->send_mutex guards this block. */
	u32 own_calls;
	/*
	 * This is the transport's count of lost Calls at this connection's last membership Call:
	 * see xprtrdma_membership_fence_is_due().
	 */
	unsigned int losses_told;
	ktime_t membership_sent;
	struct nfsrdma_header *outgoing;

	struct nfsrdma_header *incoming;	/* Only the completion handler uses this header. */
	struct nfsrdma_pool request_pool;
	struct nfsrdma_pool header_pool;	/* An RPC's Call has one while it is composed. */
	struct nfsrdma_pool bounce_pool;
	struct nfsrdma_pool callback_pool;
};

/* call.c */
int xprtrdma_call_inspect_payload(struct xprtrdma_rpc *rpc);
int xprtrdma_call_prepare(struct rpc_rqst *rqst, struct xdr_buf *buf);
struct xprtrdma_request *xprtrdma_call_marshal(struct xprtrdma_conn *conn, struct xprtrdma_rpc *rpc,
					       struct list_head *chains);
void xprtrdma_call_note_credits(struct xprtrdma_conn *conn);
void xprtrdma_call_cancel(struct xprtrdma_request *request);
void xprtrdma_call_post(struct xprtrdma_request *request, struct list_head *chains);

/* own_calls.c */
int xprtrdma_null_send(struct xprtrdma_conn *conn);
u32 xprtrdma_null_send_train(struct xprtrdma_conn *conn);
int xprtrdma_membership_send(struct xprtrdma_conn *conn);
bool xprtrdma_membership_fence_is_due(const struct xprtrdma_conn *conn);
int xprtrdma_membership_fence(struct xprtrdma_conn *conn);
bool xprtrdma_membership_take_result(struct xprtrdma_xprt *transport,
				     struct nfsrdma_membership_result *result);

/* reply.c */
bool xprtrdma_reply_parse(struct xprtrdma_conn *conn, struct nfsrdma_recv *recv,
			  struct nfsrdma_body *body);
struct xprtrdma_request *xprtrdma_reply_match(struct xprtrdma_conn *conn, struct nfsrdma_recv *recv,
					      const struct nfsrdma_body *body);

/* deliver.c */
void xprtrdma_reply_forgo(struct xprtrdma_rpc *rpc);
void xprtrdma_reply_offer_to_collect(struct xprtrdma_rpc *rpc);
void xprtrdma_reply_collect(struct xprtrdma_rpc *rpc);

/* latency.c */
void xprtrdma_latency_show(struct seq_file *file, const struct xprtrdma_xprt *transport);

/* invalidation.c */
void xprtrdma_request_finish(struct xprtrdma_request *request)
	__releases(conn_table_lock(request->conn));
void xprtrdma_request_abandon(struct xprtrdma_rpc *rpc);
void xprtrdma_request_end_all(struct xprtrdma_conn *conn);

/* deadline.c */
void xprtrdma_deadline_tick(struct xprtrdma_conn *conn);
void xprtrdma_deadline_check_discarded(struct xprtrdma_rpc *rpc);

/* resend.c */
void xprtrdma_resend_later(struct xprtrdma_rpc *rpc);
void xprtrdma_resend_forget(struct xprtrdma_rpc *rpc);
bool xprtrdma_resend_lost(struct xprtrdma_xprt *transport);
void xprtrdma_resend_forget_all(struct xprtrdma_xprt *transport);
bool xprtrdma_resend_is_risky(struct xprtrdma_conn *conn);

/* table.c */
void xprtrdma_rpc_init_xprt(struct xprtrdma_xprt *transport);
void xprtrdma_rpc_init_slot(struct xprtrdma_rpc *rpc);
int xprtrdma_rpc_alloc_conn(struct xprtrdma_conn *conn, gfp_t gfp);
void xprtrdma_rpc_init_conn(struct xprtrdma_conn *conn);
void xprtrdma_rpc_free_conn(struct xprtrdma_conn *conn);
void xprtrdma_request_enter(struct xprtrdma_request *request, struct xprtrdma_rpc *rpc);

/* backchannel.c */
void xprtrdma_backchannel_note_limits(struct xprtrdma_conn *conn);
int xprtrdma_backchannel_send(struct rpc_rqst *rqst);
int xprtrdma_backchannel_setup(struct rpc_xprt *xprt, unsigned int count);
void xprtrdma_backchannel_destroy(struct rpc_xprt *xprt, unsigned int count);
void xprtrdma_backchannel_free(struct rpc_rqst *rqst);
size_t xprtrdma_backchannel_max_payload(struct rpc_xprt *xprt);
unsigned int xprtrdma_backchannel_slots(struct rpc_xprt *xprt);

/* procedures.c */
enum rpc_class xprtrdma_procedure_class(const struct rpc_task *task);
bool xprtrdma_procedure_binds_session(const struct rpc_task *task);
bool xprtrdma_procedure_may_be_resent(const struct rpc_task *task);

#endif /* XPRTRDMA_RPC_H */
