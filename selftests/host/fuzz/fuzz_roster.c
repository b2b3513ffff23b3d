// SPDX-License-Identifier: GPL-2.0
/* The input is a roster Call, or its Reply. What parses must encode to the same bytes. */
#include <nfsrdma/group.h>

#include "check.h"

static __be32 again[NFSRDMA_ROSTER_SIZE / sizeof(__be32)];

static void check_same(const struct nfsrdma_body *body, u32 length)
{
	CHECK(length <= body->length && !memcmp(again + 1, (u8 *)body->data + 4, length - 4));
}

/* Whatever a member says, no serial that was spent becomes usable again. */
static void check_serials(const struct nfsrdma_roster *roster)
{
	const struct nfsrdma_members *members = &roster->members;
	struct nfsrdma_serials serials = {};

	for (u32 i = 0; i < members->count / 2; i++)
		nfsrdma_serial_spend(&serials, members->serials[i]);
	nfsrdma_serials_retire(&serials, roster);
	for (u32 i = 0; i < members->count / 2; i++)
		CHECK(!nfsrdma_serial_spend(&serials, members->serials[i]));
	CHECK(nfsrdma_is_member(members, roster->newest) ||
	      nfsrdma_serial_is_spent(&serials, roster->newest));
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t length)
{
	struct nfsrdma_body body = { memcpy(malloc(length), data, length), length };
	struct nfsrdma_roster_result result;
	struct nfsrdma_roster roster;

	if (nfsrdma_roster_decode(&roster, &body)) {
		check_same(&body, nfsrdma_roster_encode(&roster, 0, again));
		check_serials(&roster);
	}
	if (nfsrdma_roster_result_decode(&result, &body)) {
		u32 whole = nfsrdma_roster_result_encode(&result, 0, again);

		/* All that follows the offered addresses may be missing, and is then zero. */
		CHECK(whole <= length || (!result.held_calls && !result.flags));
		check_same(&body, whole <= length ? whole :
			   whole - (4 + result.address_count) * sizeof(__be32));
	}
	free(body.data);
	return 0;
}
