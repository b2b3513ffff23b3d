/* SPDX-License-Identifier: GPL-2.0 */
/* A connection or an attempt, as the path manager holds it. */
#ifndef XPRTRDMA_CONNS_H
#define XPRTRDMA_CONNS_H

#include "member.h"
#include "path.h"

struct managed_conn {
	struct xprtrdma_conn conn;
	struct pm_conn policy;			/* listed there until it has ended */
	struct list_head node;
	struct list_head status_node;		/* under pm->status_lock */
	bool ended;
	bool has_served;			/* it has had another role than the spare one */
	u64 seeded;				/* the time of the probe that its rate has */

	spinlock_t lock;			/* guards the next two, and is held to use @owner */
	struct xprtrdma_pm *owner;		/* who wants to hear of its fate */
	bool established;

	/* These are set before it connects, for the core's works and for /proc. */
	struct sockaddr_storage server, source;
	unsigned long path_id;
	bool reserved_port;			/* it binds a source port under 1024 */
	u64 quiet_reasons;			/* a bit for each that its failure does not log */
	enum nfsrdma_join_type join;
	struct nfsrdma_trunk_key key;
	struct first_path first;
	bool may_detour;			/* see is_detour() */
};

#define to_managed(pm_conn)	container_of(pm_conn, struct managed_conn, policy)
#define managed_of(core_conn)	container_of(core_conn, struct managed_conn, conn.core)

/* attempt.c, conns.c */
void xprtrdma_attempt_settle(struct managed_conn *managed);
void xprtrdma_attempt_fail(struct managed_conn *managed);
void xprtrdma_managed_sample(struct managed_conn *managed);
void xprtrdma_managed_end(struct managed_conn *managed);
void xprtrdma_managed_free(struct managed_conn *managed);
void xprtrdma_pm_reap(struct xprtrdma_pm *pm);

#endif /* XPRTRDMA_CONNS_H */
