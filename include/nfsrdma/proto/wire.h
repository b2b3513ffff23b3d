/* SPDX-License-Identifier: GPL-2.0 */
/* The constants of RPC-over-RDMA version 1 (RFC 8166) and its private data (RFC 8797). */
#ifndef NFSRDMA_WIRE_H
#define NFSRDMA_WIRE_H

#define NFSRDMA_VERSION			1U
#define NFSRDMA_PORT			20049

enum nfsrdma_type {
	NFSRDMA_MSG	= 0,
	NFSRDMA_NOMSG	= 1,
	NFSRDMA_MSGP	= 2,	/* obsolete */
	NFSRDMA_DONE	= 3,	/* obsolete */
	NFSRDMA_ERROR	= 4,
};

enum nfsrdma_error {
	NFSRDMA_ERR_VERS	= 1,
	NFSRDMA_ERR_CHUNK	= 2,
};

/* Sizes on the wire, in bytes. */
#define NFSRDMA_FIXED_SIZE		16U	/* XID, version, credits, type */
#define NFSRDMA_MIN_HEADER		28U	/* the fixed words, and three empty lists */
#define NFSRDMA_SEGMENT_SIZE		16U	/* handle, length, offset */
#define NFSRDMA_READ_SEGMENT_SIZE	24U	/* a list entry, with its position */
#define NFSRDMA_WRITE_CHUNK_SIZE	8U	/* a list entry, less its segments */
/* what a present Reply chunk adds, less its segments */
#define NFSRDMA_REPLY_CHUNK_SIZE	4U

/* An RPC message starts with its XID and one of these (RFC 5531). */
enum nfsrdma_direction {
	NFSRDMA_RPC_CALL	= 0,
	NFSRDMA_RPC_REPLY	= 1,
	NFSRDMA_RPC_NEITHER,
};

/* Where the fixed words of an RPC Call lie. The credential starts with its flavor. */
#define NFSRDMA_RPC_PROGRAM		3U
#define NFSRDMA_RPC_PROCEDURE		5U
#define NFSRDMA_RPC_CREDENTIAL		6U

/* This is the size of an RPC Call with no credential, no verifier and no arguments. */
#define NFSRDMA_MIN_CALL		40U

#define NFSRDMA_PRIVATE_MAGIC		0xf6ab0e18
#define NFSRDMA_PRIVATE_VERSION		1
#define NFSRDMA_PRIVATE_INVALIDATION	0x01
#define NFSRDMA_PRIVATE_SIZE		8U
/*
 * Private data gives inline sizes in this unit. A peer that sends none has an inline size of one
 * unit.
 */
#define NFSRDMA_INLINE_UNIT		1024U

/* Our own addition, after RFC 8797's bytes: this word, a version, our IRD and ORD, and flags. */
#define NFSRDMA_EXTENSION_MAGIC		0x6e667378
#define NFSRDMA_EXTENSION_VERSION	1
#define NFSRDMA_EXTENSION_TIMING	0x01
#define NFSRDMA_EXTENSION_SIZE		8U
#define NFSRDMA_OFFER_SIZE		(NFSRDMA_PRIVATE_SIZE + NFSRDMA_EXTENSION_SIZE)

/*
 * A join may follow the offer: see trunk.h. Together they must fit the 56 bytes that a connect
 * request has on InfiniBand.
 */
#define NFSRDMA_JOIN_MAGIC		0x6e667367
#define NFSRDMA_JOIN_VERSION		1
#define NFSRDMA_JOIN_KEEPS_REPLIES	0x01
#define NFSRDMA_JOIN_SIZE		36U
#define NFSRDMA_HANDSHAKE_SIZE		(NFSRDMA_OFFER_SIZE + NFSRDMA_JOIN_SIZE)

/* A server's answer has more room. After the join it names its release, padded with zeroes. */
#define NFSRDMA_RELEASE_SIZE		12U
#define NFSRDMA_ANSWER_SIZE		(NFSRDMA_HANDSHAKE_SIZE + NFSRDMA_RELEASE_SIZE)

/* If both ends have set NFSRDMA_EXTENSION_TIMING, a Reply may end with a trailer: see timing.c. */
#define NFSRDMA_TIMING_SIZE		9U
#define NFSRDMA_TIMING_TAG		0x74

/* Membership Calls use this RPC program, from the range that RFC 5531 leaves to local use. */
#define NFSRDMA_MEMBERSHIP_PROGRAM		0x20020049
#define NFSRDMA_MEMBERSHIP_VERSION		1

/*
 * When our server rejects a connection, the private data is this word, followed by the number of
 * the reason.
 */
#define NFSRDMA_REFUSAL_MAGIC		0x6e667372
#define NFSRDMA_REFUSAL_SIZE		8U

#endif /* NFSRDMA_WIRE_H */
