// SPDX-License-Identifier: GPL-2.0
/* Composes a Send in a buffer of the connection's. */
#include "core.h"
#include "trace.h"

static int create_message(struct nfsrdma_conn *conn, void *object)
{
	struct nfsrdma_message *message = object;

	return nfsrdma_buffer_create(conn, &message->buffer, conn->terms.offer.send_size,
				     DMA_TO_DEVICE);
}

static void destroy_message(struct nfsrdma_conn *conn, void *object)
{
	struct nfsrdma_message *message = object;

	nfsrdma_buffer_destroy(conn, &message->buffer);
}

const struct nfsrdma_pool_type nfsrdma_message_type = {
	.size = sizeof(struct nfsrdma_message),
	.reserve = 2,
	.create = create_message,
	.destroy = destroy_message,
};

static void message_done(struct nfsrdma_conn *conn, struct nfsrdma_work *work, bool ok)
{
	struct nfsrdma_message *message = container_of(work, struct nfsrdma_message, work);

	if (message->buffer.at_device)
		nfsrdma_dma_to_cpu(conn, &message->buffer, 0);
	if (conn->limits.iwarp && nfsrdma_buffer_is_shared(&message->buffer))
		nfsrdma_buffer_destroy(conn, &message->buffer);
	nfsrdma_message_put(conn, message);
}

static struct nfsrdma_message *get_message(struct nfsrdma_conn *conn)
{
	struct nfsrdma_message *message = nfsrdma_pool_get(&conn->messages);

	if (message && (message->buffer.data || !create_message(conn, message)))
		return message;
	if (message)
		nfsrdma_message_put(conn, message);

	/* Short of memory, ask for the buffers of the Sends that are over. */
	nfsrdma_probe(conn);
	return NULL;
}

/* Starts a message with @header, less its credits. Returns -ENOMEM or -EMSGSIZE if it cannot. */
struct nfsrdma_message *nfsrdma_message_begin(struct nfsrdma_conn *conn,
					      const struct nfsrdma_header *header)
{
	struct nfsrdma_message *message = get_message(conn);

	if (!message)
		return ERR_PTR(-ENOMEM);

	message->sge = (struct ib_sge){
		.addr = message->buffer.dma,
		.length = nfsrdma_header_encode(header, message->buffer.data,
						conn->terms.send_inline),
		.lkey = conn->pd->local_dma_lkey,
	};
	if (!message->sge.length) {
		nfsrdma_message_put(conn, message);
		return ERR_PTR(-EMSGSIZE);
	}
	message->wr = (struct ib_send_wr){
		.opcode = IB_WR_SEND,
		.sg_list = &message->sge,
		.num_sge = 1,
	};
	message->work = (struct nfsrdma_work){
		.first = &message->wr,
		.count = 1,
		/* The pool was empty. Get buffers back, or a trickle of Sends would pile them up. */
		.urgent = !message->used_before,
		.done = message_done,
	};
	message->used_before = true;
	trace_nfsrdma_send(conn, header);
	return message;
}
EXPORT_SYMBOL_GPL(nfsrdma_message_begin);

/* Copies a range of @source in. Returns -EMSGSIZE if the peer could not receive that much. */
int nfsrdma_message_append(struct nfsrdma_conn *conn, struct nfsrdma_message *message,
			   const struct xdr_buf *source, u32 offset, u32 length)
{
	if (!length)
		return 0;
	if (length > conn->terms.send_inline - message->sge.length ||
	    read_bytes_from_xdr_buf(source, offset, message->buffer.data + message->sge.length,
				    length))
		return -EMSGSIZE;
	message->sge.length += length;
	return 0;
}
EXPORT_SYMBOL_GPL(nfsrdma_message_append);
