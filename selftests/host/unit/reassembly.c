// SPDX-License-Identifier: GPL-2.0
/* The reassembly of Calls that are right, or wrong by a little. */
#include "reassembly_reference.h"
#include "unit.h"

static struct nfsrdma_header header;
static struct nfsrdma_reassembly plan;

static void add_read(u32 position, u32 length)
{
	CHECK(nfsrdma_add_segment(&header, nfsrdma_add_read_chunk(&header, position),
				  &(struct nfsrdma_segment){ .length = length }));
}

/* Returns the length of the inline body. */
static u32 build_random_call(void)
{
	u32 longest = one_in(20) ? U32_MAX : one_in(3) ? NFSRDMA_MAX_MESSAGE : 100;
	u32 base = edgy(0, longest), left = base, position = 0;
	bool nomsg = one_in(3);

	nfsrdma_header_init(&header, 0, nomsg ? NFSRDMA_NOMSG : NFSRDMA_MSG);
	if (nomsg && !one_in(20))
		add_read(0, base);
	for (u32 count = edgy(0, NFSRDMA_MAX_CHUNKS - header.read_count); count; count--) {
		u32 gap = edgy(0, left) & ~3U;
		u32 length = edgy(0, longest);

		/* Fills the Call to within a few bytes of the limit. */
		if (one_in(10))
			length = NFSRDMA_MAX_MESSAGE - position - left - 4 + between(0, 8);
		left -= gap;
		position += gap;
		add_read(position + (one_in(20) ? between(0, 16) - 8 : 0), length);
		position += length + nfsrdma_pad(length);
	}
	return nomsg ? 0 : base;
}

TEST(plans_match_the_reference)
{
	bool faults[NFSRDMA_FAULT_COUNT] = {}, forms[2][2] = {};
	u32 most_pieces = 0;

	for (u32 round = 0; round < 300000; round++) {
		u32 body_length = build_random_call();
		enum nfsrdma_fault fault;

		fault = plan_and_check(&plan, &header, body_length, one_in(2));
		faults[fault] = true;
		if (!fault) {
			forms[!!plan.kept][!!plan.sink_length] = true;
			most_pieces = max(most_pieces, plan.piece_count);
		}
	}
	CHECK(forms[true][false] && forms[true][true] && forms[false][true] && most_pieces > 12);
	CHECK(faults[NFSRDMA_FAULT_POSITION] && faults[NFSRDMA_FAULT_CALL_SHORT] &&
	      faults[NFSRDMA_FAULT_CALL_LONG]);
}

TEST(an_odd_write_is_padded_before_its_trailer)
{
	nfsrdma_header_init(&header, 0, NFSRDMA_MSG);
	add_read(200, 10001);
	CHECK(!plan_and_check(&plan, &header, 216, true));
	CHECK(plan.kept == 200 && plan.piece_count == 2);
	CHECK(plan.pieces[0].pad == 3 && plan.pieces[1].from == 200);
	CHECK(plan.pieces[1].to == 10004 && plan.sink_length == 10020);
}

TEST(the_longest_read_list_has_room_for_its_pieces)
{
	nfsrdma_header_init(&header, 0, NFSRDMA_MSG);
	for (u32 i = 0; i < NFSRDMA_MAX_CHUNKS; i++)
		add_read(4 + 8 * i, 1);
	CHECK(!plan_and_check(&plan, &header, 100, false));
	CHECK(plan.piece_count == ARRAY_SIZE(plan.pieces));
}
