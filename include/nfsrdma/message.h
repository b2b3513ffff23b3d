/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Sends and Receives, and the credits that govern them.
 *
 * Their buffers belong to the connection, and stay mapped unless a bounce pool runs short. A Send
 * never refers to an RPC's own memory, so an RPC can end without waiting for its Send to complete.
 */
#ifndef NFSRDMA_MESSAGE_H
#define NFSRDMA_MESSAGE_H

#include <linux/llist.h>
#include <linux/sunrpc/xdr.h>

#include <nfsrdma/proto/header.h>
#include <nfsrdma/pool.h>
#include <nfsrdma/send.h>

/*
 * A DMA buffer. It is the first member of nfsrdma_recv and nfsrdma_sendbuf, so their pools can cast
 * between the two.
 */
struct nfsrdma_buffer {
	struct list_head pool_node;
	/* While the buffer is mapped, it is in the list of its connection or SRQ. */
	struct list_head node;
	void *data;
	u64 dma;
	u32 size;
	enum dma_data_direction direction;
	bool at_device;
};

struct nfsrdma_recv {
	struct nfsrdma_buffer buffer;
	struct llist_node returned;	/* It is on its way back to an SRQ. */
	struct ib_cqe cqe;
	struct ib_recv_wr wr;
	struct ib_sge sge;
	u32 length;
	bool invalidated;	/* The peer's Send has invalidated @rkey. */
	u32 rkey;
};

struct nfsrdma_sendbuf {
	struct nfsrdma_buffer buffer;
	struct nfsrdma_wr_chain chain;
	struct ib_send_wr wr;
	struct ib_sge sge;	/* Its length is that of the message composed so far. */
	bool used_before;
};

/* recv.c */
enum nfsrdma_fault nfsrdma_recv_decode(struct nfsrdma_conn *conn, struct nfsrdma_recv *recv,
				       struct nfsrdma_header *header, struct nfsrdma_body *body);
void nfsrdma_recv_put(struct nfsrdma_conn *conn, struct nfsrdma_recv *recv);
void nfsrdma_log_fault(struct nfsrdma_conn *conn, u32 xid, enum nfsrdma_fault fault);

/* sendbuf.c */
struct nfsrdma_sendbuf *nfsrdma_sendbuf_begin(struct nfsrdma_conn *conn,
					      const struct nfsrdma_header *header);
int nfsrdma_sendbuf_append(struct nfsrdma_conn *conn, struct nfsrdma_sendbuf *sendbuf,
			   const struct xdr_buf *source, u32 offset, u32 length);
void nfsrdma_sendbuf_add_timing(struct nfsrdma_conn *conn, struct nfsrdma_sendbuf *sendbuf,
				const struct nfsrdma_timing *timing);
int nfsrdma_sendbuf_map(struct nfsrdma_conn *conn, struct nfsrdma_sendbuf *sendbuf);
struct nfsrdma_sendbuf *nfsrdma_sendbuf_inline(struct nfsrdma_conn *conn,
					       struct nfsrdma_header *scratch, __be32 xid,
					       const struct xdr_buf *source);
void nfsrdma_sendbuf_put(struct nfsrdma_conn *conn, struct nfsrdma_sendbuf *sendbuf);

/* flow.c, as a requester */
int nfsrdma_begin_call(struct nfsrdma_conn *conn, bool spare_last);
void nfsrdma_cancel_call(struct nfsrdma_conn *conn);
void nfsrdma_send_call(struct nfsrdma_conn *conn, struct nfsrdma_sendbuf *sendbuf,
		       struct list_head *chains, bool *posted);
void nfsrdma_note_reply(struct nfsrdma_conn *conn, const struct nfsrdma_header *header);
void nfsrdma_take_reply(struct nfsrdma_conn *conn, const struct nfsrdma_header *header);

/* flow.c, as a responder */
bool nfsrdma_take_call(struct nfsrdma_conn *conn, const struct nfsrdma_header *header);
u32 nfsrdma_calls_held(struct nfsrdma_conn *conn);
void nfsrdma_drop_call(struct nfsrdma_conn *conn);
bool nfsrdma_send_reply(struct nfsrdma_conn *conn, struct nfsrdma_sendbuf *sendbuf,
			struct list_head *chains);
void nfsrdma_refuse_call(struct nfsrdma_conn *conn, struct nfsrdma_header *header,
			 enum nfsrdma_fault fault);

#endif /* NFSRDMA_MESSAGE_H */
