// SPDX-License-Identifier: GPL-2.0
/* Listens, and holds each new connection until an nfsd thread adopts it or it fails. */
#include <linux/module.h>
#include <linux/sunrpc/addr.h>

#include "server.h"

#define RELISTEN_INTERVAL	(HZ / 2)

struct listener {
	struct svc_xprt xprt;
	struct nfsrdma_record record;
	struct rdma_cm_id *id;
	struct delayed_work relisten;

	/* Under backlog_lock. The lists own a reference to each connection. */
	struct list_head accepting;
	struct list_head established;
	unsigned int backlog;
	bool closing;
};

/* One for all, as a connection must take it to learn whether it still has a listener. */
static DEFINE_SPINLOCK(backlog_lock);

static struct listener *to_listener(struct svc_xprt *xprt)
{
	return container_of(xprt, struct listener, xprt);
}

static void leave_backlog(struct connection *connection)
{
	lockdep_assert_held(&backlog_lock);
	list_del(&connection->backlog_node);
	connection->listener->backlog--;
	connection->listener = NULL;
}

/* The connection is established. */
void listener_announce(struct connection *connection)
{
	struct listener *listener;

	spin_lock(&backlog_lock);
	listener = connection->listener;
	if (listener) {
		list_move_tail(&connection->backlog_node, &listener->established);
		set_bit(XPT_CONN, &listener->xprt.xpt_flags);
		svc_xprt_enqueue(&listener->xprt);
	}
	spin_unlock(&backlog_lock);
}

/* The connection has failed. Its teardown still holds a reference. */
void listener_withdraw(struct connection *connection)
{
	spin_lock(&backlog_lock);
	if (connection->listener) {
		leave_backlog(connection);
		nfsrdma_conn_put(&connection->conn);
	}
	spin_unlock(&backlog_lock);
}

struct svc_xprt *listener_accept(struct svc_xprt *xprt)
{
	struct listener *listener = to_listener(xprt);
	struct connection *connection;

	spin_lock(&backlog_lock);
	connection = list_first_entry_or_null(&listener->established, struct connection,
					      backlog_node);
	if (connection)
		leave_backlog(connection);
	if (list_empty(&listener->established))
		clear_bit(XPT_CONN, &xprt->xpt_flags);
	spin_unlock(&backlog_lock);

	if (!connection)
		return NULL;
	connection_adopt(connection, xprt);
	return &connection->xprt;
}

/* Better to refuse a newcomer than to let nfsd push a working client out for it. */
static bool is_full(struct listener *listener)
{
	unsigned int backlog = READ_ONCE(listener->backlog);

	return backlog >= NFSRDMA_LISTEN_BACKLOG ||
	       nfsrdma_nfsd_is_full(listener->xprt.xpt_server, backlog);
}

/* A listener's requests come one at a time, and none comes once its id is destroyed. */
static int take_request(struct listener *listener, struct rdma_cm_id *id,
			const struct rdma_cm_event *request)
{
	struct connection *connection;

	if (is_full(listener)) {
		nfsrdma_refuse(id, NFSRDMA_SERVER_FULL);
		return -EBUSY;
	}
	connection = connection_create(listener->xprt.xpt_net);
	if (!connection) {
		nfsrdma_refuse(id, NFSRDMA_NO_MEMORY);
		return -ENOMEM;
	}

	spin_lock(&backlog_lock);
	connection->listener = listener;
	list_add_tail(&connection->backlog_node, &listener->accepting);
	listener->backlog++;
	spin_unlock(&backlog_lock);

	nfsrdma_conn_accept(&connection->conn, id, request);
	return 0;
}

static void schedule_relisten(struct listener *listener, unsigned long delay)
{
	spin_lock(&backlog_lock);
	if (!listener->closing)
		mod_delayed_work(system_long_wq, &listener->relisten, delay);
	spin_unlock(&backlog_lock);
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

	seq_printf(file, "listener id=%lu local=%pISpc state=%s backlog=%u\n", record->id,
		   &listener->xprt.xpt_local, READ_ONCE(listener->id) ? "listening" : "waiting",
		   READ_ONCE(listener->backlog));
}

struct svc_xprt *listener_create(struct svc_serv *serv, struct net *net, struct sockaddr *address,
				 int length, int flags)
{
	struct listener *listener;
	int error;

	if (address->sa_family != AF_INET && address->sa_family != AF_INET6)
		return ERR_PTR(-EAFNOSUPPORT);
	listener = kzalloc(sizeof(*listener), GFP_KERNEL);
	if (!listener)
		return ERR_PTR(-ENOMEM);

	svc_xprt_init(net, &connection_class, &listener->xprt, serv);
	set_bit(XPT_LISTENER, &listener->xprt.xpt_flags);
	svc_xprt_set_local(&listener->xprt, address, svc_addr_len(address));
	strscpy(listener->xprt.xpt_remotebuf, "listener", sizeof(listener->xprt.xpt_remotebuf));
	listener->record.show = show_listener;
	INIT_DELAYED_WORK(&listener->relisten, relisten);
	INIT_LIST_HEAD(&listener->accepting);
	INIT_LIST_HEAD(&listener->established);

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

void listener_detach(struct svc_xprt *xprt)
{
	struct listener *listener = to_listener(xprt);
	struct connection *connection, *next;

	spin_lock(&backlog_lock);
	listener->closing = true;
	spin_unlock(&backlog_lock);
	cancel_delayed_work_sync(&listener->relisten);
	stop_listening(listener);
	nfsrdma_status_remove(xprt->xpt_net, &listener->record);

	/* nfsd does not know these. Each one's teardown, which needs this lock, pins it. */
	spin_lock(&backlog_lock);
	list_splice_init(&listener->accepting, &listener->established);
	list_for_each_entry_safe(connection, next, &listener->established, backlog_node) {
		leave_backlog(connection);
		nfsrdma_conn_fail(&connection->conn, NFSRDMA_CLOSED);
		nfsrdma_conn_put(&connection->conn);
	}
	spin_unlock(&backlog_lock);
}

void listener_free(struct svc_xprt *xprt)
{
	kfree(to_listener(xprt));
}
