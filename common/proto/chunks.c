// SPDX-License-Identifier: GPL-2.0
/* Building and changing a header's chunk lists. */
#include <nfsrdma/proto/header.h>

/**
 * nfsrdma_header_init - start a header with three empty lists
 * @header: the result
 * @xid: in host order
 * @type: an enum nfsrdma_type
 *
 * Context: Any. The caller owns the arguments.
 */
void nfsrdma_header_init(struct nfsrdma_header *header, u32 xid, u32 type)
{
	memset(header, 0, offsetof(struct nfsrdma_header, reply));
	header->xid = xid;
	header->version = NFSRDMA_VERSION;
	header->type = type;
}
EXPORT_SYMBOL_GPL(nfsrdma_header_init);

static struct nfsrdma_chunk *begin_chunk(const struct nfsrdma_header *header,
					 struct nfsrdma_chunk *chunk, u32 position)
{
	*chunk = (struct nfsrdma_chunk){ .position = position, .first = header->segment_count };
	return chunk;
}

/**
 * nfsrdma_add_read_chunk - append an empty Read chunk
 * @header: the header
 * @position: where its bytes belong in the RPC message
 *
 * Context: Any. The caller owns the arguments.
 * Return: the chunk, which lies in @header, or NULL if the list is full.
 */
struct nfsrdma_chunk *nfsrdma_add_read_chunk(struct nfsrdma_header *header, u32 position)
{
	if (header->read_count == NFSRDMA_MAX_CHUNKS)
		return NULL;
	return begin_chunk(header, &header->read[header->read_count++], position);
}
EXPORT_SYMBOL_GPL(nfsrdma_add_read_chunk);

/**
 * nfsrdma_add_write_chunk - append an empty Write chunk
 * @header: the header
 *
 * Context: Any. The caller owns the arguments.
 * Return: the chunk, which lies in @header, or NULL if the list is full.
 */
struct nfsrdma_chunk *nfsrdma_add_write_chunk(struct nfsrdma_header *header)
{
	if (header->write_count == NFSRDMA_MAX_CHUNKS)
		return NULL;
	return begin_chunk(header, &header->write[header->write_count++], 0);
}
EXPORT_SYMBOL_GPL(nfsrdma_add_write_chunk);

/**
 * nfsrdma_add_reply_chunk - add an empty Reply chunk
 * @header: the header
 *
 * Context: Any. The caller owns the arguments.
 * Return: the chunk, which lies in @header.
 */
struct nfsrdma_chunk *nfsrdma_add_reply_chunk(struct nfsrdma_header *header)
{
	header->has_reply = true;
	return begin_chunk(header, &header->reply, 0);
}
EXPORT_SYMBOL_GPL(nfsrdma_add_reply_chunk);

/**
 * nfsrdma_add_segment - append a segment to a chunk
 * @header: the header
 * @chunk: the chunk that was added last
 * @segment: copied
 *
 * Context: Any. The caller owns the arguments.
 * Return: false if the header has no room for it.
 */
bool nfsrdma_add_segment(struct nfsrdma_header *header, struct nfsrdma_chunk *chunk,
			 const struct nfsrdma_segment *segment)
{
	if (header->segment_count == NFSRDMA_MAX_SEGMENTS)
		return false;
	header->segments[header->segment_count++] = *segment;
	chunk->count++;
	chunk->length += min(segment->length, U32_MAX - chunk->length);
	return true;
}
EXPORT_SYMBOL_GPL(nfsrdma_add_segment);

/**
 * nfsrdma_chunk_trim - turn an offered chunk into a returned one
 * @header: the header
 * @chunk: keeps its segments, whose lengths are cut
 * @length: the bytes written to it, which fill the segments in order
 *
 * Context: Any. The caller owns the arguments.
 */
void nfsrdma_chunk_trim(struct nfsrdma_header *header, struct nfsrdma_chunk *chunk, u32 length)
{
	struct nfsrdma_segment *segments = &header->segments[chunk->first];

	chunk->length = 0;
	for (u32 i = 0; i < chunk->count; i++) {
		segments[i].length = min(segments[i].length, length - chunk->length);
		chunk->length += segments[i].length;
	}
}
EXPORT_SYMBOL_GPL(nfsrdma_chunk_trim);

/* Turns a Call's header into the RDMA_ERROR that answers it, which echoes its version. */
void nfsrdma_header_refuse(struct nfsrdma_header *header, enum nfsrdma_fault fault)
{
	u32 version = header->version;

	nfsrdma_header_init(header, header->xid, NFSRDMA_ERROR);
	header->version = version;
	if (fault == NFSRDMA_FAULT_VERSION) {
		header->error = NFSRDMA_ERR_VERS;
		header->lowest_version = NFSRDMA_VERSION;
		header->highest_version = NFSRDMA_VERSION;
	} else {
		header->error = NFSRDMA_ERR_CHUNK;
	}
}
