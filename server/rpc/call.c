// SPDX-License-Identifier: GPL-2.0
/*
 * The way of a Call from its arrival until it is ready for nfsd. An NFS WRITE goes like this:
 *
 *	RECEIVED	recv.c has checked it, and svcrdma_call_start() asks for the inbound budget
 *	AWAITS_POSTING	after the poll, post_reads() gives it pages and submits its RDMA Reads
 *	READING		reads_done() runs in the completion handler of the last Read
 *	FETCHED		after that poll, finish_reads() completes it and offers it to nfsd
 *	READY		an nfsd thread takes it in dispatch.c
 *	RUNNING		nfsd writes the data, and reply.c composes the Reply
 *	ANSWERED	svcrdma_call_put() frees it
 *
 * A Call without Read chunks goes straight from RECEIVED to READY. The work for each page is done
 * after a poll and not within it, so that many threads can do it while another polls.
 *
 * Unless a function says otherwise, its caller has entered the connection, and hands the Call over.
 */
#include <nfsrdma/poll.h>

#include "call.h"
#include "trace.h"

/* This is the only function that changes a Call's state. The caller is the Call's only holder. */
void svcrdma_call_move(struct svcrdma_call *call, enum svcrdma_call_state state)
{
	WARN_ON_ONCE(!svcrdma_call_may_move(call->state, state));
	trace_nfsrdma_server_state(call, state);
	call->state = state;
}

/* The Call takes over @recv. Returns NULL without memory. */
struct svcrdma_call *svcrdma_call_get(struct svcrdma_conn *conn, struct nfsrdma_recv *recv)
{
	struct svcrdma_call *call = nfsrdma_pool_get(&conn->rpc.calls);

	if (call) {
		memset(&call->fresh, 0, sizeof(call->fresh));
		call->conn = conn;
		call->recv = recv;
	}
	return call;
}

/* Gives the Receive buffer back before the Reply is sent, so that the Reply can grant it again. */
void svcrdma_call_release_recv(struct svcrdma_call *call)
{
	if (call->recv)
		nfsrdma_recv_put(&call->conn->core, call->recv);
	call->recv = NULL;
}

static void free_sink(struct svcrdma_call *call)
{
	if (call->view)
		svcrdma_arguments_unjoin(call);
	if (call->sink)
		svcrdma_transfer_put(call->conn, call->sink);
	call->sink = NULL;
}

/* Gives up all but the Receive buffer, so that the Call can start again. The caller keeps @call. */
void svcrdma_call_rewind(struct svcrdma_call *call)
{
	svcrdma_pages_forget(&call->saved);
	free_sink(call);
	svcrdma_budgets_release_call(call);
	svcrdma_peer_end_call(call);
}

/* Every Call ends here, answered or not. This may sleep, and may come after teardown. */
void svcrdma_call_put(struct svcrdma_call *call)
{
	struct svcrdma_conn *conn = call->conn;

	/* An NFSv4 client resends a dropped Call only after a disconnect (RFC 8881, 2.9.2). */
	if (svcrdma_call_owes_reply(call->state) && !nfsrdma_conn_failed(&conn->core))
		nfsrdma_conn_fail(&conn->core, NFSRDMA_CALL_DROPPED);
	svcrdma_call_move(call, CALL_FREE);
	svcrdma_call_rewind(call);
	svcrdma_call_release_recv(call);
	nfsrdma_pool_put(&conn->rpc.calls, call);
}

/* Passes a Call that has all its data to nfsd, once there is room for its Reply. */
static void offer(struct svcrdma_call *call)
{
	if (svcrdma_budgets_admit(call, OUTBOUND, call_reply_room(call),
				  has_gss_credential(call_words(call))))
		svcrdma_queue_for_nfsd(call);
}

/* Whether it is a GSS Call. One whose credential is itself in a Read chunk may be. */
static bool keeps_order(const struct svcrdma_call *call)
{
	return !call->reassembly.kept || has_gss_credential(call->body.data);
}

/*
 * Starts a Call that has been checked: it goes on to fetch its Read chunks, or else to nfsd. The
 * caller must then call post_all_reads(), at the latest when its poll has ended.
 */
void svcrdma_call_start(struct svcrdma_call *call)
{
	bool in_order = keeps_order(call);

	if (!call->reassembly.sink_length) {
		if (!in_order || !svcrdma_waiting_follow_reads(call))
			offer(call);
		return;
	}
	if (in_order) {
		WRITE_ONCE(call->conn->rpc.keeps_order, true);
		svcrdma_waiting_begin_reads(call->conn);
	}
	if (svcrdma_budgets_admit(call, INBOUND, call->reassembly.sink_length, in_order))
		svcrdma_waiting_add(call, CALL_AWAITS_POSTING);
}

/* The loop ends, since a Call is offered in far less time than the next one takes to arrive. */
static void offer_followers(struct svcrdma_conn *conn)
{
	struct svcrdma_call *call, *next;
	LIST_HEAD(due);

	while (!svcrdma_waiting_end_reads(conn, &due)) {
		list_for_each_entry_safe(call, next, &due, node)
			offer(call);
		INIT_LIST_HEAD(&due);
	}
}

/*
 * Finishes a Call whose RDMA Reads are done, and passes it to nfsd. It always returns true, so that
 * the caller goes on with the next such Call.
 */
static bool finish_reads(struct svcrdma_call *call)
{
	struct svcrdma_conn *conn = call->conn;
	bool in_order = keeps_order(call);
	enum nfsrdma_fault fault;

	svcrdma_transfer_unmap(conn, call->sink);
	trace_nfsrdma_server_read_done(call, call->sink->bytes);
	svcrdma_budgets_note_transfer(conn, INBOUND, call->sink);
	svcrdma_calls_retry(&conn->core);
	svcrdma_complete_sink(call->sink, &call->reassembly, &call->body);
	fault = svcrdma_arguments_check(call);
	if (fault) {
		svcrdma_call_move(call, CALL_ANSWERED);
		nfsrdma_refuse_call(&conn->core, &call->header, fault);
		svcrdma_call_put(call);
	} else if (svcrdma_arguments_join(call)) {
		nfsrdma_conn_fail(&conn->core, NFSRDMA_NO_MEMORY);
		svcrdma_call_put(call);
	} else {
		offer(call);
	}
	if (in_order)
		offer_followers(conn);
	return true;
}

static void reads_done(struct nfsrdma_conn *core, struct nfsrdma_wr_chain *chain, bool ok)
{
	struct svcrdma_call *call = chain->owner;

	if (!ok) {
		svcrdma_call_put(call);
		return;
	}
	call->ready = nfsrdma_poll_arrival(core);
	svcrdma_waiting_add(call, CALL_FETCHED);
}

static void count_reads(struct svcrdma_call *call)
{
	struct nfsrdma_conn *core = &call->conn->core;

	this_cpu_inc(svcrdma_stats[STAT_READS]);
	nfsrdma_count(core, NFSRDMA_READ_CHUNKS, call->header.read_count);
	nfsrdma_count(core, NFSRDMA_RECEIVED_BYTES, call->reassembly.sink_length);
	if (call->header.type == NFSRDMA_NOMSG)
		nfsrdma_count(core, NFSRDMA_LONG_CALLS, 1);
}

/*
 * Takes a Call in CALL_AWAITS_POSTING. Returns false if the device has no room for it. The Call
 * then waits at the head of its list again, with its budget but without pages.
 */
static bool post_reads(struct svcrdma_call *call)
{
	struct svcrdma_conn *conn = call->conn;
	struct nfsrdma_wr_chain *last;
	int error = -ENOMEM;
	LIST_HEAD(chains);

	call->sink = svcrdma_transfer_get(conn, call->reassembly.sink_length);
	if (call->sink)
		error = svcrdma_build_reads(conn, &call->header, &call->reassembly, call->sink,
					    &chains);
	if (error == -ENOBUFS) {
		free_sink(call);
		svcrdma_waiting_put_back(call);
		nfsrdma_retry_later(&conn->core);
		return false;
	}
	if (error) {
		nfsrdma_conn_fail(&conn->core, NFSRDMA_NO_MEMORY);
		svcrdma_call_put(call);
		return true;
	}
	svcrdma_call_move(call, CALL_READING);
	trace_nfsrdma_server_read(call, call->reassembly.sink_length);
	count_reads(call);

	/* If all its Read chunks are empty, there is nothing to wait for. */
	if (list_empty(&chains)) {
		svcrdma_call_move(call, CALL_FETCHED);
		return finish_reads(call);
	}
	last = list_last_entry(&chains, struct nfsrdma_wr_chain, node);
	last->signaled = true;
	last->ends_transfer = true;
	last->done = reads_done;
	last->owner = call;
	nfsrdma_submit(&conn->core, &chains);
	return true;
}

static void post_all_reads(struct svcrdma_conn *conn)
{
	svcrdma_waiting_drain(conn, CALL_AWAITS_POSTING, post_reads);
}

/* The core calls this after each poll, and possibly in several threads at once. */
void svcrdma_calls_advance(struct nfsrdma_conn *core)
{
	struct svcrdma_conn *conn = to_conn(core);

	post_all_reads(conn);
	svcrdma_waiting_drain(conn, CALL_FETCHED, finish_reads);
	svcrdma_send_free_written(conn);
}

/* Continues the Calls and Replies that had to wait. Teardown frees those that stay on a list. */
static void resume_work(struct work_struct *work)
{
	struct svcrdma_conn *conn = container_of(work, struct svcrdma_conn, rpc.resume_work);
	struct svcrdma_call *call;

	if (!nfsrdma_conn_enter(&conn->core))
		return;
	svcrdma_send_postponed(conn);
	/* The credits bound the list, and each Call that joins it queues the work again. */
	for (u32 left = conn->core.params.recv_depth;
	     left && (call = svcrdma_waiting_next(conn, CALL_RESTARTING)); left--)
		svcrdma_call_start(call);
	post_all_reads(conn);
	nfsrdma_conn_leave(&conn->core);
}

/* The device may have room again, so this wakes the Calls and Replies that wait for it. */
void svcrdma_calls_retry(struct nfsrdma_conn *core)
{
	struct svcrdma_conn_rpc *rpc = &to_conn(core)->rpc;

	if (!list_empty(&rpc->postponed) || !list_empty(&rpc->waiting[CALL_AWAITS_POSTING]))
		queue_work(svcrdma_workqueue, &rpc->resume_work);
}

void svcrdma_calls_tick(struct nfsrdma_conn *core)
{
	svcrdma_budgets_tick(to_conn(core));
	svcrdma_waiting_end_back_offs(to_conn(core));
}

static void destroy_call(struct nfsrdma_conn *core, void *object)
{
	struct svcrdma_call *call = object;

	kfree(call->stub);
}

static const struct nfsrdma_pool_type call_type = {
	.size = sizeof(struct svcrdma_call),
	.destroy = destroy_call,
};

/* The new connection may hold @bulk_limit bytes of chunk data in each direction. */
void svcrdma_calls_init(struct svcrdma_conn *conn, u32 bulk_limit)
{
	struct svcrdma_conn_rpc *rpc = &conn->rpc;

	nfsrdma_pool_init(&rpc->calls, &conn->core, &call_type);
	INIT_WORK(&rpc->resume_work, resume_work);
	for (int direction = 0; direction < DIRECTION_COUNT; direction++)
		svcrdma_account_init(&rpc->accounts[direction], bulk_limit);
	INIT_LIST_HEAD(&rpc->ready.calls);
	INIT_LIST_HEAD(&rpc->ready.node);
	spin_lock_init(&rpc->callbacks.lock);
	spin_lock_init(&rpc->lock);
	for (int state = 0; state < CALL_STATE_COUNT; state++)
		INIT_LIST_HEAD(&rpc->waiting[state]);
	INIT_LIST_HEAD(&rpc->postponed);
	init_llist_head(&rpc->written);
}

/* At teardown, this frees all Calls and Replies of the connection but those that nfsd has. */
void svcrdma_calls_release(struct svcrdma_conn *conn)
{
	struct svcrdma_call *call, *next;
	LIST_HEAD(unserved);

	/* After these two calls, no other connection can move one of this connection's Calls. */
	svcrdma_budgets_withdraw(conn, &unserved);
	if (conn->peer)
		svcrdma_peer_withdraw(conn, &unserved);
	cancel_work_sync(&conn->rpc.resume_work);
	svcrdma_queue_withdraw(conn, &unserved);
	svcrdma_waiting_withdraw(conn, &unserved);

	list_for_each_entry_safe(call, next, &unserved, node)
		svcrdma_call_put(call);
	svcrdma_send_drop_postponed(conn);
}
