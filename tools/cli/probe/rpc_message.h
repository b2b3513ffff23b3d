/* SPDX-License-Identifier: GPL-2.0 */
/* Small RPC messages (RFC 5531), whichever transport carries them. */
#ifndef RPC_MESSAGE_H
#define RPC_MESSAGE_H

#include <nfsrdma/proto/portable.h>

#define NFS_PROGRAM	100003
#define NFS_TCP_PORT	2049
#define RPC_NULL	0
#define RPC_ROOM	2048

enum rpc_flavor { FLAVOR_NONE, FLAVOR_SYS };

struct rpc_call {
	u32 xid;
	u32 length;
	bool overflowed;
	u8 bytes[RPC_ROOM];
};

/* What is left to read. Past its end, every word is zero. */
struct rpc_reply {
	const u8 *next;
	u32 left;
	bool truncated;
	bool other_version;	/* the server has the program, but not in that version */
	bool weak_flavor;	/* the server wants another security flavor */
};

void call_begin(struct rpc_call *call, u32 program, u32 version, u32 procedure,
		enum rpc_flavor flavor);
void call_add_word(struct rpc_call *call, u32 word);
void call_add_bytes(struct rpc_call *call, const void *bytes, u32 length);

const char *reply_begin(struct rpc_reply *reply, const struct rpc_call *call, const void *bytes,
			u32 length);
u32 reply_word(struct rpc_reply *reply);
const u8 *reply_bytes(struct rpc_reply *reply, u32 *length);

#endif /* RPC_MESSAGE_H */
