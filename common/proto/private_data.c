// SPDX-License-Identifier: GPL-2.0
/* The private data of the connection manager's messages (RFC 8797). It may be unaligned. */
#include <nfsrdma/proto/trunk.h>
#include <nfsrdma/proto/negotiate.h>

enum { AT_VERSION = 4, AT_FLAGS, AT_SEND_SIZE, AT_RECV_SIZE };
enum { AT_IRD = AT_VERSION + 1, AT_ORD, AT_EXTENSION_FLAGS };
enum { AT_TYPE = AT_VERSION + 1, AT_FEATURES, AT_SERIAL = 8, AT_GROUP = 12 };
enum { AT_SECRET = 20, AT_PROOF = 20 };
enum { AT_REASON = 4 };

static u32 load_word(const u8 *bytes)
{
	__be32 word;

	memcpy(&word, bytes, sizeof(word));
	return be32_to_cpu(word);
}

static void store_word(u8 *bytes, u32 value)
{
	__be32 word = cpu_to_be32(value);

	memcpy(bytes, &word, sizeof(word));
}

static u64 load_hyper(const u8 *bytes)
{
	return (u64)load_word(bytes) << 32 | load_word(bytes + 4);
}

static void store_hyper(u8 *bytes, u64 value)
{
	store_word(bytes, value >> 32);
	store_word(bytes + 4, value);
}

void nfsrdma_private_encode(const struct nfsrdma_offer *offer, u8 data[NFSRDMA_OFFER_SIZE])
{
	u8 *extension = data + NFSRDMA_PRIVATE_SIZE;

	memset(data, 0, NFSRDMA_OFFER_SIZE);
	store_word(data, NFSRDMA_PRIVATE_MAGIC);
	data[AT_VERSION] = NFSRDMA_PRIVATE_VERSION;
	data[AT_FLAGS] = offer->remote_invalidation ? NFSRDMA_PRIVATE_INVALIDATION : 0;
	data[AT_SEND_SIZE] = offer->send_size / NFSRDMA_INLINE_UNIT - 1;
	data[AT_RECV_SIZE] = offer->recv_size / NFSRDMA_INLINE_UNIT - 1;

	store_word(extension, NFSRDMA_EXTENSION_MAGIC);
	extension[AT_VERSION] = NFSRDMA_EXTENSION_VERSION;
	extension[AT_IRD] = offer->ird;
	extension[AT_ORD] = offer->ord;
	extension[AT_EXTENSION_FLAGS] = offer->timing ? NFSRDMA_EXTENSION_TIMING : 0;
}

/*
 * Finds RFC 8797's message in the private data. Other layers may put bytes of their own in front,
 * so it can be at any offset.
 */
static const u8 *find_message(const u8 *data, u32 length)
{
	for (; data && length >= NFSRDMA_PRIVATE_SIZE; data++, length--)
		if (load_word(data) == NFSRDMA_PRIVATE_MAGIC &&
		    data[AT_VERSION] == NFSRDMA_PRIVATE_VERSION)
			return data;
	return NULL;
}

/* Several iWARP drivers do not pass the peer's IRD and ORD on, so our ends state them here. */
static void decode_extension(struct nfsrdma_offer *offer, const u8 *bytes, u32 length)
{
	if (length < NFSRDMA_EXTENSION_SIZE || load_word(bytes) != NFSRDMA_EXTENSION_MAGIC ||
	    bytes[AT_VERSION] != NFSRDMA_EXTENSION_VERSION)
		return;
	offer->is_ours = true;
	offer->ird = bytes[AT_IRD];
	offer->ord = bytes[AT_ORD];
	offer->timing = bytes[AT_EXTENSION_FLAGS] & NFSRDMA_EXTENSION_TIMING;
}

/* Fills @offer, whose IRD and ORD stay unless the peer states them. @data may be NULL. */
void nfsrdma_private_decode(struct nfsrdma_offer *offer, const void *data, u32 length)
{
	static const u8 unspoken[NFSRDMA_PRIVATE_SIZE];
	const u8 *message = find_message(data, length);

	offer->has_private_data = message;
	offer->is_ours = false;
	offer->timing = false;
	if (message)
		decode_extension(offer, message + NFSRDMA_PRIVATE_SIZE,
				 (const u8 *)data + length - message - NFSRDMA_PRIVATE_SIZE);
	else
		message = unspoken;
	offer->remote_invalidation = message[AT_FLAGS] & NFSRDMA_PRIVATE_INVALIDATION;
	offer->send_size = (message[AT_SEND_SIZE] + 1) * NFSRDMA_INLINE_UNIT;
	offer->recv_size = (message[AT_RECV_SIZE] + 1) * NFSRDMA_INLINE_UNIT;
}

/* Writes a join, which follows the bytes of nfsrdma_private_encode() in the private data. */
void nfsrdma_join_encode(const struct nfsrdma_join *join, u8 data[NFSRDMA_JOIN_SIZE])
{
	memset(data, 0, NFSRDMA_JOIN_SIZE);
	store_word(data, NFSRDMA_JOIN_MAGIC);
	data[AT_VERSION] = NFSRDMA_JOIN_VERSION;
	data[AT_TYPE] = join->type;
	store_word(data + AT_SERIAL, join->serial);
	store_hyper(data + AT_GROUP, join->key.id);
	if (join->type == NFSRDMA_JOIN_CREATED) {
		data[AT_FEATURES] = join->keeps_replies ? NFSRDMA_JOIN_KEEPS_REPLIES : 0;
		memcpy(data + AT_SECRET, join->key.secret, sizeof(join->key.secret));
	} else {
		store_hyper(data + AT_PROOF, join->proof);
	}
}

/**
 * nfsrdma_join_decode - find what a peer says of trunks
 * @join: the result. A version or a type that we do not know counts as none.
 * @data: all the private data of a request or an answer. May be NULL.
 * @length: in bytes
 *
 * Context: Any.
 */
void nfsrdma_join_decode(struct nfsrdma_join *join, const void *data, u32 length)
{
	const u8 *bytes = find_message(data, length);

	*join = (struct nfsrdma_join){};
	if (!bytes || (u32)((const u8 *)data + length - bytes) < NFSRDMA_HANDSHAKE_SIZE)
		return;
	bytes += NFSRDMA_OFFER_SIZE;
	if (load_word(bytes) != NFSRDMA_JOIN_MAGIC || bytes[AT_VERSION] != NFSRDMA_JOIN_VERSION ||
	    bytes[AT_TYPE] >= NFSRDMA_JOIN_TYPE_COUNT)
		return;

	join->type = bytes[AT_TYPE];
	join->serial = load_word(bytes + AT_SERIAL);
	join->key.id = load_hyper(bytes + AT_GROUP);
	if (join->type == NFSRDMA_JOIN_CREATED) {
		join->keeps_replies = bytes[AT_FEATURES] & NFSRDMA_JOIN_KEEPS_REPLIES;
		memcpy(join->key.secret, bytes + AT_SECRET, sizeof(join->key.secret));
	} else {
		join->proof = load_hyper(bytes + AT_PROOF);
	}
}
EXPORT_SYMBOL_GPL(nfsrdma_join_decode);

void nfsrdma_join_transcript(const struct nfsrdma_join *join, const struct nfsrdma_ip *client,
			     const struct nfsrdma_ip *server, u8 text[NFSRDMA_TRANSCRIPT_SIZE])
{
	nfsrdma_join_encode(join, text);
	memcpy(text + AT_PROOF, client, sizeof(*client));
	memcpy(text + AT_PROOF + sizeof(*client), server, sizeof(*server));
}

/*
 * Finds the release that our server names in its answer, or leaves @release empty. The name ends at
 * the first byte that no version number has, so it can be printed as it is.
 */
void nfsrdma_release_decode(char release[NFSRDMA_RELEASE_SIZE + 1], const void *data, u32 length)
{
	const u8 *bytes = find_message(data, length);

	memset(release, 0, NFSRDMA_RELEASE_SIZE + 1);
	if (!bytes || (u32)((const u8 *)data + length - bytes) < NFSRDMA_ANSWER_SIZE)
		return;
	memcpy(release, bytes + NFSRDMA_HANDSHAKE_SIZE, NFSRDMA_RELEASE_SIZE);
	release[strspn(release, "0123456789.+-~abcdefghijklmnopqrstuvwxyz")] = 0;
}

void nfsrdma_refusal_encode(enum nfsrdma_reason reason, u8 data[NFSRDMA_REFUSAL_SIZE])
{
	store_word(data, NFSRDMA_REFUSAL_MAGIC);
	store_word(data + AT_REASON, reason);
}

/* Returns the server's own reason, or NFSRDMA_OK if it gave none that we know. */
enum nfsrdma_reason nfsrdma_refusal_decode(const void *data, u32 length)
{
	const u8 *bytes = data;

	if (!bytes || length < NFSRDMA_REFUSAL_SIZE || load_word(bytes) != NFSRDMA_REFUSAL_MAGIC ||
	    load_word(bytes + AT_REASON) >= NFSRDMA_REASON_COUNT)
		return NFSRDMA_OK;
	return load_word(bytes + AT_REASON);
}
