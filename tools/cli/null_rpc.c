// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <unistd.h>

#include <nfsrdma/header.h>

#include "clock.h"
#include "null_rpc.h"

/* RFC 5531 */
#define RPC_VERSION	2
#define NFS_PROGRAM	100003
#define NFS_VERSION	3
enum { MSG_ACCEPTED };
enum { SUCCESS, PROG_UNAVAIL, PROG_MISMATCH };
enum { AT_REPLY_STAT = 2, AT_VERIFIER_LENGTH = 4, AT_VERIFIER };

/* Enough to fill the largest RoCE packet, and within what servers accept. */
#define ECHOED_SEGMENTS	256U

static const struct nfsrdma_explanation bad_reply = {
	"bad_reply", "the answer is not a good Reply",
	"check that this port is an NFS server's"
};

static struct nfsrdma_header header;

static void write_call(void *buffer)
{
	__be32 words[NFSRDMA_MIN_CALL / sizeof(__be32)] = {
		cpu_to_be32(header.xid), cpu_to_be32(NFSRDMA_RPC_CALL), cpu_to_be32(RPC_VERSION),
		cpu_to_be32(NFS_PROGRAM), cpu_to_be32(NFS_VERSION),
	};

	memcpy(buffer, words, sizeof(words));
}

/* The server must fetch the whole Call, and NULL ignores the zeroes that follow it. */
static void add_large_call(const struct link *link)
{
	struct nfsrdma_segment all = {
		link->bulk->rkey, LINK_BULK_SIZE, (uintptr_t)link->bulk->addr
	};

	header.type = NFSRDMA_NOMSG;
	nfsrdma_add_segment(&header, nfsrdma_add_read_chunk(&header, 0), &all);
	write_call(link->bulk->addr);
}

/*
 * No procedure returns much without a file handle. But a Reply returns every segment of
 * an unused Write chunk (RFC 8166, 4.3.2), so a long list comes back as a large Send.
 */
static void add_echoed_segments(const struct link *link)
{
	struct nfsrdma_segment unused = { link->bulk->rkey, 4, (uintptr_t)link->bulk->addr };
	struct nfsrdma_chunk *chunk = nfsrdma_add_write_chunk(&header);
	u32 room = min(link->params.send_inline, link->params.recv_inline) -
		   nfsrdma_header_size(&header) - NFSRDMA_MIN_CALL;

	while (chunk->count < min(room / NFSRDMA_SEGMENT_SIZE, ECHOED_SEGMENTS))
		nfsrdma_add_segment(&header, chunk, &unused);
}

static u32 build_call(const struct link *link, enum null_size size, u32 xid)
{
	u32 length;

	nfsrdma_header_init(&header, xid, NFSRDMA_MSG);
	header.credits = link->params.credits;
	if (size == NULL_LARGE_CALL)
		add_large_call(link);
	else if (size == NULL_LARGE_REPLY)
		add_echoed_segments(link);

	length = nfsrdma_header_encode(&header, link->send->addr, link->send->length);
	if (header.type == NFSRDMA_NOMSG)
		return length;
	write_call((u8 *)link->send->addr + length);
	return length + NFSRDMA_MIN_CALL;
}

/* Returns NULL, or what is wrong. A server without this version of NFS has still answered. */
static const char *judge_body(const struct nfsrdma_body *body)
{
	const __be32 *words = body->data;
	u64 count = body->length / sizeof(*words), at_status;

	if (nfsrdma_body_direction(body) != NFSRDMA_RPC_REPLY || count <= AT_REPLY_STAT)
		return "it holds no RPC Reply";
	if (be32_to_cpu(words[AT_REPLY_STAT]) != MSG_ACCEPTED)
		return "the server denied the Call";
	if (count <= AT_VERIFIER)
		return nfsrdma_fault_text(NFSRDMA_FAULT_TRUNCATED);
	at_status = AT_VERIFIER + DIV_ROUND_UP((u64)be32_to_cpu(words[AT_VERIFIER_LENGTH]), 4);
	if (count <= at_status)
		return nfsrdma_fault_text(NFSRDMA_FAULT_TRUNCATED);

	switch (be32_to_cpu(words[at_status])) {
	case SUCCESS:
	case PROG_MISMATCH:
		return NULL;
	case PROG_UNAVAIL:
		return "the server does not offer NFS";
	default:
		return "the server could not run the Call";
	}
}

static const char *judge_reply(const struct link *link, enum null_size size, u32 xid,
			       struct null_result *result)
{
	struct nfsrdma_body body;
	enum nfsrdma_fault fault;

	fault = nfsrdma_header_decode(&header, &body, link->receive->addr, result->reply_bytes);
	if (fault)
		return nfsrdma_fault_text(fault);
	if (header.xid != xid)
		return nfsrdma_fault_text(NFSRDMA_FAULT_UNEXPECTED);
	result->grant = header.credits;
	if (header.type != NFSRDMA_ERROR)
		/* A large RPC has crossed the path, whatever the server makes of it. */
		return size == NULL_SMALL ? judge_body(&body) : NULL;

	if (header.error == NFSRDMA_ERR_VERS)
		return nfsrdma_fault_text(NFSRDMA_FAULT_ERR_VERS);
	result->chunks_refused = true;
	return size == NULL_SMALL ? nfsrdma_fault_text(NFSRDMA_FAULT_ERR_CHUNK) : NULL;
}

bool null_rpc(struct link *link, enum null_size size, struct null_result *result)
{
	static u32 xid;
	const char *wrong;
	double start;
	u32 length;

	*result = (struct null_result){};
	if (size != NULL_SMALL && !link_expose_bulk(link))
		return false;
	xid = (xid ?: (u32)getpid() << 16) + 1;
	length = build_call(link, size, xid);
	result->call_bytes = size == NULL_LARGE_CALL ? LINK_BULK_SIZE : length;

	start = now();
	if (!link_exchange(link, length, &result->reply_bytes))
		return false;
	result->microseconds = (now() - start) * 1e6;

	wrong = judge_reply(link, size, xid, result);
	if (wrong) {
		link->fault = &bad_reply;
		link->detail = label("%s", wrong);
	}
	return !wrong;
}
