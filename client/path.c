// SPDX-License-Identifier: GPL-2.0
/* A transport's paths, and their records in /proc/net/nfsrdma. */
#include <linux/sunrpc/addr.h>

#include "client.h"

const enum nfsrdma_counter path_counters[PATH_COUNTERS] = {
	NFSRDMA_CALLS, NFSRDMA_SENT_BYTES, NFSRDMA_RECEIVED_BYTES,
};

/* With a link-local address's interface, in a form that getaddrinfo() takes. */
void path_show_address(struct seq_file *file, enum nfsrdma_key key,
		       const struct sockaddr_storage *address)
{
	u32 scope = address->ss_family == AF_INET6 ?
		    ((const struct sockaddr_in6 *)address)->sin6_scope_id : 0;

	nfsrdma_show(file, key, address->ss_family ? "%pISc" : "-", address);
	if (scope)
		seq_printf(file, "%%%u", scope);
}

static const char *state_word(const struct client_path *path, u32 links)
{
	if (!path->origins || path->avoided)
		return links ? "draining" : "off";
	if (links)
		return "up";
	return path->down ? "down" : "idle";
}

static void show_origins(struct seq_file *file, unsigned int origins)
{
	static const char *const words[] = { "mounted", "added", "discovered" };
	const char *comma = "";

	nfsrdma_show(file, NFSRDMA_KEY_ORIGIN, "%s", origins ? "" : "-");
	for (size_t i = 0; i < ARRAY_SIZE(words); i++) {
		if (origins & BIT(i)) {
			seq_printf(file, "%s%s", comma, words[i]);
			comma = ",";
		}
	}
}

static void show_traffic(struct seq_file *file, const struct client_path *path)
{
	const struct link *link;

	for (int i = 0; i < PATH_COUNTERS; i++) {
		u64 sum = path->counts[i];

		list_for_each_entry(link, &path->transport->links, node)
			if (link->path == path)
				sum += atomic64_read(&link->conn.counters[path_counters[i]]);
		nfsrdma_show(file, NFSRDMA_KEY_SENDS + path_counters[i], "%llu", sum);
	}
}

static void show_path(struct seq_file *file, struct nfsrdma_record *record)
{
	struct client_path *path = container_of(record, struct client_path, record);
	struct transport *transport = path->transport;
	u32 links;

	spin_lock(&transport->xprt.queue_lock);
	links = path_links(path);
	nfsrdma_show(file, NFSRDMA_KEY_XPRT, "%u", transport->xprt.id);
	nfsrdma_show(file, NFSRDMA_KEY_NAME, "%s", *transport->name ? transport->name : "-");
	path_show_address(file, NFSRDMA_KEY_SERVER, &transport->mounted->peer);
	path_show_address(file, NFSRDMA_KEY_PEER, &path->peer);
	path_show_address(file, NFSRDMA_KEY_LOCAL, &path->local);
	nfsrdma_show_device(file, path->device);
	show_origins(file, READ_ONCE(path->origins));
	nfsrdma_show(file, NFSRDMA_KEY_STATE, "%s", state_word(path, links));
	nfsrdma_show(file, NFSRDMA_KEY_CONNECTIONS, "%u", links);
	show_traffic(file, path);
	nfsrdma_show(file, NFSRDMA_KEY_FAILURES, "%u", path->failures);
	if (path->cause.reason) {
		nfsrdma_show(file, NFSRDMA_KEY_TIME, "%lld", path->failed_at);
		nfsrdma_show_cause(file, path->cause);
	}
	spin_unlock(&transport->xprt.queue_lock);
}

/*
 * With transport->lock. Without a @source, routing chooses one. Returns NULL without memory, or
 * if the transport has all the paths that it can.
 */
struct client_path *path_create(struct transport *transport, const struct sockaddr_storage *peer,
			 const struct sockaddr_storage *source)
{
	struct client_path *path;

	if (transport->path_count == NFSRDMA_MAX_PATHS)
		return NULL;
	path = kzalloc(sizeof(*path), CLIENT_GFP);
	if (!path)
		return NULL;
	path->transport = transport;
	path->peer = *peer;
	if (source)
		path->source = *source;
	path->local = path->source;
	path->history.last_attempt = jiffies - MAX_JIFFY_OFFSET / 2;
	path->last_try = path->history.last_attempt;
	path->rest_began = path->history.last_attempt;
	path->record.type = NFSRDMA_RECORD_PATH;
	path->record.show = show_path;
	if (!transport->mounted)
		transport->mounted = path;

	if (nfsrdma_status_add(transport->xprt.xprt_net, &path->record)) {
		kfree(path);
		return NULL;
	}
	list_add_tail(&path->node, &transport->paths);
	transport->path_count++;
	return path;
}

/* With transport->lock, once it has neither a link nor an attempt. */
void path_destroy(struct client_path *path)
{
	nfsrdma_status_remove(path->transport->xprt.xprt_net, &path->record);
	list_del(&path->node);
	path->transport->path_count--;
	kfree(path);
}

/* With either of the transport's locks: its links that have not failed. */
u32 path_links(const struct client_path *path)
{
	struct link *link;
	u32 count = 0;

	for_each_live_link(link, path->transport)
		count += link->path == path;
	return count;
}

/* With transport->lock: records where an attempt ran. */
void path_note_device(struct client_path *path, const struct nfsrdma_conn *conn)
{
	if (!conn->local.ss_family)
		return;
	/* A rule may name that source. */
	if (!rpc_cmp_addr((void *)&path->local, (void *)&conn->local))
		set_bit(EVENT_RULES, &path->transport->events);
	spin_lock(&path->transport->xprt.queue_lock);
	path->local = conn->local;
	path->ifindex = conn->ifindex;
	strscpy(path->device, conn->device, sizeof(path->device));
	spin_unlock(&path->transport->xprt.queue_lock);
}

/* With transport->lock. One outage is one failure, and keeps the time at which it began. */
void path_note_failure(struct client_path *path, struct nfsrdma_cause cause, bool down)
{
	spin_lock(&path->transport->xprt.queue_lock);
	if (!path->down) {
		path->failures++;
		path->failed_at = ktime_get_real_seconds();
	}
	path->cause = cause;
	path->down |= down;
	spin_unlock(&path->transport->xprt.queue_lock);
}
