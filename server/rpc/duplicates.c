// SPDX-License-Identifier: GPL-2.0
/*
 * Holds the copy of a Call back while nfsd has the original.
 *
 * A client that reconnects or changes paths resends its Calls. nfsd would drop the copy of one
 * that it is still running, and send the original's Reply to the dead connection. Held until then,
 * the copy ties up no thread, and gets that Reply from kept_replies.c or from nfsd's own cache.
 */
#include "svcrdma.h"

static bool is_copy(const struct svcrdma_call *call, const struct svcrdma_call *original)
{
	return call->header.xid == original->header.xid &&
	       call_length(call) == call_length(original);
}

static bool has_original(struct svcrdma_peer *peer, const struct svcrdma_call *call)
{
	struct svcrdma_call *other;

	lockdep_assert_held(&peer->lock);
	hash_for_each_possible(peer->running, other, running, call->header.xid)
		if (is_copy(call, other))
			return true;
	return false;
}

/* With the connection entered. Takes @call, a copy, and restarts it when its original ends. */
void svcrdma_duplicates_hold(struct svcrdma_call *call)
{
	struct svcrdma_peer *peer = call->conn->peer;

	spin_lock(&peer->lock);
	if (has_original(peer, call))
		list_add_tail(&call->node, &peer->copies);
	else
		svcrdma_queue_resume(call, CALLS_RESTARTED);
	spin_unlock(&peer->lock);
}

/*
 * In an nfsd thread. Notes that nfsd has @call, or returns false if it is a copy. So it does if
 * the connection has failed, as its copy may have run already, and newer Calls after that.
 */
bool svcrdma_duplicates_enter(struct svcrdma_call *call)
{
	struct svcrdma_peer *peer = call->conn->peer;
	bool first;

	spin_lock(&peer->lock);
	first = !nfsrdma_conn_failed(&call->conn->core) && !has_original(peer, call);
	if (first) {
		call->dispatched = jiffies;
		hash_add(peer->running, &call->running, call->header.xid);
	}
	spin_unlock(&peer->lock);
	return first;
}

/* nfsd is done with @call, or never had it. May sleep. */
void svcrdma_duplicates_leave(struct svcrdma_call *call)
{
	struct svcrdma_peer *peer = call->conn->peer;
	struct svcrdma_call *copy, *next;

	if (hlist_unhashed_lockless(&call->running))
		return;

	spin_lock(&peer->lock);
	hash_del(&call->running);
	list_for_each_entry_safe(copy, next, &peer->copies, node) {
		if (is_copy(copy, call)) {
			list_del(&copy->node);
			svcrdma_queue_resume(copy, CALLS_RESTARTED);
		}
	}
	spin_unlock(&peer->lock);
	if (unlikely(nfsrdma_conn_failed(&call->conn->core)))
		svcrdma_peer_unlist_if_idle(peer);
}

/* At teardown: moves the connection's held copies to @calls. */
void svcrdma_duplicates_withdraw(struct svcrdma_conn *conn, struct list_head *calls)
{
	struct svcrdma_peer *peer = conn->peer;
	struct svcrdma_call *copy, *next;

	spin_lock(&peer->lock);
	list_for_each_entry_safe(copy, next, &peer->copies, node)
		if (copy->conn == conn)
			list_move(&copy->node, calls);
	spin_unlock(&peer->lock);
}
