// SPDX-License-Identifier: GPL-2.0
#include "null_rpc.h"

#define NFS_VERSION	3
/*
 * A Call of this size takes many packets, yet is within the RPC size limit of an nfsd with little
 * memory.
 */
#define LARGE_CALL	(32U * 1024)
/* This many segments fill the largest RoCE packet, and servers still accept them. */
#define ECHOED_SEGMENTS	256U

static struct nfsrdma_header header;
static struct rpc_call call;

static void begin(void)
{
	call_encode_null(&call, NFS_VERSION);
	nfsrdma_header_init(&header, call.xid, NFSRDMA_MSG);
}

/*
 * Sends a NULL Call that is padded with zeroes to @bytes. The server must fetch all of it, and then
 * ignores the padding.
 */
static bool send_long_call(struct link *link, u32 bytes, struct link_result *result)
{
	struct nfsrdma_segment all;
	bool answered;

	if (!link_expose_bulk(link, bytes))
		return false;
	all = (struct nfsrdma_segment){ link->bulk->rkey, bytes, (uintptr_t)link->bulk->addr };
	header.type = NFSRDMA_NOMSG;
	nfsrdma_add_segment(&header, nfsrdma_add_read_chunk(&header, 0), &all);
	memcpy(link->bulk->addr, call.words, call.length);
	answered = link_rpc(link, &header, &call, 0, result);
	result->call_bytes = bytes;
	return answered;
}

/*
 * Makes the server send a large Reply. No procedure returns much without a file handle. But a Reply
 * repeats every segment of an unused Write chunk (RFC 8166, 4.3.2), so a long list comes back as a
 * large Send.
 */
static bool send_echoed_segments(struct link *link, struct link_result *result)
{
	struct nfsrdma_chunk *chunk = nfsrdma_add_write_chunk(&header);
	u32 room = min(link->params.send_inline, link->params.recv_inline) -
		   nfsrdma_header_size(&header) - call.length;
	struct nfsrdma_segment unused;

	if (!link_expose_bulk(link, LARGE_CALL))
		return false;
	unused = (struct nfsrdma_segment){ link->bulk->rkey, 4, (uintptr_t)link->bulk->addr };
	while (chunk->count < min(room / NFSRDMA_SEGMENT_SIZE, ECHOED_SEGMENTS))
		nfsrdma_add_segment(&header, chunk, &unused);
	return link_rpc(link, &header, &call, call.length, result);
}

bool null_fits_inline(const struct link *link, u32 bytes)
{
	return NFSRDMA_MIN_HEADER + bytes <= link->params.send_inline;
}

/*
 * Sends a NULL Call of @bytes, which is a multiple of four. All Calls of one link that do not fit
 * inline must have the same size.
 */
bool null_rpc_of(struct link *link, u32 bytes, struct link_result *result)
{
	begin();
	if (null_fits_inline(link, bytes) ? !link_rpc(link, &header, &call, bytes, result) :
					    !send_long_call(link, bytes, result))
		return false;
	/*
	 * An error counts as an answer too if it shows that the server works, as when it lacks this
	 * version of NFS.
	 */
	return !result->wrong || result->reply.other_version ||
	       link_reject_reply(link, result->wrong);
}

/*
 * Returns whether a NULL RPC of this @size was answered. For a large one even an error counts,
 * since the packets have crossed the path.
 */
bool null_rpc(struct link *link, enum null_size size, struct link_result *result)
{
	if (size == NULL_SMALL)
		return null_rpc_of(link, NFSRDMA_MIN_CALL, result);
	begin();
	return size == NULL_LARGE_CALL ? send_long_call(link, LARGE_CALL, result) :
					 send_echoed_segments(link, result);
}
