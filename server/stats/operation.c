// SPDX-License-Identifier: GPL-2.0
/*
 * Finds out whether a Call reads or writes a file, for the histograms. nfsd does not tell its
 * transports. A wrong answer only counts the Call in the wrong histogram.
 */
#include "operation.h"

#define PROGRAM_NFS	100003
#define VERSION_WORD	4

enum { V3_READ = 6, V3_WRITE = 7, V3_COMMIT = 21 };
enum { V4_COMMIT = 5, V4_PUTFH = 22, V4_READ = 25, V4_WRITE = 38, V4_SEQUENCE = 53 };
#define SEQUENCE_WORDS	8

/* These describe the credential of RPCSEC_GSS (RFC 2203), counted from its flavor. */
#define FLAVOR_GSS		6
#define GSS_SERVICE_WORD	5
enum { GSS_INTEGRITY = 2, GSS_PRIVACY = 3 };

struct words {
	const __be32 *all;
	u32 count;
};

/* Returns zero for a word beyond the end. */
static u32 word_at(struct words words, u64 index)
{
	return index < words.count ? be32_to_cpu(words.all[index]) : 0;
}

/* Returns the index that follows the opaque item whose length word is at @index. */
static u64 skip_opaque(struct words words, u64 index)
{
	return index + 1 + (word_at(words, index) + 3ULL) / 4;
}

/* Returns a COMPOUND's first operation after SEQUENCE and PUTFH, or zero if that is encrypted. */
static u32 main_v4_operation(struct words words)
{
	bool gss = word_at(words, NFSRDMA_RPC_CREDENTIAL) == FLAVOR_GSS;
	u32 service = gss ? word_at(words, NFSRDMA_RPC_CREDENTIAL + GSS_SERVICE_WORD) : 0;
	u64 verifier = skip_opaque(words, NFSRDMA_RPC_CREDENTIAL + 1);
	u64 at = skip_opaque(words, verifier + 1);

	if (service == GSS_PRIVACY)
		return 0;
	/* With integrity, a length and a sequence number come before the arguments. */
	if (service == GSS_INTEGRITY)
		at += 2;
	/* The arguments begin with a tag, the minor version and the count of operations. */
	at = skip_opaque(words, at) + 2;
	if (word_at(words, at) == V4_SEQUENCE)
		at += 1 + SEQUENCE_WORDS;
	if (word_at(words, at) == V4_PUTFH)
		at = skip_opaque(words, at + 1);
	return word_at(words, at);
}

static enum nfsrdma_operation classify(bool reads, bool writes)
{
	return reads ? NFSRDMA_OP_READ : writes ? NFSRDMA_OP_WRITE : NFSRDMA_OP_OTHER;
}

/* @call is the first @length bytes of an RPC Call, which nfsd has not yet seen. */
enum nfsrdma_operation svcrdma_operation_of(const __be32 *call, u32 length)
{
	struct words words = { call, length / sizeof(*call) };
	u32 number = word_at(words, NFSRDMA_RPC_PROCEDURE);

	if (word_at(words, NFSRDMA_RPC_PROGRAM) != PROGRAM_NFS || !number)
		return NFSRDMA_OP_OTHER;
	if (word_at(words, VERSION_WORD) == 3)
		return classify(number == V3_READ, number == V3_WRITE || number == V3_COMMIT);
	number = main_v4_operation(words);
	return classify(number == V4_READ, number == V4_WRITE || number == V4_COMMIT);
}
