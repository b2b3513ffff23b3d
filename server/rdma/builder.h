/* SPDX-License-Identifier: GPL-2.0 */
/* The work request builder, which is private to this folder. */
#ifndef SVCRDMA_BUILDER_H
#define SVCRDMA_BUILDER_H

#include "svcrdma.h"

/* Builds the RDMA Reads or Writes between the chunks of a header and the bytes of a transfer. */
struct svcrdma_builder {
	/* The caller sets this block before svcrdma_builder_start(). */
	struct svcrdma_conn *conn;
	struct svcrdma_transfer *transfer;
	const struct nfsrdma_header *header;
	struct list_head *chains;	/* The work requests are added to this list. */
	enum ib_wr_opcode opcode;
	u32 max_bytes;			/* No work request moves more than this. */

	u32 max_sges;
	struct batch *batch;
	u32 unsignaled;	/* No batch has asked for a completion for this many bytes. */

	/*
	 * The transfer's next byte is at @offset in @mr, if the sink is registered, or in @entry.
	 */
	struct scatterlist *entry;
	struct nfsrdma_mr *mr;
	u32 offset;
	struct ib_send_wr *last_read;	/* This is the latest RDMA Read into @mr. */
};

int svcrdma_builder_start(struct svcrdma_builder *builder);
void svcrdma_builder_skip(struct svcrdma_builder *builder, u32 length);
int svcrdma_builder_add_chunk(struct svcrdma_builder *builder, const struct nfsrdma_chunk *chunk,
			      u32 from, u32 length);
int svcrdma_builder_end_reads(struct svcrdma_builder *builder);

#endif /* SVCRDMA_BUILDER_H */
