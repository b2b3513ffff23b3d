// SPDX-License-Identifier: GPL-2.0
/*
 * sunrpc's connect and close, which run with its send lock. It takes the transport to be
 * connected for as long as that has any link, and learns nothing of the others.
 */
#include <linux/sunrpc/addr.h>
#include <linux/sunrpc/clnt.h>

#include "client.h"

/* rpcbind can change the port, and sysfs the address, which is then another server's. */
static void follow_address(struct transport *transport)
{
	struct sockaddr *address = (struct sockaddr *)&transport->xprt.addr;
	struct client_path *path = transport->mounted;

	transport->port = rpc_get_port(address);
	if (rpc_cmp_addr(address, (struct sockaddr *)&path->peer))
		return;
	spin_lock(&transport->xprt.queue_lock);
	path->peer = transport->xprt.addr;
	spin_unlock(&transport->xprt.queue_lock);
	list_for_each_entry(path, &transport->paths, node)
		attempt_cancel(path);
	group_forget(transport);
	set_bit(EVENT_RULES, &transport->events);
}

static void number_sibling(struct transport *transport, const struct rpc_task *task)
{
	struct transport *main;

	rcu_read_lock();
	main = procedure_main_transport(task);
	if (main && main != transport && !transport->sibling)
		transport->sibling = atomic_inc_return(&main->siblings);
	rcu_read_unlock();
}

/* The send lock stays with the transport until the upkeep has a link, or has tried each path. */
void connect_start(struct rpc_xprt *xprt, struct rpc_task *task)
{
	struct transport *transport = to_transport(xprt);
	struct client_path *path;

	if (!xprt_lock_connect(xprt, task, transport)) {
		xprt_clear_connecting(xprt);
		return;
	}
	/* Not in ->setup, as sunrpc names the server only afterwards. */
	if (list_empty(&transport->node))
		rules_subscribe(transport);
	mutex_lock(&transport->lock);
	transport->soft_connect = RPC_IS_SOFTCONN(task);
	transport->needs_route = nfsrdma_net_errors_are_fatal(task);
	transport->pinging = !task->tk_msg.rpc_proc->p_proc;
	transport->program = task->tk_client->cl_prog;
	transport->version = task->tk_client->cl_vers;
	number_sibling(transport, task);
	follow_address(transport);
	list_for_each_entry(path, &transport->paths, node)
		path->tried = false;
	transport->state = TRANSPORT_CONNECTING;
	mutex_unlock(&transport->lock);
	upkeep_now(transport);
}

/*
 * With transport->lock, once each link has failed. It drops the lock to wait, or the works of other
 * transports could wait behind those of this one.
 */
static void await_teardown(struct transport *transport)
{
	struct link *link;

	upkeep_reap(transport);
	while ((link = list_first_entry_or_null(&transport->links, struct link, node))) {
		nfsrdma_conn_get(&link->conn);
		mutex_unlock(&transport->lock);
		wait_for_completion(&link->released);
		nfsrdma_conn_put(&link->conn);
		mutex_lock(&transport->lock);
		upkeep_reap(transport);
	}
}

/* Afterwards no RPC's memory is exposed, and nothing of the transport's asks for its works. */
void connect_close(struct rpc_xprt *xprt)
{
	struct transport *transport = to_transport(xprt);
	struct client_path *path;
	struct link *link;

	mutex_lock(&transport->lock);
	transport->state = TRANSPORT_DOWN;
	list_for_each_entry(path, &transport->paths, node)
		attempt_cancel(path);
	list_for_each_entry(link, &transport->links, node)
		nfsrdma_conn_fail(&link->conn, NFSRDMA_CLOSED);
	await_teardown(transport);
	queue_clear(transport);
	/* The next link may get a reserved port, for a new group. But resent Calls need this one. */
	if (transport->founded_insecurely && RB_EMPTY_ROOT(&xprt->recv_queue))
		group_forget(transport);
	mutex_unlock(&transport->lock);
	xprt_disconnect_done(xprt);
}
