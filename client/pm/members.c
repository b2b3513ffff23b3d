// SPDX-License-Identifier: GPL-2.0
/*
 * Which transports share a path manager: those of one RPC client that have the same server address,
 * as with nconnect. A manager lives for as long as it has a member.
 */
#include <linux/sunrpc/clnt.h>

#include "conns.h"

/*
 * This lock guards the list of managers, and nests outside each manager's mutex. Setting member->pm
 * takes it, and clearing that takes the transport's send lock too.
 */
static DEFINE_MUTEX(managers_lock);
static LIST_HEAD(managers);
/*
 * This lock makes the transports of one mount create only one manager, even if they connect at
 * once. It nests outside managers_lock.
 */
static DEFINE_MUTEX(joining_lock);

int xprtrdma_pm_init(struct xprtrdma_xprt *transport)
{
	struct xprtrdma_member *member = kzalloc(sizeof(*member), GFP_KERNEL);

	if (!member)
		return -ENOMEM;
	transport->member = member;
	member->transport = transport;
	member->trunk.allowed = READ_ONCE(xprtrdma_settings.multipath);
	INIT_LIST_HEAD(&member->policy.conns);
	return xprtrdma_health_init(member);
}

/* Passes @event to the managers of @net, or to all managers if that is NULL. */
void xprtrdma_pm_broadcast(const struct net *net, enum manager_event event)
{
	struct xprtrdma_pm *pm;

	mutex_lock(&managers_lock);
	list_for_each_entry(pm, &managers, node) {
		if (!net || net_eq(net, pm->net)) {
			set_bit(event, &pm->events);
			review_now(pm);
			/*
			 * For a change of rules, this waits until the path manager has run, so that
			 * the operator's next command sees the effect in /proc.
			 */
			if (event == EVENT_RULES)
				flush_delayed_work(&pm->work);
		}
	}
	mutex_unlock(&managers_lock);
}

void xprtrdma_pm_note_new_device(void)
{
	xprtrdma_pm_broadcast(NULL, EVENT_DEVICE);
}

static struct xprtrdma_pm *create_manager(struct rpc_xprt *xprt, const struct rpc_clnt *clnt)
{
	struct xprtrdma_pm *pm = kzalloc(sizeof(*pm), GFP_NOIO | __GFP_NOWARN);
	struct xprtrdma_path *mounted;

	lockdep_assert_held(&managers_lock);
	if (!pm)
		return NULL;
	mutex_init(&pm->lock);
	spin_lock_init(&pm->status_lock);
	INIT_DELAYED_WORK(&pm->work, xprtrdma_pm_review);
	INIT_LIST_HEAD(&pm->view.paths);
	INIT_LIST_HEAD(&pm->view.members);
	INIT_LIST_HEAD(&pm->conns);
	pm->net = xprt->xprt_net;
	pm->server = xprt->addr;
	if (!xprt->servername[strspn(xprt->servername, NFSRDMA_NAME_CHARACTERS)])
		strscpy(pm->name, xprt->servername, sizeof(pm->name));
	pm->program = clnt->cl_prog;
	pm->version = clnt->cl_vers;
	pm->mounted_class = -1;
	__set_bit(EVENT_RULES, &pm->events);

	mutex_lock(&pm->lock);
	mounted = xprtrdma_path_create(pm, &pm->server, NULL, 0);
	if (mounted)
		mounted->origins = ORIGIN_MOUNTED;
	mutex_unlock(&pm->lock);
	if (!mounted) {
		kfree(pm);
		return NULL;
	}
	list_add(&pm->node, &managers);
	return pm;
}

static void destroy_manager(struct xprtrdma_pm *pm)
{
	struct xprtrdma_path *path, *next;

	cancel_delayed_work_sync(&pm->work);
	mutex_lock(&pm->lock);
	list_for_each_entry_safe(path, next, &pm->view.paths, policy.node)
		xprtrdma_path_destroy(path);
	mutex_unlock(&pm->lock);
	kfree(pm);
}

static void enter(struct xprtrdma_member *member, struct xprtrdma_pm *pm)
{
	struct xprtrdma_server *server = &member->transport->server;

	lockdep_assert_held(&managers_lock);
	mutex_lock(&pm->lock);
	WRITE_ONCE(server->program, pm->program);
	WRITE_ONCE(server->version, pm->version);
	member->state = MEMBER_DOWN;
	member->policy.home = NULL;
	list_add_tail(&member->policy.node, &pm->view.members);
	/* Pairs with the smp_load_acquire() of the readers that hold only the send lock. */
	smp_store_release(&member->pm, pm);
	mutex_unlock(&pm->lock);
}

static bool has_address(const struct rpc_xprt *xprt, const struct sockaddr_storage *address)
{
	return rpc_cmp_addr_port((const void *)&xprt->addr, (const void *)address);
}

static struct xprtrdma_member *sibling_of(struct xprtrdma_member *member, struct rpc_xprt *other)
{
	struct rpc_xprt *xprt = &member->transport->xprt;

	return other->ops == xprt->ops && has_address(other, &xprt->addr) ?
	       to_transport(other)->member : NULL;
}

/*
 * Visits another transport of @member's mount, @xprt. If only one of the two has a manager, the
 * other joins it.
 */
static int share_manager(struct rpc_clnt *clnt, struct rpc_xprt *xprt, void *data)
{
	struct xprtrdma_member *member = data, *sibling = sibling_of(member, xprt);

	mutex_lock(&managers_lock);
	if (sibling && !member->pm && sibling->pm && has_address(xprt, &sibling->pm->server))
		enter(member, sibling->pm);
	else if (sibling && member->pm && !sibling->pm)
		enter(sibling, member->pm);
	mutex_unlock(&managers_lock);
	return 0;
}

/*
 * Returns the manager of a transport that @task wants to connect, or NULL without memory. The
 * caller holds the send lock. The mount's other transports join the manager too, and so connect
 * now. Each needs a trunk of its own, which it could no longer create once the mounted path has
 * failed.
 */
struct xprtrdma_pm *xprtrdma_member_join(struct xprtrdma_member *member, struct rpc_task *task)
{
	struct xprtrdma_pm *pm;

	xprtrdma_member_follow_address(member);
	mutex_lock(&joining_lock);
	rpc_clnt_iterate_for_each_xprt(task->tk_client, share_manager, member);
	mutex_lock(&managers_lock);
	pm = member->pm ?: create_manager(&member->transport->xprt, task->tk_client);
	if (pm && !member->pm)
		enter(member, pm);
	mutex_unlock(&managers_lock);
	mutex_unlock(&joining_lock);
	return pm;
}

/*
 * Ends the transport's connections, and waits for their teardown. Afterwards no RPC's memory is
 * exposed, and the member is MEMBER_CLOSING. The caller holds the manager's mutex. This drops the
 * mutex to wait, or the managers of other mounts could queue behind this one's work.
 */
void xprtrdma_member_shut(struct xprtrdma_member *member)
{
	struct xprtrdma_xprt *transport = member->transport;
	struct xprtrdma_pm *pm = member->pm;
	struct xprtrdma_conn *conn;
	struct pm_conn *each;

	lockdep_assert_held(&pm->lock);
	member->state = MEMBER_CLOSING;
	pm_for_each_conn(each, &member->policy)
		xprtrdma_pm_close(each);
	xprtrdma_pm_reap(pm);
	xprtrdma_health_update(member);
	while ((conn = list_first_entry_or_null(&transport->conns, struct xprtrdma_conn, node))) {
		nfsrdma_conn_get(&conn->core);
		mutex_unlock(&pm->lock);
		wait_for_completion(&conn->released);
		nfsrdma_conn_put(&conn->core);
		mutex_lock(&pm->lock);
		xprtrdma_pm_reap(pm);
	}
}

/* Takes @member out of its manager. The caller holds the transport's send lock. */
static void leave(struct xprtrdma_member *member)
{
	struct xprtrdma_pm *pm = member->pm;
	bool last;

	mutex_lock(&pm->lock);
	xprtrdma_member_shut(member);
	mutex_unlock(&pm->lock);

	mutex_lock(&managers_lock);
	mutex_lock(&pm->lock);
	list_del(&member->policy.node);
	member->pm = NULL;
	last = list_empty(&pm->view.members);
	if (last)
		list_del(&pm->node);
	else
		review_now(pm);
	mutex_unlock(&pm->lock);
	mutex_unlock(&managers_lock);
	if (last)
		destroy_manager(pm);
}

/*
 * Moves the member out of its manager if its server's address has changed, which makes it another
 * server. rpcbind can change the port, and sysfs the address. The caller holds the send lock.
 */
void xprtrdma_member_follow_address(struct xprtrdma_member *member)
{
	/* Pairs with enter(). */
	struct xprtrdma_pm *pm = smp_load_acquire(&member->pm);
	struct rpc_xprt *xprt = &member->transport->xprt;

	if (!pm || has_address(xprt, &pm->server))
		return;
	mutex_lock(&pm->lock);
	xprtrdma_member_shut(member);
	if (!same_address(&xprt->addr, &pm->server))
		xprtrdma_trunk_forget(member);
	mutex_unlock(&pm->lock);
	leave(member);
}

/*
 * Frees the path manager's state for a transport, even if xprtrdma_pm_init() has failed. sunrpc
 * holds the send lock for good.
 */
void xprtrdma_pm_exit(struct xprtrdma_xprt *transport)
{
	struct xprtrdma_member *member = transport->member;

	if (!member)
		return;
	if (member->pm)
		leave(member);
	xprtrdma_health_exit(member);
	kfree_sensitive(member);
}
