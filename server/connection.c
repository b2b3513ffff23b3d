// SPDX-License-Identifier: GPL-2.0
/* A connection: its creation, and what the core tells it. See struct nfsrdma_conn_ops. */
#include <linux/module.h>

#include "server.h"

static void connection_introduce(struct nfsrdma_conn *conn, struct nfsrdma_join *join)
{
	*join = to_connection(conn)->answer;
}

static void connection_established(struct nfsrdma_conn *conn)
{
	struct transport *transport = to_connection(conn)->transport;

	WRITE_ONCE(transport->callback_size, conn->params.callback_size);
	spin_lock(&transports_lock);
	if (transport->group)
		transport->group->established = true;
	backlog_offer(transport);
	spin_unlock(&transports_lock);
}

static void connection_failed(struct nfsrdma_conn *conn)
{
	transport_leave(to_connection(conn)->transport, to_connection(conn));
}

static bool connection_wake(struct nfsrdma_conn *conn)
{
	return queue_for_poll(to_connection(conn));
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
	kept_replies_trim(to_connection(conn));
}

static void connection_show(struct seq_file *file, struct nfsrdma_conn *conn)
{
	nfsrdma_show(file, NFSRDMA_KEY_CLIENT, "%pISc",
		     &to_connection(conn)->transport->origin.client);
}

/* A client that leaves with nothing in progress has only unmounted, or needs fewer connections. */
static void connection_report(struct nfsrdma_conn *conn, const struct nfsrdma_ending *ending)
{
	enum nfsrdma_reason reason = ending->cause.reason;
	bool left = reason == NFSRDMA_PEER_CLOSED || reason == NFSRDMA_PEER_LEFT_PATH;

	if (reason != NFSRDMA_CLOSED && (!left || ending->unanswered))
		nfsrdma_log_cause(ending->established ? "lost the connection from" :
				  "cannot take a connection from", &conn->peer, ending->cause);
}

static void connection_release(struct nfsrdma_conn *conn)
{
	struct connection *connection = to_connection(conn);
	struct call *call, *next;
	LIST_HEAD(unserved);

	/* After these, no other connection hands this one a call. */
	if (conn->host)
		budget_withdraw(connection, &unserved);
	if (connection->client)
		duplicates_withdraw(connection, &unserved);
	cancel_work_sync(&connection->resume_work);
	queue_withdraw(connection, &unserved);

	spin_lock(&connection->lock);
	for (int list = 0; list < CALL_LIST_COUNT; list++)
		list_splice_init(&connection->lists[list], &unserved);
	spin_unlock(&connection->lock);

	list_for_each_entry_safe(call, next, &unserved, node)
		call_put(call);
	write_chunks_drop_late(connection);
	page_store_close(&connection->page_store);
	backchannel_fail_over(connection);
	if (connection->client)
		client_leave(connection);
}

static void connection_free(struct nfsrdma_conn *conn)
{
	struct connection *connection = to_connection(conn);

	nfsrdma_host_put(connection->client ? &connection->client->host : NULL);
	transport_put(connection->transport);
	kfree_sensitive(connection);
}

static const struct nfsrdma_conn_ops conn_ops = {
	.owner = THIS_MODULE,
	.role = NFSRDMA_SERVER,
	.gfp = SERVER_GFP,
	.host_size = sizeof(struct client),
	.init_host = client_init,
	.introduce = connection_introduce,
	.established = connection_established,
	.failed = connection_failed,
	.wake = connection_wake,
	.polled = recv_polled,
	.receive = recv_message,
	.tick = connection_tick,
	.retry = connection_retry,
	.trim = connection_trim,
	.show = connection_show,
	.report = connection_report,
	.release = connection_release,
	.free = connection_free,
};

/* Returns NULL without memory. Otherwise the caller must go on to nfsrdma_accept(). */
static struct connection *connection_create(struct net *net, u8 traffic_class)
{
	struct nfsrdma_conn_attr attr = {
		.net = net, .tunables = server_tunables(), .traffic_class = traffic_class,
	};
	struct connection *connection = kzalloc(sizeof(*connection), GFP_KERNEL);
	struct nfsrdma_conn *conn;

	if (!connection || nfsrdma_conn_init(&connection->conn, &conn_ops, &attr)) {
		kfree(connection);
		return NULL;
	}
	conn = &connection->conn;
	connection->bulk_limit = READ_ONCE(server_bulk_kb) * SZ_1K;
	INIT_LIST_HEAD(&connection->member);
	INIT_LIST_HEAD(&connection->ready_calls);
	INIT_LIST_HEAD(&connection->ready_node);
	spin_lock_init(&connection->lock);
	for (int list = 0; list < CALL_LIST_COUNT; list++)
		INIT_LIST_HEAD(&connection->lists[list]);
	INIT_LIST_HEAD(&connection->late_replies);
	INIT_LIST_HEAD(&connection->written);
	INIT_LIST_HEAD(&connection->kept_unposted);
	INIT_LIST_HEAD(&connection->kept_posted);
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

/* In a listener's event handler. Unless it fails, the connection takes @id and the admission. */
int connection_accept(struct net *net, const struct admission *admission, struct rdma_cm_id *id,
		      const struct rdma_cm_event *request)
{
	struct connection *connection = connection_create(net, admission->traffic_class);
	struct nfsrdma_conn *conn;
	struct nfsrdma_host *host;

	if (!connection)
		return -ENOMEM;
	conn = &connection->conn;
	connection->transport = admission->transport;
	connection->answer = admission->answer;
	host = nfsrdma_host_get(conn, &admission->transport->origin.client);
	if (host) {
		connection->client = to_client(host);
		client_enter(connection);
	}

	/* The answer waits for this handler to return, so a failure here still forestalls it. */
	nfsrdma_accept(conn, id, request);
	if (!host)
		nfsrdma_conn_fail(conn, NFSRDMA_NO_MEMORY);
	transport_enter(connection);
	nfsrdma_conn_put(conn);
	return 0;
}
