// SPDX-License-Identifier: GPL-2.0
/*
 * The host's budgets for chunk data, one for each direction. Calls wait for them, holding
 * only a Receive buffer.
 *
 * A call is charged from when it is admitted until an nfsd thread takes it, and its Reply until
 * the client has it. The time in between is free: the threads bound that memory, and calls
 * that are stuck on one file system must not keep out those for another.
 *
 * A client may hold no more than stays free, so one that stalls leaves room for the others, and
 * busy ones come to equal shares. Its connections take turns. Whoever waits while holding
 * something is served again when that is released. The rest wait for the host, in order.
 */
#include "svcrdma.h"

struct budget {
	u64 held;
	struct list_head shares;	/* those that wait, and hold nothing */
};

/* Also guards every share and queue. Process context; nests outside a connection's lock. */
static DEFINE_SPINLOCK(budget_lock);
static struct budget budgets[DIRECTION_COUNT] = {
	{ .shares = LIST_HEAD_INIT(budgets[INBOUND].shares) },
	{ .shares = LIST_HEAD_INIT(budgets[OUTBOUND].shares) },
};

/* What could as well travel inline is bounded by the credits, as inline messages are. */
static u32 cost_of(u64 bytes)
{
	return bytes <= NFSRDMA_INLINE_DEFAULT ? 0 : min_t(u64, bytes, NFSRDMA_MAX_MESSAGE);
}

static struct share *share_of(struct svcrdma_conn *conn, enum direction direction)
{
	return &to_peer(conn->core.host)->shares[direction];
}

static void charge(struct svcrdma_conn *conn, enum direction direction, s64 cost)
{
	lockdep_assert_held(&budget_lock);
	conn->queues[direction].held += cost;
	share_of(conn, direction)->held += cost;
	budgets[direction].held += cost;
}

static bool needs_window(const struct svcrdma_conn *conn)
{
	return conn->core.quirks & NFSRDMA_QUIRK_NO_CONGESTION_CONTROL;
}

/* One call always fits, however large. */
static bool fits_connection(const struct svcrdma_call *call, enum direction direction)
{
	u64 held = call->conn->queues[direction].held;

	return !held || !call->cost[direction] ||
	       held + call->cost[direction] <= call->conn->bulk_limit;
}

/* The congestion window spares a lone connection, and always allows one transfer. */
static bool fits_path(const struct svcrdma_call *call, enum direction direction)
{
	struct budget_queue *queue = &call->conn->queues[direction];
	struct share *share = share_of(call->conn, direction);
	bool alone = share->held == queue->held &&
		     (list_empty(&share->queues) ||
		      (list_is_singular(&share->queues) && !list_empty(&queue->node)));

	return !needs_window(call->conn) || !share->held || alone ||
	       svcrdma_congestion_allows(&share->congestion, share->held + call->cost[direction]);
}

static bool fits_host(const struct svcrdma_call *call, enum direction direction)
{
	struct share *share = share_of(call->conn, direction);
	u64 limit = (u64)READ_ONCE(svcrdma_settings.host_bulk_kb) * SZ_1K;
	struct budget *budget = &budgets[direction];

	if (!call->cost[direction])
		return true;
	if (!list_empty(&budget->shares) && !list_is_first(&share->node, &budget->shares))
		return false;
	return budget->held + share->held + call->cost[direction] <= limit &&
	       fits_path(call, direction);
}

/* Admits calls of the share's queues, in turn. Returns false if it must wait for the host. */
static bool serve_share(struct share *share, enum direction direction)
{
	struct budget_queue *queue;

	while ((queue = list_first_entry_or_null(&share->queues, struct budget_queue, node))) {
		struct svcrdma_call *call = list_first_entry_or_null(&queue->calls,
								     struct svcrdma_call, node);

		if (!call || !fits_connection(call, direction)) {
			list_del_init(&queue->node);
			continue;
		}
		if (!fits_host(call, direction))
			break;

		charge(call->conn, direction, call->cost[direction]);
		list_del_init(&share->node);
		list_move_tail(&queue->node, &share->queues);
		list_del(&call->node);
		if (direction == INBOUND)
			svcrdma_queue_resume(call, CALLS_ADMITTED);
		else
			svcrdma_queue_for_nfsd(call);
	}

	if (!queue || share->held) {
		list_del_init(&share->node);
		return true;
	}
	if (list_empty(&share->node))
		list_add_tail(&share->node, &budgets[direction].shares);
	return false;
}

/* After any change to what @conn holds or wants. */
static void serve(struct svcrdma_conn *conn, enum direction direction)
{
	struct budget_queue *queue = &conn->queues[direction];
	struct share *share = share_of(conn, direction);
	struct list_head *waiting = &budgets[direction].shares;

	if (!list_empty(&queue->calls) && list_empty(&queue->node))
		list_add_tail(&queue->node, &share->queues);
	serve_share(share, direction);
	while (!list_empty(waiting))
		if (!serve_share(list_first_entry(waiting, struct share, node), direction))
			break;
}

/**
 * budget_admit - ask for room for a call's chunk data
 * @call: a call of a connection that the caller has entered
 * @direction: which budget
 * @bytes: how much the call will fetch, or how much room it offers for its Reply
 * @in_order: even if that costs nothing, it must not overtake calls that wait
 *
 * Return: true if the call may go on. Otherwise this takes it, and later passes it to
 * the resume work (INBOUND) or offers it to nfsd (OUTBOUND).
 */
bool svcrdma_budget_admit(struct svcrdma_call *call, enum direction direction, u64 bytes,
			  bool in_order)
{
	struct svcrdma_conn *conn = call->conn;
	struct budget_queue *queue = &conn->queues[direction];
	bool admitted;

	call->cost[direction] = cost_of(bytes);
	if (!call->cost[direction] && (!in_order || list_empty(&queue->calls)))
		return true;

	spin_lock(&budget_lock);
	admitted = list_empty(&queue->calls) &&
		   list_empty(&share_of(conn, direction)->queues) &&
		   fits_connection(call, direction) && fits_host(call, direction);
	if (admitted) {
		charge(conn, direction, call->cost[direction]);
	} else {
		nfsrdma_count(&conn->core, NFSRDMA_BUDGET_STALLS, 1);
		list_add_tail(&call->node, &queue->calls);
		serve(conn, direction);
	}
	spin_unlock(&budget_lock);
	return admitted;
}

static void release(struct svcrdma_conn *conn, enum direction direction, u32 cost)
{
	if (!cost)
		return;
	spin_lock(&budget_lock);
	charge(conn, direction, -(s64)cost);
	serve(conn, direction);
	spin_unlock(&budget_lock);
}

/* For a call that does not wait here. Does nothing if it holds nothing. */
void svcrdma_budget_release_call(struct svcrdma_call *call)
{
	for (int direction = 0; direction < DIRECTION_COUNT; direction++) {
		release(call->conn, direction, call->cost[direction]);
		call->cost[direction] = 0;
	}
}

/* The Reply exists already, so it cannot wait, and may overdraw by one for each nfsd thread. */
void svcrdma_budget_charge_reply(struct svcrdma_conn *conn, u32 bytes)
{
	if (!cost_of(bytes))
		return;
	spin_lock(&budget_lock);
	charge(conn, OUTBOUND, cost_of(bytes));
	spin_unlock(&budget_lock);
}

void svcrdma_budget_release_reply(struct svcrdma_conn *conn, u32 bytes)
{
	release(conn, OUTBOUND, cost_of(bytes));
}

/* For a transfer that has just succeeded, and is still charged. */
void svcrdma_budget_note_transfer(struct svcrdma_conn *conn, enum direction direction,
				  const struct svcrdma_transfer *transfer)
{
	struct share *share = share_of(conn, direction);

	if (!needs_window(conn) || !cost_of(transfer->bytes))
		return;
	spin_lock(&budget_lock);
	svcrdma_congestion_note(&share->congestion, transfer, share->held);
	spin_unlock(&budget_lock);
}

/* Whether a Reply's @bytes exceed the client's congestion window, if it needs one. */
bool svcrdma_budget_path_may_be_slow(struct svcrdma_conn *conn, u32 bytes)
{
	bool slow;

	if (!needs_window(conn))
		return false;
	spin_lock(&budget_lock);
	slow = !svcrdma_congestion_allows(&share_of(conn, OUTBOUND)->congestion, bytes);
	spin_unlock(&budget_lock);
	return slow;
}

/* At each tick, as what the client holds on another connection may never be released. */
void svcrdma_budget_tick(struct svcrdma_conn *conn)
{
	for (int direction = 0; direction < DIRECTION_COUNT; direction++) {
		if (list_empty(&conn->queues[direction].calls))
			continue;
		spin_lock(&budget_lock);
		serve(conn, direction);
		spin_unlock(&budget_lock);
	}
}

/* At teardown: moves the connection's waiting calls to @calls. */
void svcrdma_budget_withdraw(struct svcrdma_conn *conn, struct list_head *calls)
{
	struct svcrdma_call *call;

	spin_lock(&budget_lock);
	for (int direction = 0; direction < DIRECTION_COUNT; direction++) {
		struct budget_queue *queue = &conn->queues[direction];

		list_for_each_entry(call, &queue->calls, node)
			call->cost[direction] = 0;
		list_splice_init(&queue->calls, calls);
		list_del_init(&queue->node);
		serve(conn, direction);
	}
	spin_unlock(&budget_lock);
}
