/* SPDX-License-Identifier: GPL-2.0 */
/* The data path of a connection: its two queues, its credits and its memory. */
#ifndef NFSRDMA_IO_H
#define NFSRDMA_IO_H

#include <nfsrdma/credits.h>
#include <nfsrdma/map.h>
#include <nfsrdma/message.h>

#include "diag/diag.h"

struct nfsrdma_send_queue {
	struct nfsrdma_slot *slots;	/* a ring that mirrors the device's queue */
	u32 oldest;
	u32 used;
	u32 unsignaled;			/* at the young end */
	u32 signaled;			/* completions still to come */
	struct list_head parked;	/* chains that wait for slots */
	unsigned long waiting_since;	/* for the next of those completions */
	u32 transfers;			/* posted chains that end a transfer of chunk data */

	struct nfsrdma_wr_chain keepalive;
	struct ib_rdma_wr keepalive_wr;
	bool keepalive_busy;

	struct ib_cqe drain;
	bool draining;
};

struct nfsrdma_io {
	/* Set by conn/, which makes and destroys the verbs objects */
	struct ib_device *ib;
	struct ib_pd *pd;		/* its own, so that no other peer can use its rkeys */
	struct ib_qp *qp;
	struct rdma_cm_id *passive_id;	/* on the accepting side, until the peer has sent */
	/* Fails the connection, from any context. It is the only call up to conn/. */
	void (*error)(struct nfsrdma_conn *conn, struct nfsrdma_cause cause);

	spinlock_t lock;		/* process context; guards posting and the four below */
	struct nfsrdma_credits credits;
	u32 refusals;			/* RDMA_ERRORs that wait for the send queue */
	struct nfsrdma_send_queue sq;
	struct list_head buffers;	/* all that are mapped */

	struct list_head pools;
	struct nfsrdma_pool recvs, messages, maps, mrs;

	wait_queue_head_t flushed;
	bool heard;			/* a message came since the last keepalive tick; no lock */
	atomic_t mappings;		/* debug build only */
	struct ratelimit_state fault_limit;
};

static inline void nfsrdma_io_fail(struct nfsrdma_conn *conn, enum nfsrdma_reason reason)
{
	conn->io->error(conn, (struct nfsrdma_cause){ .reason = reason });
}

/* io.c */
void nfsrdma_io_init(struct nfsrdma_conn *conn);
int nfsrdma_io_start(struct nfsrdma_conn *conn);
void nfsrdma_io_drain(struct nfsrdma_conn *conn);
void nfsrdma_io_release(struct nfsrdma_conn *conn);

/* recv.c */
bool nfsrdma_recv_refill(struct nfsrdma_conn *conn);

/* send.c */
int nfsrdma_sq_create(struct nfsrdma_conn *conn);
void nfsrdma_sq_keepalive(struct nfsrdma_conn *conn);
void nfsrdma_sq_drain(struct nfsrdma_conn *conn);
void nfsrdma_sq_destroy(struct nfsrdma_conn *conn);

/* errors.c */
void nfsrdma_failed_completion(struct nfsrdma_conn *conn, const struct ib_wc *wc, bool receive);
void nfsrdma_failed_post(struct nfsrdma_conn *conn, int error);

/* buffer.c */
int nfsrdma_buffer_create(struct nfsrdma_conn *conn, struct nfsrdma_buffer *buffer, u32 size,
			  enum dma_data_direction direction);
void nfsrdma_buffer_destroy(struct nfsrdma_conn *conn, void *object);
bool nfsrdma_buffer_is_shared(const struct nfsrdma_buffer *buffer);
void nfsrdma_buffers_release(struct nfsrdma_conn *conn);

/* dma.c */
int nfsrdma_dma_map_buffer(struct nfsrdma_io *io, struct nfsrdma_buffer *buffer);
void nfsrdma_dma_unmap_buffer(struct nfsrdma_io *io, struct nfsrdma_buffer *buffer);
void nfsrdma_dma_to_device(struct nfsrdma_io *io, struct nfsrdma_buffer *buffer, u32 length);
void nfsrdma_dma_to_cpu(struct nfsrdma_io *io, struct nfsrdma_buffer *buffer, u32 length);

/* pool.c */
int nfsrdma_pools_fill(struct nfsrdma_conn *conn);
void nfsrdma_pools_shrink(struct nfsrdma_conn *conn, bool close);

extern const struct nfsrdma_pool_type nfsrdma_recv_type, nfsrdma_message_type;
extern const struct nfsrdma_pool_type nfsrdma_map_type, nfsrdma_mr_type;

#endif /* NFSRDMA_IO_H */
