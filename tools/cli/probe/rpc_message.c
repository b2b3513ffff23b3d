// SPDX-License-Identifier: GPL-2.0
#include <unistd.h>

#include <nfsrdma/proto/header.h>

#include "rpc_message.h"

#define RPC_VERSION	2
#define WORD		((u32)sizeof(__be32))
enum { MSG_ACCEPTED };
enum { SUCCESS, PROG_UNAVAIL, PROG_MISMATCH };
enum { AUTH_ERROR = 1 };

static u64 padded(u32 length)
{
	return DIV_ROUND_UP((u64)length, WORD) * WORD;
}

static void append(struct rpc_call *call, const void *bytes, u32 length)
{
	call->overflowed |= padded(length) > sizeof(call->bytes) - call->length;
	if (call->overflowed)
		return;
	memcpy(call->bytes + call->length, bytes, length);
	call->length += padded(length);
}

void call_add_word(struct rpc_call *call, u32 word)
{
	__be32 bytes = cpu_to_be32(word);

	append(call, &bytes, WORD);
}

/* As a string, or as opaque data of variable length. */
void call_add_bytes(struct rpc_call *call, const void *bytes, u32 length)
{
	call_add_word(call, length);
	append(call, bytes, length);
}

static void add_credential(struct rpc_call *call, enum rpc_flavor flavor)
{
	/* A stamp, an empty machine name, the user, the group, and no further groups. */
	const u32 sys[] = { 0, 0, geteuid(), getegid(), 0 };

	call_add_word(call, flavor);
	call_add_word(call, flavor == FLAVOR_SYS ? sizeof(sys) : 0);
	for (size_t i = 0; flavor == FLAVOR_SYS && i < ARRAY_SIZE(sys); i++)
		call_add_word(call, sys[i]);
}

/* The arguments follow. */
void call_begin(struct rpc_call *call, u32 program, u32 version, u32 procedure,
		enum rpc_flavor flavor)
{
	static u32 xid;

	xid = (xid ?: (u32)getpid() << 16) + 1;
	*call = (struct rpc_call){ .xid = xid };
	call_add_word(call, xid);
	call_add_word(call, NFSRDMA_RPC_CALL);
	call_add_word(call, RPC_VERSION);
	call_add_word(call, program);
	call_add_word(call, version);
	call_add_word(call, procedure);
	add_credential(call, flavor);
	/* The verifier has the same form. */
	add_credential(call, FLAVOR_NONE);
}

static const u8 *take(struct rpc_reply *reply, u32 length)
{
	const u8 *bytes = reply->next;

	reply->truncated |= padded(length) > reply->left;
	if (reply->truncated)
		return NULL;
	reply->next += padded(length);
	reply->left -= padded(length);
	return bytes;
}

u32 reply_word(struct rpc_reply *reply)
{
	const u8 *bytes = take(reply, WORD);
	__be32 word = 0;

	if (bytes)
		memcpy(&word, bytes, WORD);
	return be32_to_cpu(word);
}

/* A string, or opaque data of variable length. NULL if the Reply is too short. */
const u8 *reply_bytes(struct rpc_reply *reply, u32 *length)
{
	*length = reply_word(reply);
	return take(reply, *length);
}

/* Reads up to the results. Returns NULL if there are any, or else what is wrong. */
const char *reply_begin(struct rpc_reply *reply, const struct rpc_call *call, const void *bytes,
			u32 length)
{
	u32 xid, direction, status, unused;

	*reply = (struct rpc_reply){ bytes, length };
	xid = reply_word(reply);
	direction = reply_word(reply);
	status = reply_word(reply);
	if (reply->truncated || xid != call->xid || direction != NFSRDMA_RPC_REPLY)
		return "it holds no RPC Reply";
	if (status != MSG_ACCEPTED) {
		reply->weak_flavor = reply_word(reply) == AUTH_ERROR;
		return "the server denied the Call";
	}

	/* The verifier */
	reply_word(reply);
	reply_bytes(reply, &unused);
	status = reply_word(reply);
	if (reply->truncated)
		return nfsrdma_fault_text(NFSRDMA_FAULT_TRUNCATED);

	switch (status) {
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
