// SPDX-License-Identifier: GPL-2.0
/*
 * Decides which transport a connection request belongs to: its group's, if it proves the
 * secret, and otherwise a new one.
 */
#include <linux/sunrpc/addr.h>
#include <net/sock.h>

#include "server.h"

/* A client's connections, and as many that it has given up without our knowing yet. */
#define MAX_CONNECTIONS	(2 * NFSRDMA_MAX_MEMBERS)

/* Anyone can found a group, so further connections get a part of the host's memory between them. */
#define CONNECTION_PAGES	(SZ_1M / PAGE_SIZE)
#define MEMORY_FRACTION		16
#define LEAST_FURTHER		256UL

struct request {
	struct listener *listener;
	struct origin origin;
	struct nfsrdma_join join;

	/* Allocated in case, before the lock is taken. NULL once used. */
	struct transport *transport;
	struct group *group;
};

static bool asks_to_join(const struct request *request)
{
	return request->join.type == NFSRDMA_JOIN_REQUEST ||
	       request->join.type == NFSRDMA_JOIN_REQUEST_OR_FOUND;
}

static bool may_found(const struct request *request)
{
	return READ_ONCE(server_multipath) && (request->join.type == NFSRDMA_JOIN_FOUND ||
					       request->join.type == NFSRDMA_JOIN_REQUEST_OR_FOUND);
}

static u64 proof_of(const struct nfsrdma_join *join, const struct request *request,
		    const struct group *group)
{
	return nfsrdma_join_proof(join, &group->key, &request->origin.client,
				  &request->origin.server);
}

/* Better to reject a newcomer than to let nfsd push a working client out for it. */
static bool is_full(const struct listener *listener)
{
	return listener->backlog >= NFSRDMA_LISTEN_BACKLOG ||
	       nfsrdma_nfsd_is_full(listener->xprt.xpt_server, listener->backlog);
}

static enum nfsrdma_reason open_transport(struct request *request, struct group *group,
					  struct admission *admission)
{
	struct transport *transport = request->transport;

	if (is_full(request->listener))
		return NFSRDMA_SERVER_FULL;
	request->transport = NULL;
	transport->origin = group ? group->origin : request->origin;
	/* The first one may be gone, and nfsd closes a transport whose address is removed. */
	transport->origin.server = request->origin.server;
	if (group)
		group_attach(group, transport);
	transport_open(transport, request->listener);
	admission->transport = transport;
	return NFSRDMA_OK;
}

static enum nfsrdma_reason join_group(struct request *request, struct group *group,
				      struct admission *admission)
{
	struct nfsrdma_join *answer = &admission->answer;

	if (request->join.proof != proof_of(&request->join, request, group))
		return NFSRDMA_WRONG_PROOF;
	if (!nfsrdma_serial_spend(&group->serials, request->join.serial))
		return NFSRDMA_REPLAYED_JOIN;
	if (ban_refuses(request->listener->xprt.xpt_net, &group->origin.client))
		return NFSRDMA_BANNED;

	answer->type = NFSRDMA_JOIN_ADMITTED;
	answer->key.id = group->key.id;
	answer->proof = proof_of(answer, request, group);
	if (!group->transport)
		return open_transport(request, group, admission);
	if (group->transport->members >= MAX_CONNECTIONS ||
	    further_members >= max(totalram_pages() / MEMORY_FRACTION / CONNECTION_PAGES, LEAST_FURTHER))
		return NFSRDMA_SERVER_FULL;
	admission->transport = group->transport;
	return NFSRDMA_OK;
}

static enum nfsrdma_reason decide(struct request *request, struct admission *admission)
{
	struct group *group = asks_to_join(request) ?
			      group_find(request->listener, request->join.key.id) : NULL;
	enum nfsrdma_reason reason;

	if (group)
		return join_group(request, group, admission);
	if (request->join.type == NFSRDMA_JOIN_REQUEST)
		return NFSRDMA_UNKNOWN_GROUP;
	if (ban_refuses(request->listener->xprt.xpt_net, &request->origin.client))
		return NFSRDMA_BANNED;

	group = request->group;
	reason = open_transport(request, group, admission);
	if (reason || !group)
		return reason;
	request->group = NULL;
	nfsrdma_serial_spend(&group->serials, request->join.serial);
	admission->answer.type = NFSRDMA_JOIN_FOUNDED;
	admission->answer.key = group->key;
	return NFSRDMA_OK;
}

/*
 * In a listener's event handler. Unless it returns a reason to refuse, the caller holds a place
 * in admission->transport and a reference to it, for transport_leave() and transport_put().
 */
enum nfsrdma_reason admit(struct listener *listener, const struct rdma_cm_id *id,
			  const struct rdma_conn_param *param, struct admission *admission)
{
	const struct rdma_addr *ends = &id->route.addr;
	struct request request = {
		.listener = listener,
		.origin.client = ends->dst_addr,
		.origin.server = ends->src_addr,
		.origin.mounted = nfsrdma_ip_of(&ends->src_addr),
		.origin.ifindex = ends->dev_addr.bound_dev_if,
		.origin.reserved_port = rpc_get_port((void *)&ends->dst_addr) < PROT_SOCK,
		.transport = transport_alloc(),
	};
	enum nfsrdma_reason reason = NFSRDMA_NO_MEMORY;

	nfsrdma_join_decode(&request.join, param->private_data, param->private_data_len);
	*admission = (struct admission){ .answer.serial = request.join.serial };
	/* Without memory for a group, the connection still works alone. */
	if (may_found(&request))
		request.group = group_alloc(listener, &request.origin);

	spin_lock(&transports_lock);
	if (request.transport)
		reason = decide(&request, admission);
	if (!reason) {
		if (admission->transport->members++)
			further_members++;
		transport_get(admission->transport);
	}
	spin_unlock(&transports_lock);

	kfree_sensitive(request.group);
	kfree(request.transport);
	return reason;
}
