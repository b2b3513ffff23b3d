// SPDX-License-Identifier: GPL-2.0
/*
 * Answers a membership Call, in which a client lists the connections that its trunk still has.
 *
 * This runs in the completion handler, and so ahead of every later Call on the same connection. The
 * client sends a membership Call before it resends anything. The connections that it has left are
 * ended here, and nfsd starts none of their Calls. So an old copy of a Call never runs after a
 * newer one.
 */
#include <linux/inet.h>
#include <linux/sunrpc/addr.h>

#include "internal.h"

/* The working memory for one answer, which is too large for a stack. */
struct scratch {
	struct nfsrdma_membership membership;
	struct nfsrdma_membership_result result;
	struct nfsrdma_rails rails;
	struct nfsrdma_rails withdrawn;
	__be32 reply[NFSRDMA_MEMBERSHIP_SIZE / XDR_UNIT];
};

/*
 * Whether to end @conn because its port is down on this host. The client could otherwise tell only
 * by waiting out the silence. But Replies to GSS Calls are not kept, so a connection that has had
 * those gets the time to come back.
 */
static bool is_cut_off(const struct svcrdma_conn *conn)
{
	return nfsrdma_conn_port_down(&conn->core) && !READ_ONCE(conn->rpc.has_had_gss);
}

/*
 * Ends the connections that the client has left, and those that are cut off, and lists the rest in
 * @alive. Returns false if that list may lack a connection that is just being admitted.
 */
static bool end_conns(struct svcrdma_conn *caller, const struct nfsrdma_membership *membership,
		      struct nfsrdma_members *alive)
{
	struct svcrdma_xprt *transport = caller->transport;
	struct svcrdma_conn *each;
	unsigned int count = 0;

	spin_lock(&transport->accept.lock);
	for_each_conn(each, transport) {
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
	spin_unlock(&transport->accept.lock);
	return count == transport->accept.members;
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

/*
 * Whether nfsd listens on @rail at the port that the client has mounted. The client uses that port
 * for all its paths.
 */
static bool is_served(const struct svcrdma_xprt *transport, const struct nfsrdma_rail *rail)
{
	const struct sockaddr_storage *server = &transport->accept.identity.server;
	struct svcrdma_listener *listener;

	list_for_each_entry(listener, &svcrdma_listeners, node) {
		struct sockaddr_storage *local = &listener->xprt.xpt_local;

		if (listener->xprt.xpt_net == transport->accept.net &&
		    local->ss_family == server->ss_family &&
		    rpc_get_port((void *)local) == rpc_get_port((void *)server) &&
		    (inet_addr_is_any((void *)local) || nfsrdma_ip_is(&rail->address, local)))
			return true;
	}
	return false;
}

/*
 * Whether @rail is another than the one that the client has mounted. The mounted address may be an
 * alias on its rail.
 */
static bool is_further(const struct svcrdma_identity *identity, const struct nfsrdma_rail *rail)
{
	return rail->ifindex != identity->ifindex ||
	       !nfsrdma_rail_reaches(rail, &identity->mounted);
}

/*
 * Lists the server's further rails in @result. The client is told of them only once an export has
 * admitted it.
 */
static void offer_rails(const struct svcrdma_xprt *transport, const struct nfsrdma_rails *rails,
			struct nfsrdma_membership_result *result)
{
	for (const struct nfsrdma_rail *rail = rails->all; rail < rails->all + rails->count;
	     rail++) {
		if (!is_further(&transport->accept.identity, rail)) {
			result->mounted_speed = rail->speed;
		} else if (is_served(transport, rail) && !transport->accept.accepted) {
			result->flags |= NFSRDMA_RAILS_WITHHELD;
		} else if (is_served(transport, rail)) {
			result->speeds[result->address_count] = rail->speed;
			memcpy(&result->addresses[result->address_count++], &rail->address,
			       sizeof(rail->address));
		}
	}
}

/*
 * Lists the rails that svc_rdma.interfaces excludes, so that the client drains them. It would take
 * a rail that was merely missing from the offer for one that has failed.
 */
static void withdraw_rails(const struct svcrdma_xprt *transport, const struct nfsrdma_rails *rails,
			   struct nfsrdma_membership_result *result)
{
	for (const struct nfsrdma_rail *rail = rails->all; rail < rails->all + rails->count;
	     rail++) {
		u32 count = result->address_count + result->withdrawn_count;

		if (is_further(&transport->accept.identity, rail) && transport->accept.accepted &&
		    count < ARRAY_SIZE(result->addresses)) {
			memcpy(&result->addresses[count], &rail->address, sizeof(rail->address));
			result->withdrawn_count++;
		}
	}
}

/*
 * Whether the mounted address has left a port that still works. Then no rail has failed: a cluster
 * is passing the address, and with it the exports, to another server. This overwrites @rails.
 */
static bool has_floated_away(struct svcrdma_conn *conn, struct nfsrdma_rails *rails)
{
	const struct svcrdma_identity *identity = &conn->transport->accept.identity;
	static const struct nfsrdma_interfaces all;

	if (nfsrdma_host_has_address(conn->core.net, &identity->mounted, identity->ifindex))
		return false;
	nfsrdma_rails_find(rails, conn->core.net, identity->client.ss_family, &all, true);
	for (u32 i = 0; i < rails->count; i++)
		if (rails->all[i].ifindex == identity->ifindex)
			return true;
	return false;
}

/*
 * Ends the caller's trunk. The client must then connect to the mounted address again, and so
 * reaches the server that now has it.
 */
static void disband(struct svcrdma_conn *caller)
{
	struct svcrdma_xprt *transport = caller->transport;

	nfsrdma_conn_fail(&caller->core, NFSRDMA_ADDRESS_REMOVED);
	spin_lock(&svcrdma_accept_lock);
	if (transport->accept.trunk)
		svcrdma_trunk_forget(transport->accept.trunk);
	svcrdma_members_close(transport, NFSRDMA_CLOSED);
	spin_unlock(&svcrdma_accept_lock);
}

static void take_membership(struct svcrdma_conn *conn, struct scratch *scratch)
{
	struct svcrdma_xprt *transport = conn->transport;
	sa_family_t family = transport->accept.identity.client.ss_family;
	struct net *net = conn->core.net;
	struct nfsrdma_members alive = {};

	WRITE_ONCE(transport->accept.paths_down,
		   min_t(u32, scratch->membership.paths_down, NFSRDMA_MAX_PATHS));
	nfsrdma_rails_find(&scratch->rails, net, family, &svcrdma_settings.interfaces, true);
	nfsrdma_rails_find(&scratch->withdrawn, net, family, &svcrdma_settings.interfaces, false);
	spin_lock(&svcrdma_accept_lock);
	if (end_conns(conn, &scratch->membership, &alive) && transport->accept.trunk)
		note_lost(transport->accept.trunk, &scratch->membership, &alive,
			  &scratch->result.lost);
	if (transport->accept.trunk)
		nfsrdma_replay_window_retire(&transport->accept.trunk->replay_window,
					     &scratch->membership);
	if (transport->accept.trunk && READ_ONCE(svcrdma_settings.multipath)) {
		offer_rails(transport, &scratch->rails, &scratch->result);
		withdraw_rails(transport, &scratch->withdrawn, &scratch->result);
		/*
		 * A rail whose cable is out is neither offered nor listed as withdrawn. So a flag
		 * says that the operator has withdrawn the mounted rail.
		 */
		if (!svcrdma_identity_is_on_allowed_interface(net, &transport->accept.identity))
			scratch->result.flags |= NFSRDMA_MOUNTED_RAIL_WITHDRAWN;
	}
	spin_unlock(&svcrdma_accept_lock);
	/*
	 * The connection counts this membership Call among those that it holds, but the client does
	 * not.
	 */
	scratch->result.held_calls = nfsrdma_calls_held(&conn->core) - 1;
}

/* Turns @header into that of the Reply. */
static struct nfsrdma_sendbuf *compose(struct nfsrdma_conn *core, struct nfsrdma_header *header,
				       struct scratch *scratch)
{
	u32 length = nfsrdma_membership_result_encode(&scratch->result, header->xid,
						      scratch->reply);
	struct xdr_buf buf = { .head = { { scratch->reply, length } }, .len = length };
	struct nfsrdma_sendbuf *sendbuf;

	nfsrdma_header_init(header, header->xid, NFSRDMA_MSG);
	sendbuf = nfsrdma_sendbuf_begin(core, header);
	if (IS_ERR(sendbuf)) {
		nfsrdma_conn_fail(core, NFSRDMA_NO_MEMORY);
		return NULL;
	}
	/* The result fits the smallest inline threshold. */
	WARN_ON_ONCE(nfsrdma_sendbuf_append(core, sendbuf, &buf, 0, length));
	return sendbuf;
}

/*
 * Acts on the membership Call that has this @header and @body, and returns its Reply for the caller
 * to send. Returns NULL if it has refused the Call, or has ended the connection.
 */
struct nfsrdma_sendbuf *svcrdma_membership_answer(struct svcrdma_conn *conn,
						  struct nfsrdma_header *header,
						  const struct nfsrdma_body *body)
{
	struct scratch *scratch = kzalloc(sizeof(*scratch), SVCRDMA_GFP);
	struct nfsrdma_sendbuf *reply = NULL;

	if (!scratch) {
		nfsrdma_conn_fail(&conn->core, NFSRDMA_NO_MEMORY);
	} else if (!nfsrdma_membership_decode(&scratch->membership, body)) {
		nfsrdma_refuse_call(&conn->core, header, NFSRDMA_FAULT_MEMBERSHIP);
	} else if (has_floated_away(conn, &scratch->rails)) {
		disband(conn);
	} else {
		take_membership(conn, scratch);
		reply = compose(&conn->core, header, scratch);
	}
	kfree(scratch);
	return reply;
}
