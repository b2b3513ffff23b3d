// SPDX-License-Identifier: GPL-2.0
/* A connection: its creation, and what the core tells it. See struct nfsrdma_conn_ops. */
#include <linux/module.h>

#include "svcrdma.h"

static void conn_introduce(struct nfsrdma_conn *core, struct nfsrdma_join *join)
{
	*join = to_conn(core)->answer;
}

static void conn_established(struct nfsrdma_conn *core)
{
	struct svcrdma_xprt *transport = to_conn(core)->transport;

	WRITE_ONCE(transport->callback_size, core->params.callback_size);
	spin_lock(&svcrdma_accept_lock);
	if (transport->trunk)
		transport->trunk->established = true;
	svcrdma_backlog_offer(transport);
	spin_unlock(&svcrdma_accept_lock);
}

static void conn_failed(struct nfsrdma_conn *core)
{
	svcrdma_members_leave(to_conn(core)->transport, to_conn(core));
}

static bool conn_wake(struct nfsrdma_conn *core)
{
	return svcrdma_queue_for_poll(to_conn(core));
}

static void conn_tick(struct nfsrdma_conn *core)
{
	svcrdma_budget_tick(to_conn(core));
	svcrdma_deferral_tick(to_conn(core));
}

static void conn_retry(struct nfsrdma_conn *core)
{
	svcrdma_queue_retry(to_conn(core));
}

static void conn_trim(struct nfsrdma_conn *core)
{
	svcrdma_page_store_trim(&to_conn(core)->page_store);
	svcrdma_kept_replies_trim(to_conn(core));
}

static void conn_show(struct seq_file *file, struct nfsrdma_conn *core)
{
	nfsrdma_show(file, NFSRDMA_KEY_CLIENT, "%pISc",
		     &to_conn(core)->transport->identity.client);
}

/* A client that leaves with nothing in progress has only unmounted, or needs fewer connections. */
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
	struct svcrdma_call *call, *next;
	LIST_HEAD(unserved);

	/* After these, no other connection hands this one a call. */
	if (core->host)
		svcrdma_budget_withdraw(conn, &unserved);
	if (conn->peer)
		svcrdma_duplicates_withdraw(conn, &unserved);
	cancel_work_sync(&conn->resume_work);
	svcrdma_queue_withdraw(conn, &unserved);

	spin_lock(&conn->lock);
	for (int list = 0; list < CALL_LIST_COUNT; list++)
		list_splice_init(&conn->lists[list], &unserved);
	spin_unlock(&conn->lock);

	list_for_each_entry_safe(call, next, &unserved, node)
		svcrdma_call_put(call);
	svcrdma_send_drop_postponed(conn);
	svcrdma_page_store_close(&conn->page_store);
	svcrdma_backchannel_fail_over(conn);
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
	.wake = conn_wake,
	.polled = svcrdma_calls_advance,
	.receive = svcrdma_receive,
	.tick = conn_tick,
	.retry = conn_retry,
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
		.net = net, .tunables = svcrdma_tunables(), .traffic_class = traffic_class,
	};
	struct svcrdma_conn *conn = kzalloc(sizeof(*conn), GFP_KERNEL);
	struct nfsrdma_conn *core;

	if (!conn || nfsrdma_conn_init(&conn->core, &conn_ops, &attr)) {
		kfree(conn);
		return NULL;
	}
	core = &conn->core;
	conn->bulk_limit = READ_ONCE(svcrdma_settings.bulk_kb) * SZ_1K;
	INIT_LIST_HEAD(&conn->member);
	INIT_LIST_HEAD(&conn->ready_calls);
	INIT_LIST_HEAD(&conn->ready_node);
	spin_lock_init(&conn->lock);
	for (int list = 0; list < CALL_LIST_COUNT; list++)
		INIT_LIST_HEAD(&conn->lists[list]);
	INIT_LIST_HEAD(&conn->late_replies);
	INIT_LIST_HEAD(&conn->written);
	INIT_LIST_HEAD(&conn->kept_unposted);
	INIT_LIST_HEAD(&conn->kept_posted);
	INIT_WORK(&conn->resume_work, svcrdma_calls_resume_work);
	for (int direction = 0; direction < DIRECTION_COUNT; direction++) {
		INIT_LIST_HEAD(&conn->queues[direction].calls);
		INIT_LIST_HEAD(&conn->queues[direction].node);
	}
	nfsrdma_pool_init(&conn->calls, core, &svcrdma_call_type);
	nfsrdma_pool_init(&conn->transfers, core, &svcrdma_transfer_type);
	nfsrdma_pool_init(&conn->batches, core, &svcrdma_batch_type);
	svcrdma_page_store_open(&conn->page_store, core, PFN_UP(conn->bulk_limit));
	return conn;
}

/* In a listener's event handler. Unless it fails, the connection takes @id and the admission. */
int svcrdma_conn_accept(struct net *net, const struct svcrdma_admission *admission,
			struct rdma_cm_id *id, const struct rdma_cm_event *request)
{
	struct svcrdma_conn *conn = conn_create(net, admission->traffic_class);
	struct nfsrdma_conn *core;
	struct nfsrdma_host *host;

	if (!conn)
		return -ENOMEM;
	core = &conn->core;
	conn->transport = admission->transport;
	conn->answer = admission->answer;
	host = nfsrdma_host_get(core, &admission->transport->identity.client);
	if (host) {
		conn->peer = to_peer(host);
		svcrdma_peer_add_conn(conn);
	}

	/* The answer waits for this handler to return, so a failure here still forestalls it. */
	nfsrdma_accept(core, id, request);
	if (!host)
		nfsrdma_conn_fail(core, NFSRDMA_NO_MEMORY);
	svcrdma_members_enter(conn);
	nfsrdma_conn_put(core);
	return 0;
}
