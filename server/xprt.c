// SPDX-License-Identifier: GPL-2.0
/*
 * Joins a core connection to its svc_xprt. Either may end first: the device is let go
 * without waiting for nfsd, which can keep the svc_xprt for as long as it likes.
 */
#include <linux/module.h>
#include <linux/sunrpc/addr.h>
#include <net/sock.h>

#include "server.h"

static void init_client(struct nfsrdma_host *host)
{
	struct client *client = container_of(host, struct client, host);

	for (int direction = 0; direction < DIRECTION_COUNT; direction++) {
		INIT_LIST_HEAD(&client->shares[direction].queues);
		INIT_LIST_HEAD(&client->shares[direction].node);
	}
	spin_lock_init(&client->lock);
	INIT_LIST_HEAD(&client->copies);
}

static void connection_failed(struct nfsrdma_conn *conn)
{
	struct connection *connection = to_connection(conn);

	backlog_failed(connection);
	spin_lock(&connection->lock);
	if (connection->adopted)
		svc_xprt_deferred_close(&connection->xprt);
	spin_unlock(&connection->lock);
}

static void connection_tick(struct nfsrdma_conn *conn)
{
	budget_tick(to_connection(conn));
	deferral_tick(to_connection(conn));
}

static void connection_retry(struct nfsrdma_conn *conn)
{
	queue_retry(to_connection(conn));
}

static void connection_trim(struct nfsrdma_conn *conn)
{
	page_store_trim(&to_connection(conn)->page_store);
}

/* A client that leaves with nothing in progress has only unmounted. */
static void connection_report(struct nfsrdma_conn *conn, const struct nfsrdma_ending *ending)
{
	enum nfsrdma_reason reason = ending->cause.reason;

	if (reason != NFSRDMA_CLOSED && (reason != NFSRDMA_PEER_CLOSED || ending->unanswered))
		nfsrdma_log_cause(ending->established ? "lost the connection from" :
				  "cannot take a connection from", &conn->peer, ending->cause);
}

static void connection_release(struct nfsrdma_conn *conn)
{
	struct connection *connection = to_connection(conn);
	struct call *call, *next;
	LIST_HEAD(unserved);

	/* After these, no other connection hands this one a call. */
	if (conn->host) {
		budget_withdraw(connection, &unserved);
		duplicates_withdraw(connection, &unserved);
	}
	cancel_work_sync(&connection->resume_work);

	spin_lock(&connection->lock);
	for (int list = 0; list < CALL_LIST_COUNT; list++)
		list_splice_init(&connection->lists[list], &unserved);
	spin_unlock(&connection->lock);

	list_for_each_entry_safe(call, next, &unserved, node)
		call_put(call);
	write_chunks_drop_late(connection);
	page_store_close(&connection->page_store);
}

static void connection_free(struct nfsrdma_conn *conn)
{
	kfree(to_connection(conn));
}

static const struct nfsrdma_conn_ops conn_ops = {
	.owner = THIS_MODULE,
	.role = NFSRDMA_SERVER,
	.gfp = SERVER_GFP,
	.host_size = sizeof(struct client),
	.init_host = init_client,
	.established = backlog_established,
	.failed = connection_failed,
	.receive = recv_message,
	.tick = connection_tick,
	.retry = connection_retry,
	.trim = connection_trim,
	.report = connection_report,
	.release = connection_release,
	.free = connection_free,
};

/* Returns NULL without memory. Otherwise the caller must go on to nfsrdma_accept(). */
struct connection *connection_create(struct net *net)
{
	struct nfsrdma_conn_attr attr = { .net = net, .tunables = server_tunables() };
	struct connection *connection = kzalloc(sizeof(*connection), GFP_KERNEL);
	struct nfsrdma_conn *conn;

	if (!connection || nfsrdma_conn_init(&connection->conn, &conn_ops, &attr)) {
		kfree(connection);
		return NULL;
	}
	conn = &connection->conn;
	connection->bulk_limit = READ_ONCE(server_bulk_kb) * SZ_1K;
	spin_lock_init(&connection->lock);
	for (int list = 0; list < CALL_LIST_COUNT; list++)
		INIT_LIST_HEAD(&connection->lists[list]);
	INIT_LIST_HEAD(&connection->late_replies);
	INIT_WORK(&connection->resume_work, recv_resume_work);
	for (int direction = 0; direction < DIRECTION_COUNT; direction++) {
		INIT_LIST_HEAD(&connection->queues[direction].calls);
		INIT_LIST_HEAD(&connection->queues[direction].node);
	}
	nfsrdma_pool_init(&connection->calls, conn, &call_type);
	nfsrdma_pool_init(&connection->transfers, conn, &transfer_type);
	nfsrdma_pool_init(&connection->batches, conn, &batch_type);
	page_store_open(&connection->page_store, conn, PFN_UP(connection->bulk_limit));
	return connection;
}

/* In an nfsd thread. The svc_xprt takes over the listener's reference. */
void connection_adopt(struct connection *connection, struct svc_xprt *listener)
{
	struct sockaddr_storage peer = connection->conn.peer;
	struct sockaddr *local = (struct sockaddr *)&connection->conn.local;
	struct sockaddr *remote = (struct sockaddr *)&peer;
	struct svc_xprt *xprt = &connection->xprt;

	svc_xprt_init(listener->xpt_net, listener->xpt_class, xprt, listener->xpt_server);
	set_bit(XPT_CONG_CTRL, &xprt->xpt_flags);
	set_bit(XPT_CACHE_AUTH, &xprt->xpt_flags);
	svc_xprt_set_local(xprt, local, svc_addr_len(local));
	connection->reserved_port = rpc_get_port(remote) < PROT_SOCK;
	/* The duplicate reply cache (DRC) compares ports, and a client returns from a new one. */
	rpc_set_port(remote, 0);
	svc_xprt_set_remote(xprt, remote, svc_addr_len(remote));

	spin_lock(&connection->lock);
	connection->adopted = true;
	if (!list_empty(&connection->lists[CALLS_READY]))
		set_bit(XPT_DATA, &xprt->xpt_flags);
	if (nfsrdma_conn_failed(&connection->conn))
		set_bit(XPT_CLOSE, &xprt->xpt_flags);
	spin_unlock(&connection->lock);
}

void connection_detach(struct svc_xprt *xprt)
{
	struct connection *connection = xprt_connection(xprt);

	spin_lock(&connection->lock);
	connection->adopted = false;
	spin_unlock(&connection->lock);
	nfsrdma_conn_fail(&connection->conn, NFSRDMA_CLOSED);
}
