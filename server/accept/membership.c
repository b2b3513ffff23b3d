// SPDX-License-Identifier: GPL-2.0
/*
 * Answers a membership Call, in the completion handler, and so ahead of every later Call on its
 * connection. The client sends one before it resends anything. The connections that it has left
 * fail here and then, and nfsd starts none of their calls: no old copy can follow a newer one.
 */
#include <linux/inet.h>
#include <linux/sunrpc/addr.h>

#include "svcrdma.h"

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
static bool is_cut_off(const struct svcrdma_conn *conn)
{
	return nfsrdma_conn_port_down(&conn->core) && !READ_ONCE(conn->has_had_gss);
}

/*
 * Ends the connections that the client has left, and those that are cut off.
 * Returns false if @alive may lack a connection that is just being admitted.
 */
static bool end_conns(struct svcrdma_conn *caller, const struct nfsrdma_membership *membership,
		      struct nfsrdma_members *alive)
{
	struct svcrdma_xprt *transport = caller->transport;
	struct svcrdma_conn *each;
	unsigned int count = 0;

	spin_lock(&transport->lock);
	list_for_each_entry(each, &transport->conns, member) {
		u32 serial = each->answer.serial;
		bool listed = nfsrdma_is_member(&membership->members, serial);

		count++;
		if (!listed && serial <= membership->newest)
			svcrdma_members_end_conn(each, NFSRDMA_PEER_LEFT_PATH);
		else if (each != caller && is_cut_off(each))
			svcrdma_members_end_conn(each, NFSRDMA_PORT_DOWN);
		else if (listed && !nfsrdma_conn_failed(&each->core) &&
			 alive->count < ARRAY_SIZE(alive->serials))
			alive->serials[alive->count++] = serial;
	}
	spin_unlock(&transport->lock);
	return count == transport->members;
}

static void note_lost(struct svcrdma_trunk *trunk, const struct nfsrdma_membership *membership,
		      const struct nfsrdma_members *alive, struct nfsrdma_members *lost)
{
	for (u32 i = 0; i < membership->members.count; i++) {
		u32 serial = membership->members.serials[i];

		if (nfsrdma_replay_window_has_seen(&trunk->replay_window, serial) &&
		    !nfsrdma_is_member(alive, serial))
			lost->serials[lost->count++] = serial;
	}
}

/* The client uses one port for all its paths. */
static bool is_served(const struct svcrdma_xprt *transport, const struct nfsrdma_rail *rail)
{
	const struct sockaddr_storage *server = &transport->identity.server;
	struct svcrdma_listener *listener;

	list_for_each_entry(listener, &svcrdma_listeners, node) {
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
static bool is_further(const struct svcrdma_identity *identity, const struct nfsrdma_rail *rail)
{
	return rail->ifindex != identity->ifindex ||
	       !nfsrdma_rail_reaches(rail, &identity->mounted);
}

/* The client learns nothing of the rails until nfsd has accepted it. */
static void offer_rails(const struct svcrdma_xprt *transport, const struct nfsrdma_rails *rails,
			struct nfsrdma_membership_result *result)
{
	for (const struct nfsrdma_rail *rail = rails->all; rail < rails->all + rails->count;
	     rail++) {
		if (!is_further(&transport->identity, rail)) {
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
static void withdraw_rails(const struct svcrdma_xprt *transport, const struct nfsrdma_rails *rails,
			   struct nfsrdma_membership_result *result)
{
	for (const struct nfsrdma_rail *rail = rails->all; rail < rails->all + rails->count;
	     rail++) {
		u32 count = result->address_count + result->withdrawn_count;

		if (is_further(&transport->identity, rail) && transport->accepted &&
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
static bool has_floated_away(struct svcrdma_conn *conn, struct nfsrdma_rails *rails)
{
	const struct svcrdma_identity *identity = &conn->transport->identity;
	static const struct nfsrdma_interfaces all;

	if (nfsrdma_host_has_address(conn->core.net, &identity->mounted, identity->ifindex))
		return false;
	nfsrdma_rails_find(rails, conn->core.net, identity->client.ss_family, &all, true);
	for (u32 i = 0; i < rails->count; i++)
		if (rails->all[i].ifindex == identity->ifindex)
			return true;
	return false;
}

/* The client then needs the mounted address again, and so follows it. */
static void disband(struct svcrdma_conn *caller)
{
	struct svcrdma_xprt *transport = caller->transport;

	nfsrdma_conn_fail(&caller->core, NFSRDMA_ADDRESS_REMOVED);
	spin_lock(&svcrdma_accept_lock);
	if (transport->trunk)
		svcrdma_trunk_forget(transport->trunk);
	svcrdma_members_close(transport, NFSRDMA_CLOSED);
	spin_unlock(&svcrdma_accept_lock);
}

static void take_membership(struct svcrdma_conn *conn, struct scratch *scratch)
{
	struct svcrdma_xprt *transport = conn->transport;
	sa_family_t family = transport->identity.client.ss_family;
	struct net *net = conn->core.net;
	struct nfsrdma_members alive = {};

	nfsrdma_rails_find(&scratch->rails, net, family, &svcrdma_settings.interfaces, true);
	nfsrdma_rails_find(&scratch->withdrawn, net, family, &svcrdma_settings.interfaces, false);
	spin_lock(&svcrdma_accept_lock);
	if (end_conns(conn, &scratch->membership, &alive) && transport->trunk)
		note_lost(transport->trunk, &scratch->membership, &alive, &scratch->result.lost);
	if (transport->trunk)
		nfsrdma_replay_window_retire(&transport->trunk->replay_window,
					     &scratch->membership);
	if (transport->trunk && READ_ONCE(svcrdma_settings.multipath)) {
		offer_rails(transport, &scratch->rails, &scratch->result);
		withdraw_rails(transport, &scratch->withdrawn, &scratch->result);
		/* The mounted rail is in neither list while its cable is out. */
		if (!svcrdma_identity_is_on_allowed_interface(net, &transport->identity))
			scratch->result.flags |= NFSRDMA_MOUNTED_RAIL_WITHDRAWN;
	}
	spin_unlock(&svcrdma_accept_lock);
	/* The membership Call is itself one of those that the connection holds. */
	scratch->result.held_calls = nfsrdma_calls_held(&conn->core) - 1;
}

static void send_result(struct svcrdma_call *call, struct scratch *scratch)
{
	struct nfsrdma_conn *core = &call->conn->core;
	u32 xid = call->header.xid;
	u32 length = nfsrdma_membership_result_encode(&scratch->result, xid, scratch->reply);
	struct xdr_buf buf = { .head = { { scratch->reply, length } }, .len = length };
	struct nfsrdma_sendbuf *sendbuf;

	/* Its buffer can back this Reply's grant. */
	nfsrdma_recv_put(core, call->recv);
	call->recv = NULL;

	nfsrdma_header_init(&call->header, xid, NFSRDMA_MSG);
	sendbuf = nfsrdma_sendbuf_begin(core, &call->header);
	if (IS_ERR(sendbuf)) {
		nfsrdma_conn_fail(core, NFSRDMA_NO_MEMORY);
		return;
	}
	/* It fits any inline threshold. */
	WARN_ON_ONCE(nfsrdma_sendbuf_append(core, sendbuf, &buf, 0, length));
	svcrdma_send_reply(call->conn, &call->header, NULL, sendbuf);
}

/* The caller keeps @call, which then owes no Reply. */
void svcrdma_membership_answer(struct svcrdma_call *call)
{
	struct scratch *scratch = kzalloc(sizeof(*scratch), SVCRDMA_GFP);
	struct nfsrdma_conn *core = &call->conn->core;

	if (!scratch) {
		nfsrdma_conn_fail(core, NFSRDMA_NO_MEMORY);
	} else if (!nfsrdma_membership_decode(&scratch->membership, &call->body)) {
		nfsrdma_refuse_call(core, &call->header, NFSRDMA_FAULT_MEMBERSHIP);
	} else if (has_floated_away(call->conn, &scratch->rails)) {
		disband(call->conn);
	} else {
		take_membership(call->conn, scratch);
		send_result(call, scratch);
	}
	kfree(scratch);
}
