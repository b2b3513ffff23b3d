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

	budget_init_client(client);
	spin_lock_init(&client->lock);
	INIT_LIST_HEAD(&client->copies);
}

static void connection_established(struct nfsrdma_conn *conn)
{
	listener_announce(to_connection(conn));
}

static void connection_failed(struct nfsrdma_conn *conn)
{
	struct connection *connection = to_connection(conn);

	listener_withdraw(connection);
	spin_lock(&connection->lock);
	if (connection->adopted)
		svc_xprt_deferred_close(&connection->xprt);
	spin_unlock(&connection->lock);
}

static void connection_look(struct nfsrdma_conn *conn)
{
	budget_look(to_connection(conn));
	deferral_look(to_connection(conn));
}

static void connection_trim(struct nfsrdma_conn *conn)
{
	page_store_trim(&to_connection(conn)->page_store);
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
	list_splice_init(&connection->ready, &unserved);
	list_splice_init(&connection->admitted, &unserved);
	list_splice_init(&connection->restarted, &unserved);
	list_splice_init(&connection->discarded, &unserved);
	list_splice_init(&connection->following, &unserved);
	spin_unlock(&connection->lock);

	list_for_each_entry_safe(call, next, &unserved, node)
		call_put(call);
	page_store_close(&connection->page_store);
}

static void connection_free(struct nfsrdma_conn *conn)
{
	kfree(to_connection(conn));
}

static const struct nfsrdma_conn_ops conn_ops = {
	.owner = THIS_MODULE,
	.role = NFSRDMA_SERVER,
	.host_size = sizeof(struct client),
	.init_host = init_client,
	.established = connection_established,
	.failed = connection_failed,
	.receive = call_receive,
	.look = connection_look,
	.trim = connection_trim,
	.release = connection_release,
	.free = connection_free,
};

/* The credits bound both lists, and teardown frees what stays on them. */
static void resume_calls(struct work_struct *work)
{
	struct connection *connection = container_of(work, struct connection, resume_work);
	struct call *call, *next;
	LIST_HEAD(restarted);

	if (!nfsrdma_conn_enter(&connection->conn))
		return;
	spin_lock(&connection->lock);
	list_splice_init(&connection->restarted, &restarted);
	spin_unlock(&connection->lock);

	pull_admitted(connection);
	list_for_each_entry_safe(call, next, &restarted, node)
		call_start(call);
	nfsrdma_conn_leave(&connection->conn);
}

/* Takes @call on from a context that cannot sleep. @list is ->admitted or ->restarted. */
void connection_resume(struct call *call, struct list_head *list)
{
	struct connection *connection = call->connection;

	spin_lock(&connection->lock);
	list_add_tail(&call->node, list);
	spin_unlock(&connection->lock);
	queue_work(server_workqueue, &connection->resume_work);
}

/* The caller must go on to nfsrdma_conn_accept(). */
struct connection *connection_create(struct net *net)
{
	struct connection *connection = kzalloc(sizeof(*connection), GFP_KERNEL);
	struct nfsrdma_tunables tunables = server_tunables();
	struct nfsrdma_conn *conn;

	if (!connection)
		return NULL;
	connection->bulk_limit = READ_ONCE(server_bulk_kb) * SZ_1K;
	spin_lock_init(&connection->lock);
	INIT_LIST_HEAD(&connection->ready);
	INIT_LIST_HEAD(&connection->admitted);
	INIT_LIST_HEAD(&connection->restarted);
	INIT_LIST_HEAD(&connection->discarded);
	INIT_LIST_HEAD(&connection->following);
	INIT_WORK(&connection->resume_work, resume_calls);
	budget_init_connection(connection);

	conn = &connection->conn;
	nfsrdma_conn_init(conn, &conn_ops, net, &tunables);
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

	svc_xprt_init(listener->xpt_net, &connection_class, xprt, listener->xpt_server);
	set_bit(XPT_CONG_CTRL, &xprt->xpt_flags);
	set_bit(XPT_CACHE_AUTH, &xprt->xpt_flags);
	svc_xprt_set_local(xprt, local, svc_addr_len(local));
	connection->reserved_port = rpc_get_port(remote) < PROT_SOCK;
	/* The reply cache compares ports, and a client comes back from a new one. */
	rpc_set_port(remote, 0);
	svc_xprt_set_remote(xprt, remote, svc_addr_len(remote));

	spin_lock(&connection->lock);
	connection->adopted = true;
	if (!list_empty(&connection->ready))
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

/* Hands a whole call to nfsd. */
void connection_offer(struct call *call)
{
	struct connection *connection = call->connection;

	spin_lock(&connection->lock);
	list_add_tail(&call->node, &connection->ready);
	if (connection->adopted && !test_and_set_bit(XPT_DATA, &connection->xprt.xpt_flags))
		svc_xprt_enqueue(&connection->xprt);
	spin_unlock(&connection->lock);
}

struct call *connection_next_call(struct connection *connection)
{
	struct call *call;

	spin_lock(&connection->lock);
	call = list_first_entry_or_null(&connection->ready, struct call, node);
	if (call)
		list_del(&call->node);
	if (list_empty(&connection->ready))
		clear_bit(XPT_DATA, &connection->xprt.xpt_flags);
	spin_unlock(&connection->lock);
	return call;
}
