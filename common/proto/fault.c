// SPDX-License-Identifier: GPL-2.0
/* The words for what was wrong with a message. docs/reference/messages.md lists them. */
#include <nfsrdma/proto/fault.h>

static const char *const texts[NFSRDMA_FAULT_COUNT] = {
	[NFSRDMA_FAULT_NONE]		= "nothing is wrong",
	[NFSRDMA_FAULT_RUNT]		= "it is shorter than any header",
	[NFSRDMA_FAULT_VERSION]		= "it is not RPC-over-RDMA version 1",
	[NFSRDMA_FAULT_TYPE]		= "its type is unknown or obsolete",
	[NFSRDMA_FAULT_TRUNCATED]	= "it ends in the middle of a header",
	[NFSRDMA_FAULT_LIST]		= "a chunk list is malformed",
	[NFSRDMA_FAULT_CHUNK_COUNT]	= "a list has too many chunks",
	[NFSRDMA_FAULT_SEGMENT_COUNT]	= "it has too many segments",
	[NFSRDMA_FAULT_XID]		= "its header and its RPC have different XIDs",
	[NFSRDMA_FAULT_POSITION]	= "a Read chunk is missing or has an impossible position",
	[NFSRDMA_FAULT_CALL_SHORT]	= "it is too short to be a Call",
	[NFSRDMA_FAULT_CALL_LONG]	= "the Call exceeds the size limit",
	[NFSRDMA_FAULT_WRITE_ROOM]	= "its Write chunk is too small for the result",
	[NFSRDMA_FAULT_REPLY_ROOM]	= "the Reply fits neither inline nor in a Reply chunk",
	[NFSRDMA_FAULT_CALLBACK_UNWANTED] = "it is a callback, but there is no backchannel",
	[NFSRDMA_FAULT_CALLBACK_CHUNKS]	= "it is a callback with chunks",
	[NFSRDMA_FAULT_MEMBERSHIP]		= "its list of a trunk's connections is malformed",
	[NFSRDMA_FAULT_UNEXPECTED]	= "it answers no Call of ours",
	[NFSRDMA_FAULT_NOT_OFFERED]	= "its chunks do not match those that the Call offered",
	[NFSRDMA_FAULT_ERR_VERS]	= "the peer does not speak version 1 (ERR_VERS)",
	[NFSRDMA_FAULT_ERR_CHUNK]	= "the peer could not use the Call's chunks (ERR_CHUNK)",
};

const char *nfsrdma_fault_text(enum nfsrdma_fault fault)
{
	return texts[fault];
}
