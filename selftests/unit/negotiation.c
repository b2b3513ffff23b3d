// SPDX-License-Identifier: GPL-2.0
/* The guarantees of nfsrdma_negotiate(), for each end and for two together. */
#include "unit.h"

#define ROUNDS	100000

static void check_queues(const struct end *end)
{
	const struct nfsrdma_terms *terms = &end->terms;

	CHECK(terms->credits >= 1 && terms->callback_credits >= 1);
	CHECK(terms->credits <= max(end->tunables.credits, NFSRDMA_CREDITS_MIN));
	CHECK(terms->credits <= NFSRDMA_CREDITS_MAX);
	CHECK(terms->recv_depth >= terms->credits + terms->callback_credits + NFSRDMA_RECV_SLACK);
	CHECK(terms->spare >= 1 && terms->spare <= max(terms->credits, terms->callback_credits));

	/* A burst and the drain marker fit behind requests that will never signal. */
	CHECK(terms->burst >= 1 && terms->burst <= NFSRDMA_MAX_BURST);
	CHECK(terms->signal_interval >= 1);
	CHECK(terms->signal_interval + terms->burst + 1 <= terms->send_depth);
	CHECK(terms->cq_depth >= terms->send_depth + terms->recv_depth);
}

static void check_device(const struct end *end)
{
	const struct nfsrdma_device_limits *device = &end->device;
	const struct nfsrdma_terms *terms = &end->terms;

	CHECK(terms->send_depth <= device->queue_depth && terms->recv_depth <= device->queue_depth);
	CHECK(terms->cq_depth <= device->cq_depth);
	CHECK(terms->send_sges >= 1 && terms->send_sges <= device->send_sges);
	CHECK(terms->send_sges <= NFSRDMA_MAX_SGES && device->recv_sges >= 1);
	/* Some drivers leave the limit for Reads at zero. */
	CHECK(terms->read_sges >= 1 && terms->read_sges <= max(device->read_sges, 1U));
	CHECK(terms->read_sges <= terms->send_sges);
	CHECK(terms->ird <= terms->offer.ird && terms->offer.ird <= min(device->ird, 255U));
	CHECK(terms->ord <= terms->offer.ord && terms->offer.ord <= min(device->ord, 255U));
	CHECK(terms->mr_pages <= min(device->mr_pages, NFSRDMA_MR_PAGES_MAX));
	CHECK(device->mr_pages || !terms->offer.remote_invalidation);
	if (device->iwarp)
		CHECK(terms->reads_need_mr && terms->read_sges == 1);
	if (device->iwarp || end->role == NFSRDMA_CLIENT)
		CHECK(terms->mr_pages >= 1);
}

static void check_inline(u32 agreed, u32 offered, u32 tunable, u32 peer)
{
	CHECK(agreed >= 1024 && agreed <= offered && agreed <= peer);
	CHECK(offered % 1024 == 0 && offered <= clamp(tunable, 1024U, NFSRDMA_INLINE_MAX));
	/* RFC 8797, section 4.2: the peer works out the same threshold. */
	CHECK(agreed == min(offered, peer));
}

/* The limit that gets the blame must be one that binds. */
static void check_blame(u32 value, enum nfsrdma_bound by, u32 tunable, u32 device, u32 peer)
{
	CHECK(value == min(tunable, min(device, peer)));
	CHECK(by != NFSRDMA_BY_DESIGN);
	CHECK(value == (by == NFSRDMA_BY_TUNABLE ? tunable : by == NFSRDMA_BY_PEER ? peer : device));
}

static u32 inline_wish(u32 tunable)
{
	return clamp(tunable, NFSRDMA_INLINE_MIN, NFSRDMA_INLINE_MAX) & ~1023U;
}

static void check_bounds(const struct end *end, const struct nfsrdma_offer *peer)
{
	const struct nfsrdma_tunables *wish = &end->tunables;
	const struct nfsrdma_terms *terms = &end->terms;
	u32 reads = clamp(wish->reads, NFSRDMA_READS_MIN, NFSRDMA_READS_MAX);

	check_blame(terms->send_inline, terms->by.send_inline, inline_wish(wish->send_inline),
		    U32_MAX, peer->recv_size);
	check_blame(terms->recv_inline, terms->by.recv_inline, inline_wish(wish->recv_inline),
		    U32_MAX, peer->send_size);
	check_blame(terms->mr_pages, terms->by.mr_pages,
		    clamp(wish->mr_pages, NFSRDMA_MR_PAGES_MIN, NFSRDMA_MR_PAGES_MAX),
		    end->device.mr_pages, U32_MAX);
	if (end->role == NFSRDMA_SERVER)
		check_blame(terms->ord, terms->by.ord, reads, end->device.ord, peer->ird);
	else
		check_blame(terms->ird, terms->by.ird, reads, end->device.ird, peer->ord);

	if (terms->by.credits == NFSRDMA_BY_TUNABLE)
		CHECK(terms->credits ==
		      clamp(wish->credits, NFSRDMA_CREDITS_MIN, NFSRDMA_CREDITS_MAX));
	else
		CHECK(terms->recv_depth == min(end->device.queue_depth, end->device.cq_depth / 2));
}

static void check_end(const struct end *end, const struct nfsrdma_offer *peer)
{
	const struct nfsrdma_terms *terms = &end->terms;

	check_queues(end);
	check_device(end);
	check_bounds(end, peer);
	check_inline(terms->send_inline, terms->offer.send_size, end->tunables.send_inline,
		     peer->recv_size);
	check_inline(terms->recv_inline, terms->offer.recv_size, end->tunables.recv_inline,
		     peer->send_size);
	CHECK(terms->ord <= peer->ird);
	CHECK(terms->ord >= 1 || end->role == NFSRDMA_CLIENT);
	CHECK(terms->remote_invalidation ==
	      (terms->offer.remote_invalidation && peer->remote_invalidation));
}

/* Registrations of this many pages describe the largest RPC in the smallest Send. */
#define ENOUGH_MR_PAGES	min(16U, NFSRDMA_MR_PAGES_MAX)

static bool is_to_blame(const struct end *end, const struct nfsrdma_offer *peer,
			enum nfsrdma_reason reason)
{
	const struct nfsrdma_device_limits *device = &end->device;
	bool client = end->role == NFSRDMA_CLIENT;

	switch (reason) {
	case NFSRDMA_SHALLOW_QUEUES:
		return device->queue_depth < 4 || device->cq_depth < 8;
	case NFSRDMA_NO_SGES:
		return !device->send_sges || !device->recv_sges;
	case NFSRDMA_NO_READS:
		return client ? !device->ird : !device->ord;
	case NFSRDMA_PEER_NO_READS:
		return !client && !peer->ird;
	case NFSRDMA_NO_FAST_REGISTRATION:
		return !device->mr_pages && (client || device->iwarp);
	case NFSRDMA_SHORT_REGISTRATION:
		return client && min(device->mr_pages, end->tunables.mr_pages) < ENOUGH_MR_PAGES;
	default:
		return false;
	}
}

TEST(two_of_our_ends_agree)
{
	u32 connected = 0;

	for (u32 round = 0; round < ROUNDS; round++) {
		struct end client = random_end(NFSRDMA_CLIENT);
		struct end server = random_end(NFSRDMA_SERVER);
		enum nfsrdma_reason reason = shake_hands(&client, &server);

		if (reason) {
			CHECK(is_to_blame(&client, NULL, reason) ||
			      is_to_blame(&server, &client.terms.offer, reason));
			continue;
		}
		connected++;
		check_end(&client, &server.terms.offer);
		check_end(&server, &client.terms.offer);
		CHECK(client.terms.send_inline == server.terms.recv_inline);
		CHECK(server.terms.send_inline == client.terms.recv_inline);
		CHECK(server.terms.ord <= client.terms.ird && client.terms.ord <= server.terms.ird);
		CHECK(client.terms.remote_invalidation == server.terms.remote_invalidation);
	}
	CHECK(connected > ROUNDS / 4 && connected < ROUNDS);
}

TEST(any_offer_gives_safe_terms_or_a_true_reason)
{
	static const enum nfsrdma_reason outcomes[] = {
		NFSRDMA_OK, NFSRDMA_SHALLOW_QUEUES, NFSRDMA_NO_SGES, NFSRDMA_NO_READS,
		NFSRDMA_PEER_NO_READS, NFSRDMA_NO_FAST_REGISTRATION,
	};
	bool seen[NFSRDMA_REASON_COUNT] = {};

	for (u32 round = 0; round < ROUNDS; round++) {
		struct end end = random_end(one_in(2) ? NFSRDMA_CLIENT : NFSRDMA_SERVER);
		struct nfsrdma_offer peer = random_offer();
		enum nfsrdma_reason reason = negotiate(&end, &peer);

		seen[reason] = true;
		if (reason)
			CHECK(is_to_blame(&end, &peer, reason));
		else
			check_end(&end, &peer);
	}
	for (u32 i = 0; i < ARRAY_SIZE(outcomes); i++)
		CHECK(seen[outcomes[i]]);
	/* With large pages, even one page a registration is enough. */
	CHECK(seen[NFSRDMA_SHORT_REGISTRATION] == (PAGE_SIZE < 65536));
}

/* By then the client has made its queues and sent its offer. */
TEST(the_answer_changes_neither_queues_nor_offer)
{
	for (u32 round = 0; round < ROUNDS; round++) {
		struct end client = random_end(NFSRDMA_CLIENT);
		struct nfsrdma_offer answer = random_offer();
		struct nfsrdma_terms before, *after = &client.terms;

		if (negotiate(&client, NULL))
			continue;
		before = client.terms;
		if (negotiate(&client, &answer))
			continue;
		CHECK(!memcmp(&before.offer, &after->offer, sizeof(before.offer)));
		CHECK(before.send_depth == after->send_depth && before.burst == after->burst);
		CHECK(before.recv_depth == after->recv_depth && before.cq_depth == after->cq_depth);
		CHECK(before.credits == after->credits && before.mr_pages == after->mr_pages);
		CHECK(before.callback_credits == after->callback_credits);
		CHECK(before.send_sges == after->send_sges);
	}
}

static struct nfsrdma_terms default_terms(enum nfsrdma_role role, const struct nfsrdma_offer *peer)
{
	struct end end = default_end(role);

	CHECK(!negotiate(&end, peer));
	check_end(&end, peer);
	return end.terms;
}

TEST(defaults_give_128_credits_and_9_KiB_inline)
{
	struct end client = default_end(NFSRDMA_CLIENT);
	struct end server = default_end(NFSRDMA_SERVER);

	CHECK(!shake_hands(&client, &server));
	CHECK(client.terms.credits == 128 && server.terms.credits == 128);
	CHECK(client.terms.send_inline == 9216 && server.terms.send_inline == 9216);
	CHECK(server.terms.ord == 16 && server.terms.remote_invalidation);
}

TEST(stock_peers_get_their_own_sizes)
{
	struct nfsrdma_offer stock = {
		.ird = 128, .has_private_data = true, .remote_invalidation = true,
		.send_size = 4096, .recv_size = 4096,
	};
	struct nfsrdma_terms terms = default_terms(NFSRDMA_SERVER, &stock);

	CHECK(terms.send_inline == 4096 && terms.offer.recv_size == 4096);
	CHECK(terms.remote_invalidation && terms.ord == 16 && !terms.ird);

	stock.ird = 0;
	stock.ord = 16;
	stock.remote_invalidation = false;
	terms = default_terms(NFSRDMA_CLIENT, &stock);
	CHECK(terms.send_inline == 4096 && terms.recv_inline == 4096);
	CHECK(terms.offer.remote_invalidation && terms.ird == 16 && !terms.ord);
}

TEST(a_peer_without_private_data_gets_1_KiB)
{
	struct nfsrdma_offer mute = { .ird = 1, .ord = 1 };

	nfsrdma_private_decode(&mute, NULL, 0);
	for (enum nfsrdma_role role = NFSRDMA_CLIENT; role <= NFSRDMA_SERVER; role++) {
		struct nfsrdma_terms terms = default_terms(role, &mute);

		CHECK(terms.send_inline == 1024 && terms.recv_inline == 1024);
		CHECK(terms.offer.recv_size == 9216 && !terms.remote_invalidation);
	}
}

TEST(expecting_less_ends_at_the_smallest_queues)
{
	for (u32 round = 0; round < ROUNDS / 10; round++) {
		struct end end = random_end(one_in(2) ? NFSRDMA_CLIENT : NFSRDMA_SERVER);
		struct nfsrdma_offer peer = random_offer();
		enum nfsrdma_reason reason = negotiate(&end, &peer);
		struct nfsrdma_terms failed;

		if (reason)
			continue;
		for (u32 tries = 0; !reason; tries++) {
			CHECK(tries < 16);
			check_end(&end, &peer);
			failed = end.terms;
			nfsrdma_expect_less(&end.device, &failed);
			reason = negotiate(&end, &peer);
			CHECK(end.terms.cq_depth < failed.cq_depth);
			CHECK(end.terms.send_sges <= failed.send_sges);
		}
		CHECK(reason == NFSRDMA_SHALLOW_QUEUES);
		CHECK(failed.send_depth == 4 && failed.recv_depth == 4);
	}
}
