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
	/* rdma_multipath was set when the transport was made. */
	bool allowed;
	bool created_insecurely;
	struct nfsrdma_trunk_key key;
	struct first_path first;
	/*
	 * At this jiffy the server began to answer that it does not know the trunk. It is zero
	 * while the server knows the trunk.
	 */
	unsigned long doubted;
	bool membership_wanted;			/* A membership Call is to be sent at once. */
	/* A membership Call is sent at this jiffy, if an RPC has been sent since the last. */
	unsigned long membership_due;
	/* sunrpc had sent this many RPCs at the last membership Call. */
	unsigned long sends;
	unsigned long null_checked;
};

/* A transport as /proc shows it. Changing it takes both the manager's mutex and xprt.queue_lock. */
struct health {
	struct nfsrdma_record record;
	enum { HEALTH_UNCONNECTED, HEALTH_UP, HEALTH_DOWN } state;
	time64_t since;
	struct nfsrdma_cause cause;		/* This is why the transport is not up. */
	/* A fault ended its last connection, so its next one counts as a reconnect. */
	bool interrupted;
	u32 reconnects;
};

/* These are the states of a transport's connection, as sunrpc sees it. */
enum member_state {
	MEMBER_DOWN,
	/* Tasks sleep until the transport has a main connection. */
	MEMBER_WAITING,
	MEMBER_UP,
	/* The transport gets no connection until sunrpc's ->close has ended. */
	MEMBER_CLOSING,
};

struct xprtrdma_member {
	struct pm_member policy;
	struct xprtrdma_xprt *transport;
	/*
	 * This is the transport's path manager, or NULL until the transport first connects.
	 * members.c says which locks guard the pointer.
	 */
	struct xprtrdma_pm *pm;
	struct trunk trunk;
	struct health health;

	enum member_state state;
	/*
	 * A round of attempts tries each path once, and fails when all have failed. The current
	 * round began at this time.
	 */
	u64 round_began;
	/*
	 * The last round of attempts to connect failed at this time. It is reset to zero when the
	 * transport connects.
	 */
	u64 round_failed;
	unsigned long waiting_since;
	/* A task that waits for a connection would rather fail than wait. */
	bool impatient;
	/* The latest task that waits for a connection has a NULL Call. */
	bool pinging;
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
void xprtrdma_trunk_note_paths_down(struct xprtrdma_member *member, u32 count);
void xprtrdma_trunk_review(struct xprtrdma_member *member);
void xprtrdma_trunk_forget(struct xprtrdma_member *member);

/* health.c */
int xprtrdma_health_init(struct xprtrdma_member *member);
void xprtrdma_health_exit(struct xprtrdma_member *member);
void xprtrdma_health_update(struct xprtrdma_member *member);
void xprtrdma_health_note_failure(struct xprtrdma_member *member, struct nfsrdma_cause cause,
				  bool of_mounted_path);

#endif /* XPRTRDMA_MEMBER_H */
