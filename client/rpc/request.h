/* SPDX-License-Identifier: GPL-2.0 */
/* A request: one Call on one connection. The functions here are for this folder alone. */
#ifndef XPRTRDMA_REQUEST_H
#define XPRTRDMA_REQUEST_H

#include <nfsrdma/sgl.h>
#include <nfsrdma/proto/plan.h>

#include "xprtrdma.h"

/* What a Reply's header said, once checked against the chunks that the Call offered. */
struct reply_info {
	struct nfsrdma_recv *recv;
	struct nfsrdma_body body;
	u32 placed;			/* The server wrote this many bytes to our chunk. */
	bool data_inline;		/* The server has visibly ignored our Write chunk. */
	bool failed;
	bool timed;			/* The Reply has brought @timing. */
	struct nfsrdma_timing timing;
};

/*
 * The bytes at the two ends of a Write or Reply chunk, which arrive in bounce pages: see bounce.c.
 */
struct edges {
	/*
	 * This buffer holds the bytes that are copied and not mapped, or is NULL if there are none.
	 */
	struct bounce *bounce;
	u32 front;
	u32 middle;			/* This many bytes between the two ends arrive in place. */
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
	REQUEST_RESENT,		/* An earlier connection carried the Call too. */
	REQUEST_NULL_CALL,	/* The request is a NULL Call of our own, and has no RPC. */
	REQUEST_MEMBERSHIP,	/* The request is a membership Call, and has no RPC. */
};

/* A request lives from its Call's Send until the Reply, even if its RPC gives up before that. */
struct xprtrdma_request {
	struct hlist_node hash;
	struct xprtrdma_conn *conn;
	/* It is NULL once the RPC no longer waits for the request. */
	struct xprtrdma_rpc *rpc;
	__be32 xid;
	enum request_kind kind;
	/* This is the Call's place among those of its connection. */
	u32 number;
	unsigned long sent;
	/* This is when the Call was sent, or when the server last said that it still has it. */
	unsigned long vouched;
	unsigned long timeout;	/* The Call counts as lost this long after @vouched. */
	u32 gss_sequence;	/* The Reply will be signed over this sequence number. */
	struct xprtrdma_request_sched sched;

	struct nfsrdma_sendbuf *sendbuf;	/* The request owns it until the Call is posted. */
	struct nfsrdma_plan plan;
	struct nfsrdma_sgl *call_sgl;
	struct nfsrdma_sgl *reply_sgl;
	/* The request holds references to the pages of this many last entries of @call_sgl. */
	u32 held_entries;
	/* The receive buffer's head had this length when the chunk was offered. */
	u32 reply_head;
	struct edges edges;

	bool posted;		/* The send queue sets this when it posts the Call. */
	enum request_state state;
	/* An RPC that has given up waits here for its memory to be fenced. */
	struct completion *fenced;
	struct reply_info info;	/* This is valid once the Reply has come. */
};

static inline bool request_is_answered(const struct xprtrdma_request *request)
{
	return request->state >= REQUEST_REPLIED;
}

static inline bool request_is_ours(const struct xprtrdma_request *request)
{
	return request->kind >= REQUEST_NULL_CALL;
}

/* call.c */
int xprtrdma_call_take_credit(struct xprtrdma_conn *conn, bool for_rpc);

/* procedures.c */
enum nfsrdma_operation xprtrdma_procedure_operation(const struct rpc_rqst *rqst);
struct xprtrdma_payload xprtrdma_procedure_payload(const struct rpc_task *task);

/* latency.c */
void xprtrdma_latency_note(const struct xprtrdma_request *request, const struct rpc_rqst *rqst);

/* own_calls.c */
bool xprtrdma_membership_note_reply(const struct xprtrdma_request *membership);

/* deliver.c */
bool xprtrdma_reply_deliver(struct xprtrdma_request *request);

/* deadline.c */
unsigned long xprtrdma_deadline_for_call(const struct rpc_rqst *rqst, bool resent);
unsigned long xprtrdma_deadline_for_own_call(const struct xprtrdma_xprt *transport);
void xprtrdma_deadline_start(struct xprtrdma_request *request);
void xprtrdma_deadline_vouch(const struct xprtrdma_request *membership, u32 held_calls);

/* table.c */
struct xprtrdma_request *xprtrdma_request_get(struct xprtrdma_conn *conn, __be32 xid,
					      enum request_kind kind);
void xprtrdma_request_detach(struct xprtrdma_request *request);
void xprtrdma_request_hold_pages(struct xprtrdma_request *request, u32 entries);
void xprtrdma_request_unmap(struct xprtrdma_request *request);
void xprtrdma_request_put(struct xprtrdma_request *request);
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

#endif /* XPRTRDMA_REQUEST_H */
