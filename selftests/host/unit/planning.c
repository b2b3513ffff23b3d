// SPDX-License-Identifier: GPL-2.0
/* Builds the header that a plan leads to, page by page, and sees that it fits. */
#include <nfsrdma/proto/header.h>
#include <nfsrdma/proto/plan.h>

#include "unit.h"

static struct nfsrdma_header header;

static u32 total(const struct nfsrdma_shape *shape)
{
	return shape->head + shape->pages + shape->tail;
}

static u32 random_length(u32 near, u32 most)
{
	u32 length = edgy(0, most);

	if (one_in(2))
		length = nfsrdma_excess(near, edgy(0, 600));
	else if (one_in(2))
		length = length / PAGE_SIZE * PAGE_SIZE + between(0, 2);
	return min(length, most);
}

static struct nfsrdma_shape random_shape(u32 threshold)
{
	struct nfsrdma_shape shape = { .has_payload = one_in(2) };

	shape.head = one_in(2) ? edgy(0, 400) : random_length(threshold, 70000);
	shape.tail = one_in(2) ? edgy(0, 100) : random_length(2, 70000);
	shape.pages = random_length(nfsrdma_excess(threshold, shape.head),
				    NFSRDMA_MAX_MESSAGE - shape.head - shape.tail);
	CHECK(nfsrdma_shape_fits(&shape));
	return shape;
}

static void register_entry(struct nfsrdma_chunk *chunk, u32 offset, u32 length, u32 mr_pages)
{
	while (length) {
		struct nfsrdma_segment segment = {
			.length = min(length, mr_pages * PAGE_SIZE - offset),
		};

		CHECK(nfsrdma_add_segment(&header, chunk, &segment));
		length -= segment.length;
		offset = 0;
	}
}

/* A bounce pool puts the part of a page at either end of the run in a place of its own. */
static void register_run(struct nfsrdma_chunk *chunk, u32 length, u32 mr_pages, bool is_payload)
{
	u32 offset = one_in(2) ? PAGE_SIZE - 1 : edgy(0, PAGE_SIZE - 1);
	u32 front = min(length, PAGE_SIZE - offset);
	u32 back = is_payload ? (length - front) % PAGE_SIZE : 0;

	if (one_in(2)) {
		register_entry(chunk, offset, length, mr_pages);
		return;
	}
	register_entry(chunk, 0, front, mr_pages);
	register_entry(chunk, 0, length - front - back, mr_pages);
	register_entry(chunk, PAGE_SIZE / 2, back, mr_pages);
}

/* Returns the bytes that stay inline. */
static u32 carry(const struct nfsrdma_shape *shape, enum nfsrdma_chunk_type carriage, bool is_call,
		 u32 mr_pages)
{
	bool whole = carriage == NFSRDMA_WHOLE_CHUNK;
	struct nfsrdma_chunk *chunk;

	if (carriage == NFSRDMA_INLINE)
		return total(shape);
	CHECK(whole || (shape->has_payload && shape->pages));

	if (is_call)
		chunk = nfsrdma_add_read_chunk(&header, whole ? 0 : shape->head);
	else
		chunk = whole ? nfsrdma_add_reply_chunk(&header) : nfsrdma_add_write_chunk(&header);
	register_run(chunk, whole ? shape->head : 0, mr_pages, false);
	register_run(chunk, shape->pages, mr_pages, true);
	register_run(chunk, whole ? shape->tail : 0, mr_pages, false);
	CHECK(chunk->count <= nfsrdma_most_segments(mr_pages));
	return total(shape) - chunk->length;
}

static struct nfsrdma_plan check_random_rpc(const struct nfsrdma_params *params)
{
	struct nfsrdma_shape call = random_shape(params->send_inline);
	struct nfsrdma_shape reply = random_shape(params->recv_inline);
	struct nfsrdma_plan plan = nfsrdma_plan_rpc(params, &call, &reply);
	u32 inline_bytes;

	/* The Reply's header is the Call's without the Read list. */
	nfsrdma_header_init(&header, 0, NFSRDMA_MSG);
	inline_bytes = carry(&reply, plan.reply, false, params->mr_pages);
	CHECK(nfsrdma_header_size(&header) + inline_bytes <= params->recv_inline);
	inline_bytes = carry(&call, plan.call, true, params->mr_pages);
	CHECK(nfsrdma_header_size(&header) + inline_bytes <= params->send_inline);

	CHECK((plan.reply == NFSRDMA_INLINE) == (28 + total(&reply) <= params->recv_inline));
	if (plan.reply == NFSRDMA_INLINE)
		CHECK((plan.call == NFSRDMA_INLINE) == (28 + total(&call) <= params->send_inline));
	return plan;
}

TEST(the_planned_header_fits_at_any_alignment)
{
	bool seen[3][3] = {};

	for (u32 connection = 0; connection < 5000; connection++) {
		struct end client, server;

		random_connection(&client, &server);
		for (u32 rpc = 0; rpc < 40; rpc++) {
			struct nfsrdma_plan plan = check_random_rpc(&client.params);

			seen[plan.call][plan.reply] = true;
		}
	}
	CHECK(!memchr(seen, false, sizeof(seen)));
}

TEST(by_default_8_KiB_goes_inline_and_more_goes_apart)
{
	struct nfsrdma_shape io = { .head = 600, .pages = 8192, .tail = 100, .has_payload = true };
	struct nfsrdma_shape small = { .head = 600 };
	struct end client = default_end(NFSRDMA_CLIENT);
	struct end server = default_end(NFSRDMA_SERVER);

	CHECK(!shake_hands(&client, &server));
	CHECK(nfsrdma_plan_rpc(&client.params, &io, &small).call == NFSRDMA_INLINE);
	CHECK(nfsrdma_plan_rpc(&client.params, &small, &io).reply == NFSRDMA_INLINE);
	io = (struct nfsrdma_shape){ 600, 1, 100, .has_payload = true, .never_inline = true };
	CHECK(nfsrdma_plan_rpc(&client.params, &io, &small).call == NFSRDMA_PAYLOAD_CHUNK);
	CHECK(nfsrdma_plan_rpc(&client.params, &small, &io).reply == NFSRDMA_PAYLOAD_CHUNK);
	io.never_inline = false;
	io.pages = NFSRDMA_MAX_PAYLOAD;
	CHECK(nfsrdma_plan_rpc(&client.params, &io, &small).call == NFSRDMA_PAYLOAD_CHUNK);
	CHECK(nfsrdma_plan_rpc(&client.params, &small, &io).reply == NFSRDMA_PAYLOAD_CHUNK);
}

TEST(a_shape_above_the_limit_is_refused)
{
	CHECK(nfsrdma_shape_fits(&(struct nfsrdma_shape){ .head = 4096, 1 << 20, 4096 }));
	CHECK(!nfsrdma_shape_fits(&(struct nfsrdma_shape){ .head = 4096, 1 << 20, 4097 }));
	CHECK(!nfsrdma_shape_fits(&(struct nfsrdma_shape){ 1, U32_MAX, 1, .has_payload = true }));
}

/* A pNFS block client makes this much room for a layout. */
TEST(room_above_the_limit_is_trimmed_from_the_end)
{
	struct nfsrdma_shape layout = { 400, (1 << 20) + 4096, 4100, .has_payload = false };
	struct nfsrdma_shape huge = { 8, U32_MAX, 8, .has_payload = true };
	struct nfsrdma_shape small = { 100, 4096, 4, .has_payload = true };

	nfsrdma_shape_trim(&layout);
	CHECK(layout.head == 400 && layout.pages == (1 << 20) + 4096 && layout.tail == 3696);
	nfsrdma_shape_trim(&huge);
	CHECK(huge.head == 8 && huge.pages == NFSRDMA_MAX_MESSAGE - 8 && !huge.tail);
	nfsrdma_shape_trim(&small);
	CHECK(small.head == 100 && small.pages == 4096 && small.tail == 4);
}
