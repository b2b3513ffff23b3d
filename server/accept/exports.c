// SPDX-License-Identifier: GPL-2.0
/*
 * Learns from nfsd's Replies what the exports make of a client.
 *
 * Until an export has admitted a client, it could be any host on the network. It is told of no
 * rails, and is the first to go when the server is full. If an export refuses a client for its
 * port, the log says so.
 */
#include <linux/types.h>
#include <linux/nfs.h>
#include <linux/nfs3.h>
#include <linux/nfs4.h>

#include "internal.h"

/* After its status, the result of a SEQUENCE has a session ID and five words. */
#define SEQUENCE_RESULT_SIZE	(NFS4_MAX_SESSIONID_LEN + 5 * XDR_UNIT)

/*
 * The NFS status lies at this offset in an accepted Reply that has the empty verifier of AUTH_SYS.
 */
#define STATUS_OFFSET	(6 * XDR_UNIT)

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
	cursor->offset = 2 * XDR_UNIT;		/* Skip the XID and the direction. */
	if (next_word(cursor) != RPC_MSG_ACCEPTED)
		return false;
	cursor->offset += XDR_UNIT;		/* Skip the verifier's flavor. */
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
	skip_opaque(cursor);			/* Skip the tag. */
	cursor->offset += XDR_UNIT;		/* Skip the count of operations. */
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
	/*
	 * A GSS result may be encrypted, but Kerberos has authenticated the client, which is
	 * enough.
	 */
	if (has_gss_credential(call))
		return true;
	/* Before NFSv4, each procedure that can succeed takes a file handle. */
	return rqstp->rq_vers == 4 ? compound_took_handle(&cursor) : next_word(&cursor) == NFS_OK;
}

/*
 * Tells nfsd, for each Call, whether the client's port is a reserved one, as the export option
 * "secure" requires.
 */
void svcrdma_secure_port(struct svc_rqst *rqstp)
{
	assign_bit(RQ_SECURE, &rqstp->rq_flags,
		   to_transport(rqstp->rq_xprt)->accept.identity.reserved_port);
}

/*
 * Whether the Reply refuses the client for its port. nfsd says that with NFSERR_PERM. A file system
 * can give the same error, but not for the procedures that mount or look at a file. An NFSv4 Reply
 * ends with the operation that failed.
 */
static bool refuses_port(const struct svc_rqst *rqstp)
{
	const struct xdr_buf *res = &rqstp->rq_res;
	u32 status, operation;

	if (rqstp->rq_prog != NFS_PROGRAM || xdr_decode_word(res, STATUS_OFFSET, &status) ||
	    status != NFSERR_PERM || rqstp->rq_cred.cr_flavor >= RPC_AUTH_GSS)
		return false;
	if (rqstp->rq_vers == 3)
		return rqstp->rq_proc == NFS3PROC_GETATTR || rqstp->rq_proc == NFS3PROC_ACCESS ||
		       rqstp->rq_proc == NFS3PROC_FSSTAT || rqstp->rq_proc == NFS3PROC_FSINFO;
	if (rqstp->rq_vers != 4 || xdr_decode_word(res, res->len - 2 * XDR_UNIT, &operation))
		return false;
	return operation == OP_PUTROOTFH || operation == OP_PUTFH || operation == OP_GETATTR;
}

/* Logs a refusal of the client's port once, for as long as the client stays connected. */
static void explain_refusal(struct svcrdma_conn *conn, const struct svc_rqst *rqstp)
{
	const struct svcrdma_identity *identity = &conn->transport->accept.identity;
	struct svcrdma_peer *peer = conn->peer;

	if (identity->reserved_port || READ_ONCE(peer->accept.told_of_port) || !refuses_port(rqstp))
		return;
	WRITE_ONCE(peer->accept.told_of_port, true);
	pr_warn_ratelimited("an export refused %pISpc, which is no reserved port; add 'insecure' to its options, or install nfsrdma on that client\n",
			    &identity->client);
}

/* An nfsd thread calls this for each Reply, before that is sent. @call is the start of its Call. */
void svcrdma_exports_note_reply(struct svcrdma_conn *conn, const __be32 *call,
				const struct svc_rqst *rqstp)
{
	if (!READ_ONCE(conn->transport->accept.accepted) && shows_acceptance(call, rqstp))
		svcrdma_members_note_accepted(conn->transport);
	explain_refusal(conn, rqstp);
}
