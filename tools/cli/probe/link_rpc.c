// SPDX-License-Identifier: GPL-2.0
#include "link_rpc.h"
#include "util/clock.h"

const struct nfsrdma_explanation bad_reply = {
	"bad_reply", "the answer is not a good Reply",
	"check that this port is an NFS server's"
};

const struct nfsrdma_explanation nfsd_silent = {
	"nfsd_silent", "connected, but nfsd does not answer",
	"run 'nfsrdma doctor' on the server: its threads may wait for a frozen or slow file system"
};

bool link_reject_reply(struct link *link, const char *wrong)
{
	link->fault = &bad_reply;
	link->detail = strf("%s", wrong);
	return false;
}

/* Checks the RPC-over-RDMA header of the answer. Returns what is wrong with it, or NULL. */
static const char *open_reply(const struct link *link, const struct rpc_call *call,
			      struct link_result *result)
{
	static struct nfsrdma_header header;
	struct nfsrdma_body body;
	enum nfsrdma_fault fault;

	fault = nfsrdma_header_decode(&header, &body, link->receive->addr, result->reply_bytes);
	if (fault)
		return nfsrdma_fault_text(fault);
	if (header.xid != call->xid)
		return nfsrdma_fault_text(NFSRDMA_FAULT_UNEXPECTED);
	result->grant = header.credits;
	if (header.type != NFSRDMA_ERROR) {
		result->wrong = reply_decode(&result->reply, call, body.data, body.length);
		return NULL;
	}
	if (header.error == NFSRDMA_ERR_VERS)
		return nfsrdma_fault_text(NFSRDMA_FAULT_ERR_VERS);
	result->chunks_refused = true;
	result->wrong = nfsrdma_fault_text(NFSRDMA_FAULT_ERR_CHUNK);
	return NULL;
}

/*
 * Sends @header and then @length bytes, which are @call padded with zeroes and must fit inline.
 * Returns whether an answer came. result->wrong is set if that answer was bad.
 */
bool link_rpc(struct link *link, struct nfsrdma_header *header, const struct rpc_call *call,
	      u32 length, struct link_result *result)
{
	u8 *message = link->send->addr;
	const char *wrong;
	double start;
	u32 used;

	header->credits = link->params.credits;
	used = nfsrdma_header_encode(header, message, link->send->length);
	memset(message + used, 0, length);
	memcpy(message + used, call->words, min(length, call->length));
	*result = (struct link_result){ .call_bytes = used + length };

	start = now();
	if (!link_exchange(link, used + length, &result->reply_bytes)) {
		/*
		 * Silence is blamed on nfsd only for a Call without chunks. With a chunk, the
		 * server may instead be waiting for packets that were lost.
		 */
		if (link->unanswered && nfsrdma_header_size(header) == NFSRDMA_MIN_HEADER)
			link->fault = &nfsd_silent;
		return false;
	}
	result->microseconds = (now() - start) * 1e6;

	wrong = open_reply(link, call, result);
	return !wrong || link_reject_reply(link, wrong);
}

/* Sends a Call that needs no chunk, as link_rpc() does. */
bool link_call(struct link *link, const struct rpc_call *call, struct link_result *result)
{
	static struct nfsrdma_header header;

	if (call->overflowed || NFSRDMA_MIN_HEADER + call->length > link->params.send_inline) {
		*result = (struct link_result){ .wrong = "the Call does not fit inline" };
		return true;
	}
	nfsrdma_header_init(&header, call->xid, NFSRDMA_MSG);
	return link_rpc(link, &header, call, call->length, result);
}
