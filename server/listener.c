// SPDX-License-Identifier: GPL-2.0
/* Listeners, and the svc_xprt class that they share with their transports. */
#include <linux/module.h>
#include <linux/sunrpc/addr.h>

#include "server.h"

#define RELISTEN_INTERVAL	(HZ / 2)

static struct listener *to_listener(struct svc_xprt *xprt)
{
	return container_of(xprt, struct listener, xprt);
}

static struct svc_xprt *listener_accept(struct svc_xprt *xprt)
{
	struct transport *transport;

	spin_lock(&transports_lock);
	transport = backlog_take(to_listener(xprt));
	spin_unlock(&transports_lock);
	if (!transport)
		return NULL;
	transport_adopt(transport, xprt);
	return &transport->xprt;
}

/* A listener's requests come one at a time, and none comes once its id is destroyed. */
static int take_request(struct listener *listener, struct rdma_cm_id *id,
			const struct rdma_cm_event *request)
{
	struct admission admission;
	struct nfsrdma_cause cause = { admit(listener, id, &request->param.conn, &admission) };

	if (!cause.reason) {
		admission.traffic_class = listener->traffic_class;
		if (!connection_accept(listener->xprt.xpt_net, &admission, id, request))
			return 0;
		transport_leave(admission.transport, NULL);
		transport_put(admission.transport);
		cause.reason = NFSRDMA_NO_MEMORY;
	}
	/* A ban is logged once, as it begins, and its record counts the refusals. */
	if (cause.reason != NFSRDMA_BANNED)
		nfsrdma_log_cause("cannot take a connection from", &id->route.addr.dst_addr, cause);
	nfsrdma_reject(id, cause.reason);
	/* An error makes the connection manager destroy @id. */
	return -EBUSY;
}

static void schedule_relisten(struct listener *listener, unsigned long delay)
{
	spin_lock(&transports_lock);
	if (!listener->closing)
		mod_delayed_work(system_long_wq, &listener->relisten, delay);
	spin_unlock(&transports_lock);
}

static int listener_event(struct rdma_cm_id *id, struct rdma_cm_event *event)
{
	struct listener *listener = id->context;

	switch (event->event) {
	case RDMA_CM_EVENT_CONNECT_REQUEST:
		return take_request(listener, id, event);
	case RDMA_CM_EVENT_DEVICE_REMOVAL:
	case RDMA_CM_EVENT_ADDR_CHANGE:
		pr_warn_ratelimited("the listener on %pISpc lost its device, and waits for another\n",
				    &listener->xprt.xpt_local);
		schedule_relisten(listener, 0);
		return 0;
	default:
		return 0;
	}
}

static int start_listening(struct listener *listener)
{
	struct sockaddr *address = (struct sockaddr *)&listener->xprt.xpt_local;
	struct rdma_cm_id *id;
	int error;

	id = rdma_create_id(listener->xprt.xpt_net, listener_event, listener, RDMA_PS_TCP,
			    IB_QPT_RC);
	if (IS_ERR(id))
		return PTR_ERR(id);

	listener->traffic_class = READ_ONCE(server_traffic_class);
	nfsrdma_set_traffic_class(id, listener->traffic_class);

	/* nfsd makes a listener for each family on one port. */
	error = rdma_set_afonly(id, 1) ?: rdma_bind_addr(id, address) ?:
		rdma_listen(id, NFSRDMA_LISTEN_BACKLOG);
	if (error) {
		rdma_destroy_id(id);
		return error;
	}
	rpc_set_port(address, rpc_get_port((struct sockaddr *)&id->route.addr.src_addr));
	listener->id = id;
	return 0;
}

static void stop_listening(struct listener *listener)
{
	if (listener->id)
		rdma_destroy_id(listener->id);
	listener->id = NULL;
}

/* Only a listener on one address is tied to a device. It tries for as long as it is open. */
static void relisten(struct work_struct *work)
{
	struct listener *listener = container_of(work, struct listener, relisten.work);

	stop_listening(listener);
	if (start_listening(listener))
		schedule_relisten(listener, RELISTEN_INTERVAL);
}

static void show_listener(struct seq_file *file, struct nfsrdma_record *record)
{
	struct listener *listener = container_of(record, struct listener, record);

	nfsrdma_show(file, NFSRDMA_KEY_LOCAL, "%pISpc", &listener->xprt.xpt_local);
	nfsrdma_show(file, NFSRDMA_KEY_STATE, "%s", READ_ONCE(listener->id) ? "listening" : "waiting");
	nfsrdma_show(file, NFSRDMA_KEY_BACKLOG, "%u", READ_ONCE(listener->backlog));
}

static void listener_detach(struct svc_xprt *xprt)
{
	struct listener *listener = to_listener(xprt);
	struct transport *transport, *next;

	spin_lock(&transports_lock);
	listener->closing = true;
	spin_unlock(&transports_lock);
	cancel_delayed_work_sync(&listener->relisten);
	stop_listening(listener);
	nfsrdma_status_remove(xprt->xpt_net, &listener->record);

	spin_lock(&transports_lock);
	list_del(&listener->node);
	list_splice_init(&listener->accepting, &listener->established);
	list_for_each_entry_safe(transport, next, &listener->established, backlog_node)
		transport_close(transport, NFSRDMA_CLOSED);
	spin_unlock(&transports_lock);
}

static struct svc_xprt *listener_create(struct svc_serv *serv, struct net *net,
					struct sockaddr *address, int length, int flags)
{
	struct listener *listener;
	int error;

	if (address->sa_family != AF_INET && address->sa_family != AF_INET6)
		return ERR_PTR(-EAFNOSUPPORT);
	listener = kzalloc(sizeof(*listener), GFP_KERNEL);
	if (!listener)
		return ERR_PTR(-ENOMEM);

	svc_xprt_init(net, &transport_class, &listener->xprt, serv);
	set_bit(XPT_LISTENER, &listener->xprt.xpt_flags);
	svc_xprt_set_local(&listener->xprt, address, svc_addr_len(address));
	strscpy(listener->xprt.xpt_remotebuf, "listener", sizeof(listener->xprt.xpt_remotebuf));
	listener->record.type = NFSRDMA_RECORD_LISTENER;
	listener->record.show = show_listener;
	INIT_DELAYED_WORK(&listener->relisten, relisten);
	INIT_LIST_HEAD(&listener->accepting);
	INIT_LIST_HEAD(&listener->established);
	spin_lock(&transports_lock);
	list_add(&listener->node, &listeners);
	spin_unlock(&transports_lock);

	error = nfsrdma_status_add(net, &listener->record) ?: start_listening(listener);
	if (!error)
		return &listener->xprt;

	if (error != -EAFNOSUPPORT)
		pr_warn_ratelimited("cannot listen on %pISpc (error %d)\n", address, error);
	listener_detach(&listener->xprt);
	/* Both the last put and our caller drop a reference to the module. */
	__module_get(THIS_MODULE);
	svc_xprt_put(&listener->xprt);
	return ERR_PTR(error);
}

static bool is_listener(struct svc_xprt *xprt)
{
	return test_bit(XPT_LISTENER, &xprt->xpt_flags);
}

static void detach(struct svc_xprt *xprt)
{
	if (is_listener(xprt))
		listener_detach(xprt);
	else
		transport_detach(xprt);
}

static void free_xprt(struct svc_xprt *xprt)
{
	if (is_listener(xprt))
		kfree(to_listener(xprt));
	else
		transport_put(to_transport(xprt));
}

/* Calls wait for room before they reach nfsd: see budget.c. */
static int has_room(struct svc_xprt *xprt)
{
	return true;
}

static const struct svc_xprt_ops transport_ops = {
	.xpo_create = listener_create,
	.xpo_accept = listener_accept,
	.xpo_has_wspace = has_room,
	.xpo_recvfrom = dispatch_call,
	.xpo_result_payload = reply_note_result,
	.xpo_sendto = reply_send,
	.xpo_release_ctxt = dispatch_release,
	.xpo_kill_temp_xprt = transport_lose_address,
	.xpo_detach = detach,
	.xpo_free = free_xprt,
	NFSRDMA_SECURE_PORT_OP(secure_mark)
};

struct svc_xprt_class transport_class = {
	.xcl_name = "rdma",
	.xcl_owner = THIS_MODULE,
	.xcl_ops = &transport_ops,
	.xcl_max_payload = NFSRDMA_MAX_PAYLOAD,
	.xcl_ident = XPRT_TRANSPORT_RDMA,
};
