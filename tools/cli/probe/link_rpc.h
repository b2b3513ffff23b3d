/* SPDX-License-Identifier: GPL-2.0 */
/* One RPC over a link. */
#ifndef LINK_RPC_H
#define LINK_RPC_H

#include <nfsrdma/proto/header.h>

#include "link.h"
#include "rpc_message.h"

struct link_result {
	double microseconds;
	u32 grant;
	u32 call_bytes;
	u32 reply_bytes;
	bool chunks_refused;	/* The answer was ERR_CHUNK. */
	/* This says why the Call failed. It is NULL if the Call succeeded. */
	const char *wrong;
	struct rpc_reply reply;	/* The Reply stays valid until the link's next RPC. */
};

extern const struct nfsrdma_explanation bad_reply, nfsd_silent;

bool link_reject_reply(struct link *link, const char *wrong);
bool link_rpc(struct link *link, struct nfsrdma_header *header, const struct rpc_call *call,
	      u32 length, struct link_result *result);
bool link_call(struct link *link, const struct rpc_call *call, struct link_result *result);

#endif /* LINK_RPC_H */
