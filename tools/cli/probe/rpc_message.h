/* SPDX-License-Identifier: GPL-2.0 */
/* Small RPC messages (RFC 5531) in memory, for a link over RDMA. libtirpc does their XDR. */
#ifndef RPC_MESSAGE_H
#define RPC_MESSAGE_H

#include <rpc/types.h>
#include <rpc/xdr.h>

#include <nfsrdma/proto/portable.h>

#define NFS_PROGRAM	100003
#define RPC_ROOM	2048

/* Encodes or decodes @object with the function @coder. A NULL @coder stands for no bytes. */
struct rpc_part {
	bool_t (*coder)(XDR *xdr, void *object);
	void *object;
};

struct rpc_call {
	u32 xid;
	u32 length;
	bool overflowed;
	__be32 words[RPC_ROOM / sizeof(__be32)];
};

struct rpc_reply {
	XDR results;		/* The caller decodes the procedure's results from here. */
	bool other_version;	/* The server has the program, but not in that version. */
	bool weak_flavor;	/* The server wants another security flavor. */
};

void call_encode_null(struct rpc_call *call, u32 version);
void call_encode(struct rpc_call *call, u32 version, u32 procedure, struct rpc_part arguments);
const char *reply_decode(struct rpc_reply *reply, const struct rpc_call *call, void *bytes,
			 u32 length);

#endif /* RPC_MESSAGE_H */
