/* SPDX-License-Identifier: GPL-2.0 */
/* How a responder puts a Call back together from its inline bytes and Read chunks. */
#ifndef NFSRDMA_LAYOUT_H
#define NFSRDMA_LAYOUT_H

#include <nfsrdma/header.h>

enum nfsrdma_form {
	NFSRDMA_FORM_INLINE,	/* all of it stays in the Receive buffer */
	NFSRDMA_FORM_PAYLOAD,	/* the start does; one chunk begins the sink */
	NFSRDMA_FORM_LONG,	/* one position-zero chunk is the sink */
	NFSRDMA_FORM_MIXED,	/* anything else, all in the sink */
};

/* A run of bytes on its way into the sink, and the zeroes that follow it there. */
struct nfsrdma_piece {
	const struct nfsrdma_chunk *chunk;	/* NULL for the inline body */
	u32 from;				/* offset in that source */
	u32 to;
	u32 length;
	u32 pad;
};

/* The Call is @kept bytes of the inline body, then the sink, which the pieces tile. */
struct nfsrdma_layout {
	enum nfsrdma_form form;
	u32 kept;
	u32 sink_length;
	u32 piece_count;
	struct nfsrdma_piece pieces[2 * NFSRDMA_MAX_CHUNKS + 1];
};

enum nfsrdma_fault nfsrdma_lay_out(struct nfsrdma_layout *layout,
				   const struct nfsrdma_header *header, u32 body_length,
				   u32 max_trailer);

#endif /* NFSRDMA_LAYOUT_H */
