// SPDX-License-Identifier: GPL-2.0
/*
 * Answers a membership Call, in the completion handler, and so ahead of every later Call on its
 * connection. The client sends one before it resends anything. The connections that it has left
 * fail here and then, and nfsd starts none of their calls: no old copy can follow a newer one.
 */
#include <linux/inet.h>
#include <linux/sunrpc/addr.h>

#include "server.h"

/* Too large for a stack. */
struct scratch {
	struct nfsrdma_membership membership;
	struct nfsrdma_membership_result result;
	struct nfsrdma_rails rails;
	struct nfsrdma_rails withdrawn;
	__be32 reply[NFSRDMA_MEMBERSHIP_SIZE / XDR_UNIT];
};

/*
 * The client could tell only by a connection's silence that its port is down here. But a GSS Reply
 * is not kept, so such a connection must get the time to come back.
 */
static bool is_cut_off(const struct connection *connection)
{
	return nfsrdma_conn_port_down(&connection->conn) && !READ_ONCE(connection->has_had_gss);
}

/*
 * Ends the connections that the client has left, and those that are cut off.
 * Returns false if @alive may lack a connection that is just being admitted.
 */
static bool end_connections(struct connection *caller, const struct nfsrdma_membership *membership,
			    struct nfsrdma_members *alive)
{
	struct transport *transport = caller->transport;
	struct connection *each;
	unsigned int count = 0;

	spin_lock(&transport->lock);
	list_for_each_entry(each, &transport->connections, member) {
		u32 serial = each->answer.serial;
		bool listed = nfsrdma_is_member(&membership->members, serial);

		count++;
		if (!listed && serial <= membership->newest)
			transport_end_connection(each, NFSRDMA_PEER_LEFT_PATH);
		else if (each != caller && is_cut_off(each))
			transport_end_connection(each, NFSRDMA_PORT_DOWN);
		else if (listed && !nfsrdma_conn_failed(&each->conn) &&
			 alive->count < ARRAY_SIZE(alive->serials))
			alive->serials[alive->count++] = serial;
	}
	spin_unlock(&transport->lock);
	return count == transport->members;
}

static void note_lost(struct group *group, const struct nfsrdma_membership *membership,
		      const struct nfsrdma_members *alive, struct nfsrdma_members *lost)
{
	for (u32 i = 0; i < membership->members.count; i++) {
		u32 serial = membership->members.serials[i];

		if (nfsrdma_replay_window_has_seen(&group->serials, serial) &&
		    !nfsrdma_is_member(alive, serial))
			lost->serials[lost->count++] = serial;
	}
}

/* The client uses one port for all its paths. */
static bool is_served(const struct transport *transport, const struct nfsrdma_rail *rail)
{
	const struct sockaddr_storage *server = &transport->origin.server;
	struct listener *listener;

	list_for_each_entry(listener, &listeners, node) {
		struct sockaddr_storage *local = &listener->xprt.xpt_local;

		if (listener->xprt.xpt_net == transport->net &&
		    local->ss_family == server->ss_family &&
		    rpc_get_port((void *)local) == rpc_get_port((void *)server) &&
		    (inet_addr_is_any((void *)local) || nfsrdma_ip_is(&rail->address, local)))
			return true;
	}
	return false;
}

/* The rail of the address that the client mounted, even if that is an alias, is nothing new. */
static bool is_further(const struct origin *origin, const struct nfsrdma_rail *rail)
{
	return rail->ifindex != origin->ifindex || !nfsrdma_rail_reaches(rail, &origin->mounted);
}

/* The client learns nothing of the rails until nfsd has accepted it. */
static void offer_rails(const struct transport *transport, const struct nfsrdma_rails *rails,
			struct nfsrdma_membership_result *result)
{
	for (const struct nfsrdma_rail *rail = rails->all; rail < rails->all + rails->count;
	     rail++) {
		if (!is_further(&transport->origin, rail)) {
			result->mounted_speed = rail->speed;
		} else if (is_served(transport, rail) && !transport->accepted) {
			result->flags |= NFSRDMA_RAILS_WITHHELD;
		} else if (is_served(transport, rail)) {
			result->speeds[result->address_count] = rail->speed;
			memcpy(&result->addresses[result->address_count++], &rail->address,
			       sizeof(rail->address));
		}
	}
}

/* A client would take a rail that is merely missing from the offer for one that has failed. */
static void withdraw_rails(const struct transport *transport, const struct nfsrdma_rails *rails,
			   struct nfsrdma_membership_result *result)
{
	for (const struct nfsrdma_rail *rail = rails->all; rail < rails->all + rails->count;
	     rail++) {
		u32 count = result->address_count + result->withdrawn_count;

		if (is_further(&transport->origin, rail) && transport->accepted &&
		    count < ARRAY_SIZE(result->addresses)) {
			memcpy(&result->addresses[count], &rail->address, sizeof(rail->address));
			result->withdrawn_count++;
		}
	}
}

/*
 * Whether the mounted address has left a port that still works. Then no rail has failed: a cluster
 * is passing the address, and with it the exports, to another server. @rails is only scratch.
 */
static bool has_floated_away(struct connection *connection, struct nfsrdma_rails *rails)
{
	const struct origin *origin = &connection->transport->origin;
	static const struct nfsrdma_interfaces all;

	if (nfsrdma_host_has_address(connection->conn.net, &origin->mounted, origin->ifindex))
		return false;
	nfsrdma_rails_find(rails, connection->conn.net, origin->client.ss_family, &all, true);
	for (u32 i = 0; i < rails->count; i++)
		if (rails->all[i].ifindex == origin->ifindex)
			return true;
	return false;
}

/* The client then needs the mounted address again, and so follows it. */
static void disband(struct connection *caller)
{
	struct transport *transport = caller->transport;

	nfsrdma_conn_fail(&caller->conn, NFSRDMA_ADDRESS_REMOVED);
	spin_lock(&transports_lock);
	if (transport->group)
		group_forget(transport->group);
	transport_close(transport, NFSRDMA_CLOSED);
	spin_unlock(&transports_lock);
}

static void take_membership(struct connection *connection, struct scratch *scratch)
{
	struct transport *transport = connection->transport;
	sa_family_t family = transport->origin.client.ss_family;
	struct net *net = connection->conn.net;
	struct nfsrdma_members alive = {};

	nfsrdma_rails_find(&scratch->rails, net, family, &server_interfaces, true);
	nfsrdma_rails_find(&scratch->withdrawn, net, family, &server_interfaces, false);
	spin_lock(&transports_lock);
	if (end_connections(connection, &scratch->membership, &alive) && transport->group)
		note_lost(transport->group, &scratch->membership, &alive, &scratch->result.lost);
	if (transport->group)
		nfsrdma_replay_window_retire(&transport->group->serials, &scratch->membership);
	if (transport->group && READ_ONCE(server_multipath)) {
		offer_rails(transport, &scratch->rails, &scratch->result);
		withdraw_rails(transport, &scratch->withdrawn, &scratch->result);
		/* The mounted rail is in neither list while its cable is out. */
		if (!origin_is_on_allowed_interface(net, &transport->origin))
			scratch->result.flags |= NFSRDMA_MOUNTED_RAIL_WITHDRAWN;
	}
	spin_unlock(&transports_lock);
	/* The membership Call is itself one of those that the connection holds. */
	scratch->result.held_calls = nfsrdma_calls_held(&connection->conn) - 1;
}

static void send_result(struct call *call, struct scratch *scratch)
{
	struct nfsrdma_conn *conn = &call->connection->conn;
	u32 xid = call->header.xid;
	u32 length = nfsrdma_membership_result_encode(&scratch->result, xid, scratch->reply);
	struct xdr_buf buf = { .head = { { scratch->reply, length } }, .len = length };
	struct nfsrdma_sendbuf *sendbuf;

	/* Its buffer can back this Reply's grant. */
	nfsrdma_recv_put(conn, call->recv);
	call->recv = NULL;

	nfsrdma_header_init(&call->header, xid, NFSRDMA_MSG);
	sendbuf = nfsrdma_sendbuf_begin(conn, &call->header);
	if (IS_ERR(sendbuf)) {
		nfsrdma_conn_fail(conn, NFSRDMA_NO_MEMORY);
		return;
	}
	/* It fits any inline threshold. */
	WARN_ON_ONCE(nfsrdma_sendbuf_append(conn, sendbuf, &buf, 0, length));
	write_chunks_send(call->connection, &call->header, NULL, sendbuf);
}

/* The caller keeps @call, which then owes no Reply. */
void membership_answer(struct call *call)
{
	struct scratch *scratch = kzalloc(sizeof(*scratch), SERVER_GFP);
	struct nfsrdma_conn *conn = &call->connection->conn;

	if (!scratch) {
		nfsrdma_conn_fail(conn, NFSRDMA_NO_MEMORY);
	} else if (!nfsrdma_membership_decode(&scratch->membership, &call->body)) {
		nfsrdma_refuse_call(conn, &call->header, NFSRDMA_FAULT_MEMBERSHIP);
	} else if (has_floated_away(call->connection, &scratch->rails)) {
		disband(call->connection);
	} else {
		take_membership(call->connection, scratch);
		send_result(call, scratch);
	}
	kfree(scratch);
}
