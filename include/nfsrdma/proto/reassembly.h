/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Read list reassembly: how a responder puts a Call back together from its inline bytes and
 * Read chunks. The sink is the run of pages that the RDMA Reads fill.
 */
#ifndef NFSRDMA_REASSEMBLY_H
#define NFSRDMA_REASSEMBLY_H

#include <nfsrdma/proto/header.h>

/* A run of bytes on its way into the sink, and the zeroes that follow it there. */
struct nfsrdma_piece {
	/* The bytes come from this chunk, or from the inline body if it is NULL. */
	const struct nfsrdma_chunk *chunk;
	/* They start at this offset there, and go to offset @to of the sink. */
	u32 from;
	u32 to;
	u32 length;
	u32 pad;
};

/*
 * The reassembled Call is the first @kept bytes of the inline body, followed by the sink. The
 * pieces fill the sink without gaps.
 */
struct nfsrdma_reassembly {
	u32 kept;
	u32 sink_length;
	u32 piece_count;
	struct nfsrdma_piece pieces[2 * NFSRDMA_MAX_CHUNKS + 1];
};

enum nfsrdma_fault nfsrdma_plan_reassembly(struct nfsrdma_reassembly *reassembly,
					   const struct nfsrdma_header *header, u32 body_length,
					   bool in_place);

#endif /* NFSRDMA_REASSEMBLY_H */
