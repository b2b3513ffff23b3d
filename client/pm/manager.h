/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A mount's path manager. It and the objects of path.h, member.h and conns.h each wrap one of
 * policy.h with what only the kernel needs. The manager's mutex guards them all, except where a
 * comment names another lock.
 */
#ifndef XPRTRDMA_MANAGER_H
#define XPRTRDMA_MANAGER_H

#include "pm.h"
#include "policy/policy.h"

/* What the next review has to act on. */
enum manager_event {
	EVENT_RULES,
	EVENT_ADDRESSES,
	EVENT_DEVICE,
};

/* There is one for the transports of a mount that have the same server address. */
struct xprtrdma_pm {
	struct pm_view view;
	struct mutex lock;
	struct delayed_work work;
	unsigned long events;			/* atomic */
	struct list_head node;			/* see members.c */
	/* The list also has connections that have ended, until they are released. */
	struct list_head conns;

	/* These never change. */
	struct net *net;
	struct sockaddr_storage server;		/* as it is mounted, with its port */
	char name[NFSRDMA_NAME_LENGTH + 1];
	u32 program, version;

	/* These come from the rules. */
	bool has_added_paths;
	bool has_class;
	u8 traffic_class;
	unsigned long rules_due;
	bool warned_of_limit;

	int mounted_class;			/* that the mounted path has had, or -1 */
	bool has_offer;
	struct nfsrdma_membership_result offer;	/* the server's latest list of its rails */

	spinlock_t status_lock;			/* guards each struct path_status */
};

static inline bool same_address(const struct sockaddr_storage *a, const struct sockaddr_storage *b)
{
	return rpc_cmp_addr((const struct sockaddr *)a, (const struct sockaddr *)b);
}

static inline void review_now(struct xprtrdma_pm *pm)
{
	mod_delayed_work(xprtrdma_workqueue, &pm->work, 0);
}

/* In a review, after the policy's part. */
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
