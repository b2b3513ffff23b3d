// SPDX-License-Identifier: GPL-2.0
/*
 * A connection's lists of waiting Calls, one for each state.
 *
 * nfsd closes the connection on an RPCSEC_GSS Call that 128 others have overtaken. So an inline GSS
 * Call waits here until the Calls before it have fetched their Read chunks, and GSS Calls that have
 * Read chunks leave each list in order.
 */
#include "call.h"

static void add_locked(struct svcrdma_call *call, enum svcrdma_call_state state)
{
	lockdep_assert_held(&call->conn->rpc.lock);
	svcrdma_call_move(call, state);
	list_add_tail(&call->node, &call->conn->rpc.waiting[state]);
}

/* Moves @call to @state, and puts it at the end of that state's list. */
void svcrdma_waiting_add(struct svcrdma_call *call, enum svcrdma_call_state state)
{
	struct svcrdma_conn *conn = call->conn;

	spin_lock(&conn->rpc.lock);
	add_locked(call, state);
	spin_unlock(&conn->rpc.lock);
}

/* Adds @call to the list of @state, and has the resume work take it from there. Does not sleep. */
void svcrdma_waiting_resume(struct svcrdma_call *call, enum svcrdma_call_state state)
{
	struct svcrdma_conn *conn = call->conn;

	svcrdma_waiting_add(call, state);
	queue_work(svcrdma_workqueue, &conn->rpc.resume_work);
}

/* Returns @call to the head of the list from which it was taken. */
void svcrdma_waiting_put_back(struct svcrdma_call *call)
{
	struct svcrdma_conn *conn = call->conn;

	spin_lock(&conn->rpc.lock);
	list_add(&call->node, &conn->rpc.waiting[call->state]);
	spin_unlock(&conn->rpc.lock);
}

/* Takes the oldest Call in @state off its list, or returns NULL. */
struct svcrdma_call *svcrdma_waiting_next(struct svcrdma_conn *conn, enum svcrdma_call_state state)
{
	struct list_head *list = &conn->rpc.waiting[state];
	struct svcrdma_call *call;

	/*
	 * This test needs no lock, as any thread that adds a Call to the list also sees to it that
	 * the list is processed.
	 */
	if (list_empty(list))
		return NULL;
	spin_lock(&conn->rpc.lock);
	call = list_first_entry_or_null(list, struct svcrdma_call, node);
	if (call)
		list_del(&call->node);
	spin_unlock(&conn->rpc.lock);
	return call;
}

/*
 * Passes the Calls in @state to @take, until that returns false. The credits bound their number.
 * Several threads may drain one list at once. On a connection with GSS Calls only one does, as a
 * Call could otherwise overtake one for which @take sleeps.
 */
void svcrdma_waiting_drain(struct svcrdma_conn *conn, enum svcrdma_call_state state,
			   bool (*take)(struct svcrdma_call *call))
{
	bool more = true;

	while (more && !list_empty(&conn->rpc.waiting[state]) &&
	       !nfsrdma_conn_failed(&conn->core)) {
		bool alone = READ_ONCE(conn->rpc.keeps_order);
		struct svcrdma_call *call;

		/* Pairs with the barrier below: the thread that has the bit sees our new Call. */
		smp_mb__before_atomic();
		if (alone && test_and_set_bit(state, &conn->rpc.draining))
			return;
		call = svcrdma_waiting_next(conn, state);
		more = !call || take(call);
		if (alone)
			clear_bit_unlock(state, &conn->rpc.draining);
		/* Pairs with the barrier above: we see each Call whose thread found the bit set. */
		smp_mb__after_atomic();
	}
}

/* Counts one more GSS Call that has Read chunks to fetch. */
void svcrdma_waiting_begin_reads(struct svcrdma_conn *conn)
{
	spin_lock(&conn->rpc.lock);
	conn->rpc.reads_begun++;
	spin_unlock(&conn->rpc.lock);
}

/* Takes an inline @call and returns true, if an earlier GSS Call has yet to fetch its chunks. */
bool svcrdma_waiting_follow_reads(struct svcrdma_call *call)
{
	struct svcrdma_conn *conn = call->conn;
	bool waits;

	spin_lock(&conn->rpc.lock);
	call->turn = conn->rpc.reads_begun;
	waits = call->turn != conn->rpc.reads_ended;
	if (waits)
		add_locked(call, CALL_AWAITS_EARLIER_READS);
	spin_unlock(&conn->rpc.lock);
	return waits;
}

/*
 * A GSS Call has fetched its Read chunks. If others wait for that, this moves them to the empty
 * list @due and returns false, and the caller passes them on and asks again. Only then do the Reads
 * count as ended, so that a Call that arrives meanwhile cannot overtake those on @due.
 */
bool svcrdma_waiting_end_reads(struct svcrdma_conn *conn, struct list_head *due)
{
	struct svcrdma_call *call, *next;
	bool ended;

	spin_lock(&conn->rpc.lock);
	list_for_each_entry_safe(call, next, &conn->rpc.waiting[CALL_AWAITS_EARLIER_READS], node) {
		if (call->turn != conn->rpc.reads_ended + 1)
			break;
		list_move_tail(&call->node, due);
	}
	ended = list_empty(due);
	conn->rpc.reads_ended += ended;
	spin_unlock(&conn->rpc.lock);
	return ended;
}

/* At each tick, this restarts the Calls in CALL_BACKING_OFF whose time has come. */
void svcrdma_waiting_end_back_offs(struct svcrdma_conn *conn)
{
	struct list_head *list = &conn->rpc.waiting[CALL_BACKING_OFF];
	struct svcrdma_call *call, *next;

	if (list_empty(list))
		return;
	spin_lock(&conn->rpc.lock);
	list_for_each_entry_safe(call, next, list, node) {
		if (time_before(jiffies, call->restart_due))
			continue;
		list_del(&call->node);
		add_locked(call, CALL_RESTARTING);
		queue_work(svcrdma_workqueue, &conn->rpc.resume_work);
	}
	spin_unlock(&conn->rpc.lock);
}

/* At teardown, this moves the Calls of all the lists to @calls. */
void svcrdma_waiting_withdraw(struct svcrdma_conn *conn, struct list_head *calls)
{
	spin_lock(&conn->rpc.lock);
	for (int state = 0; state < CALL_STATE_COUNT; state++)
		list_splice_init(&conn->rpc.waiting[state], calls);
	spin_unlock(&conn->rpc.lock);
}
