// SPDX-License-Identifier: GPL-2.0
/*
 * Two ends trade Calls and callbacks in a random order. selftests/host/model tries every
 * order, but only for a few credits; this has the real numbers.
 */
#include <nfsrdma/proto/credits.h>

#include "unit.h"

#define RUNS		200
#define STEPS		5000
#define MOST_CREDITS	300U

enum kind { CALL, REPLY, REFUSAL };

struct message {
	enum kind kind;
	u32 credits;
};

struct side {
	struct side *peer;
	struct nfsrdma_credits credits;
	u32 recv_depth;
	u32 limit;
	bool short_of_memory;

	/* Messages to this side. Each takes a Receive as soon as it is sent: the worst case. */
	struct message inbox[4 * MOST_CREDITS];
	u32 sent, taken;

	/* The test's own count of what the credits count. */
	u32 unanswered, last_grant, working, answering, refusing, dropped, doorbells;
};

static struct side sides[2];
static struct side *const client = &sides[NFSRDMA_CLIENT];
static struct side *const server = &sides[NFSRDMA_SERVER];
static bool closed;

static u32 free_receives(const struct side *side)
{
	return side->credits.posted - (side->sent - side->taken);
}

static void refill(struct side *side)
{
	u32 count = nfsrdma_credits_batch(&side->credits);

	if (side->short_of_memory)
		count = one_in(4) ? between(0, count) : 0;
	side->credits.posted += count;
	side->doorbells += !!count;
	CHECK(side->credits.posted <= side->recv_depth);
}

static void send_to(struct side *side, enum kind kind, u32 credits)
{
	CHECK(free_receives(side) > 0);
	side->inbox[side->sent++ % ARRAY_SIZE(side->inbox)] = (struct message){ kind, credits };
}

static bool call(struct side *side)
{
	if (!nfsrdma_credits_begin_call(&side->credits)) {
		CHECK(side->unanswered >= min(side->last_grant, side->credits.ask));
		return false;
	}
	refill(side);
	if (!nfsrdma_credits_covered(&side->credits)) {
		CHECK(side->short_of_memory);
		nfsrdma_credits_cancel_call(&side->credits);
		return false;
	}
	CHECK(++side->unanswered <= side->last_grant);
	send_to(side->peer, CALL, side->credits.ask);
	return true;
}

static bool receive(struct side *side)
{
	struct message message;

	if (side->taken == side->sent)
		return false;
	message = side->inbox[side->taken++ % ARRAY_SIZE(side->inbox)];
	side->credits.posted--;
	if (message.kind == CALL) {
		CHECK(nfsrdma_credits_take_call(&side->credits, message.credits));
		side->working++;
	} else {
		/* An RDMA_ERROR grants nothing (RFC 8167, section 4.1). */
		if (message.kind == REPLY)
			side->last_grant = message.credits;
		nfsrdma_credits_take_reply(&side->credits, side->last_grant);
		side->unanswered--;
	}
	refill(side);
	return true;
}

static bool begin_reply(struct side *side)
{
	if (!side->working)
		return false;
	side->working--;
	side->answering++;
	nfsrdma_credits_begin_reply(&side->credits);
	refill(side);
	return true;
}

static bool send_reply(struct side *side)
{
	u32 grant;

	if (!side->answering)
		return false;
	side->answering--;
	grant = nfsrdma_credits_grant(&side->credits);
	if (!grant) {
		CHECK(side->short_of_memory);
		closed = true;
		return false;
	}
	CHECK(grant <= side->limit && grant <= side->peer->credits.ask);
	/* Each credit is a Call that has arrived, or a Receive that no Reply needs. */
	CHECK(grant + side->unanswered <=
	      side->credits.posted + side->working + side->answering + side->peer->dropped);
	send_to(side->peer, REPLY, grant);
	return true;
}

static bool begin_refusal(struct side *side)
{
	if (!side->working)
		return false;
	side->working--;
	side->refusing++;
	nfsrdma_credits_refuse_call(&side->credits);
	refill(side);
	if (!nfsrdma_credits_covered(&side->credits)) {
		CHECK(side->short_of_memory);
		closed = true;
	}
	return true;
}

static bool send_refusal(struct side *side)
{
	if (!side->refusing)
		return false;
	side->refusing--;
	send_to(side->peer, REFUSAL, 0);
	return true;
}

static bool drop(struct side *side)
{
	if (!side->working)
		return false;
	side->working--;
	side->peer->dropped++;
	nfsrdma_credits_drop_call(&side->credits);
	refill(side);
	return true;
}

static void open_side(const struct end *end)
{
	struct side *side = &sides[end->role];

	*side = (struct side){
		.peer = &sides[!end->role],
		.recv_depth = end->params.recv_depth,
		.limit = side == server ? end->params.credits : end->params.callback_credits,
		.last_grant = 1,
	};
	nfsrdma_credits_init(&side->credits, end->role, &end->params);
	refill(side);
	closed = false;
}

static void open_sides(struct end ends[2])
{
	for (u32 i = 0; i < 2; i++)
		ends[i].tunables.credits = min(ends[i].tunables.credits, MOST_CREDITS);
	CHECK(!shake_hands(&ends[NFSRDMA_CLIENT], &ends[NFSRDMA_SERVER]));
	open_side(&ends[0]);
	open_side(&ends[1]);
}

static void open_at_random(void)
{
	struct end ends[2];

	random_connection(&ends[NFSRDMA_CLIENT], &ends[NFSRDMA_SERVER]);
	open_sides(ends);
}

static void open_by_default(void)
{
	open_sides((struct end[]){ default_end(NFSRDMA_CLIENT), default_end(NFSRDMA_SERVER) });
}

static bool answer(struct side *side)
{
	return send_refusal(side) || send_reply(side) || (begin_reply(side) && send_reply(side));
}

static void settle(void)
{
	while (!closed && (receive(client) || receive(server) || answer(client) || answer(server)))
		;
}

/* Weights change now and then, so that each queue has its turn to be full. */
static void wander(bool with_drops, bool with_shortage)
{
	static bool (*const moves[])(struct side *) = {
		call, receive, begin_reply, send_reply, begin_refusal, send_refusal,
	};
	u32 rarity[2][ARRAY_SIZE(moves)];

	for (u32 step = 0; step < STEPS && !closed; step++) {
		u32 who = between(0, 1), what = between(0, ARRAY_SIZE(moves) - 1);

		if (step % 500 == 0) {
			for (u32 i = 0; i < 2 * ARRAY_SIZE(moves); i++)
				rarity[i % 2][i / 2] = one_in(4) ? between(2, 8) : 1;
			sides[who].short_of_memory |= with_shortage && one_in(2);
		}
		if (with_drops && one_in(300))
			drop(&sides[who]);
		else if (one_in(rarity[who][what]))
			moves[what](&sides[who]);
	}
	settle();
}

/* Only Calls that were dropped can keep a side from calling again. */
static void check_no_stall(struct side *side)
{
	side->short_of_memory = false;
	CHECK(side->unanswered == side->dropped);
	CHECK(call(side) || side->dropped);
}

static u32 wander_often(bool with_drops, bool with_shortage)
{
	u32 closures = 0;

	for (u32 run = 0; run < RUNS; run++) {
		open_at_random();
		wander(with_drops, with_shortage);
		closures += closed;
		if (!closed) {
			check_no_stall(client);
			check_no_stall(server);
		}
	}
	return closures;
}

TEST(every_send_finds_a_receive)
{
	CHECK(!wander_often(false, false));
}

TEST(dropped_calls_break_no_promise)
{
	CHECK(!wander_often(true, false));
}

TEST(failed_refills_break_no_promise)
{
	u32 closures = wander_often(false, true) + wander_often(true, true);

	CHECK(closures > 0 && closures < 2 * RUNS);
}

/* The client sends all that it may, and the server answers one Call at a time. */
static u32 most_in_flight(u32 replies)
{
	u32 most = 0;

	while (replies--) {
		while (call(client))
			receive(server);
		most = max(most, client->unanswered);
		CHECK(answer(server) && receive(client));
	}
	return most;
}

TEST(the_grant_rises_to_the_limit_with_demand)
{
	for (u32 run = 0; run < RUNS; run++) {
		open_at_random();
		CHECK(most_in_flight(MOST_CREDITS + 1) == min(server->limit, client->credits.ask));
	}
	open_by_default();
	CHECK(most_in_flight(4) == 128);
}

/* Linux's own server grants 64. With fewer, a few slow Calls would stop a mount. */
TEST(every_grant_leaves_room_for_64_calls)
{
	open_by_default();
	CHECK(call(client));
	settle();
	CHECK(client->last_grant == 64);

	CHECK(most_in_flight(200) == 128);
	settle();
	for (u32 i = 0; i < 2 * NFSRDMA_CREDITS_DEFAULT; i++) {
		CHECK(call(client));
		settle();
		CHECK(client->last_grant >= 64);
	}
	CHECK(server->credits.posted < 64 + NFSRDMA_RECV_SLACK + NFSRDMA_RECV_BATCH);
}

TEST(one_doorbell_posts_the_receives_of_eight_rpcs)
{
	open_by_default();
	for (u32 i = 0; i < 800; i++) {
		CHECK(call(client));
		settle();
		CHECK(client->last_grant == 64);
	}
	CHECK(client->doorbells <= 101 && server->doorbells <= 101);
	CHECK(client->credits.posted <= 10);
}

TEST(shared_receives_back_a_full_grant)
{
	struct end ends[] = { default_end(NFSRDMA_CLIENT), default_end(NFSRDMA_SERVER) };

	ends[NFSRDMA_SERVER].device.srq_depth = 32767;
	open_sides(ends);
	CHECK(!server->doorbells);
	for (u32 i = 0; i < 300; i++) {
		CHECK(nfsrdma_credits_take_call(&server->credits, U32_MAX));
		nfsrdma_credits_begin_reply(&server->credits);
		CHECK(!nfsrdma_credits_batch(&server->credits));
		CHECK(nfsrdma_credits_grant(&server->credits) == 128);
	}
}

TEST(calls_that_get_no_reply_take_no_more_receives)
{
	open_by_default();
	CHECK(call(client));
	settle();
	while (call(client))
		CHECK(receive(server));
	CHECK(server->working == 64);
	CHECK(server->credits.posted < NFSRDMA_RECV_SLACK + NFSRDMA_RECV_BATCH);
}

TEST(dropped_calls_do_not_shrink_the_window)
{
	open_by_default();
	for (u32 i = 0; i < 60; i++) {
		CHECK(call(client));
		settle();
		CHECK(client->last_grant == client->dropped + NFSRDMA_SPARE_DEFAULT);
		CHECK(call(client) && receive(server) && drop(server));
	}
}

TEST(refusals_leave_the_last_grant_standing)
{
	open_by_default();
	CHECK(most_in_flight(200) == 128);
	while (begin_refusal(server))
		CHECK(send_refusal(server) && receive(client));
	while (call(client))
		;
	CHECK(client->unanswered == 128);
}

TEST(absurd_credit_values_count_as_the_nearest_bound)
{
	open_by_default();
	CHECK(call(client));
	nfsrdma_credits_take_reply(&client->credits, 0);
	CHECK(client->credits.window == 1 && nfsrdma_credits_begin_call(&client->credits));
	nfsrdma_credits_take_reply(&client->credits, U32_MAX);
	CHECK(client->credits.window == 128);

	CHECK(nfsrdma_credits_take_call(&server->credits, 0));
	nfsrdma_credits_begin_reply(&server->credits);
	CHECK(nfsrdma_credits_grant(&server->credits) == 1);
	CHECK(nfsrdma_credits_take_call(&server->credits, U32_MAX));
	nfsrdma_credits_begin_reply(&server->credits);
	CHECK(nfsrdma_credits_grant(&server->credits) == NFSRDMA_SPARE_DEFAULT);
}

static bool last_is_scarce(u32 grant)
{
	struct nfsrdma_credits *credits = &client->credits;

	open_by_default();
	CHECK(call(client));
	nfsrdma_credits_take_reply(credits, grant);
	while (credits->awaited + 1 < credits->window) {
		CHECK(!nfsrdma_credits_last_is_scarce(credits));
		CHECK(nfsrdma_credits_begin_call(credits));
	}
	return nfsrdma_credits_last_is_scarce(credits);
}

TEST(the_last_credit_is_scarce_only_in_a_window_that_can_grow)
{
	CHECK(!last_is_scarce(1) && !last_is_scarce(15));
	CHECK(last_is_scarce(16) && last_is_scarce(127));
	CHECK(!last_is_scarce(128));
}

TEST(a_peer_that_ignores_its_grant_is_stopped)
{
	for (u32 run = 0; run < RUNS; run++) {
		u32 taken = 0;

		open_at_random();
		for (;;) {
			CHECK(server->credits.posted--);
			if (!nfsrdma_credits_take_call(&server->credits, U32_MAX))
				break;
			CHECK(++taken <= server->limit + NFSRDMA_RECV_SLACK);
			refill(server);
		}
		CHECK(taken > server->limit);
	}
}
