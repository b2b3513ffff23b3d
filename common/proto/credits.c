// SPDX-License-Identifier: GPL-2.0
/*
 * Credit arithmetic. nfsrdma_credits_grant() decides every grant.
 *
 * A grant can rise only in a Reply, so slow Calls that use it up stop the whole mount. The first
 * Reply therefore grants a full window, which is the number of spare Receives. Later Replies add
 * the Calls that we hold, up to the limit. No Receive that a grant promised is ever missing, and a
 * requester has a Receive posted for each Reply that it awaits.
 *
 * With an SRQ, all Receives count as posted for good, as a Send that finds none there only waits.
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
		/*
		 * Most clients never get a callback, so a client posts no spare Receives until the
		 * first one comes.
		 */
		.spare = client ? 0 : params->spare,
	};
}

/*
 * Returns how many Receives are missing. Posting them never overfills a queue of
 * params->recv_depth.
 */
u32 nfsrdma_credits_shortfall(const struct nfsrdma_credits *credits)
{
	u32 room = nfsrdma_excess(credits->limit, credits->held - credits->answering);
	/*
	 * Only a Reply can grant more credits. So until one is due, the Calls that we hold count
	 * towards the spare Receives.
	 */
	u32 spare = nfsrdma_excess(credits->spare, credits->answering ? 0 : credits->held);

	spare = max(min(spare, room), credits->promised);
	return nfsrdma_excess(spare + credits->awaited + NFSRDMA_RECV_SLACK, credits->posted);
}

/*
 * Returns how many Receives to post now. That is none, or enough that the next few messages need no
 * doorbell.
 */
u32 nfsrdma_credits_batch(const struct nfsrdma_credits *credits)
{
	u32 depth = credits->ask + credits->limit + NFSRDMA_RECV_SLACK;
	u32 missing = nfsrdma_credits_shortfall(credits);

	return missing ? min(missing + NFSRDMA_RECV_BATCH - 1, depth - credits->posted) : 0;
}

/* The functions below are for an end that sends Calls. */

/*
 * Whether the last credit should be kept for a membership Call. It should while the grant is less
 * than we asked for, as only a further Reply can then raise it. But a very small grant cannot spare
 * a credit.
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

/*
 * Takes back a Call's credit, on its first Reply only. A grant of zero would stop us for good, so
 * it counts as one.
 */
void nfsrdma_credits_take_reply(struct nfsrdma_credits *credits, u32 grant)
{
	credits->awaited--;
	credits->window = clamp(grant, 1U, credits->ask);
}

/* The functions below are for an end that answers Calls. */

/*
 * Accounts for a Call of the peer's. Returns false if the peer has overrun its credits. It may
 * overdraw by the slack, as Linux's own client reuses the credit of an RPC that it has given up on.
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

/* Accounts for a Call of the peer's that will get no Reply. */
void nfsrdma_credits_drop_call(struct nfsrdma_credits *credits)
{
	credits->held--;
	credits->dropped = min(credits->dropped + 1, credits->limit);
}

/*
 * Accounts for a Call that gets an RDMA_ERROR, which frees its credit. The peer may keep its old
 * window then, so the error repeats the last grant. Send it only once nfsrdma_credits_covered() is
 * true.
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
 * Returns the grant for the Reply that enters the send queue next. Replies must not change places
 * afterwards, or they would promise the same Receive twice.
 *
 * The grant is zero only if no Receive could be posted. The connection must then end.
 */
u32 nfsrdma_credits_grant(struct nfsrdma_credits *credits)
{
	u32 unclaimed = nfsrdma_excess(credits->posted, credits->awaited);
	u32 spare = min(nfsrdma_excess(unclaimed, NFSRDMA_RECV_SLACK), credits->spare);
	u32 most = min(credits->limit, credits->asked);
	u32 owed, fresh;

	credits->held--;
	credits->answering--;

	/*
	 * When memory is short, the few extra Receives are counted too, to honour earlier grants
	 * and to keep at least one credit alive.
	 */
	spare = max(spare, credits->promised);
	if (!spare)
		spare = min(unclaimed, 1U);

	owed = credits->held + credits->dropped;
	credits->granted = min(owed + spare, most);
	fresh = nfsrdma_excess(credits->granted, owed);
	credits->promised = max(credits->promised, fresh);
	return credits->granted;
}
