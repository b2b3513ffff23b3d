/* SPDX-License-Identifier: GPL-2.0 */
/* How a requester chooses between inline bytes and chunks. */
#ifndef NFSRDMA_PLAN_H
#define NFSRDMA_PLAN_H

#include <nfsrdma/proto/negotiate.h>

/* An RPC message, or the room for one: three runs of bytes, each at any alignment. */
struct nfsrdma_shape {
	u32 head;
	u32 pages;
	u32 tail;
	bool has_payload;	/* The pages are one data item, which may travel in a chunk. */
	bool never_inline;	/* The CPU cannot copy the pages, however few bytes they have. */
};

enum nfsrdma_chunk_type {
	NFSRDMA_INLINE,
	/* The data goes in a Read chunk for a Call, and in a Write chunk for a Reply. */
	NFSRDMA_PAYLOAD_CHUNK,
	/* The whole message goes in a position-zero Read chunk, or in a Reply chunk. */
	NFSRDMA_WHOLE_CHUNK,
};

struct nfsrdma_plan {
	enum nfsrdma_chunk_type call;
	enum nfsrdma_chunk_type reply;
};

bool nfsrdma_shape_fits(const struct nfsrdma_shape *shape);
void nfsrdma_shape_trim(struct nfsrdma_shape *room);
u32 nfsrdma_most_segments(u32 mr_pages);
struct nfsrdma_plan nfsrdma_plan_rpc(const struct nfsrdma_params *params,
				     const struct nfsrdma_shape *call,
				     const struct nfsrdma_shape *reply);

#endif /* NFSRDMA_PLAN_H */
