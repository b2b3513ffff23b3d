// SPDX-License-Identifier: GPL-2.0
/*
 * Holds the copy of a Call back while nfsd has the original.
 *
 * A client that reconnects or changes paths resends its Calls. nfsd would drop the copy of one
 * that it is still running, and send the original's Reply to the dead connection. Held until then,
 * the copy ties up no thread, and gets that Reply from kept_replies.c or from nfsd's own cache.
 */
#include "server.h"

static bool is_copy(const struct call *call, const struct call *original)
{
	return call->header.xid == original->header.xid &&
	       call_length(call) == call_length(original);
}

static bool has_original(struct client *client, const struct call *call)
{
	struct call *other;

	lockdep_assert_held(&client->lock);
	hash_for_each_possible(client->running, other, running, call->header.xid)
		if (is_copy(call, other))
			return true;
	return false;
}

/* With the connection entered. Takes @call, a copy, and restarts it when its original ends. */
void duplicates_hold(struct call *call)
{
	struct client *client = call->connection->client;

	spin_lock(&client->lock);
	if (has_original(client, call))
		list_add_tail(&call->node, &client->copies);
	else
		queue_resume(call, CALLS_RESTARTED);
	spin_unlock(&client->lock);
}

/*
 * In an nfsd thread. Notes that nfsd has @call, or returns false if it is a copy. So it does if
 * the connection has failed, as its copy may have run already, and newer Calls after that.
 */
bool duplicates_enter(struct call *call)
{
	struct client *client = call->connection->client;
	bool first;

	spin_lock(&client->lock);
	first = !nfsrdma_conn_failed(&call->connection->conn) && !has_original(client, call);
	if (first) {
		call->dispatched = jiffies;
		hash_add(client->running, &call->running, call->header.xid);
	}
	spin_unlock(&client->lock);
	return first;
}

/* nfsd is done with @call, or never had it. May sleep. */
void duplicates_leave(struct call *call)
{
	struct client *client = call->connection->client;
	struct call *copy, *next;

	if (hlist_unhashed_lockless(&call->running))
		return;

	spin_lock(&client->lock);
	hash_del(&call->running);
	list_for_each_entry_safe(copy, next, &client->copies, node) {
		if (is_copy(copy, call)) {
			list_del(&copy->node);
			queue_resume(copy, CALLS_RESTARTED);
		}
	}
	spin_unlock(&client->lock);
	if (unlikely(nfsrdma_conn_failed(&call->connection->conn)))
		client_unlist_if_idle(client);
}

/* At teardown: moves the connection's held copies to @calls. */
void duplicates_withdraw(struct connection *connection, struct list_head *calls)
{
	struct client *client = connection->client;
	struct call *copy, *next;

	spin_lock(&client->lock);
	list_for_each_entry_safe(copy, next, &client->copies, node)
		if (copy->connection == connection)
			list_move(&copy->node, calls);
	spin_unlock(&client->lock);
}
