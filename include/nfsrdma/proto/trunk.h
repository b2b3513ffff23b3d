/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A trunk: the connections of one client transport to one of our servers, which nfsd sees as
 * one. A connection joins it in its handshake, and a membership Call says which ones still belong.
 * docs/reference/protocol.md gives both formats.
 */
#ifndef NFSRDMA_TRUNK_H
#define NFSRDMA_TRUNK_H

#include <nfsrdma/proto/header.h>

/* An IPv6 address, or an IPv4 address mapped to one. */
struct nfsrdma_ip {
	u8 bytes[16];
};

/*
 * A trunk's id and secret. The server chooses both at random, and tells them only to the client
 * that creates the trunk.
 */
struct nfsrdma_trunk_key {
	u64 id;
	u8 secret[16];
};

enum nfsrdma_join_type {
	NFSRDMA_JOIN_NONE,		/* The peer knows nothing of trunks, or wants none. */
	NFSRDMA_JOIN_CREATE,		/* A client asks for a new trunk. */
	NFSRDMA_JOIN_REQUEST,		/* A client asks to join a trunk, and proves its secret. */
	/* A client asks to join a trunk, or for a new one if that is gone. */
	NFSRDMA_JOIN_REQUEST_OR_CREATE,
	NFSRDMA_JOIN_CREATED,		/* The server has created a trunk, and gives its key. */
	/* The server admits a join, and proves the secret in return. */
	NFSRDMA_JOIN_ADMITTED,
	NFSRDMA_JOIN_TYPE_COUNT
};

/* What an end says of trunks in the handshake. */
struct nfsrdma_join {
	enum nfsrdma_join_type type;
	u32 serial;			/* The client numbers its connections from 1. */
	struct nfsrdma_trunk_key key;	/* The secret travels only in NFSRDMA_JOIN_CREATED. */
	/* A request to join has a proof, and so does its admission. */
	u64 proof;
	/* With NFSRDMA_JOIN_CREATED, the server says that it keeps Replies for resent Calls. */
	bool keeps_replies;
};

/* What a proof is computed over: a join's fields before the proof, and both addresses. */
#define NFSRDMA_TRANSCRIPT_SIZE		(20 + 2 * sizeof(struct nfsrdma_ip))

/*
 * The serials with which no connection can join a trunk any more. Any that is 64 or more behind
 * @newest counts as seen too.
 */
struct nfsrdma_replay_window {
	u32 newest;
	u64 seen;			/* Bit n is set if the serial @newest - n has been seen. */
};

/* Connections of a trunk, by serial. */
struct nfsrdma_members {
	u32 count;
	u32 serials[NFSRDMA_MAX_MEMBERS];
};

/*
 * A membership Call says that, of the serials up to @newest, the client has given up all but
 * @members.
 */
struct nfsrdma_membership {
	u32 newest;
	struct nfsrdma_members members;
	/* This many of the client's paths are down. A client of release 0.2.0 does not say. */
	u32 paths_down;
};

/* The Reply to a membership Call. */
struct nfsrdma_membership_result {
	struct nfsrdma_members lost;	/* The Call listed these, but the server has ended them. */
	u32 address_count;
	/*
	 * These are the server's other rails: first those that it offers, and then those that it
	 * withdraws.
	 */
	struct nfsrdma_ip addresses[NFSRDMA_MAX_PATHS];

	/* A server of release 0.2.0 sends none of the members below, which then stay zero. */
	/* This many earlier Calls of the connection will still get a Reply. */
	u32 held_calls;
	u32 flags;
	/* The mounted address's port has this many Mbit/s, or zero if unknown. */
	u32 mounted_speed;
	u32 speeds[NFSRDMA_MAX_PATHS];	/* These are the port speeds of the offered addresses. */
	u32 withdrawn_count;
};

/*
 * The server has other rails, and will offer them once an export has admitted a Call of the trunk.
 */
#define NFSRDMA_RAILS_WITHHELD		1U
/* The server's operator wants the rail of the mounted address drained. */
#define NFSRDMA_MOUNTED_RAIL_WITHDRAWN	2U

/*
 * This is room for the RPC message of a membership Call or of its Reply. Both fit the smallest
 * inline threshold.
 */
#define NFSRDMA_MEMBERSHIP_SIZE	(NFSRDMA_MIN_CALL + sizeof(struct nfsrdma_membership_result))

/* private_data.c */
void nfsrdma_join_encode(const struct nfsrdma_join *join, u8 data[NFSRDMA_JOIN_SIZE]);
void nfsrdma_join_decode(struct nfsrdma_join *join, const void *data, u32 length);
void nfsrdma_join_transcript(const struct nfsrdma_join *join, const struct nfsrdma_ip *client,
			     const struct nfsrdma_ip *server, u8 text[NFSRDMA_TRANSCRIPT_SIZE]);

/* membership.c */
u32 nfsrdma_membership_encode(const struct nfsrdma_membership *membership, u32 xid, __be32 *words);
bool nfsrdma_membership_decode(struct nfsrdma_membership *membership,
			       const struct nfsrdma_body *body);
u32 nfsrdma_membership_result_encode(const struct nfsrdma_membership_result *result, u32 xid,
				     __be32 *words);
bool nfsrdma_membership_result_decode(struct nfsrdma_membership_result *result,
				      const struct nfsrdma_body *body);

/* replay_window.c */
bool nfsrdma_replay_window_accept(struct nfsrdma_replay_window *window, u32 serial);
void nfsrdma_replay_window_retire(struct nfsrdma_replay_window *window,
				  const struct nfsrdma_membership *membership);

static inline bool nfsrdma_replay_window_has_seen(const struct nfsrdma_replay_window *window,
						  u32 serial)
{
	u32 age = window->newest - serial;

	return serial <= window->newest && (age >= 64 || window->seen >> age & 1);
}

static inline bool nfsrdma_is_member(const struct nfsrdma_members *members, u32 serial)
{
	for (u32 i = 0; i < members->count; i++)
		if (members->serials[i] == serial)
			return true;
	return false;
}

/* Whether an RPC Call of at least NFSRDMA_MIN_CALL bytes is for the transport, and not for nfsd. */
static inline bool nfsrdma_is_membership(const __be32 *words)
{
	return words[NFSRDMA_RPC_PROGRAM] == cpu_to_be32(NFSRDMA_MEMBERSHIP_PROGRAM);
}

#endif /* NFSRDMA_TRUNK_H */
