/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A budget for chunk data, which the host's clients and their connections share. It uses no verbs,
 * takes no lock and reads no clock, so the unit tests run it. Amounts are in bytes, and times are
 * in nanoseconds.
 */
#ifndef SVCRDMA_BUDGET_H
#define SVCRDMA_BUDGET_H

#include <linux/list.h>

#include <nfsrdma/proto/tunables.h>

struct svcrdma_budget {
	/* The caller sets these two before each use. */
	u64 limit;
	u64 now;

	u64 held;
	/* These clients hold nothing, and wait for room in this order. */
	struct list_head shares;
	/*
	 * These claims had to wait, and have now been charged. The owner takes them off the list.
	 */
	struct list_head granted;
};

/* One client address's part of a budget. */
struct svcrdma_share {
	u64 held;
	struct list_head accounts;	/* These connections have waiting claims, and take turns. */
	struct list_head node;

	u64 window;			/* This is the congestion window: see budget.c. */
	u64 measured;			/* The window was last adjusted at this time. */
};

/* One connection's part of a share. */
struct svcrdma_account {
	/* The caller sets these three before the first claim. */
	struct svcrdma_share *share;
	u32 limit;
	bool needs_window;		/* The device has no congestion control of its own. */

	u64 held;
	struct list_head claims;	/* These claims wait, oldest first. */
	struct list_head node;
};

/* What one Call holds of a budget, or waits for. */
struct svcrdma_claim {
	struct list_head node;
	u32 cost;
};

/* Data that could as well travel inline costs nothing, as the credits already bound it. */
static inline u32 svcrdma_budget_cost(u64 bytes)
{
	return bytes <= NFSRDMA_INLINE_DEFAULT ? 0 : min_t(u64, bytes, NFSRDMA_MAX_MESSAGE);
}

void svcrdma_share_init(struct svcrdma_share *share);
void svcrdma_account_init(struct svcrdma_account *account, u32 limit);
bool svcrdma_budget_claim(struct svcrdma_budget *budget, struct svcrdma_account *account,
			  struct svcrdma_claim *claim);
void svcrdma_budget_overdraw(struct svcrdma_budget *budget, struct svcrdma_account *account,
			     u32 cost);
void svcrdma_budget_release(struct svcrdma_budget *budget, struct svcrdma_account *account,
			    u32 cost);
void svcrdma_budget_withdraw(struct svcrdma_budget *budget, struct svcrdma_account *account,
			     struct list_head *claims);
u64 svcrdma_share_window(const struct svcrdma_share *share, u64 now);
void svcrdma_share_note_transfer(struct svcrdma_share *share, u32 bytes, u64 duration, u64 now);

#endif /* SVCRDMA_BUDGET_H */
