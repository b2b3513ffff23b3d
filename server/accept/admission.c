// SPDX-License-Identifier: GPL-2.0
/*
 * Decides whether a connect request is admitted, and to which transport it belongs. A request that
 * proves a trunk's secret joins that trunk's transport. Any other request gets a new one.
 */
#include <linux/sunrpc/addr.h>
#include <net/sock.h>

#include "internal.h"

/*
 * A trunk may have all the connections that a client can make, and as many again that the client
 * has given up without the server's knowing yet.
 */
#define MAX_CONNECTIONS	(2 * NFSRDMA_MAX_MEMBERS)

/*
 * A trunk that no export has admitted needs further connections only to replace its first, so it
 * gets few.
 */
#define MAX_UNACCEPTED_CONNECTIONS	8

struct connect_request {
	struct svcrdma_listener *listener;
	struct net *net;
	struct svcrdma_identity identity;
	struct nfsrdma_join join;

	/*
	 * These are allocated before the lock is taken, in case they are needed. Each becomes NULL
	 * when it is used.
	 */
	struct svcrdma_xprt *transport;
	struct svcrdma_source *source;
	struct svcrdma_trunk *trunk;
};

static bool asks_to_join(const struct connect_request *request)
{
	return request->join.type == NFSRDMA_JOIN_REQUEST ||
	       request->join.type == NFSRDMA_JOIN_REQUEST_OR_CREATE;
}

static bool may_create(const struct connect_request *request)
{
	return READ_ONCE(svcrdma_settings.multipath) &&
	       (request->join.type == NFSRDMA_JOIN_CREATE ||
		request->join.type == NFSRDMA_JOIN_REQUEST_OR_CREATE);
}

static u64 proof_of(const struct nfsrdma_join *join, const struct connect_request *request,
		    const struct svcrdma_trunk *trunk)
{
	return nfsrdma_join_proof(join, &trunk->key, &request->identity.client,
				  &request->identity.server);
}

static enum nfsrdma_reason open_transport(struct connect_request *request,
					  struct svcrdma_trunk *trunk,
					  struct svcrdma_admission *admission)
{
	const struct svcrdma_identity *identity = trunk ? &trunk->identity : &request->identity;
	struct svcrdma_source *source = svcrdma_source_find(request->net, identity);
	struct svcrdma_xprt *displaced = svcrdma_backlog_choose_victim(request->listener, source);
	struct svcrdma_xprt *transport = request->transport;

	if (IS_ERR(displaced))
		return NFSRDMA_SERVER_FULL;
	request->transport = NULL;
	transport->accept.identity = *identity;
	/*
	 * The server address that the trunk first reached may be gone, and nfsd closes a transport
	 * whose address is removed. So the transport gets this request's.
	 */
	transport->accept.identity.server = request->identity.server;
	if (!source) {
		swap(source, request->source);
		svcrdma_source_add(source, request->net, identity);
	}
	if (trunk)
		svcrdma_trunk_attach(trunk, transport);
	svcrdma_members_open(transport, request->listener, source);
	admission->transport = transport;
	/*
	 * Closing the displaced transport makes its trunk idle, which can push the oldest idle
	 * trunk out of the table. So that is done only after @trunk has ceased to be idle.
	 */
	if (displaced)
		svcrdma_members_close(displaced, NFSRDMA_DISPLACED);
	return NFSRDMA_OK;
}

static bool has_room(const struct svcrdma_xprt *transport)
{
	return transport->accept.members < (transport->accept.accepted ? MAX_CONNECTIONS :
							   MAX_UNACCEPTED_CONNECTIONS) &&
	       svcrdma_source_may_add_further(transport->accept.source);
}

static enum nfsrdma_reason join_trunk(struct connect_request *request, struct svcrdma_trunk *trunk,
				      struct svcrdma_admission *admission)
{
	struct in6_addr address = nfsrdma_ip_of(&request->identity.client);
	struct nfsrdma_join *answer = &admission->answer;

	if (trunk->transport && !has_room(trunk->transport))
		return NFSRDMA_SERVER_FULL;
	svcrdma_address_set_add(&trunk->addresses, &address);
	answer->type = NFSRDMA_JOIN_ADMITTED;
	answer->key.id = trunk->key.id;
	answer->proof = proof_of(answer, request, trunk);
	if (!trunk->transport)
		return open_transport(request, trunk, admission);
	admission->transport = trunk->transport;
	return NFSRDMA_OK;
}

static bool is_to_mounted_address(const struct connect_request *request,
				  const struct svcrdma_trunk *trunk)
{
	return ipv6_addr_equal(&request->identity.mounted, &trunk->identity.mounted);
}

/* Whether svc_rdma.interfaces allows the interface of the address that @identity has reached. */
bool svcrdma_identity_is_on_allowed_interface(struct net *net,
					      const struct svcrdma_identity *identity)
{
	struct net_device *netdev;
	bool allowed;

	rcu_read_lock();
	netdev = dev_get_by_index_rcu(net, identity->ifindex);
	allowed = nfsrdma_interfaces_allow(&svcrdma_settings.interfaces,
					   netdev ? netdev->name : "");
	rcu_read_unlock();
	return allowed;
}

/*
 * A request has proved the secret of @trunk. Returns the reason if it must still be refused, or
 * NFSRDMA_OK if it may join.
 */
static enum nfsrdma_reason check_join(const struct connect_request *request,
				      const struct svcrdma_trunk *trunk)
{
	if (!READ_ONCE(svcrdma_settings.multipath) ||
	    !(is_to_mounted_address(request, trunk) ||
	      svcrdma_identity_is_on_allowed_interface(request->net, &request->identity)))
		return NFSRDMA_JOIN_FORBIDDEN;
	if (trunk->identity.reserved_port && !request->identity.reserved_port)
		return NFSRDMA_UNRESERVED_PORT;
	/*
	 * The client now reaches the mounted address from another address of its own. nfsd must
	 * check its exports against that one, so the client gets a new trunk.
	 */
	if (request->join.type == NFSRDMA_JOIN_REQUEST_OR_CREATE &&
	    is_to_mounted_address(request, trunk) &&
	    !rpc_cmp_addr((void *)&request->identity.client, (void *)&trunk->identity.client))
		return NFSRDMA_UNKNOWN_TRUNK;
	return NFSRDMA_OK;
}

/*
 * Admits a connection that joins no trunk, so that nfsd sees its own address. It creates a trunk if
 * it has asked to.
 */
static enum nfsrdma_reason start_afresh(struct connect_request *request,
					struct svcrdma_admission *admission)
{
	struct svcrdma_trunk *trunk = request->trunk;
	enum nfsrdma_reason reason = open_transport(request, trunk, admission);

	if (reason || !trunk)
		return reason;
	request->trunk = NULL;
	nfsrdma_replay_window_accept(&trunk->replay_window, request->join.serial);
	admission->answer.type = NFSRDMA_JOIN_CREATED;
	admission->answer.key = trunk->key;
	admission->answer.keeps_replies = true;
	return NFSRDMA_OK;
}

static enum nfsrdma_reason decide(struct connect_request *request,
				  struct svcrdma_admission *admission)
{
	enum nfsrdma_reason reason = NFSRDMA_UNKNOWN_TRUNK;
	struct svcrdma_trunk *trunk;

	if (svcrdma_ban_refuses(request->net, &request->identity.client))
		return NFSRDMA_BANNED;
	trunk = asks_to_join(request) ? svcrdma_trunk_find(request->net, request->join.key.id) :
					NULL;
	if (trunk) {
		if (request->join.proof != proof_of(&request->join, request, trunk))
			return NFSRDMA_WRONG_PROOF;
		if (!nfsrdma_replay_window_accept(&trunk->replay_window, request->join.serial))
			return NFSRDMA_REPLAYED_JOIN;
		reason = check_join(request, trunk);
		if (!reason)
			return join_trunk(request, trunk, admission);
	}
	if (request->join.type == NFSRDMA_JOIN_REQUEST)
		return reason;
	/*
	 * The new trunk replaces the old one, which ends now, so that none of its Calls can run
	 * after a newer Call.
	 */
	if (trunk)
		svcrdma_members_end_trunk(trunk, NFSRDMA_PEER_LEFT_PATH);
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
 * Decides on a connect request, in a listener's event handler. If it returns NFSRDMA_OK, the caller
 * holds a place in admission->transport and a reference to that. svcrdma_members_leave() and
 * svcrdma_xprt_put() give those up.
 */
enum nfsrdma_reason svcrdma_admit(struct svcrdma_listener *listener, const struct rdma_cm_id *id,
				  const struct rdma_conn_param *param,
				  struct svcrdma_admission *admission)
{
	const struct rdma_addr *ends = &id->route.addr;
	struct connect_request request = {
		.listener = listener,
		.net = listener->xprt.xpt_net,
		.identity.client = ends->dst_addr,
		.identity.server = ends->src_addr,
		.identity.mounted = nfsrdma_ip_of(&ends->src_addr),
		.identity.ifindex = ends->dev_addr.bound_dev_if,
		.identity.reserved_port = rpc_get_port((void *)&ends->dst_addr) < PROT_SOCK,
		.transport = svcrdma_xprt_alloc(),
		.source = kzalloc(sizeof(struct svcrdma_source), GFP_KERNEL),
	};
	enum nfsrdma_reason reason = NFSRDMA_NO_MEMORY;

	nfsrdma_join_decode(&request.join, param->private_data, param->private_data_len);
	*admission = (struct svcrdma_admission){ .answer.serial = request.join.serial };
	/* Without memory for a trunk, the connection still works alone. */
	if (may_create(&request))
		request.trunk = svcrdma_trunk_alloc(request.net, &request.identity);

	spin_lock(&svcrdma_accept_lock);
	if (request.transport && request.source)
		reason = is_forged(id) ? NFSRDMA_FORGED_ADDRESS : decide(&request, admission);
	if (!reason)
		svcrdma_members_reserve(admission->transport);
	spin_unlock(&svcrdma_accept_lock);

	kfree_sensitive(request.trunk);
	kfree(request.source);
	kfree(request.transport);
	return reason;
}
