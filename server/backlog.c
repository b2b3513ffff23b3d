// SPDX-License-Identifier: GPL-2.0
/* Holds each new connection of a listener, until an nfsd thread adopts it or it fails. */
#include "server.h"

/* One for all, as a connection must take it to learn whether it still has a listener. */
DEFINE_SPINLOCK(backlog_lock);

/* Takes over the caller's reference. */
void backlog_add(struct listener *listener, struct connection *connection)
{
	spin_lock(&backlog_lock);
	connection->listener = listener;
	list_add_tail(&connection->backlog_node, &listener->accepting);
	listener->backlog++;
	spin_unlock(&backlog_lock);
}

static void leave_backlog(struct connection *connection)
{
	lockdep_assert_held(&backlog_lock);
	list_del(&connection->backlog_node);
	connection->listener->backlog--;
	connection->listener = NULL;
}

void backlog_established(struct nfsrdma_conn *conn)
{
	struct connection *connection = to_connection(conn);
	struct listener *listener;

	spin_lock(&backlog_lock);
	listener = connection->listener;
	if (listener) {
		list_move_tail(&connection->backlog_node, &listener->established);
		set_bit(XPT_CONN, &listener->xprt.xpt_flags);
		svc_xprt_enqueue(&listener->xprt);
	}
	spin_unlock(&backlog_lock);
}

/* The connection's teardown still holds a reference, so this is not the last. */
void backlog_failed(struct connection *connection)
{
	spin_lock(&backlog_lock);
	if (connection->listener) {
		leave_backlog(connection);
		nfsrdma_conn_put(&connection->conn);
	}
	spin_unlock(&backlog_lock);
}

/* Returns the oldest established connection, with its reference, or NULL. */
struct connection *backlog_take(struct listener *listener)
{
	struct connection *connection;

	spin_lock(&backlog_lock);
	connection = list_first_entry_or_null(&listener->established, struct connection,
					      backlog_node);
	if (connection)
		leave_backlog(connection);
	if (list_empty(&listener->established))
		clear_bit(XPT_CONN, &listener->xprt.xpt_flags);
	spin_unlock(&backlog_lock);
	return connection;
}

/* Ends the connections that nfsd never saw. Each one's teardown, which needs the lock, pins it. */
void backlog_close(struct listener *listener)
{
	struct connection *connection, *next;

	spin_lock(&backlog_lock);
	list_splice_init(&listener->accepting, &listener->established);
	list_for_each_entry_safe(connection, next, &listener->established, backlog_node) {
		leave_backlog(connection);
		nfsrdma_conn_fail(&connection->conn, NFSRDMA_CLOSED);
		nfsrdma_conn_put(&connection->conn);
	}
	spin_unlock(&backlog_lock);
}
