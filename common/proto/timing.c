// SPDX-License-Identifier: GPL-2.0
/*
 * The trailer in which our server tells our client how long it has had a Call: two words and a tag
 * byte, at the end of the Reply's Send. The server leaves it out if the Send has no room. Any other
 * message consists of whole words, so the length shows whether the trailer is there.
 */
#include <nfsrdma/proto/latency.h>

#define WORD	sizeof(__be32)

/**
 * nfsrdma_timing_encode - write the trailer of a Reply
 * @timing: what it says
 * @trailer: NFSRDMA_TIMING_SIZE bytes, which follow a whole number of words
 *
 * Context: Any.
 */
void nfsrdma_timing_encode(const struct nfsrdma_timing *timing, void *trailer)
{
	__be32 *words = trailer;

	words[0] = cpu_to_be32(timing->thread_us);
	words[1] = cpu_to_be32(timing->nfsd_us);
	*(u8 *)&words[2] = NFSRDMA_TIMING_TAG;
}

/**
 * nfsrdma_timing_decode - take the trailer off a Reply
 * @timing: the result
 * @body: the Reply's RPC bytes, as the header's decoder has found them. The trailer is cut off.
 * @message: the whole Send, aligned to a word
 * @length: of @message, in bytes
 *
 * Context: Any.
 * Return: whether there is a trailer. If not, nothing is changed.
 */
bool nfsrdma_timing_decode(struct nfsrdma_timing *timing, struct nfsrdma_body *body,
			   const void *message, u32 length)
{
	const __be32 *words;

	if (length % WORD != NFSRDMA_TIMING_SIZE % WORD ||
	    (body->length ?: length) <= NFSRDMA_TIMING_SIZE ||
	    ((const u8 *)message)[length - 1] != NFSRDMA_TIMING_TAG)
		return false;
	words = message + length - NFSRDMA_TIMING_SIZE;
	timing->thread_us = be32_to_cpu(words[0]);
	timing->nfsd_us = be32_to_cpu(words[1]);
	body->length = nfsrdma_excess(body->length, NFSRDMA_TIMING_SIZE);
	return true;
}
EXPORT_SYMBOL_GPL(nfsrdma_timing_decode);
