// SPDX-License-Identifier: GPL-2.0
/*
 * sunrpc's ->connect and ->close. sunrpc sees a transport as connected for as long as that has a
 * main connection, and knows nothing of its other connections.
 *
 * The send lock is never held while an attempt runs. Each task that wants a connection sleeps, and
 * comes back here when it is woken. So sysfs can take that lock during an outage, and all the tasks
 * that would rather fail than wait do so together.
 */
#include <linux/sunrpc/clnt.h>

#include "conns.h"

/*
 * Returns the errno for a failed attempt. It is one of the two on which mount.nfs tries again, as
 * it does over TCP.
 */
static int error_for(enum nfsrdma_reason reason)
{
	switch (reason) {
	case NFSRDMA_NO_ROUTE:
	case NFSRDMA_NO_DEVICE:
	case NFSRDMA_NO_HOST:
	case NFSRDMA_NO_ANSWER:
	case NFSRDMA_DEVICE_REMOVED:
	case NFSRDMA_ADDRESS_CHANGED:
		return -EHOSTUNREACH;
	default:
		return -ECONNREFUSED;
	}
}

/*
 * Whether the routing table has no route for any of the member's paths, as when a container has
 * lost its network. A failed attempt cannot show that, since a slow subnet manager also gives "no
 * route".
 */
static bool network_is_gone(struct xprtrdma_member *member)
{
	struct xprtrdma_pm *pm = member->pm;
	struct xprtrdma_path *path;

	for_each_path(path, pm)
		if (pm_may_use(&member->policy, &path->policy) &&
		    !xprtrdma_route_is_missing(pm->net, &path->peer))
			return false;
	if (member->health.cause.reason != NFSRDMA_NO_ROUTE)
		pr_warn("there is no route to %pISc, so the RPCs of a mount with fatal_neterrors fail\n",
			&pm->server);
	xprtrdma_health_note_failure(member, nfsrdma_errno_cause(NFSRDMA_NO_ROUTE, 0), true);
	return true;
}

static void set_connected(struct xprtrdma_member *member)
{
	struct rpc_xprt *xprt = &member->transport->xprt;

	xprt->connect_cookie++;
	xprt->stat.connect_count++;
	xprt->stat.connect_time += member->waiting_since ? jiffies - member->waiting_since : 0;
	xprt_set_connected(xprt);
	member->state = MEMBER_UP;
	member->waiting_since = 0;
	member->round_failed = 0;
}

/*
 * Decides what becomes of @task, which wants the transport to be connected. Returns the status with
 * which the task wakes at once, or -EINPROGRESS if it has to wait.
 */
static int serve_task(struct xprtrdma_member *member, const struct rpc_task *task)
{
	bool needs_route = nfsrdma_net_errors_are_fatal(task);
	struct pm_conn *main = member->policy.main;

	lockdep_assert_held(&member->pm->lock);
	if (main && !nfsrdma_conn_failed(&to_managed(main)->conn.core)) {
		/*
		 * This also wakes tasks that have gone to sleep on xprt->pending since the path
		 * manager last ran.
		 */
		xprt_wake_pending_tasks(&member->transport->xprt, -EAGAIN);
		set_connected(member);
		return 0;
	}
	if (RPC_IS_SOFTCONN(task) && member->round_failed > ktime_to_ns(task->tk_start))
		return error_for(mounted_path(member->pm)->policy.reason);
	if (needs_route && network_is_gone(member))
		return -ENETUNREACH;

	member->impatient |= RPC_IS_SOFTCONN(task) || needs_route;
	member->pinging = !task->tk_msg.rpc_proc->p_proc;
	member->waiting_since = member->waiting_since ?: jiffies;
	if (member->state != MEMBER_WAITING) {
		member->state = MEMBER_WAITING;
		member->round_began = ktime_get_ns();
		review_now(member->pm);
	}
	return -EINPROGRESS;
}

/*
 * This is sunrpc's ->connect. The caller holds the send lock, and @task sleeps on xprt->pending
 * already.
 */
void xprtrdma_pm_connect(struct rpc_xprt *xprt, struct rpc_task *task)
{
	struct xprtrdma_member *member = to_transport(xprt)->member;
	struct xprtrdma_pm *pm = xprtrdma_member_join(member, task);
	int status = -ENOBUFS;

	if (pm) {
		mutex_lock(&pm->lock);
		status = serve_task(member, task);
		mutex_unlock(&pm->lock);
	}
	xprt_clear_connecting(xprt);
	if (status == -EINPROGRESS)
		return;
	task->tk_status = status;
	rpc_wake_up_queued_task(&xprt->pending, task);
}

static bool round_has_failed(struct xprtrdma_member *member)
{
	struct xprtrdma_path *path;

	for_each_path(path, member->pm)
		if (pm_may_use(&member->policy, &path->policy) &&
		    path->policy.backoff.failed < member->round_began)
			return false;
	return true;
}

static void wake_tasks(struct xprtrdma_member *member)
{
	member->impatient = false;
	xprt_wake_pending_tasks(&member->transport->xprt, -EAGAIN);
}

/*
 * Tells sunrpc whether the transport has gained or lost its connection, or has failed to connect.
 * The path manager calls this at the end of each run.
 */
void xprtrdma_connect_review(struct xprtrdma_member *member)
{
	lockdep_assert_held(&member->pm->lock);
	if (member->state == MEMBER_UP && !member->policy.main) {
		member->state = MEMBER_CLOSING;
		xprt_force_disconnect(&member->transport->xprt);
	}
	if (member->state != MEMBER_WAITING)
		return;
	if (member->policy.main) {
		member->state = MEMBER_DOWN;
		wake_tasks(member);
	} else if (round_has_failed(member)) {
		member->round_failed = ktime_get_ns();
		member->round_began = member->round_failed;
		if (!member->impatient && xprtrdma_slots_waiters(member->transport).count)
			return;
		member->state = MEMBER_DOWN;
		wake_tasks(member);
	}
}

/*
 * Ends all of the transport's connections, under the send lock. Afterwards no RPC's memory is
 * exposed, and sunrpc sends each Call again.
 */
void xprtrdma_pm_disconnect(struct rpc_xprt *xprt)
{
	struct xprtrdma_member *member = to_transport(xprt)->member;
	struct xprtrdma_pm *pm;

	xprtrdma_member_follow_address(member);
	/* Pairs with enter(). */
	pm = smp_load_acquire(&member->pm);
	if (!pm)
		return;
	mutex_lock(&pm->lock);
	xprtrdma_member_shut(member);
	/*
	 * A trunk that began without a reserved port is dropped, as the next connection may get
	 * one. But Calls that will be resent still need the old trunk.
	 */
	if (member->trunk.created_insecurely && RB_EMPTY_ROOT(&xprt->recv_queue))
		xprtrdma_trunk_forget(member);
	member->state = MEMBER_DOWN;
	review_now(pm);
	mutex_unlock(&pm->lock);
}
