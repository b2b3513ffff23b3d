// SPDX-License-Identifier: GPL-2.0
/* Private data spelled out from RFC 8797, section 4, and our refusals. */
#include "unit.h"

#define MAGIC		"\xf6\xab\x0e\x18"
#define BYTES(text)	text, sizeof(text) - 1

static bool says(const void *data, u32 length, bool invalidation, u32 send_size, u32 recv_size)
{
	struct nfsrdma_offer offer = { .remote_invalidation = !invalidation };

	nfsrdma_private_decode(&offer, data, length);
	return offer.has_private_data && offer.remote_invalidation == invalidation &&
	       offer.send_size == send_size && offer.recv_size == recv_size;
}

static bool says_nothing(const void *data, u32 length)
{
	struct nfsrdma_offer offer = { .has_private_data = true, .remote_invalidation = true };

	nfsrdma_private_decode(&offer, data, length);
	return !offer.has_private_data && !offer.remote_invalidation &&
	       offer.send_size == 1024 && offer.recv_size == 1024;
}

TEST(private_data_has_the_bytes_of_the_rfc)
{
	struct nfsrdma_offer offer = { .send_size = 1024, .recv_size = 262144 };
	u8 data[NFSRDMA_OFFER_SIZE];

	nfsrdma_private_encode(&offer, data);
	CHECK(!memcmp(data, BYTES(MAGIC "\1\0\0\xff")));
	CHECK(says(data, 8, false, 1024, 262144));

	offer.remote_invalidation = true;
	offer.send_size = 9216;
	offer.recv_size = 4096;
	nfsrdma_private_encode(&offer, data);
	CHECK(!memcmp(data, BYTES(MAGIC "\1\1\x08\3")));
	CHECK(says(data, 8, true, 9216, 4096));
}

static bool leaves_depths(const void *data, u32 length, u32 ird, u32 ord)
{
	struct nfsrdma_offer offer = { .ird = 128, .ord = 129 };

	nfsrdma_private_decode(&offer, data, length);
	return offer.ird == ird && offer.ord == ord;
}

TEST(our_extension_states_ird_and_ord)
{
	struct nfsrdma_offer offer = { .ird = 4, .ord = 1, .send_size = 1024, .recv_size = 1024 };
	u8 data[NFSRDMA_OFFER_SIZE];

	nfsrdma_private_encode(&offer, data);
	CHECK(!memcmp(data, BYTES(MAGIC "\1\0\0\0nfsx\1\4\1\0")));
	CHECK(leaves_depths(data, 16, 4, 1) && leaves_depths(data, 15, 128, 129));
	CHECK(leaves_depths(BYTES(MAGIC "\1\0\0\0nfsx\2\4\1\0"), 128, 129));
	CHECK(leaves_depths(BYTES(MAGIC "\1\0\0\0\0\0\0\0\0\0\0\0"), 128, 129));
}

TEST(zeroes_in_an_iwarp_event_mean_unknown)
{
	struct nfsrdma_offer peer;

	nfsrdma_note_client_reads(&peer, true, 0, 0);
	CHECK(peer.ird == NFSRDMA_READS_MAX && !peer.ord);
	nfsrdma_note_client_reads(&peer, true, 32, 32);
	CHECK(peer.ird == 32 && peer.ord == 1);
	nfsrdma_note_client_reads(&peer, false, 0, 7);
	CHECK(!peer.ird && peer.ord == 7);
	nfsrdma_note_server_reads(&peer, true, 0, 0);
	CHECK(peer.ord == NFSRDMA_READS_MAX);
}

TEST(private_data_is_found_at_any_offset)
{
	u8 data[196];

	for (u32 offset = 0; offset + 8 <= sizeof(data); offset++) {
		memset(data, 0xf6, sizeof(data));
		memcpy(data + offset, BYTES(MAGIC "\1\1\1\2"));
		CHECK(says(data, offset + 8, true, 2048, 3072));
		CHECK(says_nothing(data, offset + 7));
	}
}

TEST(unknown_private_data_is_ignored)
{
	CHECK(says_nothing(NULL, 0) && says_nothing(NULL, 56));
	CHECK(says_nothing(BYTES("\x18\x0e\xab\xf6\1\1\3\3")));
	CHECK(says_nothing(BYTES(MAGIC "\2\1\3\3")));
	CHECK(says(BYTES(MAGIC "\2\1\3\3" MAGIC "\1\0\7\7"), false, 8192, 8192));
	CHECK(says(BYTES(MAGIC "\1\xfe\3\3"), false, 4096, 4096));
}

/* Other versions read these numbers. */
TEST(a_refusal_carries_its_reason)
{
	u8 data[148] = {};

	for (enum nfsrdma_reason reason = 0; reason < NFSRDMA_REASON_COUNT; reason++) {
		nfsrdma_refusal_encode(reason, data);
		CHECK(nfsrdma_refusal_decode(data, sizeof(data)) == reason);
		CHECK(!nfsrdma_refusal_decode(data, 7));
	}
	CHECK(nfsrdma_refusal_decode(BYTES("nfsr\0\0\0\x09")) == NFSRDMA_SERVER_FULL);
	CHECK(nfsrdma_refusal_decode(BYTES("nfsr\0\0\0\x10")) == NFSRDMA_PEER_NO_READS);
	CHECK(!nfsrdma_refusal_decode(BYTES("nfsq\0\0\0\x09")) && !nfsrdma_refusal_decode(NULL, 8));
	nfsrdma_refusal_encode(NFSRDMA_REASON_COUNT, data);
	CHECK(!nfsrdma_refusal_decode(data, sizeof(data)));
}
