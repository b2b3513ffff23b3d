/* SPDX-License-Identifier: GPL-2.0 */
/* The one definition of a connection's limits, and how the ends tell each other theirs. */
#ifndef NFSRDMA_NEGOTIATE_H
#define NFSRDMA_NEGOTIATE_H

#include <nfsrdma/proto/reason.h>
#include <nfsrdma/proto/tunables.h>
#include <nfsrdma/proto/wire.h>

enum nfsrdma_role {
	NFSRDMA_CLIENT,
	NFSRDMA_SERVER,
};

struct nfsrdma_device_limits {
	u32 queue_depth;
	u32 cq_depth;
	u32 srq_depth;		/* zero without shared receive queues */
	u32 send_sges;
	u32 read_sges;
	u32 recv_sges;
	u32 ird;
	u32 ord;
	u32 mr_pages;		/* of PAGE_SIZE; zero without fast registration */
	u32 read_entries;	/* with more, a Read is faster into an MR; zero if it never is */
	bool sg_gaps;		/* an MR's entries need not meet at page boundaries */
	bool iwarp;
	bool software;		/* NFSRDMA_QUIRK_SOFTWARE */
	bool srq_unsafe;	/* sharing Receives may cost a connection, or leak */
	bool rounds_ord_up;	/* NFSRDMA_QUIRK_ROUNDS_ORD_UP */
};

/* What an end says of itself in the handshake, from its own point of view. */
struct nfsrdma_offer {
	u32 ird;
	u32 ord;
	/* The rest travels as private data. */
	bool has_private_data;
	bool is_ours;		/* only a decoded offer says so */
	bool remote_invalidation;
	u32 send_size;
	u32 recv_size;
};

/* Which limit decided a value. */
enum nfsrdma_bound {
	NFSRDMA_BY_TUNABLE,
	NFSRDMA_BY_DEVICE,
	NFSRDMA_BY_PEER,
	NFSRDMA_BY_DESIGN,
};

/* The negotiated parameters of a connection. */
struct nfsrdma_params {
	struct nfsrdma_offer offer;	/* ours */

	u32 credits;
	u32 callback_credits;
	u32 spare;		/* Receives kept posted for the peer's next Calls */
	u32 ird;
	u32 ord;
	u32 send_inline;
	u32 recv_inline;	/* a Receive holds offer.recv_size, which is no less */
	u32 callback_size;	/* of an RPC Call or Reply, which is always inline */
	bool remote_invalidation;

	u32 mr_pages;		/* what a registration is sure to hold */
	u32 mr_room;		/* pages that an MR is made for, which is no less */
	bool sg_gaps;
	u32 read_entries;	/* a Read's sink is registered if it has more DMA entries */
	u32 send_sges;
	u32 read_sges;

	u32 recv_depth;
	u32 srq_depth;		/* of a shared receive queue, or zero for Receives of its own */
	u32 srq_buffer_size;	/* of each Receive there */
	u32 send_depth;		/* one slot of it is kept for draining */
	u32 cq_depth;
	u32 burst;
	u32 progress_bytes;	/* a transfer asks for a completion after this many */
	u32 signal_interval;

	struct {
		enum nfsrdma_bound credits, ird, ord, send_inline, recv_inline, mr_pages;
	} by;
};

/* negotiate.c */
enum nfsrdma_reason nfsrdma_negotiate(enum nfsrdma_role role,
				      const struct nfsrdma_tunables *tunables,
				      const struct nfsrdma_device_limits *device,
				      const struct nfsrdma_offer *peer,
				      struct nfsrdma_params *params);
void nfsrdma_shrink_limits(struct nfsrdma_device_limits *dev, const struct nfsrdma_params *failed);
const char *nfsrdma_bound_word(enum nfsrdma_bound bound);

/* private_data.c */
void nfsrdma_private_encode(const struct nfsrdma_offer *offer, u8 data[NFSRDMA_OFFER_SIZE]);
void nfsrdma_private_decode(struct nfsrdma_offer *offer, const void *data, u32 length);
void nfsrdma_refusal_encode(enum nfsrdma_reason reason, u8 data[NFSRDMA_REFUSAL_SIZE]);
enum nfsrdma_reason nfsrdma_refusal_decode(const void *data, u32 length);

/*
 * A device may share TCP's ports, while the connection manager picks one at random without
 * asking TCP. So NFSRDMA_PORT_TAKEN counts only after this many attempts in a row.
 */
#define NFSRDMA_PORT_PICKS	8

/* cm_status.c */
enum nfsrdma_reason nfsrdma_connect_reason(int error);
enum nfsrdma_reason nfsrdma_rejection_reason(bool iwarp, int status, const void *data, u32 length,
					     bool *from_server);
void nfsrdma_note_client_reads(struct nfsrdma_offer *client, bool iwarp, u32 initiator_depth,
			       u32 responder_resources);
void nfsrdma_note_server_reads(struct nfsrdma_offer *server, bool iwarp, u32 initiator_depth,
			       u32 responder_resources);

#endif /* NFSRDMA_NEGOTIATE_H */
