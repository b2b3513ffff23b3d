// SPDX-License-Identifier: GPL-2.0
/* The sink: a call's own pages, into which its Read chunks are read. */
#include "svcrdma.h"

/* A large folio is worth no reclaim. */
#define LARGE_GFP	((SVCRDMA_GFP & ~(__GFP_RECLAIM | __GFP_RETRY_MAYFAIL)) | __GFP_COMP)

static struct page *get_folio(struct svcrdma_conn *conn, unsigned int order)
{
	return svcrdma_page_store_take(&conn->page_store, order) ?:
	       alloc_pages_node(conn->core.numa_node, order ? LARGE_GFP : SVCRDMA_GFP, order);
}

/* In the largest folios that fit, and can be had. */
int svcrdma_sink_alloc(struct svcrdma_call *call)
{
	u32 count = PFN_UP(call->reassembly.sink_length), order = SVCRDMA_MAX_STORE_ORDER;
	struct svcrdma_transfer *sink = call->sink;

	while (sink->own_count < count) {
		struct page *page, **slot = sink->pages + sink->own_count, **end;

		order = min_t(u32, order, ilog2(count - sink->own_count));
		page = get_folio(call->conn, order);
		if (!page && !order--)
			return -ENOMEM;
		if (!page)
			continue;
		sink->own_count += 1U << order;
		for (end = slot + (1U << order); slot < end; slot++)
			*slot = page++;
	}
	return 0;
}

/* With the sink unmapped: adds the inline pieces, and zeroes what an earlier use left in pads. */
void svcrdma_sink_complete(struct svcrdma_call *call)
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
void svcrdma_sink_free(struct svcrdma_call *call)
{
	if (call->view)
		svcrdma_arguments_unjoin(call);
	if (call->sink)
		svcrdma_transfer_put(call->conn, call->sink);
	call->sink = NULL;
}
