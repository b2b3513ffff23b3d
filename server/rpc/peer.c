// SPDX-License-Identifier: GPL-2.0
/*
 * Tracks which Calls of each client address nfsd is running, over all of the client's connections.
 *
 * A client that reconnects or changes paths resends its Calls. nfsd would drop the copy of a Call
 * that it is still running, and send the original's Reply to the dead connection. So the copy is
 * held here, without a thread, until the original ends. It then gets the kept Reply, or the one in
 * nfsd's duplicate reply cache.
 *
 * The order of the Calls also tells where the client's next one will come, and how soon. With
 * nconnect, a client deals its Calls out to its connections in turn.
 *
 * The peer's record in /proc/net/nfsrdma shows those Calls, and the traffic of all its connections,
 * past and present. It is listed while the peer has a connection or a running Call.
 */
#include <nfsrdma/poll.h>

#include "call.h"

/* This lock guards each peer's listed_in. */
static DEFINE_MUTEX(listing_lock);

static const enum nfsrdma_counter counters[SVCRDMA_PEER_COUNTERS] = {
	NFSRDMA_CALLS, NFSRDMA_LATENCY_US, NFSRDMA_SENT_BYTES, NFSRDMA_RECEIVED_BYTES,
};

/* A number of Calls, and the age in seconds of the oldest. */
struct tally {
	u32 count;
	u32 oldest;
};

static void tally_call(struct tally *tally, ktime_t since)
{
	u32 seconds = ktime_divns(ktime_sub(ktime_get(), since), NSEC_PER_SEC);

	tally->count++;
	tally->oldest = max(tally->oldest, seconds);
}

static void tally_queue(struct tally *tally, const struct list_head *calls)
{
	const struct svcrdma_call *call;

	list_for_each_entry(call, calls, node)
		tally_call(tally, call->arrived);
}

static void show_calls(struct seq_file *file, struct svcrdma_peer_rpc *rpc)
{
	struct tally running = {}, queued = {};
	struct svcrdma_conn *conn;
	struct svcrdma_call *call;
	int bucket;

	hash_for_each(rpc->running, bucket, call, running)
		tally_call(&running, call->dispatched);
	tally_queue(&queued, &rpc->copies);
	list_for_each_entry(conn, &rpc->conns, rpc.peer_node) {
		spin_lock_bh(&conn->transport->rpc.ready_lock);
		tally_queue(&queued, &conn->rpc.ready.calls);
		spin_unlock_bh(&conn->transport->rpc.ready_lock);
	}
	nfsrdma_show(file, NFSRDMA_KEY_RUNNING, "%u", running.count);
	nfsrdma_show(file, NFSRDMA_KEY_OLDEST_RUNNING, "%u", running.oldest);
	nfsrdma_show(file, NFSRDMA_KEY_QUEUED, "%u", queued.count);
	nfsrdma_show(file, NFSRDMA_KEY_OLDEST_QUEUED, "%u", queued.oldest);
}

static void show_peer(struct seq_file *file, struct nfsrdma_record *record)
{
	struct svcrdma_peer *peer = container_of(record, struct svcrdma_peer, rpc.record);
	u64 sums[SVCRDMA_PEER_COUNTERS];
	struct svcrdma_conn *conn;
	u32 established = 0, paths_down = 0;

	spin_lock(&peer->rpc.lock);
	memcpy(sums, peer->rpc.counts, sizeof(sums));
	list_for_each_entry(conn, &peer->rpc.conns, rpc.peer_node) {
		established += nfsrdma_conn_state(&conn->core) == NFSRDMA_STATE_ESTABLISHED;
		paths_down = max(paths_down, READ_ONCE(conn->transport->accept.paths_down));
		for (int i = 0; i < SVCRDMA_PEER_COUNTERS; i++)
			sums[i] += atomic64_read(&conn->core.counters[counters[i]]);
	}
	nfsrdma_show(file, NFSRDMA_KEY_CLIENT, "%pISc", &peer->host.address);
	nfsrdma_show(file, NFSRDMA_KEY_CONNECTIONS, "%u", established);
	nfsrdma_show(file, NFSRDMA_KEY_PATHS_DOWN, "%u", paths_down);
	for (int i = 0; i < SVCRDMA_PEER_COUNTERS; i++)
		nfsrdma_show(file, NFSRDMA_KEY_SENDS + counters[i], "%llu", sums[i]);
	show_calls(file, &peer->rpc);
	spin_unlock(&peer->rpc.lock);
}

void svcrdma_peer_init(struct nfsrdma_host *host)
{
	struct svcrdma_peer_rpc *rpc = &to_peer(host)->rpc;

	for (int direction = 0; direction < DIRECTION_COUNT; direction++)
		svcrdma_share_init(&rpc->shares[direction]);
	INIT_LIST_HEAD(&rpc->keepers);
	spin_lock_init(&rpc->lock);
	INIT_LIST_HEAD(&rpc->copies);
	INIT_LIST_HEAD(&rpc->conns);
	rpc->record.type = NFSRDMA_RECORD_CLIENT;
	rpc->record.show = show_peer;
}

/*
 * Adds a connection to its peer, before the handshake. Without memory for the peer's record, the
 * peer is served but not shown in /proc.
 */
void svcrdma_peer_add_conn(struct svcrdma_conn *conn)
{
	struct svcrdma_peer_rpc *rpc = &conn->peer->rpc;

	mutex_lock(&listing_lock);
	if (!rpc->listed_in && !nfsrdma_status_add(conn->core.net, &rpc->record))
		rpc->listed_in = conn->core.net;
	spin_lock(&rpc->lock);
	list_add_tail(&conn->rpc.peer_node, &rpc->conns);
	spin_unlock(&rpc->lock);
	mutex_unlock(&listing_lock);
}

/*
 * Removes the peer's record from /proc if it has no connection and no running Call left. The
 * caller's connection or svc_xprt still holds the network namespace. This may sleep.
 */
static void unlist_if_idle(struct svcrdma_peer_rpc *rpc)
{
	bool idle;

	mutex_lock(&listing_lock);
	spin_lock(&rpc->lock);
	idle = list_empty(&rpc->conns) && !rpc->running_count;
	spin_unlock(&rpc->lock);
	if (idle && rpc->listed_in) {
		nfsrdma_status_remove(rpc->listed_in, &rpc->record);
		rpc->listed_in = NULL;
	}
	mutex_unlock(&listing_lock);
}

/* This comes at teardown, after the connection's waiting Calls have been freed. */
void svcrdma_peer_remove_conn(struct svcrdma_conn *conn)
{
	struct svcrdma_peer_rpc *rpc = &conn->peer->rpc;
	struct svcrdma_conn *other;

	spin_lock(&rpc->lock);
	list_for_each_entry(other, &rpc->conns, rpc.peer_node)
		if (other->rpc.successor == conn)
			other->rpc.successor = NULL;
	if (rpc->latest == conn)
		rpc->latest = NULL;
	for (int i = 0; i < SVCRDMA_PEER_COUNTERS; i++)
		rpc->counts[i] += atomic64_read(&conn->core.counters[counters[i]]);
	list_del(&conn->rpc.peer_node);
	spin_unlock(&rpc->lock);
	unlist_if_idle(rpc);
}

static bool is_copy(const struct svcrdma_call *call, const struct svcrdma_call *original)
{
	return call->header.xid == original->header.xid &&
	       call_length(call) == call_length(original);
}

static bool has_original(struct svcrdma_peer_rpc *rpc, const struct svcrdma_call *call)
{
	struct svcrdma_call *other;

	lockdep_assert_held(&rpc->lock);
	hash_for_each_possible(rpc->running, other, running, call->header.xid)
		if (is_copy(call, other))
			return true;
	return false;
}

static void note_order(struct svcrdma_peer_rpc *rpc, const struct svcrdma_call *call)
{
	if (rpc->latest)
		rpc->latest->rpc.successor = call->conn;
	rpc->latest = call->conn;
	if (!rpc->running_count)
		nfsrdma_busy_poll_note(&call->conn->core, rpc->idle_since, call->arrived,
				       READ_ONCE(svcrdma_settings.poll_us));
}

/*
 * In an nfsd thread, this moves @call to CALL_RUNNING. It returns false instead if @call is the
 * copy of a running Call. It also returns false if the connection has failed, because the client
 * may have resent the Call elsewhere, and that copy and newer Calls may have run already.
 */
bool svcrdma_peer_begin_call(struct svcrdma_call *call)
{
	struct svcrdma_peer_rpc *rpc = &call->conn->peer->rpc;
	bool first;

	call->dispatched = ktime_get();
	spin_lock(&rpc->lock);
	first = !nfsrdma_conn_failed(&call->conn->core) && !has_original(rpc, call);
	if (first) {
		svcrdma_call_move(call, CALL_RUNNING);
		note_order(rpc, call);
		hash_add(rpc->running, &call->running, call->header.xid);
		rpc->running_count++;
	}
	spin_unlock(&rpc->lock);
	return first;
}

/*
 * Takes the retransmission of a running Call, and restarts it when the original ends. The caller
 * has entered the connection.
 */
void svcrdma_peer_hold_copy(struct svcrdma_call *call)
{
	struct svcrdma_peer_rpc *rpc = &call->conn->peer->rpc;

	spin_lock(&rpc->lock);
	if (has_original(rpc, call)) {
		svcrdma_call_move(call, CALL_AWAITS_ORIGINAL);
		list_add_tail(&call->node, &rpc->copies);
	} else {
		svcrdma_waiting_resume(call, CALL_RESTARTING);
	}
	spin_unlock(&rpc->lock);
}

/*
 * Returns a reference to the connection that should bring the client's next Call, now that nfsd has
 * answered its last one, which came on @conn. Returns NULL if none is known.
 */
static struct svcrdma_conn *expect_next(struct svcrdma_peer_rpc *rpc, struct svcrdma_conn *conn)
{
	/* A connection that has failed may have left the list, and its successor may be gone. */
	struct svcrdma_conn *next = nfsrdma_conn_failed(&conn->core) ? NULL : conn->rpc.successor;

	rpc->idle_since = ktime_get();
	if (next)
		nfsrdma_conn_get(&next->core);
	return next;
}

/*
 * Notes that nfsd has finished @call, and restarts any retransmissions that waited for it. If it
 * was @answered, and was the client's only one, this returns as expect_next() does. It may sleep.
 */
static struct svcrdma_conn *end_call(struct svcrdma_call *call, bool answered)
{
	struct svcrdma_peer_rpc *rpc = &call->conn->peer->rpc;
	struct svcrdma_conn *expected = NULL;
	struct svcrdma_call *copy, *next;

	spin_lock(&rpc->lock);
	hash_del(&call->running);
	list_for_each_entry_safe(copy, next, &rpc->copies, node) {
		if (is_copy(copy, call)) {
			list_del(&copy->node);
			svcrdma_waiting_resume(copy, CALL_RESTARTING);
		}
	}
	if (!--rpc->running_count && answered)
		expected = expect_next(rpc, call->conn);
	spin_unlock(&rpc->lock);
	if (unlikely(nfsrdma_conn_failed(&call->conn->core)))
		unlist_if_idle(rpc);
	return expected;
}

/* Ends a Call that is given up or starts again, if nfsd was running it. It may sleep. */
void svcrdma_peer_end_call(struct svcrdma_call *call)
{
	if (!hlist_unhashed_lockless(&call->running))
		end_call(call, false);
}

/* Ends a Call that nfsd has answered. Returns as expect_next() does, or NULL. It may sleep. */
struct svcrdma_conn *svcrdma_peer_end_answered(struct svcrdma_call *call)
{
	return end_call(call, true);
}

/*
 * At teardown, this moves the connection's retransmissions that wait for their originals to @calls.
 */
void svcrdma_peer_withdraw(struct svcrdma_conn *conn, struct list_head *calls)
{
	struct svcrdma_peer_rpc *rpc = &conn->peer->rpc;
	struct svcrdma_call *copy, *next;

	spin_lock(&rpc->lock);
	list_for_each_entry_safe(copy, next, &rpc->copies, node)
		if (copy->conn == conn)
			list_move(&copy->node, calls);
	spin_unlock(&rpc->lock);
}
