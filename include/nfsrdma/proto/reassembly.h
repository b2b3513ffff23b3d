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
	const struct nfsrdma_chunk *chunk;	/* NULL for the inline body */
	u32 from;				/* offset in that source */
	u32 to;
	u32 length;
	u32 pad;
};

/* The Call is @kept bytes of the inline body, then the sink, which the pieces tile. */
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
