// SPDX-License-Identifier: GPL-2.0
/* The guarantees of nfsrdma_negotiate(), for each end and for two together. */
#include "unit.h"

#define ROUNDS	100000

static void check_queues(const struct end *end)
{
	const struct nfsrdma_params *params = &end->params;

	CHECK(params->credits >= 1 && params->callback_credits >= 1);
	CHECK(params->credits <= max(end->tunables.credits, NFSRDMA_CREDITS_MIN));
	CHECK(params->credits <= NFSRDMA_CREDITS_MAX);
	CHECK(params->recv_depth >=
	      params->credits + params->callback_credits + NFSRDMA_RECV_SLACK);
	CHECK(params->spare >= 1 &&
	      params->spare <= max(params->credits, params->callback_credits));

	/* A burst and the drain marker fit behind requests that will never signal. */
	CHECK(params->burst >= 1 && params->burst <= NFSRDMA_MAX_BURST);
	CHECK(params->signal_interval >= 1);
	CHECK(params->signal_interval + params->burst + 1 <= params->send_depth);
	CHECK(params->cq_depth >= params->send_depth + params->recv_depth);
}

static void check_device(const struct end *end)
{
	const struct nfsrdma_device_limits *device = &end->device;
	const struct nfsrdma_params *params = &end->params;

	CHECK(params->send_depth <= device->queue_depth &&
	      params->recv_depth <= device->queue_depth);
	CHECK(params->cq_depth <= device->cq_depth);
	CHECK(params->send_sges >= 1 && params->send_sges <= device->send_sges);
	CHECK(params->send_sges <= NFSRDMA_MAX_SGES && device->recv_sges >= 1);
	/* Some drivers leave the limit for Reads at zero. */
	CHECK(params->read_sges >= 1 && params->read_sges <= max(device->read_sges, 1U));
	CHECK(params->read_sges <= params->send_sges);
	CHECK(params->ird <= params->offer.ird && params->offer.ird <= min(device->ird, 255U));
	CHECK(params->ord <= params->offer.ord && params->offer.ord <= min(device->ord, 255U));
	CHECK(params->mr_pages <= min(device->mr_pages, NFSRDMA_MR_PAGES_MAX));
	CHECK(device->mr_pages || !params->offer.remote_invalidation);
	if (device->iwarp)
		CHECK(!params->read_entries && params->read_sges == 1);
	else
		CHECK(params->read_entries &&
		      (params->mr_pages || params->read_entries == U32_MAX));
	CHECK(params->mr_room >= params->mr_pages && params->mr_room <= device->mr_pages);
	CHECK(device->sg_gaps || !params->sg_gaps);
	if (device->iwarp || end->role == NFSRDMA_CLIENT)
		CHECK(params->mr_pages >= 1);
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
	CHECK(value == (by == NFSRDMA_BY_TUNABLE ? tunable :
			by == NFSRDMA_BY_PEER	 ? peer :
						   device));
}

static u32 inline_wish(u32 tunable)
{
	return clamp(tunable, NFSRDMA_INLINE_MIN, NFSRDMA_INLINE_MAX) & ~1023U;
}

static void check_bounds(const struct end *end, const struct nfsrdma_offer *peer)
{
	const struct nfsrdma_tunables *wish = &end->tunables;
	const struct nfsrdma_params *params = &end->params;
	u32 reads = clamp(wish->reads, NFSRDMA_READS_MIN, NFSRDMA_READS_MAX);

	check_blame(params->send_inline, params->by.send_inline, inline_wish(wish->send_inline),
		    U32_MAX, peer->recv_size);
	check_blame(params->recv_inline, params->by.recv_inline, inline_wish(wish->recv_inline),
		    U32_MAX, peer->send_size);
	check_blame(params->mr_pages, params->by.mr_pages,
		    clamp(wish->mr_pages, NFSRDMA_MR_PAGES_MIN, NFSRDMA_MR_PAGES_MAX),
		    end->device.mr_pages, U32_MAX);
	if (end->role == NFSRDMA_SERVER && end->device.rounds_ord_up)
		CHECK(__builtin_popcount(params->ord) == 1 &&
		      2 * params->ord > min(reads, min(end->device.ord, peer->ird)));
	else if (end->role == NFSRDMA_SERVER)
		check_blame(params->ord, params->by.ord, reads, end->device.ord, peer->ird);
	else
		check_blame(params->ird, params->by.ird, reads, end->device.ird, peer->ord);

	if (params->by.credits == NFSRDMA_BY_TUNABLE)
		CHECK(params->credits ==
		      clamp(wish->credits, NFSRDMA_CREDITS_MIN, NFSRDMA_CREDITS_MAX));
	else
		CHECK(params->recv_depth == min(end->device.queue_depth, end->device.cq_depth / 2));
}

static void check_end(const struct end *end, const struct nfsrdma_offer *peer)
{
	const struct nfsrdma_params *params = &end->params;

	check_queues(end);
	check_device(end);
	check_bounds(end, peer);
	check_inline(params->send_inline, params->offer.send_size, end->tunables.send_inline,
		     peer->recv_size);
	check_inline(params->recv_inline, params->offer.recv_size, end->tunables.recv_inline,
		     peer->send_size);
	CHECK(params->ord <= peer->ird);
	CHECK(params->ord >= 1 || end->role == NFSRDMA_CLIENT);
	CHECK(params->remote_invalidation ==
	      (params->offer.remote_invalidation && peer->remote_invalidation));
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
			      is_to_blame(&server, &client.params.offer, reason));
			continue;
		}
		connected++;
		check_end(&client, &server.params.offer);
		check_end(&server, &client.params.offer);
		CHECK(client.params.send_inline == server.params.recv_inline);
		CHECK(server.params.send_inline == client.params.recv_inline);
		CHECK(server.params.ord <= client.params.ird &&
		      client.params.ord <= server.params.ird);
		CHECK(client.params.remote_invalidation == server.params.remote_invalidation);
	}
	CHECK(connected > ROUNDS / 4 && connected < ROUNDS);
}

TEST(any_offer_gives_safe_terms_or_a_true_reason)
{
	static const enum nfsrdma_reason outcomes[] = {
		NFSRDMA_OK, NFSRDMA_SHALLOW_QUEUES, NFSRDMA_NO_SGES, NFSRDMA_NO_READS,
		NFSRDMA_PEER_NO_READS, NFSRDMA_NO_FAST_REGISTRATION, NFSRDMA_SHORT_REGISTRATION,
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
}

/* By then the client has made its queues and sent its offer. */
TEST(the_answer_changes_neither_queues_nor_offer)
{
	for (u32 round = 0; round < ROUNDS; round++) {
		struct end client = random_end(NFSRDMA_CLIENT);
		struct nfsrdma_offer answer = random_offer();
		struct nfsrdma_params before, *after = &client.params;

		if (negotiate(&client, NULL))
			continue;
		before = client.params;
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

static struct nfsrdma_params default_params(enum nfsrdma_role role,
					    const struct nfsrdma_offer *peer)
{
	struct end end = default_end(role);

	CHECK(!negotiate(&end, peer));
	check_end(&end, peer);
	return end.params;
}

TEST(defaults_give_128_credits_and_9_KiB_inline)
{
	struct end client = default_end(NFSRDMA_CLIENT);
	struct end server = default_end(NFSRDMA_SERVER);

	CHECK(!shake_hands(&client, &server));
	CHECK(client.params.credits == 128 && server.params.credits == 128);
	CHECK(client.params.send_inline == 9216 && server.params.send_inline == 9216);
	CHECK(server.params.ord == 16 && server.params.remote_invalidation);
}

TEST(stock_peers_get_their_own_sizes)
{
	struct nfsrdma_offer stock = {
		.ird = 128, .has_private_data = true, .remote_invalidation = true,
		.send_size = 4096, .recv_size = 4096,
	};
	struct nfsrdma_params params = default_params(NFSRDMA_SERVER, &stock);

	CHECK(params.send_inline == 4096 && params.offer.recv_size == 4096);
	CHECK(params.remote_invalidation && params.ord == 16 && !params.ird);

	stock.ird = 0;
	stock.ord = 16;
	stock.remote_invalidation = false;
	params = default_params(NFSRDMA_CLIENT, &stock);
	CHECK(params.send_inline == 4096 && params.recv_inline == 4096);
	CHECK(params.offer.remote_invalidation && params.ird == 16 && !params.ord);
}

TEST(a_peer_without_private_data_gets_1_KiB)
{
	struct nfsrdma_offer mute = { .ird = 1, .ord = 1 };

	nfsrdma_private_decode(&mute, NULL, 0);
	for (enum nfsrdma_role role = NFSRDMA_CLIENT; role <= NFSRDMA_SERVER; role++) {
		struct nfsrdma_params params = default_params(role, &mute);

		CHECK(params.send_inline == 1024 && params.recv_inline == 1024);
		CHECK(params.offer.recv_size == 9216 && !params.remote_invalidation);
	}
}

TEST(expecting_less_ends_at_the_smallest_queues)
{
	for (u32 round = 0; round < ROUNDS / 10; round++) {
		struct end end = random_end(one_in(2) ? NFSRDMA_CLIENT : NFSRDMA_SERVER);
		struct nfsrdma_offer peer = random_offer();
		enum nfsrdma_reason reason = negotiate(&end, &peer);
		struct nfsrdma_params failed;

		if (reason)
			continue;
		for (u32 tries = 0; !reason; tries++) {
			CHECK(tries < 16);
			check_end(&end, &peer);
			failed = end.params;
			nfsrdma_shrink_limits(&end.device, &failed);
			reason = negotiate(&end, &peer);
			CHECK(end.params.cq_depth < failed.cq_depth);
			CHECK(end.params.send_sges <= failed.send_sges);
		}
		CHECK(reason == NFSRDMA_SHALLOW_QUEUES);
		CHECK(failed.send_depth == 4 && failed.recv_depth == 4);
	}
}

static u32 srq_depth(enum nfsrdma_role role, u32 sharing, bool iwarp, bool unsafe)
{
	struct nfsrdma_offer peer = { .ird = 1, .send_size = 4096, .recv_size = 4096 };
	struct end end = default_end(role);

	peer.has_private_data = true;
	end.tunables.sharing = sharing;
	end.device.srq_depth = 100;
	end.device.srq_unsafe = unsafe;
	end.device.iwarp = iwarp;
	CHECK(!negotiate(&end, &peer));
	if (!end.params.srq_depth)
		return 0;

	CHECK(end.params.srq_buffer_size == 9216 && end.params.offer.recv_size == 4096);
	nfsrdma_shrink_limits(&end.device, &end.params);
	CHECK(!end.device.srq_depth &&
	      end.device.queue_depth == default_end(role).device.queue_depth);
	return end.params.srq_depth;
}

TEST(only_a_server_with_rnr_retries_shares_receives)
{
	CHECK(srq_depth(NFSRDMA_SERVER, NFSRDMA_SHARING_DEFAULT, false, false) == 100);
	CHECK(srq_depth(NFSRDMA_SERVER, NFSRDMA_SHARING_ALWAYS, false, true) == 100);
	CHECK(!srq_depth(NFSRDMA_SERVER, NFSRDMA_SHARING_DEFAULT, false, true));
	CHECK(!srq_depth(NFSRDMA_SERVER, NFSRDMA_SHARING_ALWAYS, true, false));
	CHECK(!srq_depth(NFSRDMA_SERVER, 0, false, false));
	CHECK(!srq_depth(NFSRDMA_CLIENT, NFSRDMA_SHARING_ALWAYS, false, false));
}
