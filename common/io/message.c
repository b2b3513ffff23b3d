// SPDX-License-Identifier: GPL-2.0
/* Composes a Send in a buffer of the connection's. */
#include "io.h"

static int create_message(struct nfsrdma_conn *conn, void *object)
{
	return nfsrdma_buffer_create(conn, object, conn->params.offer.send_size, DMA_TO_DEVICE);
}

const struct nfsrdma_pool_type nfsrdma_message_type = {
	.size = sizeof(struct nfsrdma_message),
	.reserve = 2,
	.create = create_message,
	.destroy = nfsrdma_buffer_destroy,
};

static void message_done(struct nfsrdma_conn *conn, struct nfsrdma_wr_chain *chain, bool ok)
{
	struct nfsrdma_message *message = container_of(chain, struct nfsrdma_message, chain);

	if (message->buffer.at_device)
		nfsrdma_dma_to_cpu(conn->io, &message->buffer, 0);
	if (conn->quirks & NFSRDMA_QUIRK_COMPLETES_WHEN_QUEUED &&
	    nfsrdma_buffer_is_shared(&message->buffer))
		nfsrdma_buffer_destroy(conn, &message->buffer);
	else if (nfsrdma_bounce_buffers_scarce(conn->io))
		nfsrdma_buffer_unmap(conn, &message->buffer);
	nfsrdma_message_put(conn, message);
}

static struct nfsrdma_message *get_message(struct nfsrdma_conn *conn)
{
	struct nfsrdma_message *message = nfsrdma_pool_get(&conn->io->messages);

	if (message && (message->buffer.data || !create_message(conn, message)))
		return message;
	if (message)
		nfsrdma_message_put(conn, message);

	/* Unsignaled Sends keep their buffers until a completion comes, so ask for one. */
	nfsrdma_sq_keepalive(conn);
	return NULL;
}

/**
 * nfsrdma_message_begin - start a Send with a transport header
 * @conn: the connection
 * @header: encoded at once, but for its credits, which are set as the Send is posted
 *
 * Context: Process. The caller has entered the connection. May sleep.
 * Return: the message, which the caller maps and sends, or puts; or -ENOMEM or -EMSGSIZE.
 */
struct nfsrdma_message *nfsrdma_message_begin(struct nfsrdma_conn *conn,
					      const struct nfsrdma_header *header)
{
	struct nfsrdma_message *message = get_message(conn);

	if (!message)
		return ERR_PTR(-ENOMEM);

	message->sge = (struct ib_sge){
		.length = nfsrdma_header_encode(header, message->buffer.data,
						conn->params.send_inline),
		.lkey = conn->io->pd->local_dma_lkey,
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
	message->chain = (struct nfsrdma_wr_chain){
		.first = &message->wr,
		.count = 1,
		/* A new buffer means an empty pool, and a completion returns the older ones. */
		.signaled = !message->used_before || nfsrdma_bounce_buffers_scarce(conn->io),
		.done = message_done,
	};
	message->used_before = true;
	trace_nfsrdma_send(conn, header);
	return message;
}
EXPORT_SYMBOL_GPL(nfsrdma_message_begin);

/**
 * nfsrdma_message_append - copy RPC bytes into a Send
 * @conn: the connection
 * @message: not yet sent. After an error the caller still owns it.
 * @source: not needed afterwards
 * @offset: into @source
 * @length: in bytes
 *
 * Context: Process. The caller has entered the connection.
 * Return: 0, or -EMSGSIZE if that exceeds the inline threshold.
 */
int nfsrdma_message_append(struct nfsrdma_conn *conn, struct nfsrdma_message *message,
			   const struct xdr_buf *source, u32 offset, u32 length)
{
	if (!length)
		return 0;
	if (length > conn->params.send_inline - message->sge.length ||
	    read_bytes_from_xdr_buf(source, offset, message->buffer.data + message->sge.length,
				    length))
		return -EMSGSIZE;
	message->sge.length += length;
	return 0;
}
EXPORT_SYMBOL_GPL(nfsrdma_message_append);

/**
 * nfsrdma_message_map - let the device reach a message, which it usually can already
 * @conn: the connection
 * @message: not yet sent. The caller keeps it.
 *
 * Context: Process. The caller has entered the connection.
 * Return: 0, or -ENOBUFS if there is no room now: see nfsrdma_retry_later().
 */
int nfsrdma_message_map(struct nfsrdma_conn *conn, struct nfsrdma_message *message)
{
	int error = nfsrdma_buffer_map(conn, &message->buffer);

	message->sge.addr = message->buffer.dma;
	return error;
}
EXPORT_SYMBOL_GPL(nfsrdma_message_map);

/**
 * nfsrdma_message_inline - compose and map a whole RDMA_MSG without chunks
 * @conn: the connection
 * @scratch: left holding the header
 * @xid: of the RPC
 * @source: the RPC message, which is copied
 *
 * Context: Process. The caller has entered the connection. May sleep.
 * Return: as nfsrdma_message_begin(), or -ENOBUFS.
 */
struct nfsrdma_message *nfsrdma_message_inline(struct nfsrdma_conn *conn,
					       struct nfsrdma_header *scratch, __be32 xid,
					       const struct xdr_buf *source)
{
	struct nfsrdma_message *message;
	int error;

	nfsrdma_header_init(scratch, be32_to_cpu(xid), NFSRDMA_MSG);
	message = nfsrdma_message_begin(conn, scratch);
	if (IS_ERR(message))
		return message;
	error = nfsrdma_message_append(conn, message, source, 0, source->len) ?:
		nfsrdma_message_map(conn, message);
	if (!error)
		return message;
	nfsrdma_message_put(conn, message);
	return ERR_PTR(error);
}
EXPORT_SYMBOL_GPL(nfsrdma_message_inline);

/**
 * nfsrdma_message_put - give back a message that is not sent after all
 * @conn: the connection
 * @message: the connection owns it again
 *
 * Context: Process. The caller has entered the connection.
 */
void nfsrdma_message_put(struct nfsrdma_conn *conn, struct nfsrdma_message *message)
{
	nfsrdma_pool_put(&conn->io->messages, message);
}
EXPORT_SYMBOL_GPL(nfsrdma_message_put);
