/* SPDX-License-Identifier: GPL-2.0 */
/* A transport as a member of its mount's path manager, with its trunk and its health. */
#ifndef XPRTRDMA_MEMBER_H
#define XPRTRDMA_MEMBER_H

#include "manager.h"

struct managed_conn;
struct xprtrdma_path;

/* Where a trunk's first connection ran. The server knows the whole trunk by that source. */
struct first_path {
	struct in6_addr source, peer;
	int ifindex;
};

struct trunk {
	bool allowed;				/* by rdma_multipath, as the transport was made */
	bool created_insecurely;
	struct nfsrdma_trunk_key key;
	struct first_path first;
	unsigned long doubted;			/* since when the server may not know it, or zero */
	bool membership_wanted;			/* at once */
	unsigned long membership_due;		/* if an RPC has been sent by then */
	unsigned long sends;			/* sunrpc's count at the last membership Call */
	unsigned long null_checked;
};

/* A transport as /proc shows it. Changing it takes xprt.queue_lock too. */
struct health {
	struct nfsrdma_record record;
	enum { HEALTH_UNCONNECTED, HEALTH_UP, HEALTH_DOWN } state;
	time64_t since;
	struct nfsrdma_cause cause;		/* of its not being up */
	bool interrupted;			/* so its next connection counts as a reconnect */
	u32 reconnects;
};

/* How sunrpc sees a transport. */
enum member_state {
	MEMBER_DOWN,
	MEMBER_WAITING,				/* Tasks sleep until it has a main connection. */
	MEMBER_UP,
	MEMBER_CLOSING,				/* It gets no connection until ->close has ended. */
};

struct xprtrdma_member {
	struct pm_member policy;
	struct xprtrdma_xprt *transport;
	struct xprtrdma_pm *pm;			/* see members.c; NULL until it first connects */
	struct trunk trunk;
	struct health health;

	enum member_state state;
	u64 round_began;			/* since when each path has had to fail once more */
	u64 round_failed;			/* when they last all had, or zero */
	unsigned long waiting_since;
	bool impatient;				/* a waiting task would rather fail */
	bool pinging;				/* the latest waiting task's Call is a NULL */
	/* The last main connection broke before any resent Call was answered. */
	bool relapsed;
	struct nfsrdma_cause last_ending;
};

#define to_member(member)		container_of(member, struct xprtrdma_member, policy)
#define for_each_sibling(member, pm) \
	list_for_each_entry(member, &(pm)->view.members, policy.node)

/* members.c */
struct xprtrdma_pm *xprtrdma_member_join(struct xprtrdma_member *member, struct rpc_task *task);
void xprtrdma_member_follow_address(struct xprtrdma_member *member);
void xprtrdma_member_shut(struct xprtrdma_member *member);

/* connect.c */
void xprtrdma_connect_review(struct xprtrdma_member *member);

/* trunk.c */
void xprtrdma_trunk_prepare(struct managed_conn *managed, struct xprtrdma_member *member,
			    const struct xprtrdma_path *path);
enum nfsrdma_reason xprtrdma_trunk_accept(struct managed_conn *managed);
void xprtrdma_trunk_note_refusal(struct managed_conn *managed, struct nfsrdma_cause cause);
void xprtrdma_trunk_review(struct xprtrdma_member *member);
void xprtrdma_trunk_forget(struct xprtrdma_member *member);

/* health.c */
int xprtrdma_health_init(struct xprtrdma_member *member);
void xprtrdma_health_exit(struct xprtrdma_member *member);
void xprtrdma_health_update(struct xprtrdma_member *member);
void xprtrdma_health_note_failure(struct xprtrdma_member *member, struct nfsrdma_cause cause,
				  bool of_mounted_path);

#endif /* XPRTRDMA_MEMBER_H */
