// SPDX-License-Identifier: GPL-2.0
/* The histograms, the trailer with a server's times, and the release in its answer. */
#include <nfsrdma/proto/latency.h>

#include "unit.h"

static u32 bucket_of(u64 us)
{
	struct nfsrdma_histogram histogram = {};
	u32 bucket = 0;

	nfsrdma_histogram_note(&histogram, us);
	CHECK(histogram.sum_us == us);
	while (!histogram.buckets[bucket])
		bucket++;
	return bucket;
}

TEST(a_bucket_holds_its_limit_and_no_more)
{
	CHECK(nfsrdma_bucket_limit(0) == 16 && bucket_of(0) == 0);
	for (u32 bucket = 0; bucket < NFSRDMA_BUCKETS - 1; bucket++) {
		CHECK(bucket_of(nfsrdma_bucket_limit(bucket)) == bucket);
		CHECK(bucket_of(nfsrdma_bucket_limit(bucket) + 1) == bucket + 1);
	}
	CHECK(bucket_of(U64_MAX) == NFSRDMA_BUCKETS - 1);
}

TEST(a_trailer_has_the_bytes_of_the_manual)
{
	struct nfsrdma_timing timing = { 0x01020304, 5 };
	__be32 message[16] = {};
	struct nfsrdma_body body = { message + 7, 24 + NFSRDMA_TIMING_SIZE };

	nfsrdma_timing_encode(&timing, message + 13);
	CHECK(!memcmp(message + 13, "\1\2\3\4\0\0\0\5t", NFSRDMA_TIMING_SIZE));
	timing = (struct nfsrdma_timing){};
	CHECK(nfsrdma_timing_decode(&timing, &body, message, 52 + NFSRDMA_TIMING_SIZE));
	CHECK(timing.thread_us == 0x01020304 && timing.nfsd_us == 5 && body.length == 24);
}

TEST(only_a_trailer_is_cut_off_a_reply)
{
	for (u32 length = NFSRDMA_MIN_HEADER; length < 80; length++) {
		struct nfsrdma_body body = { NULL, length - NFSRDMA_MIN_HEADER }, none = {};
		void *message = memset(malloc(length), NFSRDMA_TIMING_TAG, length);
		bool fits = length % 4 == 1, found;
		struct nfsrdma_timing timing;

		found = nfsrdma_timing_decode(&timing, &body, message, length);
		CHECK(found == (fits && length > NFSRDMA_MIN_HEADER + NFSRDMA_TIMING_SIZE));
		CHECK(body.length == length - NFSRDMA_MIN_HEADER - found * NFSRDMA_TIMING_SIZE);
		CHECK(nfsrdma_timing_decode(&timing, &none, message, length) == fits &&
		      !none.length);
		CHECK(!nfsrdma_timing_decode(&timing, &none, memset(message, 0, length), length));
		free(message);
	}
}

TEST(only_an_end_that_asks_gets_timing)
{
	for (int asks = 0; asks < 2; asks++) {
		struct nfsrdma_offer offer = { .timing = asks,
					       .send_size = 1024,
					       .recv_size = 1024 };
		u8 data[NFSRDMA_OFFER_SIZE];

		nfsrdma_private_encode(&offer, data);
		CHECK(data[NFSRDMA_OFFER_SIZE - 1] == asks);
		offer.timing = !asks;
		nfsrdma_private_decode(&offer, data, sizeof(data));
		CHECK(offer.timing == asks);
		nfsrdma_private_decode(&offer, data, NFSRDMA_PRIVATE_SIZE);
		CHECK(!offer.timing);
	}
}

static bool names_release(const char *bytes, u32 length, const char *expected)
{
	struct nfsrdma_offer offer = { .send_size = 1024, .recv_size = 1024 };
	char release[NFSRDMA_RELEASE_SIZE + 1];
	u8 data[NFSRDMA_ANSWER_SIZE] = {};

	nfsrdma_private_encode(&offer, data);
	memcpy(data + NFSRDMA_HANDSHAKE_SIZE, bytes, strlen(bytes));
	nfsrdma_release_decode(release, data, length);
	return !strcmp(release, expected);
}

TEST(a_release_is_only_ever_a_version_number)
{
	CHECK(names_release("0.3.0", NFSRDMA_ANSWER_SIZE, "0.3.0"));
	CHECK(names_release("10.20.30~rc1", NFSRDMA_ANSWER_SIZE, "10.20.30~rc1"));
	CHECK(names_release("1 role=x\n", NFSRDMA_ANSWER_SIZE, "1"));
	CHECK(names_release("0.3.0", NFSRDMA_ANSWER_SIZE - 1, ""));
}
