// SPDX-License-Identifier: GPL-2.0
/* What the server relies on in the table of a Call's states. */
#include "rpc/call_state.h"
#include "unit.h"

#define BIT_OF(state)	(1U << (state))

#define for_each_state(state) \
	for (enum svcrdma_call_state state = 0; state < CALL_STATE_COUNT; state++)

/* The states that a Call can reach from @start without entering those in @avoided. */
static u32 reachable(enum svcrdma_call_state start, u32 avoided)
{
	u32 reached = BIT_OF(start);

	for (u32 round = 0; round < CALL_STATE_COUNT; round++)
		for_each_state(from)
			for_each_state(to)
				if (reached & BIT_OF(from) && svcrdma_call_may_move(from, to))
					reached |= BIT_OF(to) & ~avoided;
	return reached;
}

TEST(a_call_can_reach_every_state)
{
	CHECK(reachable(CALL_FREE, 0) == BIT_OF(CALL_STATE_COUNT) - 1);
}

TEST(a_call_that_owes_a_reply_can_always_get_to_nfsd)
{
	for_each_state(state)
		if (svcrdma_call_owes_reply(state))
			CHECK(reachable(state, BIT_OF(CALL_FREE)) & BIT_OF(CALL_RUNNING));
}

TEST(a_call_can_be_freed_in_any_state_but_only_once)
{
	for_each_state(state)
		CHECK(svcrdma_call_may_move(state, CALL_FREE) == (state != CALL_FREE));
}

TEST(an_answered_call_never_runs_again)
{
	CHECK(reachable(CALL_ANSWERED, BIT_OF(CALL_FREE)) == BIT_OF(CALL_ANSWERED));
}

TEST(nfsd_gets_no_call_whose_reads_are_unfinished)
{
	u32 avoided = BIT_OF(CALL_FREE) | BIT_OF(CALL_FETCHED);

	CHECK(!(reachable(CALL_AWAITS_READ_BUDGET, avoided) & BIT_OF(CALL_RUNNING)));
	for_each_state(state)
		CHECK(svcrdma_call_may_move(state, CALL_FETCHED) == (state == CALL_READING));
}

TEST(a_call_that_gave_up_its_data_restarts_before_it_runs)
{
	u32 avoided = BIT_OF(CALL_FREE) | BIT_OF(CALL_RESTARTING);

	CHECK(reachable(CALL_AWAITS_ORIGINAL, avoided) == BIT_OF(CALL_AWAITS_ORIGINAL));
	CHECK(reachable(CALL_BACKING_OFF, avoided) == BIT_OF(CALL_BACKING_OFF));
}

TEST(a_write_that_waits_for_both_budgets_makes_legal_moves)
{
	static const enum svcrdma_call_state way[] = {
		CALL_FREE, CALL_RECEIVED, CALL_AWAITS_READ_BUDGET, CALL_AWAITS_POSTING,
		CALL_READING, CALL_FETCHED, CALL_AWAITS_REPLY_BUDGET, CALL_READY, CALL_RUNNING,
		CALL_ANSWERED, CALL_FREE,
	};

	for (u32 i = 1; i < ARRAY_SIZE(way); i++)
		CHECK(svcrdma_call_may_move(way[i - 1], way[i]) &&
		      (way[i - 1] == CALL_FREE || !svcrdma_call_may_move(way[i], way[i - 1])));
}
