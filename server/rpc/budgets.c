// SPDX-License-Identifier: GPL-2.0
/*
 * Charges Calls and Replies to the host's two budgets for chunk data. rdma/budget.c decides whose
 * turn it is. A Call that waits for a budget holds only its Receive buffer, and its sink if it has
 * fetched that already.
 *
 * A Call is charged from when it is admitted until an nfsd thread takes it, and its Reply is
 * charged until the client has it. The time in nfsd is free. The number of threads bounds that
 * memory, and Calls that are stuck on one file system must not keep out those for another.
 *
 * While a budget is mostly free, a connection stays charged with what its Calls give back, and its
 * next Calls use that. So the steady state takes no lock. The connection returns what it has kept
 * whenever it does take the lock, and at each tick.
 */
#include "call.h"

/*
 * Connections keep bytes only while less than this fraction of a budget is held. Then what they
 * keep never leaves too little for a claim.
 */
#define KEEPING_FRACTION	4

#define BUDGET_INIT(name) {				\
	.shares = LIST_HEAD_INIT((name).shares),	\
	.granted = LIST_HEAD_INIT((name).granted),	\
}

/* This lock also guards every share, account and claim. Only process context takes it. */
static DEFINE_SPINLOCK(budget_lock);
static struct svcrdma_budget budgets[DIRECTION_COUNT] = {
	BUDGET_INIT(budgets[INBOUND]), BUDGET_INIT(budgets[OUTBOUND])
};

static struct svcrdma_call *call_of(struct svcrdma_claim *claim, enum svcrdma_direction direction)
{
	return container_of(claim - direction, struct svcrdma_call, claims[0]);
}

static u64 host_limit(void)
{
	return (u64)READ_ONCE(svcrdma_settings.host_bulk_kb) * SZ_1K;
}

static struct svcrdma_budget *lock_budget(enum svcrdma_direction direction)
	__acquires(&budget_lock)
{
	struct svcrdma_budget *budget = &budgets[direction];

	spin_lock(&budget_lock);
	budget->limit = host_limit();
	budget->now = jiffies64_to_nsecs(get_jiffies_64());
	return budget;
}

/*
 * Passes on the Calls whose claims have been granted. They may belong to any connection, and the
 * lock keeps those from finishing their teardown meanwhile.
 */
static void unlock_budget(enum svcrdma_direction direction)
	__releases(&budget_lock)
{
	struct svcrdma_claim *claim, *next;

	list_for_each_entry_safe(claim, next, &budgets[direction].granted, node) {
		list_del(&claim->node);
		if (direction == INBOUND)
			svcrdma_waiting_resume(call_of(claim, direction), CALL_AWAITS_POSTING);
		else
			svcrdma_queue_for_nfsd(call_of(claim, direction));
	}
	spin_unlock(&budget_lock);
}

static bool use_kept(struct svcrdma_conn *conn, enum svcrdma_direction direction, u32 cost)
{
	atomic_t *kept = &conn->rpc.kept_bytes[direction];
	int bytes = atomic_read(kept);

	while (bytes >= (int)cost)
		if (atomic_try_cmpxchg(kept, &bytes, bytes - cost))
			return true;
	return false;
}

/* With the lock, this gives @cost back, and also all that the connection has kept. */
static void give_back(struct svcrdma_conn *conn, enum svcrdma_direction direction, u32 cost)
{
	svcrdma_budget_release(&budgets[direction], &conn->rpc.accounts[direction],
			       cost + atomic_xchg(&conn->rpc.kept_bytes[direction], 0));
}

static bool may_keep(struct svcrdma_conn *conn, enum svcrdma_direction direction)
{
	const struct svcrdma_account *account = &conn->rpc.accounts[direction];

	if (account->needs_window || !list_empty(&account->claims) ||
	    nfsrdma_conn_failed(&conn->core))
		return false;
	/* A stale sum only lets the connection keep its bytes until its next release or tick. */
	return data_race(budgets[direction].held) < host_limit() / KEEPING_FRACTION;
}

/*
 * With the lock, this takes back what all of a client's connections have kept. A client that waits
 * is served when it releases something, and its idle connections would release nothing.
 */
static void give_all_back(struct svcrdma_peer_rpc *peer, enum svcrdma_direction direction)
{
	struct svcrdma_conn *conn;

	list_for_each_entry(conn, &peer->keepers, rpc.keeper_node)
		if (atomic_read(&conn->rpc.kept_bytes[direction]))
			give_back(conn, direction, 0);
}

/* Ties the connection's accounts to the address that it comes from, before its first Call. */
void svcrdma_budgets_open(struct svcrdma_conn *conn)
{
	for (int direction = 0; direction < DIRECTION_COUNT; direction++) {
		struct svcrdma_account *account = &conn->rpc.accounts[direction];

		account->share = &to_peer(conn->core.host)->rpc.shares[direction];
		account->needs_window = conn->core.quirks & NFSRDMA_QUIRK_NO_CONGESTION_CONTROL;
	}
	spin_lock(&budget_lock);
	list_add(&conn->rpc.keeper_node, &to_peer(conn->core.host)->rpc.keepers);
	spin_unlock(&budget_lock);
}

/**
 * svcrdma_budgets_admit - ask for room for a Call's chunk data
 * @call: a Call of a connection that the caller has entered
 * @direction: which of the two budgets to charge
 * @bytes: how much the Call will fetch, or how much room it offers for its Reply
 * @in_order: the Call must not overtake Calls that wait, even if it costs nothing
 *
 * Return: true if the caller may go on with the Call. Otherwise this function takes it, and later
 *	moves it to CALL_AWAITS_POSTING if @direction is INBOUND, or else to CALL_READY.
 */
bool svcrdma_budgets_admit(struct svcrdma_call *call, enum svcrdma_direction direction, u64 bytes,
			   bool in_order)
{
	struct svcrdma_account *account = &call->conn->rpc.accounts[direction];
	struct svcrdma_claim *claim = &call->claims[direction];
	bool admitted;

	claim->cost = svcrdma_budget_cost(bytes);
	if (!claim->cost && (!in_order || list_empty(&account->claims)))
		return true;
	if (list_empty(&account->claims) && use_kept(call->conn, direction, claim->cost))
		return true;

	lock_budget(direction);
	give_back(call->conn, direction, 0);
	admitted = svcrdma_budget_claim(&budgets[direction], account, claim);
	if (!admitted) {
		nfsrdma_count(&call->conn->core, NFSRDMA_BUDGET_STALLS, 1);
		svcrdma_call_move(call, direction == INBOUND ? CALL_AWAITS_READ_BUDGET :
							       CALL_AWAITS_REPLY_BUDGET);
		/* A thread that has not seen this claim may just have kept what it needs. */
		give_back(call->conn, direction, 0);
		give_all_back(&to_peer(call->conn->core.host)->rpc, direction);
	}
	unlock_budget(direction);
	return admitted;
}

static void release_now(struct svcrdma_conn *conn, enum svcrdma_direction direction, u32 cost)
{
	lock_budget(direction);
	give_back(conn, direction, cost);
	unlock_budget(direction);
}

static void release(struct svcrdma_conn *conn, enum svcrdma_direction direction, u32 cost)
{
	if (!may_keep(conn, direction)) {
		release_now(conn, direction, cost);
		return;
	}
	atomic_add(cost, &conn->rpc.kept_bytes[direction]);
	/* Pairs with the exchange in give_back(): a new claim, or teardown, sees us or we see it. */
	smp_mb__after_atomic();
	if (!may_keep(conn, direction))
		release_now(conn, direction, 0);
}

/* Releases whatever @call holds of the budgets. It must not be waiting for one. */
void svcrdma_budgets_release_call(struct svcrdma_call *call)
{
	for (int direction = 0; direction < DIRECTION_COUNT; direction++) {
		if (call->claims[direction].cost)
			release(call->conn, direction, call->claims[direction].cost);
		call->claims[direction].cost = 0;
	}
}

/* A Reply cannot wait, so the budget may be overdrawn by one Reply for each nfsd thread. */
void svcrdma_budgets_charge_reply(struct svcrdma_conn *conn, u32 bytes)
{
	u32 cost = svcrdma_budget_cost(bytes);

	if (!cost || use_kept(conn, OUTBOUND, cost))
		return;
	svcrdma_budget_overdraw(lock_budget(OUTBOUND), &conn->rpc.accounts[OUTBOUND], cost);
	give_back(conn, OUTBOUND, 0);
	unlock_budget(OUTBOUND);
}

void svcrdma_budgets_release_reply(struct svcrdma_conn *conn, u32 bytes)
{
	if (svcrdma_budget_cost(bytes))
		release(conn, OUTBOUND, svcrdma_budget_cost(bytes));
}

/* Tells the congestion window of a transfer that has just succeeded, and is still charged. */
void svcrdma_budgets_note_transfer(struct svcrdma_conn *conn, enum svcrdma_direction direction,
				   const struct svcrdma_transfer *transfer)
{
	struct svcrdma_account *account = &conn->rpc.accounts[direction];
	struct svcrdma_budget *budget;

	if (!account->needs_window || !svcrdma_budget_cost(transfer->bytes))
		return;
	budget = lock_budget(direction);
	svcrdma_share_note_transfer(account->share, transfer->bytes,
				    jiffies_to_nsecs(jiffies - transfer->began), budget->now);
	unlock_budget(direction);
}

/* Whether a Reply's @bytes exceed the client's congestion window, on a device that needs one. */
bool svcrdma_budgets_path_may_be_slow(struct svcrdma_conn *conn, u32 bytes)
{
	struct svcrdma_account *account = &conn->rpc.accounts[OUTBOUND];
	bool slow;

	if (!account->needs_window)
		return false;
	slow = bytes > svcrdma_share_window(account->share, lock_budget(OUTBOUND)->now);
	unlock_budget(OUTBOUND);
	return slow;
}

/*
 * A client that waits is normally served when it releases something. But what it holds on another
 * connection may never be released, so each tick looks at the waiting claims again.
 */
void svcrdma_budgets_tick(struct svcrdma_conn *conn)
{
	for (int direction = 0; direction < DIRECTION_COUNT; direction++)
		if (!list_empty(&conn->rpc.accounts[direction].claims) ||
		    atomic_read(&conn->rpc.kept_bytes[direction]))
			release_now(conn, direction, 0);
}

/* At teardown, this moves the connection's Calls that wait for a budget to @calls. */
void svcrdma_budgets_withdraw(struct svcrdma_conn *conn, struct list_head *calls)
{
	/* A connection that failed before its handshake was answered has no share. */
	if (!conn->rpc.accounts[INBOUND].share)
		return;
	spin_lock(&budget_lock);
	list_del(&conn->rpc.keeper_node);
	spin_unlock(&budget_lock);

	for (int direction = 0; direction < DIRECTION_COUNT; direction++) {
		struct svcrdma_account *account = &conn->rpc.accounts[direction];
		struct svcrdma_claim *claim;
		LIST_HEAD(claims);

		svcrdma_budget_withdraw(lock_budget(direction), account, &claims);
		give_back(conn, direction, 0);
		unlock_budget(direction);
		list_for_each_entry(claim, &claims, node)
			list_add_tail(&call_of(claim, direction)->node, calls);
	}
}
