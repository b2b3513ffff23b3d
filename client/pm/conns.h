/* SPDX-License-Identifier: GPL-2.0 */
/* A connection or an attempt, as the path manager holds it. */
#ifndef XPRTRDMA_CONNS_H
#define XPRTRDMA_CONNS_H

#include "member.h"
#include "path.h"

struct managed_conn {
	struct xprtrdma_conn conn;
	/*
	 * This is the policy's record of the connection. It is in the policy's lists until the
	 * connection has ended.
	 */
	struct pm_conn policy;
	struct list_head node;
	struct list_head status_node;		/* pm->status_lock guards this node. */
	bool ended;
	/* The connection has carried RPCs at some time, and has not been used only for probes. */
	bool has_served;
	/*
	 * The scheduler's estimate of this connection's speed was last taken from the probe that
	 * ended at this time.
	 */
	u64 seeded;

	/* This lock guards @owner and the flag after it, and is held while @owner is used. */
	spinlock_t lock;
	/* This manager gets the connection's events. It is NULL once the manager has let go. */
	struct xprtrdma_pm *owner;
	bool established;

	/* These are set before it connects, for the core's works and for /proc. */
	struct sockaddr_storage server, source;
	unsigned long path_id;
	bool reserved_port;			/* The attempt binds a source port under 1024. */
	/* If the attempt fails for reason n and bit n is set, that is not logged. */
	u64 quiet_reasons;
	enum nfsrdma_join_type join;
	struct nfsrdma_trunk_key key;
	struct first_path first;
	/* The attempt may join from another source address: see is_detour(). */
	bool may_detour;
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
