// SPDX-License-Identifier: GPL-2.0
/*
 * Learns from nfsd's Replies that an export admits a client. Until then the client could be any
 * host on the network: it is told of no rails, and is the first to go when the server is full.
 */
#include <linux/types.h>
#include <linux/nfs.h>
#include <linux/nfs4.h>

#include "svcrdma.h"

/* After its status, the result of a SEQUENCE has a session ID and five words. */
#define SEQUENCE_RESULT_SIZE	(NFS4_MAX_SESSIONID_LEN + 5 * XDR_UNIT)

struct cursor {
	const struct xdr_buf *buf;
	u32 offset;
};

/* Past the Reply's end, this returns a word that is neither a success nor an operation. */
static u32 next_word(struct cursor *cursor)
{
	u32 word;

	if (xdr_decode_word(cursor->buf, cursor->offset, &word))
		return U32_MAX;
	cursor->offset += XDR_UNIT;
	return word;
}

static void skip_opaque(struct cursor *cursor)
{
	u32 length = next_word(cursor);

	cursor->offset += xdr_align_size(min(length, cursor->buf->len));
}

/* Leaves @cursor at the procedure's result. */
static bool rpc_succeeded(struct cursor *cursor)
{
	cursor->offset = 2 * XDR_UNIT;		/* the XID and the direction */
	if (next_word(cursor) != RPC_MSG_ACCEPTED)
		return false;
	cursor->offset += XDR_UNIT;		/* the verifier's flavor */
	skip_opaque(cursor);
	return next_word(cursor) == RPC_SUCCESS;
}

/*
 * Any host may set a session up, so only an operation that takes a file handle counts. All of the
 * COMPOUND must succeed, as nfsd checks the handle of a COPY's source only later.
 */
static bool compound_took_handle(struct cursor *cursor)
{
	u32 operation;

	if (next_word(cursor) != NFS4_OK)
		return false;
	skip_opaque(cursor);			/* the tag */
	cursor->offset += XDR_UNIT;		/* the count of operations */
	operation = next_word(cursor);
	if (operation == OP_SEQUENCE && next_word(cursor) == NFS4_OK) {
		cursor->offset += SEQUENCE_RESULT_SIZE;
		operation = next_word(cursor);
	}
	return (operation == OP_PUTFH || operation == OP_PUTROOTFH) && next_word(cursor) == NFS4_OK;
}

static bool shows_acceptance(const __be32 *call, const struct svc_rqst *rqstp)
{
	struct cursor cursor = { &rqstp->rq_res };

	if (is_null_procedure(call) || !rpc_succeeded(&cursor) || rqstp->rq_prog != NFS_PROGRAM)
		return false;
	/* The result may be encrypted, but the realm has vouched for the client. */
	if (has_gss_credential(call))
		return true;
	/* Before NFSv4, each procedure that can succeed takes a file handle. */
	return rqstp->rq_vers == 4 ? compound_took_handle(&cursor) : next_word(&cursor) == NFS_OK;
}

/* In an nfsd thread, for each Reply, before it is sent. */
void svcrdma_exports_note_acceptance(struct svcrdma_call *call, const struct svc_rqst *rqstp)
{
	struct svcrdma_xprt *transport = call->conn->transport;

	if (!READ_ONCE(transport->accepted) && shows_acceptance(call_words(call), rqstp))
		svcrdma_members_note_accepted(transport);
}
