// SPDX-License-Identifier: GPL-2.0
/*
 * The svc_xprt class that nfsd knows as "rdma". Listeners and transports share it.
 *
 * A transport and its connections may end in either order. nfsd can keep a svc_xprt for as long as
 * it likes, so a connection gives its device back without waiting for that.
 */
#include <linux/module.h>
#include <linux/sunrpc/addr.h>

#include "svcrdma.h"

/* Returns NULL without memory. Until svcrdma_members_open(), the caller may simply free it. */
struct svcrdma_xprt *svcrdma_xprt_alloc(void)
{
	struct svcrdma_xprt *transport = kzalloc(sizeof(*transport), GFP_KERNEL);

	if (!transport)
		return NULL;
	refcount_set(&transport->ref, 1);
	svcrdma_members_init(transport);
	svcrdma_queue_init(transport);
	return transport;
}

void svcrdma_xprt_put(struct svcrdma_xprt *transport)
{
	if (refcount_dec_and_test(&transport->ref))
		kfree(transport);
}

static void set_adopted(struct svcrdma_xprt *transport, bool adopted)
{
	spin_lock(&transport->accept.lock);
	spin_lock_bh(&transport->rpc.ready_lock);
	transport->adopted = adopted;
	if (adopted && !list_empty(&transport->rpc.ready))
		set_bit(XPT_DATA, &transport->xprt.xpt_flags);
	spin_unlock_bh(&transport->rpc.ready_lock);
	if (adopted && transport->accept.closed)
		set_bit(XPT_CLOSE, &transport->xprt.xpt_flags);
	spin_unlock(&transport->accept.lock);
}

/*
 * This is xpo_accept: an nfsd thread takes a new transport from the listener's backlog. Its
 * svc_xprt takes over the backlog's reference.
 */
static struct svc_xprt *accept(struct svc_xprt *listener)
{
	struct svcrdma_xprt *transport = svcrdma_listener_take(listener);
	struct sockaddr_storage client;
	struct sockaddr *local, *remote = (struct sockaddr *)&client;
	struct svc_xprt *xprt;

	if (!transport)
		return NULL;
	xprt = &transport->xprt;
	client = transport->accept.identity.client;
	local = (struct sockaddr *)&transport->accept.identity.server;

	svc_xprt_init(listener->xpt_net, listener->xpt_class, xprt, listener->xpt_server);
	set_bit(XPT_CONG_CTRL, &xprt->xpt_flags);
	svc_xprt_set_local(xprt, local, svc_addr_len(local));
	/* nfsd's duplicate reply cache compares ports, but a client reconnects from a new one. */
	rpc_set_port(remote, 0);
	svc_xprt_set_remote(xprt, remote, svc_addr_len(remote));
	set_adopted(transport, true);
	return xprt;
}

/* nfsd calls this when the svc_xprt's local address has been deleted, and then calls detach(). */
static void lose_address(struct svc_xprt *xprt)
{
	struct svcrdma_xprt *transport = to_transport(xprt);
	struct svcrdma_conn *conn;

	spin_lock(&transport->accept.lock);
	for_each_conn(conn, transport)
		if (rpc_cmp_addr((void *)&conn->core.local, (void *)&xprt->xpt_local))
			nfsrdma_conn_fail(&conn->core, NFSRDMA_ADDRESS_REMOVED);
	spin_unlock(&transport->accept.lock);
}

static bool is_listener(struct svc_xprt *xprt)
{
	return test_bit(XPT_LISTENER, &xprt->xpt_flags);
}

static void detach(struct svc_xprt *xprt)
{
	if (is_listener(xprt)) {
		svcrdma_listener_detach(xprt);
		return;
	}
	set_adopted(to_transport(xprt), false);
	svcrdma_members_shut_down(to_transport(xprt));
}

static void free_xprt(struct svc_xprt *xprt)
{
	if (is_listener(xprt))
		svcrdma_listener_free(xprt);
	else
		svcrdma_xprt_put(to_transport(xprt));
}

/* A Call has room for its Reply before it reaches nfsd: see rdma/budget.c. */
static int has_room(struct svc_xprt *xprt)
{
	return true;
}

static const struct svc_xprt_ops xprt_ops = {
	.xpo_create = svcrdma_listener_create,
	.xpo_accept = accept,
	.xpo_has_wspace = has_room,
	.xpo_recvfrom = svcrdma_recvfrom,
	.xpo_result_payload = svcrdma_result_payload,
	.xpo_sendto = svcrdma_sendto,
	.xpo_release_ctxt = svcrdma_release_ctxt,
	.xpo_kill_temp_xprt = lose_address,
	.xpo_detach = detach,
	.xpo_free = free_xprt,
	NFSRDMA_SECURE_PORT_OP(svcrdma_secure_port)
};

struct svc_xprt_class svcrdma_xprt_class = {
	.xcl_name = "rdma",
	.xcl_owner = THIS_MODULE,
	.xcl_ops = &xprt_ops,
	.xcl_max_payload = NFSRDMA_MAX_PAYLOAD,
	.xcl_ident = XPRT_TRANSPORT_RDMA,
};
