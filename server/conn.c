// SPDX-License-Identifier: GPL-2.0
/* Creates a server's connection, and passes what the core reports of it on to the folders. */
#include <linux/module.h>

#include "svcrdma.h"

/* The device and the client's host are known by now, and no Call can have arrived yet. */
static void conn_introduce(struct nfsrdma_conn *core, struct nfsrdma_join *join)
{
	svcrdma_budgets_open(to_conn(core));
	svcrdma_stats_add_conn(to_conn(core));
	*join = to_conn(core)->answer;
}

static void conn_established(struct nfsrdma_conn *core)
{
	struct svcrdma_xprt *transport = to_conn(core)->transport;

	WRITE_ONCE(transport->callback_size, core->params.callback_size);
	svcrdma_members_note_established(transport);
}

static void conn_failed(struct nfsrdma_conn *core)
{
	svcrdma_members_leave(to_conn(core)->transport, to_conn(core));
}

static void conn_trim(struct nfsrdma_conn *core)
{
	svcrdma_page_store_trim(&to_conn(core)->mem);
	svcrdma_kept_replies_trim(to_conn(core));
}

static void conn_show(struct seq_file *file, struct nfsrdma_conn *core)
{
	nfsrdma_show(file, NFSRDMA_KEY_CLIENT, "%pISc",
		     &to_conn(core)->transport->accept.identity.client);
}

/*
 * A client that disconnects with no Call in progress has only unmounted, or needs fewer
 * connections. That is not logged.
 */
static void conn_report(struct nfsrdma_conn *core, const struct nfsrdma_ending *ending)
{
	enum nfsrdma_reason reason = ending->cause.reason;
	bool left = reason == NFSRDMA_PEER_CLOSED || reason == NFSRDMA_PEER_LEFT_PATH;

	if (reason != NFSRDMA_CLOSED && (!left || ending->unanswered))
		nfsrdma_log_cause(ending->established ? "lost the connection from" :
				  "cannot take a connection from", &core->peer, ending->cause);
}

static void conn_release(struct nfsrdma_conn *core)
{
	struct svcrdma_conn *conn = to_conn(core);

	svcrdma_calls_release(conn);
	svcrdma_page_store_close(&conn->mem);
	svcrdma_backchannel_fail_over(conn);
	svcrdma_stats_remove_conn(conn);
	if (conn->peer)
		svcrdma_peer_remove_conn(conn);
}

static void conn_free(struct nfsrdma_conn *core)
{
	struct svcrdma_conn *conn = to_conn(core);

	nfsrdma_host_put(conn->peer ? &conn->peer->host : NULL);
	svcrdma_xprt_put(conn->transport);
	kfree_sensitive(conn);
}

static const struct nfsrdma_conn_ops conn_ops = {
	.owner = THIS_MODULE,
	.role = NFSRDMA_SERVER,
	.gfp = SVCRDMA_GFP,
	.host_size = sizeof(struct svcrdma_peer),
	.init_host = svcrdma_peer_init,
	.introduce = conn_introduce,
	.established = conn_established,
	.failed = conn_failed,
	.wake = svcrdma_queue_for_poll,
	.polled = svcrdma_calls_advance,
	.receive = svcrdma_receive,
	.tick = svcrdma_calls_tick,
	.retry = svcrdma_calls_retry,
	.trim = conn_trim,
	.show = conn_show,
	.report = conn_report,
	.release = conn_release,
	.free = conn_free,
};

/* Returns NULL without memory. Otherwise the caller must go on to nfsrdma_accept(). */
static struct svcrdma_conn *conn_create(struct net *net, u8 traffic_class)
{
	struct nfsrdma_conn_attr attr = {
		.net = net, .tunables = svcrdma_settings.tunables, .traffic_class = traffic_class,
	};
	u32 bulk_limit = READ_ONCE(svcrdma_settings.bulk_kb) * SZ_1K;
	struct svcrdma_conn *conn = kzalloc(sizeof(*conn), GFP_KERNEL);

	/* One sysctl sets the inline size of both directions. */
	attr.tunables.send_inline = attr.tunables.recv_inline;
	if (!conn || nfsrdma_conn_init(&conn->core, &conn_ops, &attr)) {
		kfree(conn);
		return NULL;
	}
	svcrdma_members_init_conn(conn);
	svcrdma_calls_init(conn, bulk_limit);
	svcrdma_transfers_init(conn);
	svcrdma_page_store_open(&conn->mem, &conn->core, PFN_UP(bulk_limit));
	return conn;
}

/*
 * This runs in a listener's event handler. Unless it fails, the new connection takes over @id, and
 * the place in a transport that @admission has reserved.
 */
int svcrdma_conn_accept(struct net *net, const struct svcrdma_admission *admission,
			struct rdma_cm_id *id, const struct rdma_cm_event *request)
{
	struct svcrdma_conn *conn = conn_create(net, admission->traffic_class);
	struct nfsrdma_host *host;

	if (!conn)
		return -ENOMEM;
	conn->transport = admission->transport;
	conn->answer = admission->answer;
	host = nfsrdma_host_get(&conn->core, &conn->transport->accept.identity.client);
	if (host) {
		conn->peer = to_peer(host);
		svcrdma_peer_add_conn(conn);
	}

	/* The core answers only after this handler returns, so a failure here comes in time. */
	nfsrdma_accept(&conn->core, id, request);
	if (!host)
		nfsrdma_conn_fail(&conn->core, NFSRDMA_NO_MEMORY);
	svcrdma_members_enter(conn);
	nfsrdma_conn_put(&conn->core);
	return 0;
}
