// SPDX-License-Identifier: GPL-2.0
/*
 * The review is the one work that changes a mount's paths and connections. An event on one of them
 * only schedules the review. The review gathers the facts, lets the policy decide, and hands the
 * result to the scheduler and to sunrpc. It waits for no connection, so a slow path delays no
 * other.
 */
#include <linux/swap.h>

#include "conns.h"
#include "trace.h"

/* A new connection takes less memory than this, with the driver's queues. */
#define CONNECTION_MEMORY	SZ_2M
/* A rule may name an interface, whose address can change. So the rules are applied this often. */
#define RULES_PERIOD		(5 * HZ)

void xprtrdma_pm_trace_move(struct pm_path *path, enum pm_state from, enum pm_event event)
{
	lockdep_assert_held(&to_path(path)->pm->lock);
	trace_nfsrdma_path_state(to_path(path)->record.id, from, path->state, event);
}

/*
 * Schedules a run of the path manager, because something about @transport has changed. The caller
 * holds the send lock of that transport, which is connected.
 */
void xprtrdma_pm_note_transport(struct xprtrdma_xprt *transport)
{
	if (transport->member->pm)
		review_now(transport->member->pm);
}

static void tell_owner(struct managed_conn *managed)
{
	lockdep_assert_held(&managed->lock);
	if (managed->owner)
		review_now(managed->owner);
}

void xprtrdma_pm_note_conn(struct xprtrdma_conn *conn)
{
	struct managed_conn *managed = managed_of(&conn->core);

	spin_lock(&managed->lock);
	tell_owner(managed);
	spin_unlock(&managed->lock);
}

void xprtrdma_pm_note_established(struct xprtrdma_conn *conn)
{
	struct managed_conn *managed = managed_of(&conn->core);

	spin_lock(&managed->lock);
	managed->established = true;
	tell_owner(managed);
	spin_unlock(&managed->lock);
}

/*
 * Schedules a run of the path manager, because the teardown of @conn has ended. The manager cannot
 * be destroyed meanwhile, since it must first take the connection's lock, which this holds.
 */
void xprtrdma_pm_note_released(struct xprtrdma_conn *conn)
{
	struct managed_conn *managed = managed_of(&conn->core);

	spin_lock(&managed->lock);
	complete_all(&conn->released);
	tell_owner(managed);
	spin_unlock(&managed->lock);
}

static u64 path_timeout(void)
{
	return READ_ONCE(xprtrdma_settings.path_timeout_ms) * (u64)NSEC_PER_MSEC;
}

/*
 * This runs at each tick of the timer of a connection that is in use, and schedules a run of the
 * path manager if one may be needed. It reads without locks, as the manager looks again.
 */
void xprtrdma_pm_tick(struct xprtrdma_conn *conn)
{
	struct xprtrdma_xprt *transport = conn->transport;
	const struct trunk *trunk = &transport->member->trunk;
	const struct xprtrdma_rate *rate = &conn->sched.rate;
	bool membership_due = transport_trunk(transport) &&
			  READ_ONCE(trunk->sends) != READ_ONCE(transport->xprt.stat.sends) &&
			  time_after_eq(jiffies, READ_ONCE(trunk->membership_due));
	bool data_waits = READ_ONCE(transport->server.multipath) && READ_ONCE(rate->queued_kib) &&
			  ktime_get_ns() >= READ_ONCE(rate->progress) + path_timeout() / 2;

	if (membership_due || data_waits || READ_ONCE(conn->rpc.wants_membership) ||
	    nfsrdma_conn_port_down(&conn->core) || nfsrdma_conn_silence(&conn->core) ||
	    READ_ONCE(managed_of(&conn->core)->policy.suspected))
		xprtrdma_pm_note_conn(conn);
}

static bool has_connections(const struct xprtrdma_path *path)
{
	struct managed_conn *managed;

	list_for_each_entry(managed, &path->pm->conns, node)
		if (managed->policy.path == &path->policy)
			return true;
	return false;
}

static void forget_path(struct xprtrdma_path *path)
{
	struct xprtrdma_member *member;

	for_each_sibling(member, path->pm)
		if (member->policy.home == &path->policy)
			member->policy.home = NULL;
	xprtrdma_path_destroy(path);
}

static void update_paths(struct xprtrdma_pm *pm)
{
	bool new_device = test_and_clear_bit(EVENT_DEVICE, &pm->events), any_further = false;
	struct xprtrdma_path *path, *next, *mounted = mounted_path(pm);
	struct xprtrdma_member *member;

	for_each_sibling(member, pm) {
		if (xprtrdma_membership_take_result(member->transport, &pm->offer)) {
			pm->has_offer = true;
			set_bit(EVENT_ADDRESSES, &pm->events);
		}
	}
	if (test_and_clear_bit(EVENT_ADDRESSES, &pm->events) || new_device)
		xprtrdma_discover_paths(pm);
	if (test_and_clear_bit(EVENT_RULES, &pm->events) || time_after_eq(jiffies, pm->rules_due)) {
		xprtrdma_rules_apply(pm);
		pm->rules_due = jiffies + RULES_PERIOD;
	}

	list_for_each_entry_safe(path, next, &pm->view.paths, policy.node) {
		path->policy.vouched = path->origins & (ORIGIN_MOUNTED | ORIGIN_ADDED);
		path->policy.enabled = path->origins && !path->avoided && !path->withdrawn;
		any_further |= path != mounted && path->policy.enabled;
		if (new_device)
			xprtrdma_backoff_reset(&path->policy.backoff);
		if (!path->origins && !has_connections(path))
			forget_path(path);
	}
	/*
	 * The server's withdrawal of the mounted rail is ignored by a mount that has no other path.
	 */
	mounted->policy.enabled |= !any_further && !mounted->avoided;
}

static void describe_member(struct xprtrdma_member *member, bool has_siblings)
{
	struct xprtrdma_xprt *transport = member->transport;
	struct pm_member *policy = &member->policy;
	struct xprtrdma_pm *pm = member->pm;
	/*
	 * The transports of nconnect share one series of GSS sequence numbers, and none can keep
	 * another's Calls within nfsd's window of 128. So each then keeps to one connection.
	 */
	bool shares_gss_window = has_siblings && READ_ONCE(transport->sched.has_gss_data);
	bool may_have_more;

	policy->open = member->state != MEMBER_CLOSING;
	policy->waiting = member->state == MEMBER_WAITING;
	policy->trunked = transport_trunk(transport);
	/*
	 * Linux asks for SP4_MACH_CRED in a GSS session. nfsd then binds no further connection to
	 * the session by itself.
	 */
	policy->bound = READ_ONCE(transport->sched.has_gss_session) && !policy->trunked;
	/*
	 * Each connection costs a server that is not ours much memory. So a transport to such a
	 * server gets more than one only if the operator has added paths.
	 */
	may_have_more = policy->trunked || (pm->has_added_paths && !policy->bound);
	policy->may_stripe = may_have_more && !shares_gss_window;
	policy->may_spread = may_have_more && shares_gss_window;
	/*
	 * While swap depends on a transport, its connections may be made from the memory reserves.
	 * So it gets no further ones when memory is short.
	 */
	policy->short_of_memory = atomic_read(&transport->xprt.swapper) &&
				  si_mem_available() < PFN_UP(CONNECTION_MEMORY);

	WRITE_ONCE(transport->server.multipath, pm_is_multipath(&pm->view));
	WRITE_ONCE(transport->server.has_added_paths, pm->has_added_paths);
}

/*
 * Tells the policy the mount's present load and settings. Returns the jiffies until a load is
 * over, or zero if there is none.
 */
static unsigned long describe_mount(struct xprtrdma_pm *pm)
{
	struct xprtrdma_member *member;
	unsigned long load_left = 0, device_load_left = 0;

	for_each_sibling(member, pm) {
		describe_member(member, !list_is_singular(&pm->view.members));
		load_left = max(load_left, xprtrdma_sched_load_left(member->transport));
		device_load_left = max(device_load_left,
				       xprtrdma_sched_device_load_left(member->transport));
		pm->view.half_open_after = member->transport->tunables.peer_timeout *
				       (u64)NSEC_PER_SEC / 4;
	}
	pm->view.loaded = load_left || device_load_left;
	pm->view.wants_every_path = device_load_left;
	return min_not_zero(load_left, device_load_left);
}

static bool needs_seed(const struct managed_conn *managed)
{
	return managed->policy.role == XPRTRDMA_DATA &&
	       managed->seeded != managed->policy.path->probed;
}

static bool roles_have_changed(struct xprtrdma_member *member)
{
	struct pm_conn *conn;

	pm_for_each_conn(conn, &member->policy)
		if (conn->role != to_managed(conn)->conn.sched.role || needs_seed(to_managed(conn)))
			return true;
	return false;
}

static void hand_over_roles(struct xprtrdma_member *member)
{
	struct xprtrdma_xprt *transport = member->transport;
	struct pm_conn *conn;

	mutex_lock(&transport->send_mutex);
	spin_lock(&transport->xprt.queue_lock);
	pm_for_each_conn(conn, &member->policy) {
		struct managed_conn *managed = to_managed(conn);

		if (!pm_is_established(conn))
			continue;
		xprtrdma_sched_set_role(&managed->conn, conn->role);
		if (conn->role != XPRTRDMA_SPARE)
			WRITE_ONCE(managed->has_served, true);
		if (needs_seed(managed)) {
			xprtrdma_sched_seed(&managed->conn, conn->path->measure);
			managed->seeded = conn->path->probed;
		}
	}
	spin_unlock(&transport->xprt.queue_lock);
	xprtrdma_slots_resize(transport);
	mutex_unlock(&transport->send_mutex);
}

static void carry_out(struct xprtrdma_member *member, u32 members)
{
	struct xprtrdma_xprt *transport = member->transport;

	if (roles_have_changed(member))
		hand_over_roles(member);
	spin_lock(&transport->xprt.queue_lock);
	xprtrdma_sched_set_siblings(transport, members, member->policy.spare_main);
	spin_unlock(&transport->xprt.queue_lock);
	xprtrdma_trunk_review(member);
	xprtrdma_health_update(member);
	xprtrdma_connect_review(member);
	xprtrdma_sched_run(transport);
}

static void review(struct xprtrdma_pm *pm)
{
	struct managed_conn *managed, *next;
	struct xprtrdma_member *member;
	struct xprtrdma_path *path;
	unsigned long load_left;
	u32 members = 0, paths_down = 0;

	pm->view.path_timeout = path_timeout();
	list_for_each_entry(managed, &pm->conns, node)
		xprtrdma_managed_sample(managed);
	xprtrdma_pm_reap(pm);
	list_for_each_entry_safe(managed, next, &pm->conns, node)
		xprtrdma_attempt_settle(managed);
	/*
	 * Acting on an established attempt can fail it, or end other connections, so the failures
	 * are collected again.
	 */
	xprtrdma_pm_reap(pm);
	update_paths(pm);
	load_left = describe_mount(pm);

	xprtrdma_policy_review(&pm->view);

	for_each_sibling(member, pm)
		members++;
	for_each_sibling(member, pm)
		carry_out(member, members);
	for_each_path(path, pm)
		paths_down += xprtrdma_path_publish(path);
	for_each_sibling(member, pm)
		xprtrdma_trunk_note_paths_down(member, paths_down);
	if (load_left)
		review_within(pm, load_left);
	if (pm->has_added_paths)
		review_within(pm, RULES_PERIOD);
}

static bool serves_swap(struct xprtrdma_pm *pm)
{
	struct xprtrdma_member *member;

	for_each_sibling(member, pm)
		if (atomic_read(&member->transport->xprt.swapper))
			return true;
	return false;
}

void xprtrdma_pm_review(struct work_struct *work)
{
	struct xprtrdma_pm *pm = container_of(work, struct xprtrdma_pm, work.work);
	struct nfsrdma_reclaim_scope scope;
	u64 now;

	mutex_lock(&pm->lock);
	scope = nfsrdma_reclaim_enter(serves_swap(pm));
	pm->view.next_review = U64_MAX;
	/* A manager without members is about to be freed by the last one that left. */
	if (!list_empty(&pm->view.members))
		review(pm);
	now = min(ktime_get_ns(), pm->view.next_review);
	/* If an event has queued the work meanwhile, this does not postpone it. */
	if (pm->view.next_review != U64_MAX)
		queue_delayed_work(xprtrdma_workqueue, &pm->work,
				   nsecs_to_jiffies(pm->view.next_review - now) + 1);
	nfsrdma_reclaim_leave(scope);
	mutex_unlock(&pm->lock);
}
