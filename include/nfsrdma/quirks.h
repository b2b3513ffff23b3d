/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Where a driver departs from the verbs, or from what an adapter does. The table in
 * common/device/quirks.c says which driver has which. Each workaround tests its own bit in
 * conn->quirks, so no other device pays for it. Nothing else asks which driver it runs on.
 */
#ifndef NFSRDMA_QUIRKS_H
#define NFSRDMA_QUIRKS_H

#include <linux/bits.h>

enum nfsrdma_quirk {
	/*
	 * The device is software. Its packets wait in the host's own transmit queue, and it may
	 * retry for ever.
	 */
	NFSRDMA_QUIRK_SOFTWARE			= BIT(0),
	/*
	 * The device has no congestion control. Queue pairs that share a slow link repeat their
	 * windows until nothing gets through.
	 */
	NFSRDMA_QUIRK_NO_CONGESTION_CONTROL	= BIT(1),
	/*
	 * When the device retries a lost request, it runs the REG_MRs behind that one again, which
	 * fails the queue pair.
	 */
	NFSRDMA_QUIRK_RETRY_REPEATS_REG_MR	= BIT(2),
	/* An RDMA Read whose response comes out of sequence completes as a success, half done. */
	NFSRDMA_QUIRK_PARTIAL_READ_SUCCEEDS	= BIT(3),
	/*
	 * Packets in transit refer to their queue pair. Destroying it waits a while for them, and
	 * then frees it anyway.
	 */
	NFSRDMA_QUIRK_PACKETS_HOLD_QP		= BIT(4),
	/* If a CM message cannot be sent, QP1 fails for good, and so does every later handshake. */
	NFSRDMA_QUIRK_SEND_ERROR_FAILS_QP1	= BIT(5),
	/* A Send that overflows our Receive shows as IB_WC_LOC_QP_OP_ERR. */
	NFSRDMA_QUIRK_OVERFLOW_IS_OP_ERROR	= BIT(6),
	/*
	 * The device takes its source port from the host's TCP, which the connection manager does
	 * not consult.
	 */
	NFSRDMA_QUIRK_SHARES_TCP_PORTS		= BIT(7),
	/* The peer's close shows as -ENOTCONN from a post, or as IB_WC_LOC_QP_OP_ERR. */
	NFSRDMA_QUIRK_CLOSE_IS_ERROR		= BIT(8),
	/*
	 * A work request completes once TCP has queued it, and not when it is acknowledged. TCP may
	 * then still hold its pages.
	 */
	NFSRDMA_QUIRK_COMPLETES_WHEN_QUEUED	= BIT(9),
	/*
	 * The device has no LOCAL_INV, so only ib_dereg_mr() ends an rkey that the peer left valid.
	 */
	NFSRDMA_QUIRK_NO_LOCAL_INV		= BIT(10),
	/* A LOCAL_INV does not stop a transfer that has begun, but ib_dereg_mr() does. */
	NFSRDMA_QUIRK_INV_SPARES_TRANSFER	= BIT(11),
	/*
	 * The driver finds an MR's first byte from its iova, so the iova must stay a DMA address.
	 */
	NFSRDMA_QUIRK_IOVA_IS_DMA_ADDRESS	= BIT(12),
	/* The driver rounds ORD up to a power of two, which may be more than the peer's IRD. */
	NFSRDMA_QUIRK_ROUNDS_ORD_UP		= BIT(13),
	/*
	 * The device repeats an unanswered connect for minutes, and the queue pair cannot be
	 * destroyed before it gives up.
	 */
	NFSRDMA_QUIRK_CONNECT_LINGERS		= BIT(14),
	/*
	 * A queue pair that fails may keep one of the SRQ's Receives, or never report that it has
	 * kept none.
	 */
	NFSRDMA_QUIRK_SRQ_LOSES_RECEIVES	= BIT(15),
	/*
	 * The driver checks an SRQ's Receive against the protection domain of the queue pair, and
	 * not that of the SRQ.
	 */
	NFSRDMA_QUIRK_SRQ_NEEDS_SAME_PD		= BIT(16),
};

#endif /* NFSRDMA_QUIRKS_H */
