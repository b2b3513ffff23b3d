// SPDX-License-Identifier: GPL-2.0
/*
 * Keeps track of a transport's member connections. The transport closes when the last of them
 * fails, and closing it ends them all.
 */
#include "internal.h"

/*
 * This lock guards the host's listeners, trunks and sources. There is only one, as a connection
 * must take it even to learn whether it has a listener.
 */
DEFINE_SPINLOCK(svcrdma_accept_lock);
/* These transports may still get new connections. */
LIST_HEAD(svcrdma_open_transports);

void svcrdma_members_init(struct svcrdma_xprt *transport)
{
	spin_lock_init(&transport->accept.lock);
	INIT_LIST_HEAD(&transport->accept.conns);
}

void svcrdma_members_init_conn(struct svcrdma_conn *conn)
{
	INIT_LIST_HEAD(&conn->accept.member_node);
	spin_lock_init(&conn->accept.kept_lock);
	INIT_LIST_HEAD(&conn->accept.kept_unposted);
	INIT_LIST_HEAD(&conn->accept.kept_posted);
}

static bool transport_is_open(const struct svcrdma_xprt *transport)
{
	return !list_empty(&transport->accept.open_node);
}

/*
 * Opens a new transport. The backlog of @listener takes over the caller's reference. The caller
 * goes on to svcrdma_members_reserve().
 */
void svcrdma_members_open(struct svcrdma_xprt *transport, struct svcrdma_listener *listener,
			  struct svcrdma_source *source)
{
	transport->accept.net = listener->xprt.xpt_net;
	transport->accept.source = source;
	transport->accept.opened = jiffies;
	transport->accept.accepted = transport->accept.trunk && transport->accept.trunk->accepted;
	source->unaccepted += !transport->accept.accepted;
	list_add(&transport->accept.open_node, &svcrdma_open_transports);
	svcrdma_backlog_add(listener, transport);
}

/* Keeps a place in @transport, and a reference to it, for a connection that has been admitted. */
void svcrdma_members_reserve(struct svcrdma_xprt *transport)
{
	svcrdma_source_add_member(transport->accept.source, transport->accept.members++);
	svcrdma_xprt_get(transport);
}

/* An export has admitted one of @transport's Calls. */
void svcrdma_members_note_accepted(struct svcrdma_xprt *transport)
{
	spin_lock(&svcrdma_accept_lock);
	if (!transport->accept.accepted && transport_is_open(transport))
		transport->accept.source->unaccepted--;
	WRITE_ONCE(transport->accept.accepted, true);
	if (transport->accept.trunk)
		transport->accept.trunk->accepted = true;
	spin_unlock(&svcrdma_accept_lock);
}

/*
 * Ends @conn at once. nfsd starts no more of its Calls, and copies of those that have run find
 * their kept Replies.
 */
void svcrdma_members_end_conn(struct svcrdma_conn *conn, enum nfsrdma_reason reason)
{
	nfsrdma_conn_fail(&conn->core, reason);
	svcrdma_trunk_take_replies(conn);
}

/* Makes @transport take no more connections, and ends those that it has. */
void svcrdma_members_close(struct svcrdma_xprt *transport, enum nfsrdma_reason reason)
{
	struct svcrdma_conn *conn;

	lockdep_assert_held(&svcrdma_accept_lock);
	if (!transport->accept.accepted && transport_is_open(transport))
		transport->accept.source->unaccepted--;
	list_del_init(&transport->accept.open_node);
	svcrdma_trunk_detach(transport);

	spin_lock(&transport->accept.lock);
	transport->accept.closed = true;
	for_each_conn(conn, transport)
		svcrdma_members_end_conn(conn, reason);
	if (transport->adopted)
		svc_xprt_deferred_close(&transport->xprt);
	spin_unlock(&transport->accept.lock);

	if (svcrdma_backlog_remove(transport))
		svcrdma_xprt_put(transport);
}

/* Ends the connections of @trunk, and forgets it, so that its secret admits nobody any more. */
void svcrdma_members_end_trunk(struct svcrdma_trunk *trunk, enum nfsrdma_reason reason)
{
	struct svcrdma_xprt *transport = trunk->transport;

	svcrdma_trunk_forget(trunk);
	if (transport)
		svcrdma_members_close(transport, reason);
}

/*
 * Lists the addresses from which the connections of @transport come, and from which its trunk's
 * earlier ones came.
 */
static void list_addresses(struct svcrdma_xprt *transport, struct svcrdma_address_set *addresses)
{
	struct in6_addr address;
	struct svcrdma_conn *conn;

	*addresses = transport->accept.trunk ? transport->accept.trunk->addresses :
					(struct svcrdma_address_set){};
	spin_lock(&transport->accept.lock);
	for_each_conn(conn, transport) {
		address = nfsrdma_ip_of(&conn->core.peer);
		svcrdma_address_set_add(addresses, &address);
	}
	spin_unlock(&transport->accept.lock);
	address = nfsrdma_ip_of(&transport->accept.identity.client);
	svcrdma_address_set_add(addresses, &address);
}

/*
 * Ends each transport and each trunk that has connected from @client, on all of its rails. Adds the
 * addresses of those rails to @addresses.
 */
void svcrdma_members_close_client(const struct net *net, const struct in6_addr *client,
				  struct svcrdma_address_set *addresses)
{
	struct svcrdma_xprt *transport, *next;
	struct svcrdma_address_set rails;

	list_for_each_entry_safe(transport, next, &svcrdma_open_transports, accept.open_node) {
		if (transport->accept.net != net)
			continue;
		list_addresses(transport, &rails);
		if (!svcrdma_address_set_has(&rails, client))
			continue;
		svcrdma_address_set_merge(addresses, &rails);
		if (transport->accept.trunk)
			svcrdma_trunk_forget(transport->accept.trunk);
		svcrdma_members_close(transport, NFSRDMA_DISCONNECTED);
	}
	svcrdma_trunks_forget_idle(net, client, addresses);
}

/* Lists @conn, whose handshake has begun, in the place that svcrdma_admit() has reserved for it. */
void svcrdma_members_enter(struct svcrdma_conn *conn)
{
	struct svcrdma_xprt *transport = conn->transport;

	spin_lock(&transport->accept.lock);
	if (!conn->accept.left)
		list_add_tail(&conn->accept.member_node, &transport->accept.conns);
	if (transport->accept.closed)
		nfsrdma_conn_fail(&conn->core, NFSRDMA_CLOSED);
	spin_unlock(&transport->accept.lock);
}

/*
 * Gives up the place of @conn, which has failed. If @conn is NULL, it gives up a reserved place
 * that no connection has taken.
 */
void svcrdma_members_leave(struct svcrdma_xprt *transport, struct svcrdma_conn *conn)
{
	spin_lock(&svcrdma_accept_lock);
	if (conn) {
		svcrdma_trunk_take_replies(conn);
		spin_lock(&transport->accept.lock);
		conn->accept.left = true;
		list_del_init(&conn->accept.member_node);
		spin_unlock(&transport->accept.lock);
	}
	if (!--transport->accept.members)
		svcrdma_members_close(transport, NFSRDMA_CLOSED);
	svcrdma_source_remove_member(transport->accept.source, transport->accept.members);
	spin_unlock(&svcrdma_accept_lock);
}

/* One of the transport's connections is established, so nfsd may adopt the transport. */
void svcrdma_members_note_established(struct svcrdma_xprt *transport)
{
	spin_lock(&svcrdma_accept_lock);
	if (transport->accept.trunk)
		transport->accept.trunk->established = true;
	svcrdma_backlog_offer(transport);
	spin_unlock(&svcrdma_accept_lock);
}

/* Closes the transport because nfsd no longer wants it. A trunk that it has lives on. */
void svcrdma_members_shut_down(struct svcrdma_xprt *transport)
{
	spin_lock(&svcrdma_accept_lock);
	svcrdma_members_close(transport, NFSRDMA_CLOSED);
	spin_unlock(&svcrdma_accept_lock);
}
