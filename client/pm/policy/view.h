/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A mount as the policy sees it: its paths, its transports and their connections. Times are in
 * nanoseconds. docs/design/paths.md draws the objects.
 */
#ifndef XPRTRDMA_POLICY_VIEW_H
#define XPRTRDMA_POLICY_VIEW_H

#include <linux/list.h>

#include <nfsrdma/proto/reason.h>

#include "backoff.h"
#include "path_state.h"
#include "sched/rate.h"
#include "sched/role.h"

/* What is known of a path, from the worst to the best. */
enum pm_fitness {
	PM_OFF,				/* The operator or the server has switched it off. */
	/* The path loses large packets, or has another traffic class. */
	PM_UNFIT,
	PM_FAILED,			/* The path has failed, and has passed no probe since. */
	PM_UNTESTED,
	/* The path works, but the operator wants it used only if no other does. */
	PM_STANDBY,
	PM_GOOD,
};

struct pm_path {
	struct list_head node;
	/* This lists the path's connections and attempts, of all the mount's transports. */
	struct list_head conns;

	/* The path manager sets this block, and the policy only reads it. */
	bool mounted;
	/* The path is known to lead to the server, as it was mounted or added by the operator. */
	bool vouched;
	bool enabled;
	bool standby;
	/* A short second attempt may run beside one that gets no answer. */
	bool may_overlap;

	enum pm_state state;
	/*
	 * Probes and failures have shown this of the path: PM_UNFIT, PM_FAILED, PM_UNTESTED or
	 * PM_GOOD.
	 */
	enum pm_fitness verdict;
	enum nfsrdma_reason reason;	/* The path last failed for this reason. */
	/* The path has failed this often. A whole outage counts as one failure. */
	u32 failures;
	struct pm_backoff backoff;
	struct xprtrdma_measure measure;
	u64 probed;			/* The path last passed a probe at this time. */
	/* The path last passed a probe or moved file data at this time. */
	u64 proven;
	/* While the path has no connection, it is probed this long after @proven. */
	u64 idle_period;
	/*
	 * While roles.c divides the mount's data connections among its paths, it counts this path's
	 * here.
	 */
	u32 share;
};

/* One transport of a mount. With nconnect, a mount's pm_view has several of these members. */
struct pm_member {
	struct list_head node;
	/* This lists the transport's connections and attempts, oldest first. */
	struct list_head conns;

	/* The path manager sets this block, and the policy only reads it. */
	bool open;			/* The transport may have connections. */
	bool waiting;			/* RPCs wait for the transport's first connection. */
	bool has_connected;
	bool trunked;
	bool may_stripe;
	/*
	 * The transport may have only its main connection, but that may use another path than those
	 * of the mount's other transports.
	 */
	bool may_spread;
	bool bound;			/* The NFS session is bound to the main connection. */
	bool short_of_memory;

	struct pm_conn *main;
	struct pm_path *home;		/* The main connection should be on this path. */
	/*
	 * Since this time the transport has needed a connection, and has had none that answers. It
	 * is zero while the transport has one.
	 */
	u64 needy_since;
	/*
	 * While roles.c divides the mount's data connections among its transports, it counts this
	 * transport's here.
	 */
	u32 share;
	/* File data should spare the main connection: see struct xprtrdma_choice. */
	bool spare_main;
};

/*
 * The path manager collects these facts about a connection each time that it runs, just before the
 * policy decides.
 */
struct pm_facts {
	/*
	 * The attempt to connect is delayed by work on this host, and is not waiting for the
	 * server.
	 */
	bool held_up;
	bool granted;			/* The connection has had a Reply, and so has credits. */
	bool busy;			/* The connection has RPCs or callbacks under way. */
	/* The connection has resent Calls that have no Reply yet. */
	bool resending;
	bool port_down;
	u64 silence;			/* An acknowledgement has been overdue for this long. */
	u64 last_reply;
	u32 open_nulls;			/* This many NULL Calls of our own have no Reply yet. */
	u64 null_answered;		/* A NULL Call of our own was last answered at this time. */
	struct xprtrdma_rate rate;
};

enum pm_stage {
	PM_ATTEMPT,
	PM_BRIEF_ATTEMPT,
	PM_ESTABLISHED,
	/* The probe is measuring the round trip with a small Call. */
	PM_PINGING,
	/* The probe is measuring the rate with a train of full-size packets. */
	PM_SENDING_TRAIN,
};

struct pm_conn {
	struct list_head node, path_node;
	struct pm_member *member;
	struct pm_path *path;
	struct pm_facts facts;

	enum pm_stage stage;
	u64 stage_began;
	u64 round_trip;			/* The probe's small Call took this long. */
	u32 train_kib;

	enum xprtrdma_role role;
	/* The policy has found a use for the connection in its present run. */
	bool wanted;
	/*
	 * The connection has had no use since this time. It is zero while the connection has one.
	 */
	u64 unwanted;
	/*
	 * The connection has been too slow to answer since this time. It is zero while all is well.
	 */
	u64 suspected;
	/* While this connection was suspect, another one was answered at this time. */
	u64 outdone;
	/* Its path has failed for this reason, so it takes no RPC if any other connection can. */
	enum nfsrdma_reason given_up;
};

/* A mount's paths and transports. */
struct pm_view {
	struct list_head paths;		/* The mounted path is the first. */
	struct list_head members;

	/* The path manager sets this block, and the policy only reads it. */
	u64 now;
	u64 path_timeout;
	/*
	 * After this much silence, a new attempt tests whether the server has forgotten the
	 * connection.
	 */
	u64 half_open_after;
	bool loaded;
	/* The load has a device's memory, for which each transport needs the nearest path. */
	bool wants_every_path;

	u64 next_review;
};

#define pm_for_each_path(path, view)	 list_for_each_entry(path, &(view)->paths, node)
#define pm_for_each_member(member, view) list_for_each_entry(member, &(view)->members, node)
#define pm_for_each_conn(conn, member)	 list_for_each_entry(conn, &(member)->conns, node)
#define pm_for_each_conn_on(conn, path)	 list_for_each_entry(conn, &(path)->conns, path_node)

static inline bool pm_is_multipath(const struct pm_view *view)
{
	return !list_is_singular(&view->paths);
}

static inline bool pm_is_established(const struct pm_conn *conn)
{
	return conn->stage >= PM_ESTABLISHED;
}

static inline bool pm_answers(const struct pm_conn *conn)
{
	return pm_is_established(conn) && !conn->given_up && !conn->suspected;
}

static inline bool pm_is_down(const struct pm_path *path)
{
	return path->verdict <= PM_FAILED;
}

/*
 * Whether @path may carry RPCs. The mounted path needs no probe for that, as a mount with one path
 * would use it too.
 */
static inline bool pm_is_trusted(const struct pm_path *path)
{
	return path->verdict == PM_GOOD || (path->verdict == PM_UNTESTED && path->mounted);
}

static inline enum pm_fitness pm_fitness(const struct pm_path *path)
{
	if (!path->enabled)
		return PM_OFF;
	if (pm_is_trusted(path))
		return path->standby ? PM_STANDBY : PM_GOOD;
	return path->verdict;
}

/*
 * Whether @member may connect on @path. A mounted path that is switched off may still be used if no
 * other works, or to create a new trunk.
 */
static inline bool pm_may_use(const struct pm_member *member, const struct pm_path *path)
{
	return path->mounted || (path->enabled && (path->vouched || member->trunked));
}

static inline void pm_review_by(struct pm_view *view, u64 time)
{
	view->next_review = min(view->next_review, time);
}

#endif /* XPRTRDMA_POLICY_VIEW_H */
