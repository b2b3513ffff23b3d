// SPDX-License-Identifier: GPL-2.0
/*
 * A client host's record in /proc/net/nfsrdma: its traffic, summed over the connections that come
 * and go, and what nfsd has yet to answer. It is listed while the host has a connection, or nfsd
 * has a Call of its.
 */
#include "server.h"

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
	const struct call *call;

	list_for_each_entry(call, calls, node)
		tally_call(tally, ktime_divns(ktime_sub(ktime_get(), call->arrived), NSEC_PER_SEC));
}

static void show_backlog(struct seq_file *file, struct client *client)
{
	struct tally running = {}, queued = {};
	struct connection *connection;
	struct call *call;
	int bucket;

	hash_for_each(client->running, bucket, call, running)
		tally_call(&running, (jiffies - call->dispatched) / HZ);
	tally_queue(&queued, &client->copies);
	list_for_each_entry(connection, &client->connections, of_client) {
		spin_lock_bh(&connection->transport->ready_lock);
		tally_queue(&queued, &connection->ready_calls);
		spin_unlock_bh(&connection->transport->ready_lock);
	}
	nfsrdma_show(file, NFSRDMA_KEY_RUNNING, "%u", running.count);
	nfsrdma_show(file, NFSRDMA_KEY_OLDEST_RUNNING, "%u", running.oldest);
	nfsrdma_show(file, NFSRDMA_KEY_QUEUED, "%u", queued.count);
	nfsrdma_show(file, NFSRDMA_KEY_OLDEST_QUEUED, "%u", queued.oldest);
}

static void show_client(struct seq_file *file, struct nfsrdma_record *record)
{
	struct client *client = container_of(record, struct client, record);
	struct connection *connection;
	u64 sums[CLIENT_COUNTERS];
	u32 established = 0;

	spin_lock(&client->lock);
	memcpy(sums, client->counts, sizeof(sums));
	list_for_each_entry(connection, &client->connections, of_client) {
		established += nfsrdma_conn_state(&connection->conn) == NFSRDMA_STATE_ESTABLISHED;
		for (int i = 0; i < CLIENT_COUNTERS; i++)
			sums[i] += atomic64_read(&connection->conn.counters[counters[i]]);
	}
	nfsrdma_show(file, NFSRDMA_KEY_CLIENT, "%pISc", &client->host.address);
	nfsrdma_show(file, NFSRDMA_KEY_CONNECTIONS, "%u", established);
	for (int i = 0; i < CLIENT_COUNTERS; i++)
		nfsrdma_show(file, NFSRDMA_KEY_SENDS + counters[i], "%llu", sums[i]);
	show_backlog(file, client);
	spin_unlock(&client->lock);
}

/* ->init_host */
void client_init(struct nfsrdma_host *host)
{
	struct client *client = to_client(host);

	for (int direction = 0; direction < DIRECTION_COUNT; direction++) {
		INIT_LIST_HEAD(&client->shares[direction].queues);
		INIT_LIST_HEAD(&client->shares[direction].node);
	}
	spin_lock_init(&client->lock);
	INIT_LIST_HEAD(&client->copies);
	INIT_LIST_HEAD(&client->connections);
	client->record.type = NFSRDMA_RECORD_CLIENT;
	client->record.show = show_client;
}

/* Before its handshake. Without memory for the record, the host is served unlisted. */
void client_enter(struct connection *connection)
{
	struct client *client = connection->client;

	mutex_lock(&listing_lock);
	if (!client->listed_in && !nfsrdma_status_add(connection->conn.net, &client->record))
		client->listed_in = connection->conn.net;
	spin_lock(&client->lock);
	list_add_tail(&connection->of_client, &client->connections);
	spin_unlock(&client->lock);
	mutex_unlock(&listing_lock);
}

/*
 * After the last use of a connection, or of a call that outlasts its own. May sleep. Either the
 * connection or the call's svc_xprt still holds the network namespace.
 */
void client_unlist_if_idle(struct client *client)
{
	bool idle;

	mutex_lock(&listing_lock);
	spin_lock(&client->lock);
	idle = list_empty(&client->connections) && hash_empty(client->running);
	spin_unlock(&client->lock);
	if (idle && client->listed_in) {
		nfsrdma_status_remove(client->listed_in, &client->record);
		client->listed_in = NULL;
	}
	mutex_unlock(&listing_lock);
}

/* At its teardown, after its own calls have ended. */
void client_leave(struct connection *connection)
{
	struct client *client = connection->client;

	spin_lock(&client->lock);
	for (int i = 0; i < CLIENT_COUNTERS; i++)
		client->counts[i] += atomic64_read(&connection->conn.counters[counters[i]]);
	list_del(&connection->of_client);
	spin_unlock(&client->lock);
	client_unlist_if_idle(client);
}
