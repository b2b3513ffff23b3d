// SPDX-License-Identifier: GPL-2.0
/* The input is the private data of a request, an answer or a rejection. */
#define _GNU_SOURCE
#include <nfsrdma/proto/trunk.h>
#include <nfsrdma/proto/negotiate.h>

#include "check.h"

static void check_offer(const u8 *data, u32 length)
{
	const u8 *found = data && length >= 8 ? memmem(data, length - 3, "\xf6\xab\x0e\x18\1", 5) :
						NULL;
	struct nfsrdma_offer offer = {};
	u8 again[NFSRDMA_OFFER_SIZE];

	nfsrdma_private_decode(&offer, data, length);
	nfsrdma_private_encode(&offer, again);
	CHECK(offer.has_private_data == !!found);
	if (found)
		CHECK(again[5] == (found[5] & 1) && !memcmp(again + 6, found + 6, 2));
	else
		CHECK(!memcmp(again + 5, "\0\0\0", 3));
	if (offer.ird || offer.ord)
		CHECK(found && found + sizeof(again) <= data + length &&
		      !memcmp(again + 8, found + 8, 7));
	CHECK(offer.send_size >= 1024 && offer.send_size <= 262144);
	CHECK(offer.recv_size >= 1024 && offer.recv_size <= 262144);
}

static void check_join(const u8 *data, u32 length)
{
	static const struct nfsrdma_ip client = { "client" }, server = { "server" };
	u8 again[NFSRDMA_JOIN_SIZE], text[NFSRDMA_TRANSCRIPT_SIZE];
	struct nfsrdma_join join;
	const u8 *found;

	nfsrdma_join_decode(&join, data, length);
	CHECK(join.type < NFSRDMA_JOIN_TYPE_COUNT);
	if (!join.type)
		return;
	found = (u8 *)memmem(data, length, "\xf6\xab\x0e\x18\1", 5) + NFSRDMA_OFFER_SIZE;
	nfsrdma_join_encode(&join, again);
	CHECK(!memcmp(again, found, 6));
	CHECK(!memcmp(again + 8, found + 8, join.type == NFSRDMA_JOIN_CREATED ? 28 : 20));
	nfsrdma_join_transcript(&join, &client, &server, text);
	CHECK(!memcmp(text, again, 20) && !memcmp(text + 20, &client, 16) &&
	      !memcmp(text + 36, &server, 16));
}

static void check_release(const u8 *data, u32 length)
{
	char release[NFSRDMA_RELEASE_SIZE + 1];

	nfsrdma_release_decode(release, data, length);
	for (const char *c = release; *c; c++)
		CHECK(*c > '"' && *c <= '~' && *c != '=');
	CHECK(!*release || (data && memmem(data, length, release, strlen(release))));
}

static void check_refusal(const u8 *data, u32 length)
{
	enum nfsrdma_reason reason = nfsrdma_refusal_decode(data, length);
	u8 again[NFSRDMA_REFUSAL_SIZE];

	CHECK(reason < NFSRDMA_REASON_COUNT);
	nfsrdma_refusal_encode(reason, again);
	if (reason)
		CHECK(data && length >= sizeof(again) && !memcmp(again, data, sizeof(again)));
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t length)
{
	check_offer(data, length);
	check_join(data, length);
	check_release(data, length);
	check_refusal(data, length);

	/* On iWARP, an event can come with no buffer. */
	check_offer(NULL, length);
	check_join(NULL, length);
	check_release(NULL, length);
	check_refusal(NULL, length);
	return 0;
}
