// SPDX-License-Identifier: GPL-2.0
/* The input is a membership Call, or its Reply. What parses must encode to the same bytes. */
#include <nfsrdma/proto/trunk.h>

#include "check.h"

static __be32 again[NFSRDMA_MEMBERSHIP_SIZE / sizeof(__be32)];

static void check_same(const struct nfsrdma_body *body, u32 length)
{
	CHECK(length <= body->length && !memcmp(again + 1, (u8 *)body->data + 4, length - 4));
}

/* Whatever a member says, no serial that was spent becomes usable again. */
static void check_replay_window(const struct nfsrdma_membership *membership)
{
	const struct nfsrdma_members *members = &membership->members;
	struct nfsrdma_replay_window serials = {};

	for (u32 i = 0; i < members->count / 2; i++)
		nfsrdma_replay_window_accept(&serials, members->serials[i]);
	nfsrdma_replay_window_retire(&serials, membership);
	for (u32 i = 0; i < members->count / 2; i++)
		CHECK(!nfsrdma_replay_window_accept(&serials, members->serials[i]));
	CHECK(nfsrdma_is_member(members, membership->newest) ||
	      nfsrdma_replay_window_has_seen(&serials, membership->newest));
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t length)
{
	struct nfsrdma_body body = { memcpy(malloc(length), data, length), length };
	struct nfsrdma_membership_result result;
	struct nfsrdma_membership membership;

	if (nfsrdma_membership_decode(&membership, &body)) {
		u32 whole = nfsrdma_membership_encode(&membership, 0, again);

		/* The count of paths that are down may be missing, and is then zero. */
		CHECK(whole <= length || !membership.paths_down);
		check_same(&body, whole <= length ? whole : whole - sizeof(__be32));
		check_replay_window(&membership);
	}
	if (nfsrdma_membership_result_decode(&result, &body)) {
		u32 whole = nfsrdma_membership_result_encode(&result, 0, again);

		/* All that follows the offered addresses may be missing, and is then zero. */
		CHECK(whole <= length || (!result.held_calls && !result.flags));
		check_same(&body, whole <= length ? whole :
			   whole - (4 + result.address_count) * sizeof(__be32));
	}
	free(body.data);
	return 0;
}
