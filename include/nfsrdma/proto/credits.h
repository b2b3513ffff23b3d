/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Credits and the Receives that stand behind them. Each end is both a requester
 * and a responder, as callbacks run against the Calls. The caller locks.
 */
#ifndef NFSRDMA_CREDITS_H
#define NFSRDMA_CREDITS_H

#include <nfsrdma/proto/negotiate.h>

struct nfsrdma_credits {
	u32 posted;	/* Receives; the receive pool counts them */

	/* As a requester */
	u32 ask;
	u32 window;	/* the last grant, within 1..ask */
	u32 awaited;	/* our Calls that have no Reply yet */

	/* As a responder */
	u32 limit;
	u32 asked;
	u32 granted;
	u32 held;	/* the peer's Calls whose Reply is not yet in the send queue */
	u32 answering;	/* those of them whose Reply only waits for room there */
	u32 dropped;	/* Calls that get no Reply, and that the peer counts for ever */
	u32 promised;	/* further Calls that some grant has let the peer send */
	u32 spare;	/* what we would like to promise */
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
