// SPDX-License-Identifier: GPL-2.0
/* A transport's paths, and their records in /proc/net/nfsrdma. */
#include <linux/sunrpc/addr.h>

#include "xprtrdma.h"

const enum nfsrdma_counter xprtrdma_path_counters[PATH_COUNTERS] = {
	NFSRDMA_CALLS, NFSRDMA_SENT_BYTES, NFSRDMA_RECEIVED_BYTES,
};

/* With a link-local address's interface, in a form that getaddrinfo() takes. */
void xprtrdma_path_show_address(struct seq_file *file, enum nfsrdma_key key,
				const struct sockaddr_storage *address)
{
	u32 scope = address->ss_family == AF_INET6 ?
		    ((const struct sockaddr_in6 *)address)->sin6_scope_id : 0;

	nfsrdma_show(file, key, address->ss_family ? "%pISc" : "-", address);
	if (scope)
		seq_printf(file, "%%%u", scope);
}

static const char *state_word(const struct xprtrdma_path *path, u32 conns)
{
	if (!path->origins || path->avoided)
		return conns ? "draining" : "off";
	if (conns)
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

static void show_traffic(struct seq_file *file, const struct xprtrdma_path *path)
{
	const struct xprtrdma_conn *conn;

	for (int i = 0; i < PATH_COUNTERS; i++) {
		u64 sum = path->counts[i];

		list_for_each_entry(conn, &path->transport->conns, node)
			if (conn->path == path)
				sum += atomic64_read(&conn->core.counters[xprtrdma_path_counters[i]]);
		nfsrdma_show(file, NFSRDMA_KEY_SENDS + xprtrdma_path_counters[i], "%llu", sum);
	}
}

static void show_path(struct seq_file *file, struct nfsrdma_record *record)
{
	struct xprtrdma_path *path = container_of(record, struct xprtrdma_path, record);
	struct xprtrdma_xprt *transport = path->transport;
	u32 conns;

	spin_lock(&transport->xprt.queue_lock);
	conns = xprtrdma_path_links(path);
	nfsrdma_show(file, NFSRDMA_KEY_XPRT, "%u", transport->xprt.id);
	nfsrdma_show(file, NFSRDMA_KEY_NAME, "%s", *transport->name ? transport->name : "-");
	xprtrdma_path_show_address(file, NFSRDMA_KEY_SERVER, &transport->mounted->peer);
	xprtrdma_path_show_address(file, NFSRDMA_KEY_PEER, &path->peer);
	xprtrdma_path_show_address(file, NFSRDMA_KEY_LOCAL, &path->local);
	nfsrdma_show_device(file, path->device);
	show_origins(file, READ_ONCE(path->origins));
	nfsrdma_show(file, NFSRDMA_KEY_STATE, "%s", state_word(path, conns));
	nfsrdma_show(file, NFSRDMA_KEY_CONNECTIONS, "%u", conns);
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
struct xprtrdma_path *xprtrdma_path_create(struct xprtrdma_xprt *transport, const struct sockaddr_storage *peer,
					   const struct sockaddr_storage *source)
{
	struct xprtrdma_path *path;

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

/* With transport->lock, once it has neither a connection nor an attempt. */
void xprtrdma_path_destroy(struct xprtrdma_path *path)
{
	nfsrdma_status_remove(path->transport->xprt.xprt_net, &path->record);
	list_del(&path->node);
	path->transport->path_count--;
	kfree(path);
}

/* With either of the transport's locks: its connections that have not failed. */
u32 xprtrdma_path_links(const struct xprtrdma_path *path)
{
	struct xprtrdma_conn *conn;
	u32 count = 0;

	for_each_live_conn(conn, path->transport)
		count += conn->path == path;
	return count;
}

/* With transport->lock: records where an attempt ran. */
void xprtrdma_path_note_device(struct xprtrdma_path *path, const struct nfsrdma_conn *core)
{
	if (!core->local.ss_family)
		return;
	/* A rule may name that source. */
	if (!rpc_cmp_addr((void *)&path->local, (void *)&core->local))
		set_bit(EVENT_RULES, &path->transport->events);
	spin_lock(&path->transport->xprt.queue_lock);
	path->local = core->local;
	path->ifindex = core->ifindex;
	strscpy(path->device, core->device, sizeof(path->device));
	spin_unlock(&path->transport->xprt.queue_lock);
}

/* With transport->lock. One outage is one failure, and keeps the time at which it began. */
void xprtrdma_path_note_failure(struct xprtrdma_path *path, struct nfsrdma_cause cause, bool down)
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
