/* SPDX-License-Identifier: GPL-2.0 */
/* NFS's NULL procedure, which needs no export and no credential, in any size. */
#ifndef NULL_RPC_H
#define NULL_RPC_H

#include "link_rpc.h"

enum null_size {
	NULL_SMALL,
	NULL_LARGE_CALL,
	NULL_LARGE_REPLY,
};

bool null_rpc(struct link *link, enum null_size size, struct link_result *result);
bool null_fits_inline(const struct link *link, u32 bytes);
bool null_rpc_of(struct link *link, u32 bytes, struct link_result *result);

#endif /* NULL_RPC_H */
