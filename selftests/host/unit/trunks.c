// SPDX-License-Identifier: GPL-2.0
/*
 * The join and the membership Call, spelled out from docs/reference/protocol.md, and the window of
 * serials.
 */
#include <nfsrdma/proto/trunk.h>

#include "unit.h"

#define OFFER		"\xf6\xab\x0e\x18\1\0\0\0nfsx\1\1\1\0"
#define BYTES(text)	text, sizeof(text) - 1
#define SERIALS		1000

TEST(a_join_has_the_bytes_of_the_manual)
{
	struct nfsrdma_join join = {
		NFSRDMA_JOIN_REQUEST, 0x01020304, { 0x4142434445464748, "0123456789abcde" },
		0x6162636465666768, false,
	}, again;
	u8 data[NFSRDMA_HANDSHAKE_SIZE] = OFFER;

	CHECK(sizeof(data) <= 56);
	nfsrdma_join_encode(&join, data + NFSRDMA_OFFER_SIZE);
	CHECK(!memcmp(data, BYTES(OFFER "nfsg\1\2\0\0\1\2\3\4ABCDEFGHabcdefgh\0\0\0\0\0\0\0\0")));
	nfsrdma_join_decode(&again, data, sizeof(data));
	CHECK(again.type == join.type && again.serial == join.serial &&
	      again.key.id == join.key.id);
	CHECK(again.proof == join.proof && !again.key.secret[0]);

	join.type = NFSRDMA_JOIN_CREATED;
	nfsrdma_join_encode(&join, data + NFSRDMA_OFFER_SIZE);
	CHECK(!memcmp(data, BYTES(OFFER "nfsg\1\4\0\0\1\2\3\4ABCDEFGH0123456789abcde\0")));
	nfsrdma_join_decode(&again, data, sizeof(data));
	CHECK(!again.keeps_replies);

	join.keeps_replies = true;
	nfsrdma_join_encode(&join, data + NFSRDMA_OFFER_SIZE);
	CHECK(!memcmp(data, BYTES(OFFER "nfsg\1\4\1\0")));
	nfsrdma_join_decode(&again, data, sizeof(data));
	CHECK(again.keeps_replies);
}

static bool says_nothing(u32 at, u8 byte, u32 length)
{
	u8 data[NFSRDMA_HANDSHAKE_SIZE] = OFFER "nfsg\1\1";
	struct nfsrdma_join join;

	data[at] = byte;
	nfsrdma_join_decode(&join, data, length);
	return join.type == NFSRDMA_JOIN_NONE;
}

TEST(a_join_that_we_do_not_know_is_none)
{
	CHECK(!says_nothing(20, 1, 52));
	CHECK(says_nothing(20, 1, 51) && says_nothing(20, 2, 52) && says_nothing(21, 6, 52));
	CHECK(says_nothing(19, 'x', 52) && says_nothing(0, 0, 52));
}

TEST(the_largest_membership_and_result_fit_the_least_inline_size)
{
	static struct nfsrdma_membership_result result = {
		.lost.count = NFSRDMA_MAX_MEMBERS, .address_count = NFSRDMA_MAX_PATHS,
	};
	static struct nfsrdma_membership membership = { .members.count = NFSRDMA_MAX_MEMBERS };
	__be32 words[NFSRDMA_MEMBERSHIP_SIZE / 4];

	CHECK(sizeof(words) + NFSRDMA_MIN_HEADER <= NFSRDMA_INLINE_MIN);
	CHECK(nfsrdma_membership_encode(&membership, 7, words) ==
	      NFSRDMA_MIN_CALL + sizeof(membership));
	CHECK(nfsrdma_is_membership(words));
	CHECK(nfsrdma_membership_result_encode(&result, 7, words) == 24 + sizeof(result));
}

TEST(a_membership_has_the_bytes_of_the_manual)
{
	struct nfsrdma_membership_result result = {
		{ 1, { 5 } }, 1, { { "0123456789abcde" }, { "withdrawn here." } }, 3, 1, 6, { 4 }, 1
	};
	struct nfsrdma_membership membership = { 9, { 2, { 5, 8 } }, 3 };
	__be32 words[NFSRDMA_MEMBERSHIP_SIZE / 4];

	CHECK(nfsrdma_membership_encode(&membership, 7, words) == 60);
	CHECK(!memcmp(words, BYTES("\0\0\0\7\0\0\0\0\0\0\0\2\x20\2\0\x49\0\0\0\1\0\0\0\1")));
	CHECK(!memcmp(words + 10, BYTES("\0\0\0\x09\0\0\0\2\0\0\0\5\0\0\0\x08\0\0\0\3")));
	CHECK(nfsrdma_membership_result_encode(&result, 7, words) == 88);
	CHECK(!memcmp(words + 6, BYTES("\0\0\0\1\0\0\0\5\0\0\0\0010123456789abcde\0")));
	CHECK(!memcmp(words + 13, BYTES("\0\0\0\3\0\0\0\1\0\0\0\6\0\0\0\4")));
	CHECK(!memcmp(words + 17, BYTES("\0\0\0\1withdrawn here.\0")));
}

TEST(a_membership_of_the_first_release_has_no_path_down)
{
	struct nfsrdma_membership membership = { .paths_down = 2 };
	__be32 words[NFSRDMA_MEMBERSHIP_SIZE / 4];
	struct nfsrdma_body body = { words, nfsrdma_membership_encode(&membership, 7, words) };

	CHECK(nfsrdma_membership_decode(&membership, &body) && membership.paths_down == 2);
	body.length -= 4;
	CHECK(nfsrdma_membership_decode(&membership, &body) && !membership.paths_down);
}

TEST(a_result_of_the_first_release_vouches_for_no_call)
{
	struct nfsrdma_membership_result result = { .address_count = 1,
						    .held_calls = 3,
						    .flags = 1 };
	__be32 words[NFSRDMA_MEMBERSHIP_SIZE / 4];
	struct nfsrdma_body body = { words, nfsrdma_membership_result_encode(&result, 7, words) };

	CHECK(nfsrdma_membership_result_decode(&result, &body) && result.held_calls == 3);
	body.length -= 4;
	CHECK(!nfsrdma_membership_result_decode(&result, &body));
	body.length -= 16;
	CHECK(nfsrdma_membership_result_decode(&result, &body));
	CHECK(result.address_count == 1 && !result.held_calls && !result.flags);
}

static void retire_at_random(struct nfsrdma_replay_window *serials, bool *spent, u32 newest)
{
	struct nfsrdma_membership membership = { .newest = newest };

	for (u32 serial = 0; serial <= newest; serial++) {
		if (newest - serial < 70 && one_in(3) &&
		    membership.members.count < NFSRDMA_MAX_MEMBERS)
			membership.members.serials[membership.members.count++] = serial;
		else
			spent[serial] = true;
	}
	nfsrdma_replay_window_retire(serials, &membership);
}

/* Against a list of all serials: none joins twice, and only one far behind is refused unspent. */
TEST(a_serial_joins_once)
{
	for (int round = 0; round < 50; round++) {
		struct nfsrdma_replay_window serials = {};
		bool spent[SERIALS + 100] = {};

		for (u32 newest = 0; newest < SERIALS;) {
			u32 serial = between(nfsrdma_excess(newest, 80),
					     newest + (one_in(20) ? 90 : 4));
			bool fresh = !spent[serial] && serial + 64 > newest;

			if (one_in(10))
				retire_at_random(&serials, spent, serial);
			else
				CHECK(nfsrdma_replay_window_accept(&serials, serial) == fresh);
			spent[serial] |= nfsrdma_replay_window_has_seen(&serials, serial);
			newest = max(newest, serial);
		}
	}
}
