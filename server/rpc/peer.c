// SPDX-License-Identifier: GPL-2.0
/*
 * A client host's record in /proc/net/nfsrdma: its traffic, summed over the connections that come
 * and go, and what nfsd has yet to answer. It is listed while the host has a connection, or nfsd
 * has a Call of its.
 */
#include "svcrdma.h"

/* Guards each client's @listed_in. */
static DEFINE_MUTEX(listing_lock);

static const enum nfsrdma_counter counters[CLIENT_COUNTERS] = {
	NFSRDMA_CALLS, NFSRDMA_LATENCY_US, NFSRDMA_SENT_BYTES, NFSRDMA_RECEIVED_BYTES,
};

/* Calls in one stage, and the seconds that the oldest has spent there. */
struct tally {
	u32 count;
	u32 oldest;
};

static void tally_call(struct tally *tally, u32 seconds)
{
	tally->count++;
	tally->oldest = max(tally->oldest, seconds);
}

static void tally_queue(struct tally *tally, const struct list_head *calls)
{
	const struct svcrdma_call *call;

	list_for_each_entry(call, calls, node)
		tally_call(tally, ktime_divns(ktime_sub(ktime_get(), call->arrived), NSEC_PER_SEC));
}

static void show_backlog(struct seq_file *file, struct svcrdma_peer *peer)
{
	struct tally running = {}, queued = {};
	struct svcrdma_conn *conn;
	struct svcrdma_call *call;
	int bucket;

	hash_for_each(peer->running, bucket, call, running)
		tally_call(&running, (jiffies - call->dispatched) / HZ);
	tally_queue(&queued, &peer->copies);
	list_for_each_entry(conn, &peer->conns, peer_node) {
		spin_lock_bh(&conn->transport->ready_lock);
		tally_queue(&queued, &conn->ready_calls);
		spin_unlock_bh(&conn->transport->ready_lock);
	}
	nfsrdma_show(file, NFSRDMA_KEY_RUNNING, "%u", running.count);
	nfsrdma_show(file, NFSRDMA_KEY_OLDEST_RUNNING, "%u", running.oldest);
	nfsrdma_show(file, NFSRDMA_KEY_QUEUED, "%u", queued.count);
	nfsrdma_show(file, NFSRDMA_KEY_OLDEST_QUEUED, "%u", queued.oldest);
}

static void show_client(struct seq_file *file, struct nfsrdma_record *record)
{
	struct svcrdma_peer *peer = container_of(record, struct svcrdma_peer, record);
	struct svcrdma_conn *conn;
	u64 sums[CLIENT_COUNTERS];
	u32 established = 0;

	spin_lock(&peer->lock);
	memcpy(sums, peer->counts, sizeof(sums));
	list_for_each_entry(conn, &peer->conns, peer_node) {
		established += nfsrdma_conn_state(&conn->core) == NFSRDMA_STATE_ESTABLISHED;
		for (int i = 0; i < CLIENT_COUNTERS; i++)
			sums[i] += atomic64_read(&conn->core.counters[counters[i]]);
	}
	nfsrdma_show(file, NFSRDMA_KEY_CLIENT, "%pISc", &peer->host.address);
	nfsrdma_show(file, NFSRDMA_KEY_CONNECTIONS, "%u", established);
	for (int i = 0; i < CLIENT_COUNTERS; i++)
		nfsrdma_show(file, NFSRDMA_KEY_SENDS + counters[i], "%llu", sums[i]);
	show_backlog(file, peer);
	spin_unlock(&peer->lock);
}

/* ->init_host */
void svcrdma_peer_init(struct nfsrdma_host *host)
{
	struct svcrdma_peer *peer = to_peer(host);

	for (int direction = 0; direction < DIRECTION_COUNT; direction++) {
		INIT_LIST_HEAD(&peer->shares[direction].queues);
		INIT_LIST_HEAD(&peer->shares[direction].node);
	}
	spin_lock_init(&peer->lock);
	INIT_LIST_HEAD(&peer->copies);
	INIT_LIST_HEAD(&peer->conns);
	peer->record.type = NFSRDMA_RECORD_CLIENT;
	peer->record.show = show_client;
}

/* Before its handshake. Without memory for the record, the host is served unlisted. */
void svcrdma_peer_add_conn(struct svcrdma_conn *conn)
{
	struct svcrdma_peer *peer = conn->peer;

	mutex_lock(&listing_lock);
	if (!peer->listed_in && !nfsrdma_status_add(conn->core.net, &peer->record))
		peer->listed_in = conn->core.net;
	spin_lock(&peer->lock);
	list_add_tail(&conn->peer_node, &peer->conns);
	spin_unlock(&peer->lock);
	mutex_unlock(&listing_lock);
}

/*
 * After the last use of a connection, or of a call that outlasts its own. May sleep. Either the
 * connection or the call's svc_xprt still holds the network namespace.
 */
void svcrdma_peer_unlist_if_idle(struct svcrdma_peer *peer)
{
	bool idle;

	mutex_lock(&listing_lock);
	spin_lock(&peer->lock);
	idle = list_empty(&peer->conns) && hash_empty(peer->running);
	spin_unlock(&peer->lock);
	if (idle && peer->listed_in) {
		nfsrdma_status_remove(peer->listed_in, &peer->record);
		peer->listed_in = NULL;
	}
	mutex_unlock(&listing_lock);
}

/* At its teardown, after its own calls have ended. */
void svcrdma_peer_remove_conn(struct svcrdma_conn *conn)
{
	struct svcrdma_peer *peer = conn->peer;

	spin_lock(&peer->lock);
	for (int i = 0; i < CLIENT_COUNTERS; i++)
		peer->counts[i] += atomic64_read(&conn->core.counters[counters[i]]);
	list_del(&conn->peer_node);
	spin_unlock(&peer->lock);
	svcrdma_peer_unlist_if_idle(peer);
}
