// SPDX-License-Identifier: GPL-2.0
/*
 * The input is big-endian words: flags, the body's length, whether it may stay in place,
 * then a position and a length for each Read chunk. Flag bit 0 chooses RDMA_NOMSG. Bit N + 1
 * counts position N from the end of the chunk before it, which lets mutation build long
 * lists that are still valid.
 */
#include "check.h"
#include "reassembly_reference.h"

static u32 word(const u8 *data, u32 index)
{
	__be32 value;

	memcpy(&value, data + 4 * index, sizeof(value));
	return be32_to_cpu(value);
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t length)
{
	static struct nfsrdma_header header;
	struct nfsrdma_reassembly plan;
	u32 flags, end = 0;

	if (length < 12)
		return 0;
	flags = word(data, 0);
	nfsrdma_header_init(&header, 0, flags & 1 ? NFSRDMA_NOMSG : NFSRDMA_MSG);

	for (u32 i = 0; i < min((length - 12) / 8, NFSRDMA_MAX_CHUNKS); i++) {
		u32 position = word(data, 3 + 2 * i) + (flags & 2 << i ? end : 0);
		struct nfsrdma_segment segment = { .length = word(data, 4 + 2 * i) };

		CHECK(nfsrdma_add_segment(&header, nfsrdma_add_read_chunk(&header, position),
					  &segment));
		end = position + segment.length + nfsrdma_pad(segment.length);
	}
	plan_and_check(&plan, &header, flags & 1 ? 0 : word(data, 1), word(data, 2) & 1);
	return 0;
}
