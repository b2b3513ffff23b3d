// SPDX-License-Identifier: GPL-2.0
/* The membership Call and its Reply: ordinary RPC messages (RFC 5531) of a program of our own. */
#include <nfsrdma/proto/trunk.h>

#define WORD	sizeof(__be32)

/*
 * These words follow the XID of a membership Call, and of its Reply. Neither has a credential or a
 * verifier.
 */
static const u32 call_header[] = {
	NFSRDMA_RPC_CALL, 2, NFSRDMA_MEMBERSHIP_PROGRAM, NFSRDMA_MEMBERSHIP_VERSION, 1, 0, 0, 0, 0,
};

static const u32 reply_header[] = { NFSRDMA_RPC_REPLY, 0, 0, 0, 0 };

struct reader {
	const __be32 *next;
	u32 left;	/* This many words are left to read. */
};

static __be32 *put_words(__be32 *to, const u32 *words, u32 count)
{
	for (u32 i = 0; i < count; i++)
		*to++ = cpu_to_be32(words[i]);
	return to;
}

static __be32 *put_members(__be32 *to, const struct nfsrdma_members *members)
{
	return put_words(put_words(to, &members->count, 1), members->serials, members->count);
}

static __be32 *put_addresses(__be32 *to, const struct nfsrdma_ip *addresses, u32 count)
{
	to = put_words(to, &count, 1);
	memcpy(to, addresses, count * sizeof(*addresses));
	return to + count * sizeof(*addresses) / WORD;
}

static bool get_words(struct reader *reader, u32 *words, u32 count)
{
	if (count > reader->left)
		return false;
	reader->left -= count;
	for (u32 i = 0; i < count; i++)
		words[i] = be32_to_cpu(*reader->next++);
	return true;
}

static bool get_header(struct reader *reader, const u32 *expected, u32 count)
{
	u32 words[1 + ARRAY_SIZE(call_header)];

	return get_words(reader, words, 1 + count) &&
	       !memcmp(words + 1, expected, count * sizeof(*expected));
}

static bool get_members(struct reader *reader, struct nfsrdma_members *members)
{
	return get_words(reader, &members->count, 1) && members->count <= NFSRDMA_MAX_MEMBERS &&
	       get_words(reader, members->serials, members->count);
}

static bool get_addresses(struct reader *reader, struct nfsrdma_ip *addresses, u32 *count, u32 room)
{
	u32 words;

	if (!get_words(reader, count, 1) || *count > room)
		return false;
	words = *count * sizeof(*addresses) / WORD;
	if (words > reader->left)
		return false;
	memcpy(addresses, reader->next, words * WORD);
	reader->next += words;
	reader->left -= words;
	return true;
}

/**
 * nfsrdma_membership_encode - write a membership Call
 * @membership: its arguments
 * @xid: its XID
 * @words: NFSRDMA_MEMBERSHIP_SIZE bytes
 *
 * Context: Any.
 * Return: its length in bytes.
 */
u32 nfsrdma_membership_encode(const struct nfsrdma_membership *membership, u32 xid, __be32 *words)
{
	__be32 *to = put_words(put_words(words, &xid, 1), call_header, ARRAY_SIZE(call_header));

	to = put_members(put_words(to, &membership->newest, 1), &membership->members);
	to = put_words(to, &membership->paths_down, 1);
	return (to - words) * WORD;
}
EXPORT_SYMBOL_GPL(nfsrdma_membership_encode);

/**
 * nfsrdma_membership_decode - parse a membership Call
 * @membership: the result
 * @body: the RPC message. A later version may add to its end.
 *
 * Context: Any.
 * Return: whether it is well formed.
 */
bool nfsrdma_membership_decode(struct nfsrdma_membership *membership,
			       const struct nfsrdma_body *body)
{
	struct reader reader = { body->data, body->length / WORD };

	if (!get_header(&reader, call_header, ARRAY_SIZE(call_header)) ||
	    !get_words(&reader, &membership->newest, 1) ||
	    !get_members(&reader, &membership->members))
		return false;
	if (!get_words(&reader, &membership->paths_down, 1))
		membership->paths_down = 0;
	return true;
}
EXPORT_SYMBOL_GPL(nfsrdma_membership_decode);

/**
 * nfsrdma_membership_result_encode - write the Reply to a membership Call
 * @result: its results
 * @xid: of the Call
 * @words: NFSRDMA_MEMBERSHIP_SIZE bytes
 *
 * Context: Any.
 * Return: its length in bytes.
 */
u32 nfsrdma_membership_result_encode(const struct nfsrdma_membership_result *result, u32 xid,
				     __be32 *words)
{
	__be32 *to = put_words(put_words(words, &xid, 1), reply_header, ARRAY_SIZE(reply_header));

	to = put_addresses(put_members(to, &result->lost), result->addresses,
			   result->address_count);
	to = put_words(put_words(to, &result->held_calls, 1), &result->flags, 1);
	to = put_words(put_words(to, &result->mounted_speed, 1), result->speeds,
		       result->address_count);
	to = put_addresses(to, result->addresses + result->address_count, result->withdrawn_count);
	return (to - words) * WORD;
}
EXPORT_SYMBOL_GPL(nfsrdma_membership_result_encode);

/**
 * nfsrdma_membership_result_decode - parse the Reply to a membership Call
 * @result: the result
 * @body: the RPC message. A later version may add to its end.
 *
 * Context: Any.
 * Return: whether it is well formed.
 */
bool nfsrdma_membership_result_decode(struct nfsrdma_membership_result *result,
				      const struct nfsrdma_body *body)
{
	struct reader reader = { body->data, body->length / WORD };

	memset(result, 0, sizeof(*result));
	if (!get_header(&reader, reply_header, ARRAY_SIZE(reply_header)) ||
	    !get_members(&reader, &result->lost) ||
	    !get_addresses(&reader, result->addresses, &result->address_count, NFSRDMA_MAX_PATHS))
		return false;
	/* A server of release 0.2.0 ends its Reply here. */
	if (!get_words(&reader, &result->held_calls, 1))
		return true;
	return get_words(&reader, &result->flags, 1) &&
	       get_words(&reader, &result->mounted_speed, 1) &&
	       get_words(&reader, result->speeds, result->address_count) &&
	       get_addresses(&reader, result->addresses + result->address_count,
			     &result->withdrawn_count, NFSRDMA_MAX_PATHS - result->address_count);
}
EXPORT_SYMBOL_GPL(nfsrdma_membership_result_decode);
