// SPDX-License-Identifier: GPL-2.0
/* A listener takes the connect requests for one address and port of nfsd's portlist. */
#include <linux/module.h>
#include <linux/sunrpc/addr.h>

#include <nfsrdma/name.h>

#include "internal.h"

#define RELISTEN_INTERVAL	(HZ / 2)

LIST_HEAD(svcrdma_listeners);

static struct svcrdma_listener *to_listener(struct svc_xprt *xprt)
{
	return container_of(xprt, struct svcrdma_listener, xprt);
}

/* Returns the oldest established transport of the backlog, with its reference, or NULL. */
struct svcrdma_xprt *svcrdma_listener_take(struct svc_xprt *xprt)
{
	struct svcrdma_xprt *transport;

	spin_lock(&svcrdma_accept_lock);
	transport = svcrdma_backlog_take(to_listener(xprt));
	spin_unlock(&svcrdma_accept_lock);
	return transport;
}

/*
 * Admits or rejects a connect request. A listener's requests come one at a time, and none comes
 * once its id is destroyed.
 */
static int take_request(struct svcrdma_listener *listener, struct rdma_cm_id *id,
			const struct rdma_cm_event *request)
{
	struct svcrdma_admission admission;
	struct nfsrdma_cause cause = { svcrdma_admit(listener, id, &request->param.conn,
						     &admission) };

	if (!cause.reason) {
		admission.traffic_class = listener->traffic_class;
		if (!svcrdma_conn_accept(listener->xprt.xpt_net, &admission, id, request))
			return 0;
		svcrdma_members_leave(admission.transport, NULL);
		svcrdma_xprt_put(admission.transport);
		cause.reason = NFSRDMA_NO_MEMORY;
	}
	/* A ban is logged once, as it begins, and its record counts the refusals. */
	if (cause.reason != NFSRDMA_BANNED)
		nfsrdma_log_cause("cannot take a connection from", &id->route.addr.dst_addr, cause);
	nfsrdma_reject(id, cause.reason);
	/* An error makes the connection manager destroy @id. */
	return -EBUSY;
}

static void schedule_relisten(struct svcrdma_listener *listener, unsigned long delay)
{
	spin_lock(&svcrdma_accept_lock);
	if (!listener->closing)
		mod_delayed_work(system_long_wq, &listener->relisten, delay);
	spin_unlock(&svcrdma_accept_lock);
}

static int listener_event(struct rdma_cm_id *id, struct rdma_cm_event *event)
{
	struct svcrdma_listener *listener = id->context;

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

static int start_listening(struct svcrdma_listener *listener)
{
	struct sockaddr *address = (struct sockaddr *)&listener->xprt.xpt_local;
	struct rdma_cm_id *id;
	int error;

	id = rdma_create_id(listener->xprt.xpt_net, listener_event, listener, RDMA_PS_TCP,
			    IB_QPT_RC);
	if (IS_ERR(id))
		return PTR_ERR(id);

	listener->traffic_class = READ_ONCE(svcrdma_settings.traffic_class);
	nfsrdma_set_traffic_class(id, listener->traffic_class);

	/*
	 * nfsd makes an IPv4 and an IPv6 listener on the same port, so each must keep to its
	 * family.
	 */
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

static void stop_listening(struct svcrdma_listener *listener)
{
	if (listener->id)
		rdma_destroy_id(listener->id);
	listener->id = NULL;
}

/*
 * A listener on a specific address has lost its device. This work listens again, and keeps trying
 * for as long as the listener is open.
 */
static void relisten(struct work_struct *work)
{
	struct svcrdma_listener *listener = container_of(work, struct svcrdma_listener,
							 relisten.work);

	stop_listening(listener);
	if (start_listening(listener))
		schedule_relisten(listener, RELISTEN_INTERVAL);
}

static void show_listener(struct seq_file *file, struct nfsrdma_record *record)
{
	struct svcrdma_listener *listener = container_of(record, struct svcrdma_listener, record);

	nfsrdma_show(file, NFSRDMA_KEY_LOCAL, "%pISpc", &listener->xprt.xpt_local);
	nfsrdma_show(file, NFSRDMA_KEY_STATE, "%s",
		     READ_ONCE(listener->id) ? "listening" : "waiting");
	nfsrdma_show(file, NFSRDMA_KEY_BACKLOG, "%u", READ_ONCE(listener->backlog));
}

void svcrdma_listener_detach(struct svc_xprt *xprt)
{
	struct svcrdma_listener *listener = to_listener(xprt);
	struct svcrdma_xprt *transport, *next;

	spin_lock(&svcrdma_accept_lock);
	listener->closing = true;
	spin_unlock(&svcrdma_accept_lock);
	cancel_delayed_work_sync(&listener->relisten);
	stop_listening(listener);
	nfsrdma_status_remove(xprt->xpt_net, &listener->record);
	svcrdma_stats_remove_listener(xprt->xpt_net);

	spin_lock(&svcrdma_accept_lock);
	list_del(&listener->node);
	list_splice_init(&listener->accepting, &listener->established);
	list_for_each_entry_safe(transport, next, &listener->established, accept.backlog_node)
		svcrdma_members_close(transport, NFSRDMA_CLOSED);
	spin_unlock(&svcrdma_accept_lock);
}

struct svc_xprt *svcrdma_listener_create(struct svc_serv *serv, struct net *net,
					 struct sockaddr *address, int length, int flags)
{
	struct svcrdma_listener *listener;
	int error;

	if (address->sa_family != AF_INET && address->sa_family != AF_INET6)
		return ERR_PTR(-EAFNOSUPPORT);
	listener = kzalloc(sizeof(*listener), GFP_KERNEL);
	if (!listener || svcrdma_stats_add_listener(net, serv)) {
		kfree(listener);
		return ERR_PTR(-ENOMEM);
	}

	svc_xprt_init(net, &svcrdma_xprt_class, &listener->xprt, serv);
	listener->rpcrdma = nfsrdma_name_get();
	set_bit(XPT_LISTENER, &listener->xprt.xpt_flags);
	svc_xprt_set_local(&listener->xprt, address, svc_addr_len(address));
	strscpy(listener->xprt.xpt_remotebuf, "listener", sizeof(listener->xprt.xpt_remotebuf));
	listener->record.type = NFSRDMA_RECORD_LISTENER;
	listener->record.show = show_listener;
	INIT_DELAYED_WORK(&listener->relisten, relisten);
	INIT_LIST_HEAD(&listener->accepting);
	INIT_LIST_HEAD(&listener->established);
	spin_lock(&svcrdma_accept_lock);
	list_add(&listener->node, &svcrdma_listeners);
	spin_unlock(&svcrdma_accept_lock);

	error = nfsrdma_status_add(net, &listener->record) ?: start_listening(listener);
	if (!error)
		return &listener->xprt;

	if (error != -EAFNOSUPPORT)
		pr_warn_ratelimited("cannot listen on %pISpc (error %d)\n", address, error);
	svcrdma_listener_detach(&listener->xprt);
	/*
	 * svc_xprt_put() drops a reference to the module, and so does our caller after an error. So
	 * this takes a second one.
	 */
	__module_get(THIS_MODULE);
	svc_xprt_put(&listener->xprt);
	return ERR_PTR(error);
}

void svcrdma_listener_free(struct svc_xprt *xprt)
{
	module_put(to_listener(xprt)->rpcrdma);
	kfree(to_listener(xprt));
}
