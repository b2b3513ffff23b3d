/* SPDX-License-Identifier: GPL-2.0 */
/* The data path of a connection: its two queues, its credits and its memory. */
#ifndef NFSRDMA_IO_H
#define NFSRDMA_IO_H

#include <nfsrdma/proto/credits.h>
#include <nfsrdma/sgl.h>
#include <nfsrdma/message.h>

#include "device/device.h"
#include "diag/diag.h"
#include "poll.h"
#include "round_trip.h"
#include "workqueues.h"

struct nfsrdma_send_queue {
	struct nfsrdma_slot *slots;	/* This ring mirrors the device's send queue. */
	u32 oldest;
	u32 used;
	u64 retired;			/* This many slots have been freed in all. */
	u32 unsignaled;	/* This many of the newest requests ask for no completion. */
	u32 signaled;			/* This many completions are still to come. */
	struct list_head parked;	/* These chains wait for free slots. */
	unsigned long waiting_since;	/* The wait for the next completion began at this jiffy. */
	unsigned long acked;		/* The latest completion came at this jiffy. */
	u32 transfers;			/* This many posted chains end a transfer of chunk data. */

	struct nfsrdma_wr_chain keepalive;
	struct ib_rdma_wr keepalive_wr;
	bool keepalive_busy;
	struct nfsrdma_round_trip round_trip;

	struct ib_cqe drain;
	bool draining;
};

/* The state of mr_pool.c, which makes MRs ahead of demand and frees unused ones. */
struct nfsrdma_mr_refill {
	struct work_struct work;
	unsigned long trimmed;
	/* This many work requests had been posted when unused MRs were last freed. */
	u64 posted_by_then;
};

/*
 * The state of shortage.c, which waits for the device to have room. io->lock guards all but the
 * work.
 */
struct nfsrdma_shortage {
	struct delayed_work work;
	unsigned long began, latest;
	/* The connection had made this many Sends at the latest retry. */
	s64 sends;
};

/* The state of swiotlb.c, which shares a bounce pool among connections. */
struct nfsrdma_swiotlb {
	atomic_t sgls;
	bool refused;			/* The latest attempt to map a scatterlist was refused. */
	struct list_head place;
	unsigned long asked;
};

/*
 * What a batch of completions has brought, and the credits or the SRQ do not show yet. Only the
 * completion handler uses it: see recv.c.
 */
struct nfsrdma_arrivals {
	u32 receives;
	u32 replies;
	u32 grant;		/* The latest of those Replies granted this much, or it is zero. */
};

/* What a connection's Calls need of its SRQ. io->lock guards it. */
struct nfsrdma_srq_demand {
	u32 peak;		/* The connection has held this many Calls since the last tick. */
	u32 receives;		/* The SRQ posts this many Receives for it. */
};

struct nfsrdma_io {
	struct nfsrdma_conn *conn;

	/* conn/ sets this block, as it makes and destroys the verbs objects. */
	struct ib_device *ib;
	struct nfsrdma_dma_limits dma;
	/* Each connection has its own, so that no other peer can use its rkeys. */
	struct ib_pd *pd;
	struct ib_qp *qp;
	/* This is a reference, or NULL if the connection has Receives of its own. */
	struct nfsrdma_srq *srq;
	/*
	 * A server keeps its CM id here until the client's first message has come, which then tells
	 * the CM that the connection is established.
	 */
	struct rdma_cm_id *passive_id;
	/* Fails the connection, from any context. It is the only call up to conn/. */
	void (*error)(struct nfsrdma_conn *conn, struct nfsrdma_cause cause);
	struct nfsrdma_poller poller;

	/*
	 * This lock guards posting, the send queue, the credits and the buffers. Only process
	 * context takes it.
	 */
	spinlock_t lock;
	struct nfsrdma_credits credits;
	struct nfsrdma_arrivals arrivals;
	struct nfsrdma_srq_demand demand;
	u32 refusals;			/* This many RDMA_ERROR messages wait for the send queue. */
	struct nfsrdma_send_queue sq;
	/* It lists the connection's buffers that are mapped for DMA. */
	struct list_head buffers;
	u32 recv_buffers;		/* This many of those buffers are for Receives. */

	struct list_head pools;
	struct nfsrdma_pool recvs, sendbufs, sgls, mrs;
	struct nfsrdma_mr_refill mr_refill;
	struct nfsrdma_shortage shortage;
	struct nfsrdma_swiotlb swiotlb;

	wait_queue_head_t flushed;
	/* The failed queue pair has reported that it takes no more of the SRQ's Receives. */
	bool last_wqe;
	bool overflowed;		/* The CQ has overflowed, and so has lost completions. */
	/* The queue pair may have kept up to this many of the SRQ's Receives. */
	u32 lost_receives;
	/* A message has come since the last keepalive tick. No lock guards this. */
	bool heard;
	atomic_t mappings;		/* Only the debug build counts the DMA mappings. */
	struct ratelimit_state fault_limit;
	/* This many bad messages have come in the last few seconds. */
	atomic_t recent_faults;
};

static inline void nfsrdma_io_fail(struct nfsrdma_conn *conn, enum nfsrdma_reason reason)
{
	conn->io->error(conn, (struct nfsrdma_cause){ .reason = reason });
}

/*
 * Returns an RDMA Write of no bytes, which needs no valid rkey. Key 0 means local memory to some
 * iWARP adapters, so this uses the key and address that cxgb4 uses for its own empty Writes. cxgb4
 * and irdma also read the SGE, so there must be one.
 */
static inline struct ib_rdma_wr nfsrdma_empty_write(void)
{
	static struct ib_sge none;

	return (struct ib_rdma_wr){
		.wr.opcode = IB_WR_RDMA_WRITE,
		.wr.sg_list = &none,
		.rkey = 1,
		.remote_addr = 1,
	};
}

/* io.c */
void nfsrdma_io_init(struct nfsrdma_conn *conn);
int nfsrdma_io_start(struct nfsrdma_conn *conn);
void nfsrdma_io_drain(struct nfsrdma_conn *conn);
void nfsrdma_io_release(struct nfsrdma_conn *conn);

/* recv.c */
void nfsrdma_recv_prepare(struct nfsrdma_recv *recv, const struct ib_pd *pd);
const struct ib_recv_wr *nfsrdma_recv_chain(struct nfsrdma_conn *conn, struct list_head *recvs,
					    u32 count);
u32 nfsrdma_recv_unchain(struct nfsrdma_conn *conn, struct list_head *recvs,
			 const struct ib_recv_wr *refused);
bool nfsrdma_recv_refill(struct nfsrdma_conn *conn);
void nfsrdma_arrivals_apply(struct nfsrdma_io *io);
void nfsrdma_arrivals_flush(struct nfsrdma_io *io);

/* srq.c */
struct ib_srq *nfsrdma_srq_join(struct nfsrdma_conn *conn);
void nfsrdma_srq_refill(struct nfsrdma_conn *conn);
void nfsrdma_srq_consumed(struct nfsrdma_srq *srq, u32 count);
void nfsrdma_srq_note_call(struct nfsrdma_conn *conn);
u32 nfsrdma_srq_posted(const struct nfsrdma_srq *srq);
void nfsrdma_srq_put(struct nfsrdma_conn *conn, struct nfsrdma_recv *recv);
void nfsrdma_srq_tick(struct nfsrdma_conn *conn, unsigned long period);
void nfsrdma_srq_leave(struct nfsrdma_conn *conn, u32 lost);
void nfsrdma_srq_forget(struct nfsrdma_conn *conn);

/* send.c */
int nfsrdma_sq_create(struct nfsrdma_conn *conn);
bool nfsrdma_submit_and_unlock(struct nfsrdma_conn *conn, struct list_head *chains)
	__releases(&conn->io->lock);
void nfsrdma_sq_keepalive(struct nfsrdma_conn *conn);
bool nfsrdma_sq_drain(struct nfsrdma_conn *conn);
void nfsrdma_sq_destroy(struct nfsrdma_conn *conn);

/* mr_pool.c */
void nfsrdma_mrs_init(struct nfsrdma_conn *conn);
struct nfsrdma_mr *nfsrdma_mr_get(struct nfsrdma_conn *conn);
void nfsrdma_mrs_put(struct nfsrdma_conn *conn, struct list_head *mrs);
void nfsrdma_mrs_tick(struct nfsrdma_conn *conn);

/* shortage.c */
void nfsrdma_shortage_init(struct nfsrdma_conn *conn);

/* errors.c */
void nfsrdma_failed_completion(struct nfsrdma_conn *conn, const struct ib_wc *wc, bool receive);
void nfsrdma_failed_post(struct nfsrdma_conn *conn, int error);

/* buffer.c */
extern struct kmem_cache *nfsrdma_buffer_cache;
void *nfsrdma_buffer_alloc(struct nfsrdma_conn *conn, u32 size);
void nfsrdma_buffer_free(struct nfsrdma_conn *conn, struct nfsrdma_buffer *buffer);
int nfsrdma_buffer_create(struct nfsrdma_conn *conn, struct nfsrdma_buffer *buffer, u32 size,
			  enum dma_data_direction direction);
int nfsrdma_buffer_map(struct nfsrdma_conn *conn, struct nfsrdma_buffer *buffer);
void nfsrdma_buffer_unmap(struct nfsrdma_conn *conn, struct nfsrdma_buffer *buffer);
void nfsrdma_buffer_destroy(struct nfsrdma_conn *conn, void *object);
bool nfsrdma_buffer_is_shared(const struct nfsrdma_buffer *buffer);
void nfsrdma_buffers_release(struct nfsrdma_conn *conn);

/* dma.c */
int nfsrdma_dma_map_one(struct ib_device *ib, struct nfsrdma_buffer *buffer);
void nfsrdma_dma_unmap_one(struct ib_device *ib, struct nfsrdma_buffer *buffer);
int nfsrdma_dma_map_buffer(struct nfsrdma_io *io, struct nfsrdma_buffer *buffer);
void nfsrdma_dma_unmap_buffer(struct nfsrdma_io *io, struct nfsrdma_buffer *buffer);
void nfsrdma_dma_to_device(struct nfsrdma_io *io, struct nfsrdma_buffer *buffer, u32 length);
void nfsrdma_dma_to_cpu(struct nfsrdma_io *io, struct nfsrdma_buffer *buffer, u32 length);

/* swiotlb.c */
void nfsrdma_swiotlb_count_buffer(struct nfsrdma_io *io, long bytes);
bool nfsrdma_swiotlb_buffers_scarce(const struct nfsrdma_io *io);
void nfsrdma_swiotlb_count_sgl(struct nfsrdma_io *io, long bytes);
bool nfsrdma_swiotlb_admits(struct nfsrdma_io *io, u32 bytes);
bool nfsrdma_swiotlb_wait(struct nfsrdma_io *io);
void nfsrdma_swiotlb_leave(struct nfsrdma_io *io);

/* pool.c */
int nfsrdma_pools_fill(struct nfsrdma_conn *conn);
void nfsrdma_pool_discard(struct nfsrdma_pool *pool, void *object);
bool nfsrdma_pool_has(const struct nfsrdma_pool *pool, unsigned int count);
bool nfsrdma_pool_grow(struct nfsrdma_pool *pool);
void nfsrdma_pool_trim(struct nfsrdma_pool *pool);
void nfsrdma_pools_trim(struct nfsrdma_conn *conn);
void nfsrdma_pools_close(struct nfsrdma_conn *conn);
void nfsrdma_pools_free(struct nfsrdma_conn *conn);

extern const struct nfsrdma_pool_type nfsrdma_recv_type, nfsrdma_sendbuf_type, nfsrdma_sgl_type;

#endif /* NFSRDMA_IO_H */
