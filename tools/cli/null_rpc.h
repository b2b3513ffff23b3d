/* SPDX-License-Identifier: GPL-2.0 */
/* NFS's NULL procedure, which needs no export and no credential, in three sizes. */
#ifndef NULL_RPC_H
#define NULL_RPC_H

#include "link.h"

enum null_size {
	NULL_SMALL,
	NULL_LARGE_CALL,
	NULL_LARGE_REPLY,
};

struct null_result {
	double microseconds;
	u32 grant;
	u32 call_bytes;
	u32 reply_bytes;
	bool chunks_refused;	/* the answer was ERR_CHUNK */
};

bool null_rpc(struct link *link, enum null_size size, struct null_result *result);

#endif /* NULL_RPC_H */
