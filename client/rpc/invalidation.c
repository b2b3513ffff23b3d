// SPDX-License-Identifier: GPL-2.0
/*
 * Invalidates a request's rkeys, and only then lets its RPC have the memory back.
 *
 * The Reply usually invalidates the only rkey, as a Send With Invalidate. Any other gets a
 * LOCAL_INV. An RPC that gives up detaches itself once its memory is fenced. Its request stays
 * behind, so that a late Reply returns the credit and its rkeys are not reused before then.
 *
 * Only the completion handler and teardown end a request, and they never overlap. No RPC is
 * pinned while anything is awaited, so no error path has a pin to drop.
 */
#include "request.h"
#include "trace.h"

/*
 * An RPC that gives up waits this long before its rkeys are invalidated. The Reply is usually just
 * about to come, and a server's late access would cost the connection.
 */
#define ABANDON_GRACE	(HZ / 4)
/*
 * An RPC waits this long for its LOCAL_INVs, and then ends the connection. They queue behind Sends,
 * which a dead server never acknowledges.
 */
#define FENCE_TIMEOUT	(2 * HZ)

static void move(struct xprtrdma_request *request, enum request_state state)
{
	lockdep_assert_held(conn_table_lock(request->conn));
	request->state = state;
	trace_nfsrdma_client_state(request);
}

/*
 * The request's connection has ended, and the server may or may not have run the Call, so it is
 * sent again. The caller holds the table's lock.
 */
static void note_lost(struct xprtrdma_request *request)
{
	struct xprtrdma_xprt *transport = request->conn->transport;

	lockdep_assert_held(conn_table_lock(request->conn));
	WRITE_ONCE(transport->rpc.losses, transport->rpc.losses + 1);
	if (request->rpc)
		xprtrdma_resend_later(request->rpc);
}

static bool has_chunks(const struct xprtrdma_request *request)
{
	return request->call_sgl || request->reply_sgl;
}

/* Does the work of fenced(), once the request is unmapped. It drops the table's lock. */
static void settle(struct xprtrdma_request *request, bool closing)
	__releases(conn_table_lock(request->conn))
{
	spinlock_t *lock = conn_table_lock(request->conn);
	bool ends = closing || request_is_answered(request);

	if (closing && has_chunks(request) && request->state != REQUEST_FENCED)
		transport_count(request->conn->transport, STAT_MRS_RECOVERED, 1);
	if (request->fenced)
		complete(request->fenced);
	request->fenced = NULL;
	if (ends)
		hash_del(&request->hash);
	else
		move(request, REQUEST_FENCED);
	if (request->state == REQUEST_REPLIED && xprtrdma_reply_deliver(request)) {
		spin_unlock(lock);
		return;
	}
	if (closing && !request_is_answered(request))
		note_lost(request);
	xprtrdma_request_detach(request);
	spin_unlock(lock);
	if (ends)
		xprtrdma_request_put(request);
}

/*
 * This runs once the server can no longer reach the request's memory. It ends the request, unless
 * its Reply may yet come.
 */
static void fenced(struct xprtrdma_request *request, bool closing)
{
	xprtrdma_request_unmap(request);
	spin_lock(conn_table_lock(request->conn));
	settle(request, closing);
}

static void local_inv_done(struct nfsrdma_conn *core, struct nfsrdma_wr_chain *chain, bool ok)
{
	struct xprtrdma_request *request = chain->owner;

	if (!ok)
		return;
	if (nfsrdma_invalidated(request->call_sgl) || nfsrdma_invalidated(request->reply_sgl))
		nfsrdma_conn_fail(core, NFSRDMA_DEVICE_ERROR);
	else
		fenced(request, false);
}

/* Posts a LOCAL_INV for each rkey that is still valid. Returns false if there is none. */
static bool invalidate_locally(struct xprtrdma_request *request, bool in_use)
{
	struct nfsrdma_conn *core = &request->conn->core;
	struct nfsrdma_wr_chain *last;
	LIST_HEAD(chains);

	nfsrdma_invalidate(core, request->call_sgl, in_use, &chains);
	nfsrdma_invalidate(core, request->reply_sgl, in_use, &chains);
	if (list_empty(&chains))
		return false;

	last = list_last_entry(&chains, struct nfsrdma_wr_chain, node);
	last->signaled = true;
	last->done = local_inv_done;
	last->owner = request;
	nfsrdma_submit(core, &chains);
	return true;
}

static void note_reply(struct xprtrdma_request *request)
{
	struct xprtrdma_conn_rpc *table = &request->conn->rpc;

	move(request, request->state == REQUEST_SENT ? REQUEST_REPLIED : REQUEST_DISCARDED);
	if (request->kind == REQUEST_RESENT) {
		table->open_resends--;
		table->resend_answered = true;
	} else if (request->kind == REQUEST_NULL_CALL) {
		table->open_nulls--;
		table->null_answered = ktime_get();
	}
}

/*
 * Invalidates the rkeys that the Reply has left valid, and then ends the request. The completion
 * handler calls this once for the Reply, with the table's lock, which this drops. It has checked
 * that any rkey which the Reply invalidated is the request's.
 */
void xprtrdma_request_finish(struct xprtrdma_request *request)
	__releases(conn_table_lock(request->conn))
{
	const struct nfsrdma_recv *recv = request->info.recv;
	bool revoking = request->state == REQUEST_REVOKING;

	note_reply(request);
	if (!has_chunks(request)) {
		settle(request, false);
		return;
	}
	spin_unlock(conn_table_lock(request->conn));
	/* revoke() has posted the LOCAL_INVs, or is about to. Their completion ends the request. */
	if (revoking)
		return;
	if (recv->invalidated)
		xprtrdma_request_find_mr(request, recv->rkey)->valid = false;
	if (!invalidate_locally(request, false))
		fenced(request, false);
}

/*
 * Invalidates an abandoned request's rkeys without its Reply. @request may be freed once @done
 * is complete, so that is tested first, under @lock.
 */
static void revoke(struct xprtrdma_conn *conn, struct xprtrdma_request *request,
		   struct completion *done, spinlock_t *lock)
{
	bool ours;

	if (!nfsrdma_conn_enter(&conn->core))
		return;
	spin_lock(lock);
	ours = !completion_done(done) && request->state == REQUEST_ABANDONED;
	if (ours)
		move(request, REQUEST_REVOKING);
	spin_unlock(lock);
	if (ours)
		invalidate_locally(request, true);
	nfsrdma_conn_leave(&conn->core);
}

/*
 * Detaches an RPC that gives up from its request. Returns whether it has to wait for its memory to
 * be fenced. The caller holds the table's lock.
 */
static bool detach_rpc(struct xprtrdma_request *request)
{
	xprtrdma_request_detach(request);
	if (request->state == REQUEST_REPLIED)
		move(request, REQUEST_DISCARDED);
	else
		move(request, has_chunks(request) ? REQUEST_ABANDONED : REQUEST_FENCED);
	return has_chunks(request);
}

/*
 * This is for an RPC that ends without a Reply. When it returns, the server cannot reach that RPC's
 * memory.
 */
void xprtrdma_request_abandon(struct xprtrdma_rpc *rpc)
{
	struct rpc_xprt *xprt = rpc->rqst.rq_xprt;
	DECLARE_COMPLETION_ONSTACK(done);
	struct xprtrdma_request *request;
	struct xprtrdma_conn *conn;

	spin_lock(&xprt->queue_lock);
	list_del_init(&rpc->call.lost_node);
	request = rpc->call.request;
	if (!request || !detach_rpc(request)) {
		spin_unlock(&xprt->queue_lock);
		return;
	}
	conn = request->conn;
	request->fenced = &done;
	nfsrdma_conn_get(&conn->core);
	spin_unlock(&xprt->queue_lock);

	if (!wait_for_completion_timeout(&done, ABANDON_GRACE)) {
		revoke(conn, request, &done, &xprt->queue_lock);
		if (!wait_for_completion_timeout(&done, FENCE_TIMEOUT)) {
			/* Teardown fences everything, and waits only for the local device. */
			nfsrdma_conn_fail(&conn->core, NFSRDMA_PEER_SILENT);
			wait_for_completion(&done);
		}
	}
	nfsrdma_conn_put(&conn->core);
}

/*
 * Ends all requests at teardown, when the queue pair is gone. A Reply that has come is still
 * delivered.
 */
void xprtrdma_request_end_all(struct xprtrdma_conn *conn)
{
	struct hlist_node *next;
	struct xprtrdma_request *request;
	int bucket;

	hash_for_each_safe(conn->rpc.requests, bucket, next, request, hash)
		fenced(request, true);
}
