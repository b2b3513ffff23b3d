// SPDX-License-Identifier: GPL-2.0
/*
 * Decides which transport a connection request belongs to: its trunk's, if it proves the
 * secret, and otherwise a new one.
 */
#include <linux/sunrpc/addr.h>
#include <net/sock.h>

#include "server.h"

/* A client's connections, and as many that it has given up without our knowing yet. */
#define MAX_CONNECTIONS	(2 * NFSRDMA_MAX_MEMBERS)

/* A trunk that no export has admitted needs further connections only to replace its first. */
#define MAX_UNACCEPTED_CONNECTIONS	8

struct request {
	struct listener *listener;
	struct net *net;
	struct origin origin;
	struct nfsrdma_join join;

	/* Allocated in case, before the lock is taken. NULL once used. */
	struct transport *transport;
	struct source *source;
	struct group *group;
};

static bool asks_to_join(const struct request *request)
{
	return request->join.type == NFSRDMA_JOIN_REQUEST ||
	       request->join.type == NFSRDMA_JOIN_REQUEST_OR_CREATE;
}

static bool may_create(const struct request *request)
{
	return READ_ONCE(server_multipath) &&
	       (request->join.type == NFSRDMA_JOIN_CREATE ||
		request->join.type == NFSRDMA_JOIN_REQUEST_OR_CREATE);
}

static u64 proof_of(const struct nfsrdma_join *join, const struct request *request,
		    const struct group *group)
{
	return nfsrdma_join_proof(join, &group->key, &request->origin.client,
				  &request->origin.server);
}

static enum nfsrdma_reason open_transport(struct request *request, struct group *group,
					  struct admission *admission)
{
	const struct origin *origin = group ? &group->origin : &request->origin;
	struct source *source = source_find(request->net, origin);
	struct transport *displaced = displacement_choose(request->listener, source);
	struct transport *transport = request->transport;

	if (IS_ERR(displaced))
		return NFSRDMA_SERVER_FULL;
	request->transport = NULL;
	transport->origin = *origin;
	/* The first one may be gone, and nfsd closes a transport whose address is removed. */
	transport->origin.server = request->origin.server;
	if (!source) {
		swap(source, request->source);
		source_add(source, request->net, origin);
	}
	if (group)
		group_attach(group, transport);
	transport_open(transport, request->listener, source);
	admission->transport = transport;
	/* Only now, as one more idle trunk could have pushed @trunk out while that was idle too. */
	if (displaced)
		transport_close(displaced, NFSRDMA_DISPLACED);
	return NFSRDMA_OK;
}

static bool has_room(const struct transport *transport)
{
	return transport->members < (transport->accepted ? MAX_CONNECTIONS :
							   MAX_UNACCEPTED_CONNECTIONS) &&
	       source_may_add_further(transport->source);
}

static enum nfsrdma_reason join_group(struct request *request, struct group *group,
				      struct admission *admission)
{
	struct in6_addr address = nfsrdma_ip_of(&request->origin.client);
	struct nfsrdma_join *answer = &admission->answer;

	if (group->transport && !has_room(group->transport))
		return NFSRDMA_SERVER_FULL;
	address_set_add(&group->addresses, &address);
	answer->type = NFSRDMA_JOIN_ADMITTED;
	answer->key.id = group->key.id;
	answer->proof = proof_of(answer, request, group);
	if (!group->transport)
		return open_transport(request, group, admission);
	admission->transport = group->transport;
	return NFSRDMA_OK;
}

static bool is_to_mounted_address(const struct request *request, const struct group *group)
{
	return ipv6_addr_equal(&request->origin.mounted, &group->origin.mounted);
}

/* Whether svc_rdma.interfaces allows the interface of the address that @origin has reached. */
bool origin_is_on_allowed_interface(struct net *net, const struct origin *origin)
{
	struct net_device *netdev;
	bool allowed;

	rcu_read_lock();
	netdev = dev_get_by_index_rcu(net, origin->ifindex);
	allowed = nfsrdma_interfaces_allow(&server_interfaces, netdev ? netdev->name : "");
	rcu_read_unlock();
	return allowed;
}

/* Returns why a request that has proved the secret may still not stand for @trunk's address. */
static enum nfsrdma_reason check_join(const struct request *request, const struct group *group)
{
	if (!READ_ONCE(server_multipath) ||
	    !(is_to_mounted_address(request, group) ||
	      origin_is_on_allowed_interface(request->net, &request->origin)))
		return NFSRDMA_JOIN_FORBIDDEN;
	if (group->origin.reserved_port && !request->origin.reserved_port)
		return NFSRDMA_UNRESERVED_PORT;
	/* The client's first path now leaves from another address, by which nfsd must judge it. */
	if (request->join.type == NFSRDMA_JOIN_REQUEST_OR_CREATE &&
	    is_to_mounted_address(request, group) &&
	    !rpc_cmp_addr((void *)&request->origin.client, (void *)&group->origin.client))
		return NFSRDMA_UNKNOWN_TRUNK;
	return NFSRDMA_OK;
}

/* For a connection that stands for its own address. It creates a trunk if it has asked to. */
static enum nfsrdma_reason start_afresh(struct request *request, struct admission *admission)
{
	struct group *group = request->group;
	enum nfsrdma_reason reason = open_transport(request, group, admission);

	if (reason || !group)
		return reason;
	request->group = NULL;
	nfsrdma_replay_window_accept(&group->serials, request->join.serial);
	admission->answer.type = NFSRDMA_JOIN_CREATED;
	admission->answer.key = group->key;
	admission->answer.keeps_replies = true;
	return NFSRDMA_OK;
}

static enum nfsrdma_reason decide(struct request *request, struct admission *admission)
{
	enum nfsrdma_reason reason = NFSRDMA_UNKNOWN_TRUNK;
	struct group *group;

	if (ban_refuses(request->net, &request->origin.client))
		return NFSRDMA_BANNED;
	group = asks_to_join(request) ? group_find(request->net, request->join.key.id) : NULL;
	if (group) {
		if (request->join.proof != proof_of(&request->join, request, group))
			return NFSRDMA_WRONG_PROOF;
		if (!nfsrdma_replay_window_accept(&group->serials, request->join.serial))
			return NFSRDMA_REPLAYED_JOIN;
		reason = check_join(request, group);
		if (!reason)
			return join_group(request, group, admission);
	}
	if (request->join.type == NFSRDMA_JOIN_REQUEST)
		return reason;
	/* No Call on one of the old trunk's connections may follow the new trunk's. */
	if (group)
		transport_end_group(group, NFSRDMA_PEER_LEFT_PATH);
	return start_afresh(request, admission);
}

/*
 * The addresses of a request are private data, which any user of the client can write through
 * AF_IB. But the client's kernel fills the GID in, and on RoCE that is the true address.
 */
static bool is_forged(const struct rdma_cm_id *id)
{
	const struct sockaddr_storage *claimed = &id->route.addr.dst_addr;
	const struct sa_path_rec *path = id->route.path_rec;

	if (!rdma_protocol_roce(id->device, id->port_num) ||
	    nfsrdma_ip_is((const struct in6_addr *)&path->dgid, claimed))
		return false;
	pr_warn_ratelimited("a request from the GID %pI6c claims to be from %pISc\n", &path->dgid,
			    claimed);
	return true;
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
		.net = listener->xprt.xpt_net,
		.origin.client = ends->dst_addr,
		.origin.server = ends->src_addr,
		.origin.mounted = nfsrdma_ip_of(&ends->src_addr),
		.origin.ifindex = ends->dev_addr.bound_dev_if,
		.origin.reserved_port = rpc_get_port((void *)&ends->dst_addr) < PROT_SOCK,
		.transport = transport_alloc(),
		.source = kzalloc(sizeof(struct source), GFP_KERNEL),
	};
	enum nfsrdma_reason reason = NFSRDMA_NO_MEMORY;

	nfsrdma_join_decode(&request.join, param->private_data, param->private_data_len);
	*admission = (struct admission){ .answer.serial = request.join.serial };
	/* Without memory for a trunk, the connection still works alone. */
	if (may_create(&request))
		request.group = group_alloc(request.net, &request.origin);

	spin_lock(&transports_lock);
	if (request.transport && request.source)
		reason = is_forged(id) ? NFSRDMA_FORGED_ADDRESS : decide(&request, admission);
	if (!reason)
		transport_add_member(admission->transport);
	spin_unlock(&transports_lock);

	kfree_sensitive(request.group);
	kfree(request.source);
	kfree(request.transport);
	return reason;
}
