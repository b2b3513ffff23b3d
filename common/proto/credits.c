// SPDX-License-Identifier: GPL-2.0
/*
 * Credit arithmetic. nfsrdma_credits_grant() decides every grant.
 *
 * A grant can rise only in a Reply, so slow Calls that use it up stop the whole mount.
 * The first Reply therefore grants a full window: the spare Receives. Later ones add the
 * Calls that we hold, up to the limit. No Receive that a grant promised is ever missing.
 *
 * A requester has a Receive posted for each Reply that it awaits. With a shared receive queue
 * all of them count as posted for good, as a Send that finds none there only waits.
 */
#include <nfsrdma/proto/credits.h>

void nfsrdma_credits_init(struct nfsrdma_credits *credits, enum nfsrdma_role role,
			  const struct nfsrdma_params *params)
{
	bool client = role == NFSRDMA_CLIENT;

	/* Each direction starts with one credit (RFC 8166, section 3.3.3). */
	*credits = (struct nfsrdma_credits){
		.posted = params->srq_depth ? params->recv_depth : 0,
		.ask = client ? params->credits : params->callback_credits,
		.window = 1,
		.limit = client ? params->callback_credits : params->credits,
		.asked = 1,
		.granted = 1,
		.promised = 1,
		/* Most clients never get a callback. */
		.spare = client ? 0 : params->spare,
	};
}

/* The Receives that are missing. They never overfill a queue of params->recv_depth. */
u32 nfsrdma_credits_shortfall(const struct nfsrdma_credits *credits)
{
	u32 room = nfsrdma_excess(credits->limit, credits->held - credits->answering);
	/* Only a Reply can grant more, so until one is due, the Calls that we hold count. */
	u32 spare = nfsrdma_excess(credits->spare, credits->answering ? 0 : credits->held);

	spare = max(min(spare, room), credits->promised);
	return nfsrdma_excess(spare + credits->awaited + NFSRDMA_RECV_SLACK, credits->posted);
}

/* The Receives to post now: none, or enough that the next few messages need no doorbell. */
u32 nfsrdma_credits_batch(const struct nfsrdma_credits *credits)
{
	u32 depth = credits->ask + credits->limit + NFSRDMA_RECV_SLACK;
	u32 missing = nfsrdma_credits_shortfall(credits);

	return missing ? min(missing + NFSRDMA_RECV_BATCH - 1, depth - credits->posted) : 0;
}

/* As a requester */

/*
 * Whether one credit is left of a window that only a further Reply can widen. Of a very small
 * window no credit can be spared, and one that is as wide as we asked for is all the caller's.
 */
bool nfsrdma_credits_last_is_scarce(const struct nfsrdma_credits *credits)
{
	return credits->awaited + 1 == credits->window && credits->window < credits->ask &&
	       credits->window >= NFSRDMA_SPARING_WINDOW;
}

/* Takes a credit, if there is one. Send the Call only once nfsrdma_credits_covered(). */
bool nfsrdma_credits_begin_call(struct nfsrdma_credits *credits)
{
	if (credits->awaited >= credits->window)
		return false;
	credits->awaited++;
	return true;
}

/* Whether every message that the peer may send has a Receive. */
bool nfsrdma_credits_covered(const struct nfsrdma_credits *credits)
{
	return credits->posted >= credits->awaited + credits->promised;
}

/* Gives back the credit of a Call that was not sent after all. */
void nfsrdma_credits_cancel_call(struct nfsrdma_credits *credits)
{
	credits->awaited--;
}

/* Only for the first Reply to a Call that was sent. A grant of zero would stop us for good. */
void nfsrdma_credits_take_reply(struct nfsrdma_credits *credits, u32 grant)
{
	credits->awaited--;
	credits->window = clamp(grant, 1U, credits->ask);
}

/* As a responder */

/*
 * Returns false if the peer has overrun its credits. It gets the slack on top, as
 * Linux's own client reuses the credit of an RPC that it has given up on.
 */
bool nfsrdma_credits_take_call(struct nfsrdma_credits *credits, u32 asked)
{
	if (credits->held >= credits->limit + NFSRDMA_RECV_SLACK - 1)
		return false;

	credits->held++;
	credits->spare = credits->spare ?: credits->limit;
	credits->promised = nfsrdma_excess(credits->promised, 1);
	credits->asked = max(asked, 1U);
	return true;
}

/* The Call will get no Reply. */
void nfsrdma_credits_drop_call(struct nfsrdma_credits *credits)
{
	credits->held--;
	credits->dropped = min(credits->dropped + 1, credits->limit);
}

/*
 * The Call gets an RDMA_ERROR, which frees its credit. A peer may keep its old window then,
 * so the error repeats the last grant. Send it only once nfsrdma_credits_covered().
 */
void nfsrdma_credits_refuse_call(struct nfsrdma_credits *credits)
{
	credits->held--;
	credits->promised = min(credits->promised + 1, credits->limit);
}

/* Lets nfsrdma_credits_shortfall() ask for the Receive that the Reply will grant. */
void nfsrdma_credits_begin_reply(struct nfsrdma_credits *credits)
{
	credits->answering++;
}

/*
 * The grant of the Reply that enters the send queue next. Replies that changed
 * places afterwards would promise the same Receive twice.
 *
 * Returns zero only if no Receive could be posted. The connection must then end.
 */
u32 nfsrdma_credits_grant(struct nfsrdma_credits *credits)
{
	u32 unclaimed = nfsrdma_excess(credits->posted, credits->awaited);
	u32 spare = min(nfsrdma_excess(unclaimed, NFSRDMA_RECV_SLACK), credits->spare);
	u32 most = min(credits->limit, credits->asked);
	u32 owed, fresh;

	credits->held--;
	credits->answering--;

	/* Short of memory, the slack keeps earlier promises, and one credit alive. */
	spare = max(spare, credits->promised);
	if (!spare)
		spare = min(unclaimed, 1U);

	owed = credits->held + credits->dropped;
	credits->granted = min(owed + spare, most);
	fresh = nfsrdma_excess(credits->granted, owed);
	credits->promised = max(credits->promised, fresh);
	return credits->granted;
}
