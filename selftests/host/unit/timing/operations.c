// SPDX-License-Identifier: GPL-2.0
/* Which histogram a Call counts in, on the server. */
#include "stats/operation.h"
#include "unit.h"

#define NFS(version, procedure)	7, 0, 2, 100003, version, procedure
#define AUTH_SYS		1, 8, 0, 0, 0, 0
#define GSS(service)		6, 20, 1, 0, 9, service, 0, 6, 5, 0, 0
#define COMPOUND		3, 0, 2, 4
#define SEQUENCE		53, 1, 2, 3, 4, 5, 6, 7, 8
#define PUTFH			22, 6, 25, 38

/* The copy has exactly the Call's length, so that a read beyond it shows. */
static enum nfsrdma_operation judge(const u32 *words, u32 count)
{
	__be32 *call = malloc(count * sizeof(*call));
	enum nfsrdma_operation operation;

	for (u32 i = 0; i < count; i++)
		call[i] = cpu_to_be32(words[i]);
	operation = svcrdma_operation_of(call, count * sizeof(*call));
	free(call);
	return operation;
}

#define JUDGE(...) judge((u32[]){ __VA_ARGS__ }, sizeof((u32[]){ __VA_ARGS__ }) / sizeof(u32))

TEST(reads_and_writes_are_told_from_other_calls)
{
	CHECK(JUDGE(NFS(3, 6), AUTH_SYS) == NFSRDMA_OP_READ);
	CHECK(JUDGE(NFS(3, 7), GSS(3)) == NFSRDMA_OP_WRITE);
	CHECK(JUDGE(NFS(3, 21), AUTH_SYS) == NFSRDMA_OP_WRITE);
	CHECK(JUDGE(NFS(3, 1), AUTH_SYS) == NFSRDMA_OP_OTHER);
	CHECK(JUDGE(7, 0, 2, 100227, 3, 6, AUTH_SYS) == NFSRDMA_OP_OTHER);
	CHECK(JUDGE(NFS(4, 1), AUTH_SYS, COMPOUND, PUTFH, 25) == NFSRDMA_OP_READ);
	CHECK(JUDGE(NFS(4, 1), AUTH_SYS, COMPOUND, SEQUENCE, PUTFH, 38) == NFSRDMA_OP_WRITE);
	CHECK(JUDGE(NFS(4, 1), AUTH_SYS, COMPOUND, SEQUENCE, PUTFH, 5) == NFSRDMA_OP_WRITE);
	CHECK(JUDGE(NFS(4, 1), AUTH_SYS, COMPOUND, SEQUENCE, PUTFH, 9) == NFSRDMA_OP_OTHER);
	CHECK(JUDGE(NFS(4, 1), GSS(1), COMPOUND, SEQUENCE, PUTFH, 25) == NFSRDMA_OP_READ);
	CHECK(JUDGE(NFS(4, 1), GSS(2), 99, 9, COMPOUND, SEQUENCE, PUTFH, 25) == NFSRDMA_OP_READ);
	CHECK(JUDGE(NFS(4, 1), GSS(3), COMPOUND, SEQUENCE, PUTFH, 25) == NFSRDMA_OP_OTHER);
}

TEST(no_call_is_read_beyond_its_end)
{
	for (int round = 0; round < 20000; round++) {
		u32 words[] = { NFS(4, 1), GSS(2), 99, 9, COMPOUND, SEQUENCE, PUTFH, 25 };
		u32 count = between(1, ARRAY_SIZE(words) - 1);

		CHECK(judge(words, count) == NFSRDMA_OP_OTHER);
		words[between(0, count)] = edgy(0, U32_MAX);
		CHECK(judge(words, count) < NFSRDMA_OP_COUNT);
	}
}
