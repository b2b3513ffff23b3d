/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A connection's credits, and the Receives that back them. Each end is both a requester and a
 * responder, as callbacks travel against the Calls. The caller holds the connection's lock.
 */
#ifndef NFSRDMA_CREDITS_H
#define NFSRDMA_CREDITS_H

#include <nfsrdma/proto/negotiate.h>

struct nfsrdma_credits {
	/* This many Receives are posted. The receive queue's code keeps the count. */
	u32 posted;

	/* These three are this end's state as a requester. Its Calls ask for @ask credits. */
	u32 ask;
	u32 window;	/* This is the peer's last grant, kept between 1 and @ask. */
	u32 awaited;	/* This many of our Calls have no Reply yet. */

	/* The rest is this end's state as a responder. It never grants more than @limit. */
	u32 limit;
	u32 asked;
	u32 granted;
	u32 held;	/* This many of the peer's Calls have no Reply in the send queue yet. */
	u32 answering;	/* This many of the held Calls have a Reply that waits for room there. */
	/* This many Calls get no Reply, so the peer never has their credits back. */
	u32 dropped;
	u32 promised;	/* Our grants so far let the peer send this many further Calls. */
	u32 spare;	/* We would like the peer to be able to send this many further Calls. */
};

void nfsrdma_credits_init(struct nfsrdma_credits *credits, enum nfsrdma_role role,
			  const struct nfsrdma_params *params);
u32 nfsrdma_credits_shortfall(const struct nfsrdma_credits *credits);
u32 nfsrdma_credits_batch(const struct nfsrdma_credits *credits);

bool nfsrdma_credits_last_is_scarce(const struct nfsrdma_credits *credits);
bool nfsrdma_credits_begin_call(struct nfsrdma_credits *credits);
bool nfsrdma_credits_covered(const struct nfsrdma_credits *credits);
void nfsrdma_credits_cancel_call(struct nfsrdma_credits *credits);
void nfsrdma_credits_take_reply(struct nfsrdma_credits *credits, u32 grant);

bool nfsrdma_credits_take_call(struct nfsrdma_credits *credits, u32 asked);
void nfsrdma_credits_drop_call(struct nfsrdma_credits *credits);
void nfsrdma_credits_refuse_call(struct nfsrdma_credits *credits);
void nfsrdma_credits_begin_reply(struct nfsrdma_credits *credits);
u32 nfsrdma_credits_grant(struct nfsrdma_credits *credits);

#endif /* NFSRDMA_CREDITS_H */
