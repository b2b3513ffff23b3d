// SPDX-License-Identifier: GPL-2.0
/*
 * Joins connections to their svc_xprt, which closes with the last of them. Either side may end
 * first: a device is let go without waiting for nfsd, which can keep the svc_xprt at will.
 */
#include <linux/sunrpc/addr.h>

#include "svcrdma.h"

/* Those that take connections, under transports_lock. */
LIST_HEAD(svcrdma_open_transports);

/* Returns NULL without memory. Until svcrdma_members_open(), the caller may simply free it. */
struct svcrdma_xprt *svcrdma_xprt_alloc(void)
{
	struct svcrdma_xprt *transport = kzalloc(sizeof(*transport), GFP_KERNEL);

	if (!transport)
		return NULL;
	refcount_set(&transport->ref, 1);
	spin_lock_init(&transport->lock);
	spin_lock_init(&transport->ready_lock);
	INIT_LIST_HEAD(&transport->conns);
	INIT_LIST_HEAD(&transport->ready);
	return transport;
}

void svcrdma_xprt_put(struct svcrdma_xprt *transport)
{
	if (refcount_dec_and_test(&transport->ref))
		kfree(transport);
}

/*
 * With transports_lock. The backlog of @listener takes over the caller's reference. The caller goes
 * on to svcrdma_members_reserve().
 */
void svcrdma_members_open(struct svcrdma_xprt *transport, struct svcrdma_listener *listener,
			  struct svcrdma_source *source)
{
	transport->net = listener->xprt.xpt_net;
	transport->source = source;
	transport->opened = jiffies;
	transport->last_call = transport->opened;
	transport->accepted = transport->trunk && transport->trunk->accepted;
	source->unaccepted += !transport->accepted;
	list_add(&transport->open_node, &svcrdma_open_transports);
	svcrdma_backlog_add(listener, transport);
}

/* With transports_lock. Keeps a place, and a reference, for a connection that has been admitted. */
void svcrdma_members_reserve(struct svcrdma_xprt *transport)
{
	svcrdma_source_add_member(transport->source, transport->members++);
	svcrdma_xprt_get(transport);
}

/* An export has admitted one of @transport's Calls. */
void svcrdma_members_note_accepted(struct svcrdma_xprt *transport)
{
	spin_lock(&svcrdma_accept_lock);
	if (!transport->accepted && transport_is_open(transport))
		transport->source->unaccepted--;
	WRITE_ONCE(transport->accepted, true);
	if (transport->trunk)
		transport->trunk->accepted = true;
	spin_unlock(&svcrdma_accept_lock);
}

/* With transports_lock. nfsd starts no more of its Calls, and their copies find its Replies. */
void svcrdma_members_end_conn(struct svcrdma_conn *conn, enum nfsrdma_reason reason)
{
	nfsrdma_conn_fail(&conn->core, reason);
	svcrdma_trunk_take_replies(conn);
}

/* With transports_lock. Takes no more connections, and ends those that it has. */
void svcrdma_members_close(struct svcrdma_xprt *transport, enum nfsrdma_reason reason)
{
	struct svcrdma_conn *conn;

	lockdep_assert_held(&svcrdma_accept_lock);
	if (!transport->accepted && transport_is_open(transport))
		transport->source->unaccepted--;
	list_del_init(&transport->open_node);
	svcrdma_trunk_detach(transport);

	spin_lock(&transport->lock);
	transport->closed = true;
	list_for_each_entry(conn, &transport->conns, member)
		svcrdma_members_end_conn(conn, reason);
	if (transport->adopted)
		svc_xprt_deferred_close(&transport->xprt);
	spin_unlock(&transport->lock);

	if (svcrdma_backlog_remove(transport))
		svcrdma_xprt_put(transport);
}

/* With transports_lock. Ends @trunk's connections, and makes its secret worthless. */
void svcrdma_members_end_trunk(struct svcrdma_trunk *trunk, enum nfsrdma_reason reason)
{
	struct svcrdma_xprt *transport = trunk->transport;

	svcrdma_trunk_forget(trunk);
	if (transport)
		svcrdma_members_close(transport, reason);
}

/* Lists the addresses that @transport's connections come from, and those that they came from. */
static void list_addresses(struct svcrdma_xprt *transport, struct svcrdma_address_set *addresses)
{
	struct in6_addr address;
	struct svcrdma_conn *conn;

	*addresses = transport->trunk ? transport->trunk->addresses :
					(struct svcrdma_address_set){};
	spin_lock(&transport->lock);
	list_for_each_entry(conn, &transport->conns, member) {
		address = nfsrdma_ip_of(&conn->core.peer);
		svcrdma_address_set_add(addresses, &address);
	}
	spin_unlock(&transport->lock);
	address = nfsrdma_ip_of(&transport->identity.client);
	svcrdma_address_set_add(addresses, &address);
}

/*
 * With transports_lock. Ends each transport and each trunk that has connected from @client, on
 * all of its rails. Adds the addresses of those rails to @addresses.
 */
void svcrdma_members_close_client(const struct net *net, const struct in6_addr *client,
				  struct svcrdma_address_set *addresses)
{
	struct svcrdma_xprt *transport, *next;
	struct svcrdma_address_set rails;

	list_for_each_entry_safe(transport, next, &svcrdma_open_transports, open_node) {
		if (transport->net != net)
			continue;
		list_addresses(transport, &rails);
		if (!svcrdma_address_set_has(&rails, client))
			continue;
		svcrdma_address_set_merge(addresses, &rails);
		if (transport->trunk)
			svcrdma_trunk_forget(transport->trunk);
		svcrdma_members_close(transport, NFSRDMA_DISCONNECTED);
	}
	svcrdma_trunks_forget_idle(net, client, addresses);
}

/* @conn, whose handshake has begun, takes the place that admit() has kept for it. */
void svcrdma_members_enter(struct svcrdma_conn *conn)
{
	struct svcrdma_xprt *transport = conn->transport;

	spin_lock(&transport->lock);
	if (!conn->left)
		list_add_tail(&conn->member, &transport->conns);
	if (transport->closed)
		nfsrdma_conn_fail(&conn->core, NFSRDMA_CLOSED);
	spin_unlock(&transport->lock);
}

/* Gives a place up: that of @conn, which has failed, or with NULL one that was not taken. */
void svcrdma_members_leave(struct svcrdma_xprt *transport, struct svcrdma_conn *conn)
{
	spin_lock(&svcrdma_accept_lock);
	if (conn) {
		svcrdma_trunk_take_replies(conn);
		spin_lock(&transport->lock);
		conn->left = true;
		list_del_init(&conn->member);
		spin_unlock(&transport->lock);
	}
	if (!--transport->members)
		svcrdma_members_close(transport, NFSRDMA_CLOSED);
	svcrdma_source_remove_member(transport->source, transport->members);
	spin_unlock(&svcrdma_accept_lock);
}

/* In an nfsd thread. The svc_xprt takes over the backlog's reference. */
void svcrdma_xprt_adopt(struct svcrdma_xprt *transport, struct svc_xprt *listener)
{
	struct sockaddr_storage client = transport->identity.client;
	struct sockaddr *local = (struct sockaddr *)&transport->identity.server;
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
void svcrdma_xprt_lose_address(struct svc_xprt *xprt)
{
	struct svcrdma_xprt *transport = to_transport(xprt);
	struct svcrdma_conn *conn;

	spin_lock(&transport->lock);
	list_for_each_entry(conn, &transport->conns, member)
		if (rpc_cmp_addr((void *)&conn->core.local, (void *)&xprt->xpt_local))
			nfsrdma_conn_fail(&conn->core, NFSRDMA_ADDRESS_REMOVED);
	spin_unlock(&transport->lock);
}

void svcrdma_xprt_detach(struct svc_xprt *xprt)
{
	struct svcrdma_xprt *transport = to_transport(xprt);

	spin_lock(&transport->lock);
	spin_lock_bh(&transport->ready_lock);
	transport->adopted = false;
	spin_unlock_bh(&transport->ready_lock);
	spin_unlock(&transport->lock);

	spin_lock(&svcrdma_accept_lock);
	svcrdma_members_close(transport, NFSRDMA_CLOSED);
	spin_unlock(&svcrdma_accept_lock);
}
