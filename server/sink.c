// SPDX-License-Identifier: GPL-2.0
/* The sink: a call's own pages, into which its Read chunks are read. */
#include "server.h"

int sink_alloc(struct call *call)
{
	struct connection *connection = call->connection;
	u32 count = PFN_UP(call->reassembly.sink_length);
	struct transfer *sink = call->sink;

	sink->own_count = page_store_take(&connection->page_store, sink->pages, count);
	while (sink->own_count < count) {
		struct page *page = alloc_pages_node(connection->conn.numa_node, SERVER_GFP, 0);

		if (!page)
			return -ENOMEM;
		sink->pages[sink->own_count++] = page;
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
