// SPDX-License-Identifier: GPL-2.0
/*
 * Decides which claim on a budget is granted next.
 *
 * A client may hold no more than it leaves free. So one that stalls leaves room for the others, and
 * busy clients come to equal shares. A client's connections take turns. A client that waits while
 * it holds something is served again when it releases that. Clients that hold nothing wait for the
 * host, in the order in which they came.
 *
 * On a device without congestion control, each client also has a congestion window. There, a queue
 * pair that gets no answer for half a second repeats all that it has in flight. When several share
 * a slow link, each waits behind the others, the repeats make the queue longer still, and in the
 * end nothing else gets through. So a client's connections together get only as much data in flight
 * as has lately moved in a quarter of a second.
 */
#include "budget.h"

/* The window shrinks when a transfer takes longer than this. */
#define TARGET_DURATION	(250 * NSEC_PER_MSEC)
/* The window is forgotten after this long without a transfer, as the network may have changed. */
#define WINDOW_LIFETIME	(2000 * NSEC_PER_MSEC)

void svcrdma_share_init(struct svcrdma_share *share)
{
	INIT_LIST_HEAD(&share->accounts);
	INIT_LIST_HEAD(&share->node);
}

void svcrdma_account_init(struct svcrdma_account *account, u32 limit)
{
	account->limit = limit;
	INIT_LIST_HEAD(&account->claims);
	INIT_LIST_HEAD(&account->node);
}

u64 svcrdma_share_window(const struct svcrdma_share *share, u64 now)
{
	return now - share->measured < WINDOW_LIFETIME ? share->window : 0;
}

/*
 * Adjusts the window for a transfer that has just succeeded, and is still charged. With each
 * window's worth of transfers it grows or shrinks by half. It stops growing at twice what is held.
 */
void svcrdma_share_note_transfer(struct svcrdma_share *share, u32 bytes, u64 duration, u64 now)
{
	u64 window = svcrdma_share_window(share, now), step = bytes / 2;

	if (duration > TARGET_DURATION)
		window -= min(window, step);
	else if (window < 2 * share->held)
		window = max_t(u64, window, bytes) + step;
	share->window = window;
	share->measured = now;
}

static void charge(struct svcrdma_budget *budget, struct svcrdma_account *account, u32 cost)
{
	account->held += cost;
	account->share->held += cost;
	budget->held += cost;
}

/*
 * Whether @cost fits a connection's own limit. A connection that holds nothing may have one claim,
 * however large.
 */
static bool fits_account(const struct svcrdma_account *account, u32 cost)
{
	return !account->held || !cost || account->held + cost <= account->limit;
}

/*
 * Whether @cost fits the client's congestion window. The window does not limit a client's only busy
 * connection, and always allows one transfer.
 */
static bool fits_window(const struct svcrdma_account *account, u32 cost, u64 now)
{
	const struct svcrdma_share *share = account->share;
	bool alone = share->held == account->held &&
		     (list_empty(&share->accounts) ||
		      (list_is_singular(&share->accounts) && !list_empty(&account->node)));

	return !account->needs_window || !share->held || alone ||
	       share->held + cost <= svcrdma_share_window(share, now);
}

static bool fits_host(const struct svcrdma_budget *budget, const struct svcrdma_account *account,
		      u32 cost)
{
	const struct svcrdma_share *share = account->share;

	if (!cost)
		return true;
	if (!list_empty(&budget->shares) && !list_is_first(&share->node, &budget->shares))
		return false;
	return budget->held + share->held + cost <= budget->limit &&
	       fits_window(account, cost, budget->now);
}

/*
 * Grants the waiting claims of a client's connections in turn. Returns false if the client must
 * wait until the host's budget has room.
 */
static bool serve_share(struct svcrdma_budget *budget, struct svcrdma_share *share)
{
	struct svcrdma_account *account;
	struct svcrdma_claim *claim;

	while (!list_empty(&share->accounts)) {
		account = list_first_entry(&share->accounts, struct svcrdma_account, node);
		claim = list_first_entry_or_null(&account->claims, struct svcrdma_claim, node);
		if (!claim || !fits_account(account, claim->cost)) {
			list_del_init(&account->node);
			continue;
		}
		if (!fits_host(budget, account, claim->cost))
			break;

		charge(budget, account, claim->cost);
		list_del_init(&share->node);
		list_move_tail(&account->node, &share->accounts);
		list_move_tail(&claim->node, &budget->granted);
	}

	if (list_empty(&share->accounts) || share->held) {
		list_del_init(&share->node);
		return true;
	}
	if (list_empty(&share->node))
		list_add_tail(&share->node, &budget->shares);
	return false;
}

/* Grants all the claims that now fit. This follows each change to what @account holds or wants. */
static void serve(struct svcrdma_budget *budget, struct svcrdma_account *account)
{
	struct list_head *waiting = &budget->shares;

	if (!list_empty(&account->claims) && list_empty(&account->node))
		list_add_tail(&account->node, &account->share->accounts);
	serve_share(budget, account->share);
	while (!list_empty(waiting))
		if (!serve_share(budget, list_first_entry(waiting, struct svcrdma_share, node)))
			break;
}

/*
 * Returns true if @claim has been charged at once. Otherwise it appears on budget->granted when its
 * turn comes, which may be before this returns.
 */
bool svcrdma_budget_claim(struct svcrdma_budget *budget, struct svcrdma_account *account,
			  struct svcrdma_claim *claim)
{
	if (list_empty(&account->claims) && list_empty(&account->share->accounts) &&
	    fits_account(account, claim->cost) && fits_host(budget, account, claim->cost)) {
		charge(budget, account, claim->cost);
		return true;
	}
	list_add_tail(&claim->node, &account->claims);
	serve(budget, account);
	return false;
}

/* Charges for data that exists already and so cannot wait, even if that exceeds a limit. */
void svcrdma_budget_overdraw(struct svcrdma_budget *budget, struct svcrdma_account *account,
			     u32 cost)
{
	charge(budget, account, cost);
}

/* Gives @cost back, and grants the claims that now fit. A @cost of zero only does the latter. */
void svcrdma_budget_release(struct svcrdma_budget *budget, struct svcrdma_account *account,
			    u32 cost)
{
	account->held -= cost;
	account->share->held -= cost;
	budget->held -= cost;
	serve(budget, account);
}

/* Moves the waiting claims of @account to @claims. They then cost nothing. */
void svcrdma_budget_withdraw(struct svcrdma_budget *budget, struct svcrdma_account *account,
			     struct list_head *claims)
{
	struct svcrdma_claim *claim;

	while ((claim = list_first_entry_or_null(&account->claims, struct svcrdma_claim, node))) {
		claim->cost = 0;
		list_move_tail(&claim->node, claims);
	}
	list_del_init(&account->node);
	serve(budget, account);
}
