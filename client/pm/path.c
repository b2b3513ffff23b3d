// SPDX-License-Identifier: GPL-2.0
/* A mount's paths, and their records in /proc/net/nfsrdma. */
#include "conns.h"

static const enum nfsrdma_counter counters[PATH_COUNTERS] = {
	NFSRDMA_CALLS, NFSRDMA_SENT_BYTES, NFSRDMA_RECEIVED_BYTES, NFSRDMA_CREDIT_STALLS,
	NFSRDMA_SEND_QUEUE_STALLS, NFSRDMA_DEVICE_STALLS,
};

/*
 * Prints an address. A link-local one gets its interface's index too, in a form that getaddrinfo()
 * takes.
 */
void xprtrdma_show_address(struct seq_file *file, enum nfsrdma_key key,
			   const struct sockaddr_storage *address)
{
	u32 scope = address->ss_family == AF_INET6 ?
		    ((const struct sockaddr_in6 *)address)->sin6_scope_id : 0;

	nfsrdma_show(file, key, address->ss_family ? "%pISc" : "-", address);
	if (scope)
		seq_printf(file, "%%%u", scope);
}

static void show_origins(struct seq_file *file, unsigned int origins)
{
	static const char *const words[] = { "mounted", "added", "discovered" };
	const char *comma = "";

	nfsrdma_show(file, NFSRDMA_KEY_ORIGIN, "%s", origins ? "" : "-");
	for (size_t i = 0; i < ARRAY_SIZE(words); i++) {
		if (origins & BIT(i)) {
			seq_printf(file, "%s%s", comma, words[i]);
			comma = ",";
		}
	}
}

static u64 count_of(const struct managed_conn *managed, int counter)
{
	return atomic64_read(&managed->conn.core.counters[counters[counter]]);
}

static void show_traffic(struct seq_file *file, const struct path_status *status)
{
	const struct managed_conn *managed;
	u32 live = 0;

	list_for_each_entry(managed, &status->conns, status_node)
		live += !nfsrdma_conn_failed(&managed->conn.core);
	nfsrdma_show(file, NFSRDMA_KEY_CONNECTIONS, "%u", live);
	for (int i = 0; i < PATH_COUNTERS; i++) {
		u64 sum = status->counts[i];

		list_for_each_entry(managed, &status->conns, status_node)
			sum += count_of(managed, i);
		nfsrdma_show(file, NFSRDMA_KEY_SENDS + counters[i], "%llu", sum);
	}
}

/*
 * Prints what has been measured of the path. Connections that are busy at the same time share it,
 * so their rates add up. Of two probes the better counts, as a busy host can spoil one.
 */
static void show_speed(struct seq_file *file, const struct path_status *status)
{
	u64 probe = min_not_zero(status->probe_ns_per_kib[0], status->probe_ns_per_kib[1]);
	u64 now = ktime_get_ns(), busy = 0, fastest = 0;
	const struct managed_conn *managed;
	u32 round_trip_us = 0;

	list_for_each_entry(managed, &status->conns, status_node) {
		/* A torn copy only shows a wrong rate for a moment. */
		struct xprtrdma_rate rate = data_race(managed->conn.sched.rate);
		u64 per_second = xprtrdma_rate_per_second(&rate, now);

		busy += rate.queued_kib ? per_second : 0;
		fastest = max(fastest, per_second);
		round_trip_us = min_not_zero(round_trip_us,
					     READ_ONCE(managed->conn.core.least_round_trip_us));
	}
	nfsrdma_show(file, NFSRDMA_KEY_ROUND_TRIP_US, "%u",
		     round_trip_us ?: status->past_round_trip_us);
	nfsrdma_show(file, NFSRDMA_KEY_DATA_RATE, "%llu", max(busy, fastest));
	nfsrdma_show(file, NFSRDMA_KEY_PROBE_RATE, "%llu",
		     probe ? div64_u64((u64)SZ_1K * NSEC_PER_SEC, probe) : 0);
}

static void show_path(struct seq_file *file, struct nfsrdma_record *record)
{
	struct xprtrdma_path *path = container_of(record, struct xprtrdma_path, record);
	const struct path_status *status = &path->status;
	struct xprtrdma_pm *pm = path->pm;

	spin_lock(&pm->status_lock);
	nfsrdma_show(file, NFSRDMA_KEY_XPRT, "%u", status->xprt_id);
	nfsrdma_show(file, NFSRDMA_KEY_NAME, "%s", *pm->name ? pm->name : "-");
	xprtrdma_show_address(file, NFSRDMA_KEY_SERVER, &pm->server);
	xprtrdma_show_address(file, NFSRDMA_KEY_PEER, &path->peer);
	xprtrdma_show_address(file, NFSRDMA_KEY_LOCAL, &status->local);
	nfsrdma_show_device(file, status->device);
	show_origins(file, status->origins);
	nfsrdma_show(file, NFSRDMA_KEY_STATE, "%s", status->word);
	show_traffic(file, status);
	show_speed(file, status);
	nfsrdma_show(file, NFSRDMA_KEY_FAILURES, "%u", status->failures);
	if (status->cause.reason) {
		nfsrdma_show(file, NFSRDMA_KEY_TIME, "%lld", status->failed_at);
		nfsrdma_show_cause(file, status->cause);
	}
	spin_unlock(&pm->status_lock);
}

/*
 * Creates a path to @peer. Without a @source, routing chooses one. The caller gives the path an
 * origin. Returns NULL without memory, or if the mount has NFSRDMA_MAX_PATHS already.
 */
struct xprtrdma_path *xprtrdma_path_create(struct xprtrdma_pm *pm,
					   const struct sockaddr_storage *peer,
					   const struct sockaddr_storage *source, int ifindex)
{
	struct xprtrdma_path *path;
	u32 count = 0;

	lockdep_assert_held(&pm->lock);
	for_each_path(path, pm)
		count++;
	path = count < NFSRDMA_MAX_PATHS ? kzalloc(sizeof(*path), XPRTRDMA_GFP) : NULL;
	if (!path)
		return NULL;
	path->pm = pm;
	path->peer = *peer;
	rpc_set_port((struct sockaddr *)&path->peer, rpc_get_port((struct sockaddr *)&pm->server));
	if (source)
		path->source = *source;
	path->ifindex = ifindex;
	path->born = jiffies;
	path->possible = jiffies;
	INIT_LIST_HEAD(&path->policy.conns);
	path->policy.state = PM_IDLE;
	path->policy.verdict = PM_UNTESTED;
	path->policy.mounted = !count;
	path->status.local = path->source;
	path->status.word = "idle";
	INIT_LIST_HEAD(&path->status.conns);
	path->record.type = NFSRDMA_RECORD_PATH;
	path->record.show = show_path;

	if (nfsrdma_status_add(pm->net, &path->record)) {
		kfree(path);
		return NULL;
	}
	list_add_tail(&path->policy.node, &pm->view.paths);
	return path;
}

/* Frees a path that has neither a connection nor an attempt. */
void xprtrdma_path_destroy(struct xprtrdma_path *path)
{
	lockdep_assert_held(&path->pm->lock);
	nfsrdma_status_remove(path->pm->net, &path->record);
	list_del(&path->policy.node);
	kfree(path);
}

/*
 * Records the port on which an attempt has run, and whether attempts on this path may overlap. They
 * may only on RoCE, since iWARP's TCP repeats a lost request itself, and on InfiniBand each attempt
 * loads the subnet manager.
 */
void xprtrdma_path_note_port(struct xprtrdma_path *path, const struct nfsrdma_conn *core)
{
	if (!core->local.ss_family)
		return;
	/* A rule may name the source that routing has chosen, so the rules are applied again. */
	if (!same_address(&path->status.local, &core->local))
		set_bit(EVENT_RULES, &path->pm->events);
	path->ifindex = core->ifindex;
	path->policy.may_overlap = !core->iwarp && !core->infiniband;
	path->policy.backoff.infiniband = core->infiniband;
	spin_lock(&path->pm->status_lock);
	path->status.local = core->local;
	strscpy(path->status.device, core->device, sizeof(path->status.device));
	spin_unlock(&path->pm->status_lock);
}

/*
 * Shows a failure in the path's record. A whole outage counts as one failure, and keeps the time at
 * which it began.
 */
static void publish_failure(struct xprtrdma_path *path, struct nfsrdma_cause cause)
{
	struct path_status *status = &path->status;

	lockdep_assert_held(&path->pm->status_lock);
	if (status->failures != path->policy.failures)
		status->failed_at = ktime_get_real_seconds();
	status->failures = path->policy.failures;
	if (cause.reason == path->policy.reason)
		status->cause = cause;
	else if (status->cause.reason != path->policy.reason)
		status->cause = (struct nfsrdma_cause){ path->policy.reason };
}

/*
 * Records that an attempt or a connection on @path has ended for @cause. The policy has heard of
 * that already.
 */
void xprtrdma_path_note_cause(struct xprtrdma_path *path, struct nfsrdma_cause cause)
{
	if (cause.reason == NFSRDMA_CLOSED)
		return;
	if (!path->logged_reasons)
		path->logged_at = jiffies;
	path->logged_reasons |= BIT_ULL(cause.reason);
	spin_lock(&path->pm->status_lock);
	publish_failure(path, cause);
	spin_unlock(&path->pm->status_lock);
}

void xprtrdma_path_add_conn(struct managed_conn *managed)
{
	struct xprtrdma_path *path = to_path(managed->policy.path);

	spin_lock(&path->pm->status_lock);
	list_add_tail(&managed->status_node, &path->status.conns);
	spin_unlock(&path->pm->status_lock);
}

void xprtrdma_path_remove_conn(struct managed_conn *managed)
{
	struct xprtrdma_path *path = to_path(managed->policy.path);

	spin_lock(&path->pm->status_lock);
	for (int i = 0; i < PATH_COUNTERS; i++)
		path->status.counts[i] += count_of(managed, i);
	path->status.past_round_trip_us = READ_ONCE(managed->conn.core.least_round_trip_us) ?:
					  path->status.past_round_trip_us;
	list_del(&managed->status_node);
	spin_unlock(&path->pm->status_lock);
}

/*
 * Returns the path's state as the manual names it. Those words say what an operator needs, and hide
 * the steps of a probe.
 */
static const char *word_for(struct xprtrdma_path *path)
{
	const struct pm_path *policy = &path->policy;
	bool connected = false, carries = false;
	struct pm_conn *conn;

	pm_for_each_conn_on(conn, policy) {
		connected |= pm_is_established(conn);
		carries |= conn == conn->member->main && !conn->given_up;
	}
	if (!policy->enabled)
		return connected ? "draining" : "off";
	if (pm_is_down(policy) && policy->reason == NFSRDMA_OTHER_CLASS)
		return "off";
	if (policy->verdict == PM_UNFIT || (pm_is_down(policy) && !carries))
		return "down";
	if (policy->standby && !carries)
		return "standby";
	return connected ? "up" : "idle";
}

static void publish_probe(struct xprtrdma_path *path)
{
	struct path_status *status = &path->status;

	lockdep_assert_held(&path->pm->status_lock);
	if (status->probed == path->policy.probed)
		return;
	status->probed = path->policy.probed;
	status->probe_ns_per_kib[0] = status->probe_ns_per_kib[1];
	status->probe_ns_per_kib[1] = path->policy.measure.ns_per_kib;
}

/*
 * Brings the path's record in /proc up to date, and logs the end of an outage. The path manager
 * calls this at the end of each run. Returns whether the path is shown as down.
 */
bool xprtrdma_path_publish(struct xprtrdma_path *path)
{
	struct xprtrdma_pm *pm = path->pm;
	struct xprtrdma_member *first;
	const char *word = word_for(path);
	bool works = !pm_is_down(&path->policy) && path->policy.state == PM_ACTIVE &&
		     !path->policy.backoff.pending;

	first = list_first_entry(&pm->view.members, struct xprtrdma_member, policy.node);
	if (works && path->had_outage && first->transport->xprt.stat.connect_count)
		pr_info_ratelimited("connected to %pISpc again\n", &path->peer);
	if (works)
		path->logged_reasons = 0;
	/*
	 * On a mount with one path, an outage is logged only if an attempt has failed too.
	 * note_failure() sees to that.
	 */
	path->had_outage |= pm_is_down(&path->policy) && pm_is_multipath(&pm->view);
	path->had_outage &= !works;

	spin_lock(&pm->status_lock);
	path->status.xprt_id = first->transport->xprt.id;
	path->status.word = word;
	path->status.origins = path->origins;
	publish_probe(path);
	publish_failure(path, path->status.cause);
	spin_unlock(&pm->status_lock);
	return !strcmp(word, "down");
}
