/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Sends and Receives, and the credits that govern them.
 *
 * Their buffers belong to the connection and stay mapped. A Send never refers to an
 * RPC's own memory, so an RPC can end without waiting for its Send to complete.
 */
#ifndef NFSRDMA_MESSAGE_H
#define NFSRDMA_MESSAGE_H

#include <linux/sunrpc/xdr.h>

#include <nfsrdma/header.h>
#include <nfsrdma/send.h>

struct nfsrdma_buffer {
	struct list_head node;	/* in conn->buffers while it is mapped */
	void *data;
	u64 dma;
	u32 size;
	enum dma_data_direction direction;
	bool at_device;
};

struct nfsrdma_recv {
	struct list_head node;
	struct nfsrdma_buffer buffer;
	struct ib_cqe cqe;
	u32 length;
	bool invalidated;	/* the Send invalidated the key below */
	u32 key;
};

struct nfsrdma_message {
	struct list_head node;
	struct nfsrdma_buffer buffer;
	struct nfsrdma_work work;
	struct ib_send_wr wr;
	struct ib_sge sge;	/* its length is the message's so far */
	bool used_before;
};

/* recv.c */
enum nfsrdma_fault nfsrdma_recv_decode(struct nfsrdma_conn *conn, struct nfsrdma_recv *recv,
				       struct nfsrdma_header *header, struct nfsrdma_body *body);

/* May come long after teardown, as nfsd can keep a Call for as long as it likes. */
static inline void nfsrdma_recv_put(struct nfsrdma_conn *conn, struct nfsrdma_recv *recv)
{
	nfsrdma_pool_put(&conn->recvs, recv);
}

/* message.c */
struct nfsrdma_message *nfsrdma_message_begin(struct nfsrdma_conn *conn,
					      const struct nfsrdma_header *header);
int nfsrdma_message_append(struct nfsrdma_conn *conn, struct nfsrdma_message *message,
			   const struct xdr_buf *source, u32 offset, u32 length);

static inline void nfsrdma_message_invalidates(struct nfsrdma_message *message, u32 key)
{
	message->wr.opcode = IB_WR_SEND_WITH_INV;
	message->wr.ex.invalidate_rkey = key;
}

/* For a message that is not sent after all. */
static inline void nfsrdma_message_put(struct nfsrdma_conn *conn, struct nfsrdma_message *message)
{
	nfsrdma_pool_put(&conn->messages, message);
}

/* flow.c, as a requester */
int nfsrdma_begin_call(struct nfsrdma_conn *conn);
void nfsrdma_cancel_call(struct nfsrdma_conn *conn);
void nfsrdma_send_call(struct nfsrdma_conn *conn, struct nfsrdma_message *message,
		       struct list_head *works, bool *posted);
void nfsrdma_take_reply(struct nfsrdma_conn *conn, const struct nfsrdma_header *header);

/* flow.c, as a responder */
bool nfsrdma_take_call(struct nfsrdma_conn *conn, const struct nfsrdma_header *header);
void nfsrdma_drop_call(struct nfsrdma_conn *conn);
void nfsrdma_send_reply(struct nfsrdma_conn *conn, struct nfsrdma_message *message,
			struct list_head *works);
void nfsrdma_refuse_call(struct nfsrdma_conn *conn, struct nfsrdma_header *header,
			 enum nfsrdma_fault fault);

#endif /* NFSRDMA_MESSAGE_H */
