// SPDX-License-Identifier: GPL-2.0
/* A connection's record in /proc/net/nfsrdma. */
#include "cm.h"

static void show_limit(struct seq_file *file, enum nfsrdma_key key, u32 n, enum nfsrdma_bound by)
{
	nfsrdma_show(file, key, "%u", n);
	nfsrdma_show(file, key + 1, "%s", nfsrdma_bound_word(by));
}

static void show_params(struct seq_file *file, const struct nfsrdma_params *params)
{
	show_limit(file, NFSRDMA_KEY_CREDITS, params->credits, params->by.credits);
	show_limit(file, NFSRDMA_KEY_IRD, params->ird, params->by.ird);
	show_limit(file, NFSRDMA_KEY_ORD, params->ord, params->by.ord);
	show_limit(file, NFSRDMA_KEY_SEND_INLINE, params->send_inline, params->by.send_inline);
	show_limit(file, NFSRDMA_KEY_RECV_INLINE, params->recv_inline, params->by.recv_inline);
	show_limit(file, NFSRDMA_KEY_MR_PAGES, params->mr_pages, params->by.mr_pages);
	nfsrdma_show(file, NFSRDMA_KEY_REMOTE_INVALIDATION, "%u", params->remote_invalidation);
	nfsrdma_show(file, NFSRDMA_KEY_CALLBACK_CREDITS, "%u", params->callback_credits);
	nfsrdma_show(file, NFSRDMA_KEY_SEND_SGES, "%u", params->send_sges);
	nfsrdma_show(file, NFSRDMA_KEY_SEND_DEPTH, "%u", params->send_depth);
	nfsrdma_show(file, NFSRDMA_KEY_RECV_DEPTH, "%u", params->recv_depth);
}

/* Prints what a client has learnt about its server. */
static void show_server(struct seq_file *file, struct nfsrdma_conn *conn)
{
	u32 round_trip_us = READ_ONCE(conn->least_round_trip_us);
	const char *release = conn->cm->server_release;

	if (nfsrdma_conn_state(conn) != NFSRDMA_STATE_ESTABLISHED)
		return;
	spin_lock(&conn->io->lock);
	nfsrdma_show(file, NFSRDMA_KEY_SERVER_RELEASE, "%s",
		     *release ? release : conn->peer_is_ours ? "older" : "other");
	spin_unlock(&conn->io->lock);
	if (round_trip_us)
		nfsrdma_show(file, NFSRDMA_KEY_ROUND_TRIP_US, "%u", round_trip_us);
}

void nfsrdma_show_conn(struct seq_file *file, struct nfsrdma_record *record)
{
	struct nfsrdma_conn *conn = container_of(record, struct nfsrdma_conn, record);
	bool client = conn->ops->role == NFSRDMA_CLIENT;
	struct nfsrdma_credits credits;
	struct nfsrdma_params params;
	bool srq;

	spin_lock(&conn->io->lock);
	credits = conn->io->credits;
	params = conn->params;
	spin_unlock(&conn->io->lock);
	srq = params.srq_depth;

	nfsrdma_show(file, NFSRDMA_KEY_ROLE, "%s", nfsrdma_role_word(conn->ops->role));
	nfsrdma_show(file, NFSRDMA_KEY_STATE, "%s", nfsrdma_state_word(nfsrdma_conn_state(conn)));
	nfsrdma_show(file, NFSRDMA_KEY_LOCAL, conn->local.ss_family ? "%pISpc" : "-", &conn->local);
	nfsrdma_show(file, NFSRDMA_KEY_PEER, "%pISpc", &conn->peer);
	nfsrdma_show_device(file, conn->device);
	if (client)
		nfsrdma_show(file, NFSRDMA_KEY_XPRT, "%u", conn->cm->attr.xprt_id);
	nfsrdma_show(file, NFSRDMA_KEY_AGE, "%lu", (jiffies - conn->cm->born) / HZ);
	conn->ops->show(file, conn);
	show_params(file, &params);
	if (client)
		show_server(file, conn);
	nfsrdma_show(file, NFSRDMA_KEY_TRAFFIC_CLASS, "%u", READ_ONCE(conn->traffic_class));

	/* These keys show the credits of the client's Calls, and not those of callbacks. */
	nfsrdma_show(file, NFSRDMA_KEY_ASKED, "%u", client ? credits.ask : credits.asked);
	nfsrdma_show(file, NFSRDMA_KEY_GRANTED, "%u", client ? credits.window : credits.granted);
	nfsrdma_show(file, NFSRDMA_KEY_IN_FLIGHT, "%u", client ? credits.awaited : credits.held);
	nfsrdma_show(file, NFSRDMA_KEY_POSTED, "%u", srq ? 0 : credits.posted);
	nfsrdma_show(file, NFSRDMA_KEY_SHARED_RECEIVES, "%u", srq);
	for (int i = 0; i < NFSRDMA_COUNTER_COUNT; i++)
		nfsrdma_show(file, NFSRDMA_KEY_SENDS + i, "%lld",
			     atomic64_read(&conn->counters[i]));
}
