/* SPDX-License-Identifier: GPL-2.0 */
/* The transport header and its chunk lists, as objects and on the wire. */
#ifndef NFSRDMA_HEADER_H
#define NFSRDMA_HEADER_H

#include <nfsrdma/proto/fault.h>
#include <nfsrdma/proto/tunables.h>
#include <nfsrdma/proto/wire.h>

struct nfsrdma_segment {
	u32 handle;
	u32 length;
	u64 offset;
};

struct nfsrdma_chunk {
	u32 position;	/* Only a Read chunk has a position. */
	u32 length;	/* This is the sum of its segments, and saturates at U32_MAX. */
	u16 first;	/* Its segments start at this index of the header's. */
	u16 count;
};

/*
 * A decoded transport header. It is too large for a stack. Only the entries that the counts cover
 * mean anything.
 */
struct nfsrdma_header {
	u32 xid;
	u32 version;
	u32 credits;
	u32 type;

	/* Only a header of the type NFSRDMA_ERROR has these three. */
	u32 error;
	u32 lowest_version;
	u32 highest_version;

	u32 read_count;
	u32 write_count;
	bool has_reply;
	u32 segment_count;
	struct nfsrdma_chunk reply;
	struct nfsrdma_chunk write[NFSRDMA_MAX_CHUNKS];
	struct nfsrdma_chunk read[NFSRDMA_MAX_CHUNKS];
	struct nfsrdma_segment segments[NFSRDMA_MAX_SEGMENTS];
};

/* The bytes that follow the header in its Send. */
struct nfsrdma_body {
	void *data;
	u32 length;
};

/* chunks.c */
void nfsrdma_header_init(struct nfsrdma_header *header, u32 xid, u32 type);
struct nfsrdma_chunk *nfsrdma_add_read_chunk(struct nfsrdma_header *header, u32 position);
struct nfsrdma_chunk *nfsrdma_add_write_chunk(struct nfsrdma_header *header);
struct nfsrdma_chunk *nfsrdma_add_reply_chunk(struct nfsrdma_header *header);
bool nfsrdma_add_segment(struct nfsrdma_header *header, struct nfsrdma_chunk *chunk,
			 const struct nfsrdma_segment *segment);
void nfsrdma_chunk_trim(struct nfsrdma_header *header, struct nfsrdma_chunk *chunk, u32 length);
void nfsrdma_header_refuse(struct nfsrdma_header *header, enum nfsrdma_fault fault);

static inline bool nfsrdma_has_chunks(const struct nfsrdma_header *header)
{
	return header->read_count || header->write_count || header->has_reply;
}

/* header.c */
u32 nfsrdma_header_size(const struct nfsrdma_header *header);
u32 nfsrdma_header_encode(const struct nfsrdma_header *header, void *buffer, u32 room);
void nfsrdma_header_set_credits(void *buffer, u32 credits);
enum nfsrdma_fault nfsrdma_header_decode(struct nfsrdma_header *header, struct nfsrdma_body *body,
					 void *message, u32 length);
enum nfsrdma_direction nfsrdma_body_direction(const struct nfsrdma_body *body);

#endif /* NFSRDMA_HEADER_H */
