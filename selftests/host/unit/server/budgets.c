// SPDX-License-Identifier: GPL-2.0
/* The server's budget for chunk data: its limits, its fairness and its congestion window. */
#include <string.h>

#include "rdma/budget.h"
#include "unit.h"

#define MIB		(1U << 20)
#define CLIENTS		4
#define CONNS		3
#define CALLS		256

static struct svcrdma_budget budget;
static struct svcrdma_share shares[CLIENTS];
static struct svcrdma_account accounts[CLIENTS][CONNS];

static struct call {
	struct svcrdma_claim claim;
	struct svcrdma_account *account;
	enum { UNUSED, WAITING, HOLDING } state;
	u64 arrival;
} calls[CALLS];

static void start_host(u64 host_limit, u32 conn_limit, bool needs_window)
{
	budget = (struct svcrdma_budget){ .limit = host_limit, .now = 10000 * NSEC_PER_MSEC };
	INIT_LIST_HEAD(&budget.shares);
	INIT_LIST_HEAD(&budget.granted);
	memset(shares, 0, sizeof(shares));
	for (u32 client = 0; client < CLIENTS; client++) {
		svcrdma_share_init(&shares[client]);
		for (u32 conn = 0; conn < CONNS; conn++) {
			accounts[client][conn] = (struct svcrdma_account){
				.share = &shares[client], .needs_window = needs_window,
			};
			svcrdma_account_init(&accounts[client][conn], conn_limit);
		}
	}
}

/* Takes the Calls off @list, in which they are now in @state. */
static void take(struct list_head *list, int state)
{
	struct call *call;

	while ((call = list_first_entry_or_null(list, struct call, claim.node))) {
		CHECK(call->state == WAITING);
		list_del(&call->claim.node);
		call->state = state;
	}
}

static void claim_for(struct call *call, struct svcrdma_account *account, u32 cost)
{
	static u64 arrivals;

	*call = (struct call){ { .cost = cost }, account, WAITING, ++arrivals };
	if (svcrdma_budget_claim(&budget, account, &call->claim))
		call->state = HOLDING;
	take(&budget.granted, HOLDING);
}

/* Adds @count Calls of 1 MiB each, and returns the first. */
static struct call *claim_mibs(struct svcrdma_account *account, u32 count)
{
	static u32 used;

	CHECK(used + count <= CALLS);
	for (u32 i = 0; i < count; i++)
		claim_for(&calls[used++], account, MIB);
	return &calls[used - count];
}

static void release(struct call *call)
{
	CHECK(call->state == HOLDING);
	call->state = UNUSED;
	svcrdma_budget_release(&budget, call->account, call->claim.cost);
	take(&budget.granted, HOLDING);
}

static void withdraw(struct svcrdma_account *account)
{
	struct list_head withdrawn;

	INIT_LIST_HEAD(&withdrawn);
	svcrdma_budget_withdraw(&budget, account, &withdrawn);
	take(&withdrawn, UNUSED);
	take(&budget.granted, HOLDING);
}

TEST(a_stalled_client_leaves_half_of_the_budget_to_others)
{
	start_host(16 * MIB, 64 * MIB, false);
	claim_mibs(&accounts[0][0], 32);
	CHECK(shares[0].held == 8 * MIB);
	CHECK(claim_mibs(&accounts[1][0], 1)->state == HOLDING);
}

TEST(a_connection_keeps_to_its_limit_but_always_gets_one_claim)
{
	start_host(64 * MIB, 2 * MIB, false);
	claim_mibs(&accounts[0][0], 5);
	CHECK(accounts[0][0].held == 2 * MIB);
	claim_for(&calls[CALLS - 1], &accounts[0][1], 4 * MIB);
	CHECK(accounts[0][1].held == 4 * MIB);
}

TEST(busy_clients_come_to_equal_shares)
{
	struct call *early;

	start_host(24 * MIB, 64 * MIB, false);
	early = claim_mibs(&accounts[0][0], 64);
	claim_mibs(&accounts[1][0], 64);
	CHECK(shares[0].held == 12 * MIB && shares[1].held == 6 * MIB);
	for (u32 turn = 0; turn < 24; turn++) {
		release(&early[turn]);
		release(&early[64 + turn]);
	}
	CHECK(shares[0].held == 8 * MIB && shares[1].held == 8 * MIB);
}

TEST(the_connections_of_a_client_take_turns)
{
	struct call *first, *second;

	start_host(2 * MIB, 64 * MIB, false);
	first = claim_mibs(&accounts[0][0], 4);
	second = claim_mibs(&accounts[0][1], 1);
	release(&first[0]);
	release(&first[1]);
	CHECK(second->state == HOLDING && first[2].state == WAITING);
}

TEST(clients_that_hold_nothing_are_served_in_the_order_of_arrival)
{
	struct call *holder, *first, *second;

	start_host(MIB, 64 * MIB, false);
	holder = claim_mibs(&accounts[0][0], 2);
	first = claim_mibs(&accounts[1][0], 1);
	second = claim_mibs(&accounts[2][0], 1);
	release(holder);
	CHECK(first->state == HOLDING && second->state == WAITING && holder[1].state == WAITING);
	release(first);
	CHECK(second->state == HOLDING && holder[1].state == WAITING);
}

TEST(an_overdrawn_budget_still_admits_inline_data)
{
	start_host(MIB, MIB, false);
	svcrdma_budget_overdraw(&budget, &accounts[0][0], 3 * MIB);
	CHECK(claim_mibs(&accounts[1][0], 1)->state == WAITING);
	claim_for(&calls[1], &accounts[0][0], svcrdma_budget_cost(NFSRDMA_INLINE_DEFAULT));
	CHECK(calls[1].state == HOLDING && budget.held == 3 * MIB);
}

TEST(the_window_limits_only_a_client_with_several_busy_connections)
{
	start_host(64 * MIB, 64 * MIB, true);
	claim_mibs(&accounts[0][0], 4);
	CHECK(shares[0].held == 4 * MIB);
	CHECK(claim_mibs(&accounts[0][1], 1)->state == WAITING);
}

TEST(the_window_follows_how_long_transfers_take_and_is_forgotten)
{
	struct svcrdma_share *share = &shares[0];
	u64 grown;

	start_host(64 * MIB, 64 * MIB, true);
	claim_mibs(&accounts[0][0], 4);
	for (u32 i = 0; i < 100; i++)
		svcrdma_share_note_transfer(share, MIB, NSEC_PER_MSEC, budget.now);
	grown = svcrdma_share_window(share, budget.now);
	CHECK(grown == 2 * share->held);
	svcrdma_share_note_transfer(share, MIB, 300 * NSEC_PER_MSEC, budget.now);
	CHECK(svcrdma_share_window(share, budget.now) == grown - MIB / 2);
	CHECK(!svcrdma_share_window(share, budget.now + 2000 * NSEC_PER_MSEC));
}

static void check_books(void)
{
	u64 held[CLIENTS] = {}, total = 0;
	bool waiting = false;

	for (struct call *call = calls; call < calls + CALLS; call++) {
		waiting |= call->state == WAITING;
		if (call->state != HOLDING)
			continue;
		held[call->account->share - shares] += call->claim.cost;
		total += call->claim.cost;
		/* A connection's claims are granted in the order in which they came. */
		for (struct call *other = calls; other < calls + CALLS; other++)
			CHECK(other->state != WAITING || other->account != call->account ||
			      other->arrival > call->arrival);
	}
	for (u32 client = 0; client < CLIENTS; client++)
		CHECK(shares[client].held == held[client]);
	CHECK(budget.held == total && total <= budget.limit);
	/* A claim waits only for something that will be released. */
	CHECK(!waiting || total);
}

TEST(random_claims_keep_to_the_budget_and_are_all_granted)
{
	for (u32 round = 0; round < 10; round++) {
		start_host(between(4, 32) * MIB, between(1, 8) * MIB, one_in(2));
		for (u32 step = 0; step < 1000; step++) {
			struct call *call = &calls[between(0, 63)];
			u32 client = between(0, CLIENTS - 1), conn = between(0, CONNS - 1);

			if (call->state == UNUSED)
				claim_for(call, &accounts[client][conn], edgy(0, 4 * MIB));
			else if (call->state == HOLDING)
				release(call);
			else if (one_in(20))
				withdraw(call->account);
			check_books();
		}
		for (u32 i = 0; i < 64 * 64; i++)
			if (calls[i % 64].state == HOLDING)
				release(&calls[i % 64]);
		for (u32 i = 0; i < 64; i++)
			CHECK(calls[i].state == UNUSED);
	}
}
