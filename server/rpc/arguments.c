// SPDX-License-Identifier: GPL-2.0
/*
 * The shape in which nfsd gets a Call.
 *
 * TCP puts a whole page in the head and the rest in whole pages, and sunrpc and nfsd count
 * on more of that than they check:
 *  - RPCSEC_GSS takes the RPC header, and the start of a sealed body, to be in the head;
 *  - it hands the head to the ciphers, which need memory of the linear map;
 *  - older kernels copy the head of a GSS handshake into one page;
 *  - older kernels take a WRITE's data to start in the head or at the start of a page.
 *
 * So a Call stays in its Receive buffer only if it has no Read chunk, or one that is plainly
 * its last large data item. Any other is put together in the sink.
 */
#include <linux/sunrpc/auth_gss.h>
#include <linux/nfs4.h>
#include <linux/vmalloc.h>

#include "call.h"

/*
 * This is the index of the service word in a GSS credential. It follows the flavor, length,
 * version, procedure and sequence number.
 */
#define GSS_SERVICE	(NFSRDMA_RPC_CREDENTIAL + 5)

/* Whether the credential and the verifier end within the first @length bytes. */
static bool holds_rpc_header(const __be32 *words, u32 length)
{
	u32 end = NFSRDMA_RPC_CREDENTIAL, count = length / XDR_UNIT;

	for (int part = 0; part < 2; part++) {
		if (end + 2 > count || be32_to_cpu(words[end + 1]) > RPC_MAX_AUTH_SIZE)
			return false;
		end += 2 + XDR_QUADLEN(be32_to_cpu(words[end + 1]));
	}
	return end <= count;
}

/*
 * Whether RPCSEC_GSS signs or seals the whole Call. Such a Call has no data item that may travel in
 * a Read chunk of its own.
 */
static bool is_opaque(const __be32 *words)
{
	return is_null_procedure(words) ||
	       (has_gss_credential(words) && words[GSS_SERVICE] != cpu_to_be32(RPC_GSS_SVC_NONE));
}

/*
 * Returns the first Read chunk that holds a data item, and not the whole Call, or NULL if there is
 * none.
 */
static const struct nfsrdma_chunk *first_item(const struct nfsrdma_header *header)
{
	u32 first = header->type == NFSRDMA_NOMSG;

	return header->read_count > first ? &header->read[first] : NULL;
}

/*
 * Refuses a data item that lies inside the RPC header, or inside a Call that GSS protects. @words
 * are the first @length bytes of the Call without its items.
 */
static enum nfsrdma_fault check_first_item(const struct nfsrdma_header *header,
					   const __be32 *words, u32 length)
{
	const struct nfsrdma_chunk *item = first_item(header);

	if (item && (!holds_rpc_header(words, min(length, item->position)) || is_opaque(words)))
		return NFSRDMA_FAULT_POSITION;
	return NFSRDMA_FAULT_NONE;
}

/*
 * Whether these words of a COMPOUND may hold another operation with bulk data. Only nfsd can parse
 * them, but if no word equals such an opcode, they certainly do not.
 */
static bool may_hold_data(const __be32 *words, u32 count)
{
	for (u32 i = 0; i < count; i++)
		if (words[i] == cpu_to_be32(OP_WRITE) || words[i] == cpu_to_be32(OP_SETXATTR))
			return true;
	return false;
}

static bool can_stay_in_place(const struct nfsrdma_header *header, const struct nfsrdma_body *body)
{
	const struct nfsrdma_chunk *chunk = header->read;
	const __be32 *words = body->data;
	u32 before;

	if (!header->read_count)
		return body->length <= PAGE_SIZE || !is_null_procedure(words);
	if (header->read_count > 1 || chunk->position < XDR_UNIT || chunk->position > body->length)
		return false;

	/* In XDR a data item follows its length word, which must agree with the chunk. */
	before = chunk->position / XDR_UNIT;
	return xdr_align_size(be32_to_cpu(words[before - 1])) == xdr_align_size(chunk->length) &&
	       !may_hold_data(words + before, body->length / XDR_UNIT - before);
}

/*
 * Checks the Read chunks of a Call that has just arrived, and plans in call->reassembly where its
 * bytes go.
 */
enum nfsrdma_fault svcrdma_arguments_plan(struct svcrdma_call *call)
{
	const struct nfsrdma_header *header = &call->header;
	const struct nfsrdma_body *body = &call->body;

	if (header->type == NFSRDMA_NOMSG)
		return nfsrdma_plan_reassembly(&call->reassembly, header, 0, false);
	return nfsrdma_plan_reassembly(&call->reassembly, header, body->length,
				       can_stay_in_place(header, body)) ?:
	       check_first_item(header, body->data, body->length);
}

/* Checks the start of a Long Call, which can be seen only now that its sink is complete. */
enum nfsrdma_fault svcrdma_arguments_check(struct svcrdma_call *call)
{
	const __be32 *words = call_words(call);

	if (call->header.type != NFSRDMA_NOMSG)
		return NFSRDMA_FAULT_NONE;
	if (be32_to_cpup(words) != call->header.xid)
		return NFSRDMA_FAULT_XID;
	return check_first_item(&call->header, words, min_t(u32, call_length(call), PAGE_SIZE));
}

static void *copy_to_linear_map(struct svcrdma_call *call)
{
	struct xdr_buf sink = { .pages = call->sink->set.pages, .page_len = call_length(call) };
	void *copy = alloc_pages_exact(sink.page_len, SVCRDMA_GFP);

	if (copy)
		read_bytes_from_xdr_buf(&sink, 0, copy, sink.page_len);
	return copy;
}

/*
 * If a complete sink may hold a WRITE that this kernel's nfsd would misread from separate pages,
 * this makes call->view show it as one contiguous run.
 */
int svcrdma_arguments_join(struct svcrdma_call *call)
{
	struct svcrdma_transfer *sink = call->sink;
	const __be32 *words = call_words(call);

	if (!NFSRDMA_WRITE_NEEDS_HEAD || call->reassembly.kept || sink->set.own_count == 1)
		return 0;
	if (!has_gss_credential(words) && !is_null_procedure(words))
		call->view = vmap(sink->set.pages, sink->set.own_count, VM_MAP, PAGE_KERNEL);
	else if (first_item(&call->header))
		call->view = copy_to_linear_map(call);
	else
		return 0;
	return call->view ? 0 : -ENOMEM;
}

/* Frees call->view. This must come before the sink is freed, and may sleep. */
void svcrdma_arguments_unjoin(struct svcrdma_call *call)
{
	if (is_vmalloc_addr(call->view))
		vunmap(call->view);
	else
		free_pages_exact(call->view, call_length(call));
	call->view = NULL;
}

/*
 * Sets @args up for nfsd to decode the Call. NFSv3 SYMLINK looks at the first page even when there
 * are none, so such a Call gets @any_pages.
 */
void svcrdma_arguments_describe(struct svcrdma_call *call, struct xdr_buf *args,
				struct page **any_pages)
{
	u32 length = call_length(call);
	struct kvec *head = args->head;

	*args = (struct xdr_buf){ .pages = any_pages, .buflen = length, .len = length };
	if (call->reassembly.kept) {
		*head = (struct kvec){ call->body.data, call->reassembly.kept };
		if (call->sink)
			args->pages = call->sink->set.pages;
	} else if (call->view) {
		*head = (struct kvec){ call->view, length };
	} else {
		head->iov_base = page_address(call->sink->set.pages[0]);
		head->iov_len = min_t(u32, length, PAGE_SIZE);
		if (length > PAGE_SIZE)
			args->pages = call->sink->set.pages + 1;
	}
	args->page_len = length - head->iov_len;
}
