// SPDX-License-Identifier: GPL-2.0
/* The export option "secure": tells nfsd about the client's port, and the log about a refusal. */
#include <linux/types.h>
#include <linux/nfs.h>
#include <linux/nfs3.h>
#include <linux/nfs4.h>

#include "svcrdma.h"

/* After an accepted Reply's header, with the empty verifier of AUTH_SYS. */
#define STATUS_OFFSET	(6 * XDR_UNIT)

/* In an nfsd thread, for each Call. */
void svcrdma_secure_port(struct svc_rqst *rqstp)
{
	assign_bit(RQ_SECURE, &rqstp->rq_flags,
		   to_transport(rqstp->rq_xprt)->identity.reserved_port);
}

/*
 * nfsd refuses a port with NFSERR_PERM, which a file system gives too, but not for what
 * a client does to mount or to look at a file. An NFSv4 Reply ends with the failed operation.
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

/* In an nfsd thread, for each Reply. Logs once, for as long as the client stays connected. */
void svcrdma_exports_explain_refusal(struct svcrdma_conn *conn, struct svc_rqst *rqstp)
{
	const struct svcrdma_identity *identity = &conn->transport->identity;
	struct svcrdma_peer *peer = conn->peer;

	if (identity->reserved_port || READ_ONCE(peer->told_of_port) || !refuses_port(rqstp))
		return;
	WRITE_ONCE(peer->told_of_port, true);
	pr_warn_ratelimited("an export refused %pISpc, which is no reserved port; add 'insecure' to its options, or install nfsrdma on that client\n",
			    &identity->client);
}
