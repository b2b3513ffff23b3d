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
	u32 srq_depth;		/* It is zero if the device has no usable SRQ. */
	u32 send_sges;
	u32 read_sges;
	u32 recv_sges;
	u32 ird;
	u32 ord;
	/* An MR holds this many pages of PAGE_SIZE, or zero without fast registration. */
	u32 mr_pages;
	/*
	 * A Read into more DMA entries than this is faster through an MR. Zero means that it never
	 * is.
	 */
	u32 read_entries;
	bool sg_gaps;		/* The entries of one MR need not meet at page boundaries. */
	bool iwarp;
	bool software;		/* The driver has NFSRDMA_QUIRK_SOFTWARE. */
	bool srq_unsafe;	/* Using an SRQ may cost a connection, or leak Receives. */
	bool rounds_ord_up;	/* The driver has NFSRDMA_QUIRK_ROUNDS_ORD_UP. */
};

/* What an end says of itself in the handshake, from its own point of view. */
struct nfsrdma_offer {
	u32 ird;
	u32 ord;
	/* The rest travels as private data. */
	bool has_private_data;
	bool is_ours;		/* The peer runs nfsrdma. Only a decoded offer sets this. */
	/* The end knows the trailer in which a Reply has the server's times. */
	bool timing;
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
	struct nfsrdma_offer offer;	/* This end makes this offer. */

	u32 credits;
	u32 callback_credits;
	u32 spare;		/* This many Receives stay posted for the peer's next Calls. */
	u32 ird;
	u32 ord;
	u32 send_inline;
	/* Each Receive holds offer.recv_size bytes, which is at least this. */
	u32 recv_inline;
	/* A callback, or its Reply, is always inline, and at most this long. */
	u32 callback_size;
	bool remote_invalidation;

	u32 mr_pages;		/* One registration is sure to hold this many pages. */
	/* Each MR is allocated for this many pages, which is at least @mr_pages. */
	u32 mr_room;
	bool sg_gaps;
	/* A Read's sink is registered if it has more DMA entries than this. */
	u32 read_entries;
	u32 send_sges;
	u32 read_sges;

	u32 recv_depth;
	u32 srq_depth;		/* It is zero if the connection has Receives of its own. */
	u32 srq_buffer_size;	/* Each Receive of the SRQ holds this many bytes. */
	u32 send_depth;		/* One slot of the send queue is kept for draining it. */
	u32 cq_depth;
	u32 burst;
	u32 progress_bytes;	/* A transfer asks for a completion after this many bytes. */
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
void nfsrdma_release_decode(char release[NFSRDMA_RELEASE_SIZE + 1], const void *data, u32 length);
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
