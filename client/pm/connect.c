// SPDX-License-Identifier: GPL-2.0
/*
 * sunrpc's connect and close, which run with its send lock. It takes the transport to be
 * connected for as long as that has any connection, and learns nothing of the others.
 */
#include <linux/sunrpc/addr.h>
#include <linux/sunrpc/clnt.h>

#include "xprtrdma.h"

/* rpcbind can change the port, and sysfs the address, which is then another server's. */
static void follow_address(struct xprtrdma_xprt *transport)
{
	struct sockaddr *address = (struct sockaddr *)&transport->xprt.addr;
	struct xprtrdma_path *path = transport->mounted;

	transport->port = rpc_get_port(address);
	if (rpc_cmp_addr(address, (struct sockaddr *)&path->peer))
		return;
	spin_lock(&transport->xprt.queue_lock);
	path->peer = transport->xprt.addr;
	spin_unlock(&transport->xprt.queue_lock);
	list_for_each_entry(path, &transport->paths, node)
		xprtrdma_attempt_cancel(path);
	xprtrdma_trunk_forget(transport);
	set_bit(EVENT_RULES, &transport->events);
}

static void number_sibling(struct xprtrdma_xprt *transport, const struct rpc_task *task)
{
	struct xprtrdma_xprt *main;

	rcu_read_lock();
	main = xprtrdma_procedure_main_transport(task);
	if (main && main != transport && !transport->sibling)
		transport->sibling = atomic_inc_return(&main->siblings);
	rcu_read_unlock();
}

/*
 * The send lock stays with the transport until the upkeep has a connection, or has tried each path.
 */
void xprtrdma_connect_start(struct rpc_xprt *xprt, struct rpc_task *task)
{
	struct xprtrdma_xprt *transport = to_transport(xprt);
	struct xprtrdma_path *path;

	if (!xprt_lock_connect(xprt, task, transport)) {
		xprt_clear_connecting(xprt);
		return;
	}
	/* Not in ->setup, as sunrpc names the server only afterwards. */
	if (list_empty(&transport->node))
		xprtrdma_rules_subscribe(transport);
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
 * With transport->lock, once each connection has failed. It drops the lock to wait, or the works of
 * other transports could wait behind those of this one.
 */
static void await_teardown(struct xprtrdma_xprt *transport)
{
	struct xprtrdma_conn *conn;

	xprtrdma_pm_reap(transport);
	while ((conn = list_first_entry_or_null(&transport->conns, struct xprtrdma_conn, node))) {
		nfsrdma_conn_get(&conn->core);
		mutex_unlock(&transport->lock);
		wait_for_completion(&conn->released);
		nfsrdma_conn_put(&conn->core);
		mutex_lock(&transport->lock);
		xprtrdma_pm_reap(transport);
	}
}

/* Afterwards no RPC's memory is exposed, and nothing of the transport's asks for its works. */
void xprtrdma_connect_close(struct rpc_xprt *xprt)
{
	struct xprtrdma_xprt *transport = to_transport(xprt);
	struct xprtrdma_path *path;
	struct xprtrdma_conn *conn;

	mutex_lock(&transport->lock);
	transport->state = TRANSPORT_DOWN;
	list_for_each_entry(path, &transport->paths, node)
		xprtrdma_attempt_cancel(path);
	list_for_each_entry(conn, &transport->conns, node)
		nfsrdma_conn_fail(&conn->core, NFSRDMA_CLOSED);
	await_teardown(transport);
	xprtrdma_queue_clear(transport);
	/*
	 * The next connection may get a reserved port, for a new trunk. But resent Calls need this
	 * one.
	 */
	if (transport->founded_insecurely && RB_EMPTY_ROOT(&xprt->recv_queue))
		xprtrdma_trunk_forget(transport);
	mutex_unlock(&transport->lock);
	xprt_disconnect_done(xprt);
}
