// SPDX-License-Identifier: GPL-2.0
/* The sink: a call's own pages, into which its Read chunks are read. */
#include "server.h"

/* Adjacent pages take one SGE together. Longer runs would gain little, and be rare. */
#define LONGEST_RUN	SZ_256K
#define RUN_GFP		(SERVER_GFP & ~(__GFP_RECLAIM | __GFP_RETRY_MAYFAIL))

int sink_alloc(struct call *call)
{
	struct connection *connection = call->connection;
	u32 count = PFN_UP(call->reassembly.sink_length);
	struct transfer *sink = call->sink;
	u32 order = get_order(LONGEST_RUN);

	sink->own_count = page_store_take(&connection->page_store, sink->pages, count);
	while (sink->own_count < count) {
		struct page *page;

		order = min_t(u32, order, ilog2(count - sink->own_count));
		page = alloc_pages_node(connection->conn.numa_node, order ? RUN_GFP : SERVER_GFP,
					order);
		if (!page && !order--)
			return -ENOMEM;
		if (!page)
			continue;
		split_page(page, order);
		for (u32 i = 0; i < 1U << order; i++)
			sink->pages[sink->own_count++] = page + i;
	}
	return 0;
}

/* With the sink unmapped: adds the inline pieces, and zeroes what an earlier use left in pads. */
void sink_complete(struct call *call)
{
	const struct nfsrdma_reassembly *reassembly = &call->reassembly;
	struct xdr_buf sink = { .pages = call->sink->pages, .page_len = reassembly->sink_length };
	__be32 zero = 0;

	for (u32 i = 0; i < reassembly->piece_count; i++) {
		const struct nfsrdma_piece *piece = &reassembly->pieces[i];

		if (!piece->chunk)
			write_bytes_to_xdr_buf(&sink, piece->to, call->body.data + piece->from,
					       piece->length);
		if (piece->pad)
			write_bytes_to_xdr_buf(&sink, piece->to + piece->length, &zero, piece->pad);
	}
}

/* Frees the sink, if there is one. */
void sink_free(struct call *call)
{
	if (call->view)
		arguments_unjoin(call);
	if (call->sink)
		transfer_put(call->connection, call->sink);
	call->sink = NULL;
}
