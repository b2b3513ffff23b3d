// SPDX-License-Identifier: GPL-2.0
#include <rpc/rpc.h>
#include <unistd.h>

#include "rpc_message.h"
#include "util/text.h"

static void encode(struct rpc_call *call, u32 version, u32 procedure, struct opaque_auth credential,
		   struct rpc_part arguments)
{
	struct rpc_msg message = {
		.rm_direction = CALL,
		.rm_call = { RPC_MSG_VERSION, NFS_PROGRAM, version, procedure, credential },
	};
	static u32 xid;
	XDR xdr;

	xid = (xid ?: (u32)getpid() << 16) + 1;
	*call = (struct rpc_call){ .xid = xid };
	message.rm_xid = xid;
	xdrmem_create(&xdr, (char *)call->words, sizeof(call->words), XDR_ENCODE);
	call->overflowed = !xdr_callmsg(&xdr, &message) ||
			   (arguments.coder && !arguments.coder(&xdr, arguments.object));
	call->length = xdr_getpos(&xdr);
}

/* Encodes a Call to NFS's NULL procedure, with no credential. */
void call_encode_null(struct rpc_call *call, u32 version)
{
	encode(call, version, NULLPROC, _null_auth, (struct rpc_part){});
}

/* Encodes a Call to a @procedure of NFS, with this process's user and group as its credential. */
void call_encode(struct rpc_call *call, u32 version, u32 procedure, struct rpc_part arguments)
{
	AUTH *auth = need(authunix_create("", geteuid(), getegid(), 0, NULL));

	encode(call, version, procedure, auth->ah_cred, arguments);
	auth_destroy(auth);
}

/*
 * libtirpc calls this to decode a Reply's results. It decodes nothing, so that the results stay in
 * the stream for the caller of reply_decode().
 */
static bool_t leave_results(XDR *xdr, ...)
{
	return xdr != NULL;
}

/*
 * Decodes the RPC header of the Reply to @call. Returns NULL if the Call succeeded, and the caller
 * can then decode reply->results. Otherwise returns a message that says why it failed.
 */
const char *reply_decode(struct rpc_reply *reply, const struct rpc_call *call, void *bytes,
			 u32 length)
{
	char verifier[MAX_AUTH_BYTES];
	struct rpc_msg message = {
		.acpted_rply.ar_verf.oa_base = verifier,
		.acpted_rply.ar_results.proc = leave_results,
	};

	*reply = (struct rpc_reply){};
	xdrmem_create(&reply->results, bytes, length, XDR_DECODE);
	if (!xdr_replymsg(&reply->results, &message) || message.rm_xid != call->xid)
		return "it holds no RPC Reply";
	if (message.rm_reply.rp_stat != MSG_ACCEPTED) {
		reply->weak_flavor = message.rjcted_rply.rj_stat == AUTH_ERROR;
		return "the server denied the Call";
	}

	switch (message.acpted_rply.ar_stat) {
	case SUCCESS:
		return NULL;
	case PROG_MISMATCH:
		reply->other_version = true;
		return "the server does not offer that version";
	case PROG_UNAVAIL:
		return "the server does not offer that program";
	default:
		return "the server could not run the Call";
	}
}
