/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A mount's path manager. This struct, and those of path.h, member.h and conns.h, each wrap a
 * struct of policy/policy.h with what only the kernel needs. The manager's mutex guards them all,
 * except where a comment names another lock.
 */
#ifndef XPRTRDMA_MANAGER_H
#define XPRTRDMA_MANAGER_H

#include "pm.h"
#include "policy/policy.h"

/* These changes from outside are noted for the path manager's next run. */
enum manager_event {
	EVENT_RULES,
	EVENT_ADDRESSES,
	EVENT_DEVICE,
};

/* The transports of a mount that have the same server address share one path manager. */
struct xprtrdma_pm {
	struct pm_view view;
	struct mutex lock;
	struct delayed_work work;
	unsigned long events;			/* These bits are set and cleared atomically. */
	struct list_head node;			/* managers_lock in members.c guards this node. */
	/* The list also has connections that have ended, until they are released. */
	struct list_head conns;

	/* These never change. */
	struct net *net;
	struct sockaddr_storage server;		/* This is the mounted address, with its port. */
	char name[NFSRDMA_NAME_LENGTH + 1];
	u32 program, version;

	/* These members say what the operator's rules ask of this mount. */
	bool has_added_paths;
	bool has_class;
	u8 traffic_class;
	unsigned long rules_due;
	bool warned_of_limit;

	/*
	 * This is the traffic class of the mounted path's connections. It is -1 until that path has
	 * had one.
	 */
	int mounted_class;
	bool has_offer;
	struct nfsrdma_membership_result offer;	/* This is the server's latest list of its rails. */

	/* This lock guards the struct path_status of each path. */
	spinlock_t status_lock;
};

static inline bool same_address(const struct sockaddr_storage *a, const struct sockaddr_storage *b)
{
	return rpc_cmp_addr((const struct sockaddr *)a, (const struct sockaddr *)b);
}

static inline void review_now(struct xprtrdma_pm *pm)
{
	mod_delayed_work(xprtrdma_workqueue, &pm->work, 0);
}

/*
 * Makes the path manager run again within @delay. Call it during a run of the manager, after the
 * policy has made its decisions.
 */
static inline void review_within(struct xprtrdma_pm *pm, unsigned long delay)
{
	pm_review_by(&pm->view, pm->view.now + jiffies_to_nsecs(delay));
}

/* manager.c, members.c, discover.c, rules.c and resolve.c */
void xprtrdma_pm_review(struct work_struct *work);
void xprtrdma_pm_broadcast(const struct net *net, enum manager_event event);
void xprtrdma_discover_paths(struct xprtrdma_pm *pm);
void xprtrdma_rules_apply(struct xprtrdma_pm *pm);
bool xprtrdma_route_is_missing(struct net *net, const struct sockaddr_storage *peer);

#endif /* XPRTRDMA_MANAGER_H */
