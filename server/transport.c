// SPDX-License-Identifier: GPL-2.0
/*
 * Joins connections to their svc_xprt, which closes with the last of them. Either side may end
 * first: a device is let go without waiting for nfsd, which can keep the svc_xprt at will.
 */
#include <linux/sunrpc/addr.h>

#include "server.h"

/* Those that take connections, under transports_lock. */
LIST_HEAD(open_transports);

/* Returns NULL without memory. Until transport_open(), the caller may simply free it. */
struct transport *transport_alloc(void)
{
	struct transport *transport = kzalloc(sizeof(*transport), GFP_KERNEL);

	if (!transport)
		return NULL;
	refcount_set(&transport->ref, 1);
	spin_lock_init(&transport->lock);
	spin_lock_init(&transport->ready_lock);
	INIT_LIST_HEAD(&transport->connections);
	INIT_LIST_HEAD(&transport->ready);
	return transport;
}

void transport_put(struct transport *transport)
{
	if (refcount_dec_and_test(&transport->ref))
		kfree(transport);
}

/*
 * With transports_lock. The backlog of @listener takes over the caller's reference. The caller goes
 * on to transport_add_member().
 */
void transport_open(struct transport *transport, struct listener *listener, struct source *source)
{
	transport->net = listener->xprt.xpt_net;
	transport->source = source;
	transport->opened = jiffies;
	transport->last_call = transport->opened;
	transport->accepted = transport->group && transport->group->accepted;
	source->unaccepted += !transport->accepted;
	list_add(&transport->open_node, &open_transports);
	backlog_add(listener, transport);
}

/* With transports_lock. Keeps a place, and a reference, for a connection that has been admitted. */
void transport_add_member(struct transport *transport)
{
	source_add_member(transport->source, transport->members++);
	transport_get(transport);
}

/* An export has admitted one of @transport's Calls. */
void transport_note_accepted(struct transport *transport)
{
	spin_lock(&transports_lock);
	if (!transport->accepted && transport_is_open(transport))
		transport->source->unaccepted--;
	WRITE_ONCE(transport->accepted, true);
	if (transport->group)
		transport->group->accepted = true;
	spin_unlock(&transports_lock);
}

/* With transports_lock. nfsd starts no more of its Calls, and their copies find its Replies. */
void transport_end_connection(struct connection *connection, enum nfsrdma_reason reason)
{
	nfsrdma_conn_fail(&connection->conn, reason);
	group_take_replies(connection);
}

/* With transports_lock. Takes no more connections, and ends those that it has. */
void transport_close(struct transport *transport, enum nfsrdma_reason reason)
{
	struct connection *connection;

	lockdep_assert_held(&transports_lock);
	if (!transport->accepted && transport_is_open(transport))
		transport->source->unaccepted--;
	list_del_init(&transport->open_node);
	group_detach(transport);

	spin_lock(&transport->lock);
	transport->closed = true;
	list_for_each_entry(connection, &transport->connections, member)
		transport_end_connection(connection, reason);
	if (transport->adopted)
		svc_xprt_deferred_close(&transport->xprt);
	spin_unlock(&transport->lock);

	if (backlog_remove(transport))
		transport_put(transport);
}

/* With transports_lock. Ends @trunk's connections, and makes its secret worthless. */
void transport_end_group(struct group *group, enum nfsrdma_reason reason)
{
	struct transport *transport = group->transport;

	group_forget(group);
	if (transport)
		transport_close(transport, reason);
}

/* Lists the addresses that @transport's connections come from, and those that they came from. */
static void list_addresses(struct transport *transport, struct address_set *addresses)
{
	struct in6_addr address;
	struct connection *connection;

	*addresses = transport->group ? transport->group->addresses : (struct address_set){};
	spin_lock(&transport->lock);
	list_for_each_entry(connection, &transport->connections, member) {
		address = nfsrdma_ip_of(&connection->conn.peer);
		address_set_add(addresses, &address);
	}
	spin_unlock(&transport->lock);
	address = nfsrdma_ip_of(&transport->origin.client);
	address_set_add(addresses, &address);
}

/*
 * With transports_lock. Ends each transport and each trunk that has connected from @client, on
 * all of its rails. Adds the addresses of those rails to @addresses.
 */
void transport_close_client(const struct net *net, const struct in6_addr *client,
			    struct address_set *addresses)
{
	struct transport *transport, *next;
	struct address_set rails;

	list_for_each_entry_safe(transport, next, &open_transports, open_node) {
		if (transport->net != net)
			continue;
		list_addresses(transport, &rails);
		if (!address_set_has(&rails, client))
			continue;
		address_set_merge(addresses, &rails);
		if (transport->group)
			group_forget(transport->group);
		transport_close(transport, NFSRDMA_DISCONNECTED);
	}
	group_forget_idle(net, client, addresses);
}

/* @connection, whose handshake has begun, takes the place that admit() has kept for it. */
void transport_enter(struct connection *connection)
{
	struct transport *transport = connection->transport;

	spin_lock(&transport->lock);
	if (!connection->left)
		list_add_tail(&connection->member, &transport->connections);
	if (transport->closed)
		nfsrdma_conn_fail(&connection->conn, NFSRDMA_CLOSED);
	spin_unlock(&transport->lock);
}

/* Gives a place up: that of @connection, which has failed, or with NULL one that was not taken. */
void transport_leave(struct transport *transport, struct connection *connection)
{
	spin_lock(&transports_lock);
	if (connection) {
		group_take_replies(connection);
		spin_lock(&transport->lock);
		connection->left = true;
		list_del_init(&connection->member);
		spin_unlock(&transport->lock);
	}
	if (!--transport->members)
		transport_close(transport, NFSRDMA_CLOSED);
	source_remove_member(transport->source, transport->members);
	spin_unlock(&transports_lock);
}

/* In an nfsd thread. The svc_xprt takes over the backlog's reference. */
void transport_adopt(struct transport *transport, struct svc_xprt *listener)
{
	struct sockaddr_storage client = transport->origin.client;
	struct sockaddr *local = (struct sockaddr *)&transport->origin.server;
	struct sockaddr *remote = (struct sockaddr *)&client;
	struct svc_xprt *xprt = &transport->xprt;

	svc_xprt_init(listener->xpt_net, listener->xpt_class, xprt, listener->xpt_server);
	set_bit(XPT_CONG_CTRL, &xprt->xpt_flags);
	set_bit(XPT_CACHE_AUTH, &xprt->xpt_flags);
	svc_xprt_set_local(xprt, local, svc_addr_len(local));
	/* The duplicate reply cache (DRC) compares ports, and a client returns from a new one. */
	rpc_set_port(remote, 0);
	svc_xprt_set_remote(xprt, remote, svc_addr_len(remote));

	spin_lock(&transport->lock);
	spin_lock_bh(&transport->ready_lock);
	transport->adopted = true;
	if (!list_empty(&transport->ready))
		set_bit(XPT_DATA, &xprt->xpt_flags);
	spin_unlock_bh(&transport->ready_lock);
	if (transport->closed)
		set_bit(XPT_CLOSE, &xprt->xpt_flags);
	spin_unlock(&transport->lock);
}

/* xpo_kill_temp_xprt: the svc_xprt's local address was deleted. xpo_detach follows. */
void transport_lose_address(struct svc_xprt *xprt)
{
	struct transport *transport = to_transport(xprt);
	struct connection *connection;

	spin_lock(&transport->lock);
	list_for_each_entry(connection, &transport->connections, member)
		if (rpc_cmp_addr((void *)&connection->conn.local, (void *)&xprt->xpt_local))
			nfsrdma_conn_fail(&connection->conn, NFSRDMA_ADDRESS_REMOVED);
	spin_unlock(&transport->lock);
}

void transport_detach(struct svc_xprt *xprt)
{
	struct transport *transport = to_transport(xprt);

	spin_lock(&transport->lock);
	spin_lock_bh(&transport->ready_lock);
	transport->adopted = false;
	spin_unlock_bh(&transport->ready_lock);
	spin_unlock(&transport->lock);

	spin_lock(&transports_lock);
	transport_close(transport, NFSRDMA_CLOSED);
	spin_unlock(&transports_lock);
}
