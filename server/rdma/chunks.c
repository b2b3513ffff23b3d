// SPDX-License-Identifier: GPL-2.0
/*
 * Turns the chunks of a header into work requests. The caller has entered the connection, and
 * submits the chains. A Call's Read chunks are read into pages of its own, which are its sink.
 */
#include "builder.h"

/*
 * Soft-RoCE asks for an acknowledgement only at the end of a request or every 64 packets, and
 * retries after 0.5 s without one. A request of this size takes that long at 300 kbit/s.
 */
#define SLOW_WRITE_BYTES	SZ_16K

/*
 * Gives @sink its pages, and adds the RDMA Reads that fill them to @chains. Returns -ENOBUFS if the
 * device has no room to map the pages at the moment, or -ENOMEM.
 */
int svcrdma_build_reads(struct svcrdma_conn *conn, const struct nfsrdma_header *header,
			const struct nfsrdma_reassembly *reassembly, struct svcrdma_transfer *sink,
			struct list_head *chains)
{
	struct svcrdma_builder builder = {
		.conn = conn,
		.transfer = sink,
		.header = header,
		.chains = chains,
		.opcode = IB_WR_RDMA_READ,
		.max_bytes = conn->core.params.progress_bytes,
	};
	int error;

	error = svcrdma_page_set_fill(&sink->set, &conn->mem, PFN_UP(sink->bytes)) ?:
		nfsrdma_sgl_add_pages(sink->sgl, sink->set.pages, 0, sink->bytes) ?:
		svcrdma_builder_start(&builder);
	for (u32 i = 0; i < reassembly->piece_count && !error; i++) {
		const struct nfsrdma_piece *piece = &reassembly->pieces[i];

		if (piece->chunk)
			error = svcrdma_builder_add_chunk(&builder, piece->chunk, piece->from,
							  piece->length);
		else
			svcrdma_builder_skip(&builder, piece->length);
		if (!error)
			svcrdma_builder_skip(&builder, piece->pad);
	}
	return error ?: svcrdma_builder_end_reads(&builder);
}

/*
 * Once the Reads are done and @sink is unmapped, this copies the Call's inline pieces into it. It
 * also zeroes the XDR pads, which hold whatever an earlier use of the pages left there.
 */
void svcrdma_complete_sink(struct svcrdma_transfer *sink,
			   const struct nfsrdma_reassembly *reassembly,
			   const struct nfsrdma_body *body)
{
	struct xdr_buf buf = { .pages = sink->set.pages, .page_len = sink->bytes };
	__be32 zero = 0;

	for (u32 i = 0; i < reassembly->piece_count; i++) {
		const struct nfsrdma_piece *piece = &reassembly->pieces[i];

		if (!piece->chunk)
			write_bytes_to_xdr_buf(&buf, piece->to, body->data + piece->from,
					       piece->length);
		if (piece->pad)
			write_bytes_to_xdr_buf(&buf, piece->to + piece->length, &zero, piece->pad);
	}
}

/*
 * Adds the RDMA Writes of a Reply's Write chunks, and then of its Reply chunk, to @chains. On a
 * @slow_path each Write is kept short. The errors are those of svcrdma_build_reads().
 */
int svcrdma_build_writes(struct svcrdma_conn *conn, const struct nfsrdma_header *header,
			 struct svcrdma_transfer *transfer, bool slow_path,
			 struct list_head *chains)
{
	struct svcrdma_builder builder = {
		.conn = conn,
		.transfer = transfer,
		.header = header,
		.chains = chains,
		.opcode = IB_WR_RDMA_WRITE,
		.max_bytes = slow_path ? SLOW_WRITE_BYTES : conn->core.params.progress_bytes,
	};
	int error = svcrdma_builder_start(&builder);

	for (u32 i = 0; i < header->write_count && !error; i++)
		error = svcrdma_builder_add_chunk(&builder, &header->write[i], 0,
						  header->write[i].length);
	if (header->type == NFSRDMA_NOMSG && !error)
		error = svcrdma_builder_add_chunk(&builder, &header->reply, 0,
						  header->reply.length);
	return error;
}
