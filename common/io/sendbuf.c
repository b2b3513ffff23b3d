// SPDX-License-Identifier: GPL-2.0
/* Composes a Send in a buffer of the connection's. */
#include "io.h"

static int create_sendbuf(struct nfsrdma_conn *conn, void *object)
{
	return nfsrdma_buffer_create(conn, object, conn->params.offer.send_size, DMA_TO_DEVICE);
}

const struct nfsrdma_pool_type nfsrdma_sendbuf_type = {
	.size = sizeof(struct nfsrdma_sendbuf),
	.reserve = 2,
	.create = create_sendbuf,
	.destroy = nfsrdma_buffer_destroy,
};

static void sendbuf_done(struct nfsrdma_conn *conn, struct nfsrdma_wr_chain *chain, bool ok)
{
	struct nfsrdma_sendbuf *sendbuf = container_of(chain, struct nfsrdma_sendbuf, chain);

	if (sendbuf->buffer.at_device)
		nfsrdma_dma_to_cpu(conn->io, &sendbuf->buffer, 0);
	if (conn->quirks & NFSRDMA_QUIRK_COMPLETES_WHEN_QUEUED &&
	    nfsrdma_buffer_is_shared(&sendbuf->buffer))
		nfsrdma_buffer_destroy(conn, &sendbuf->buffer);
	else if (nfsrdma_swiotlb_buffers_scarce(conn->io))
		nfsrdma_buffer_unmap(conn, &sendbuf->buffer);
	nfsrdma_sendbuf_put(conn, sendbuf);
}

static struct nfsrdma_sendbuf *get_sendbuf(struct nfsrdma_conn *conn)
{
	struct nfsrdma_sendbuf *sendbuf = nfsrdma_pool_get(&conn->io->sendbufs);

	if (sendbuf && (sendbuf->buffer.data || !create_sendbuf(conn, sendbuf)))
		return sendbuf;
	if (sendbuf)
		nfsrdma_sendbuf_put(conn, sendbuf);

	/* Unsignaled Sends keep their buffers until a completion comes, so ask for one. */
	nfsrdma_sq_keepalive(conn);
	return NULL;
}

/**
 * nfsrdma_sendbuf_begin - start a Send with a transport header
 * @conn: the connection
 * @header: encoded at once, but for its credits, which are set as the Send is posted
 *
 * Context: Process. The caller has entered the connection. May sleep.
 * Return: the message, which the caller maps and sends, or puts; or -ENOMEM or -EMSGSIZE.
 */
struct nfsrdma_sendbuf *nfsrdma_sendbuf_begin(struct nfsrdma_conn *conn,
					      const struct nfsrdma_header *header)
{
	struct nfsrdma_sendbuf *sendbuf = get_sendbuf(conn);

	if (!sendbuf)
		return ERR_PTR(-ENOMEM);

	sendbuf->sge = (struct ib_sge){
		.length = nfsrdma_header_encode(header, sendbuf->buffer.data,
						conn->params.send_inline),
		.lkey = conn->io->pd->local_dma_lkey,
	};
	if (!sendbuf->sge.length) {
		nfsrdma_sendbuf_put(conn, sendbuf);
		return ERR_PTR(-EMSGSIZE);
	}
	sendbuf->wr = (struct ib_send_wr){
		.opcode = IB_WR_SEND,
		.sg_list = &sendbuf->sge,
		.num_sge = 1,
	};
	sendbuf->chain = (struct nfsrdma_wr_chain){
		.first = &sendbuf->wr,
		.count = 1,
		/*
		 * A new buffer means that the pool was empty, so this Send asks for a completion,
		 * which returns the older buffers.
		 */
		.signaled = !sendbuf->used_before || nfsrdma_swiotlb_buffers_scarce(conn->io),
		.done = sendbuf_done,
	};
	sendbuf->used_before = true;
	trace_nfsrdma_send(conn, header);
	return sendbuf;
}
EXPORT_SYMBOL_GPL(nfsrdma_sendbuf_begin);

/**
 * nfsrdma_sendbuf_append - copy RPC bytes into a Send
 * @conn: the connection
 * @sendbuf: not yet sent. After an error the caller still owns it.
 * @source: not needed afterwards
 * @offset: into @source
 * @length: in bytes
 *
 * Context: Process. The caller has entered the connection.
 * Return: 0, or -EMSGSIZE if that exceeds the inline threshold.
 */
int nfsrdma_sendbuf_append(struct nfsrdma_conn *conn, struct nfsrdma_sendbuf *sendbuf,
			   const struct xdr_buf *source, u32 offset, u32 length)
{
	if (!length)
		return 0;
	if (length > conn->params.send_inline - sendbuf->sge.length ||
	    read_bytes_from_xdr_buf(source, offset, sendbuf->buffer.data + sendbuf->sge.length,
				    length))
		return -EMSGSIZE;
	sendbuf->sge.length += length;
	return 0;
}
EXPORT_SYMBOL_GPL(nfsrdma_sendbuf_append);

/**
 * nfsrdma_sendbuf_add_timing - end a Reply with the server's times, if the client wants them
 * @conn: the connection
 * @sendbuf: the whole Reply, not yet sent. It goes without them if it has no room.
 * @timing: the times
 *
 * Context: Process. The caller has entered the connection.
 */
void nfsrdma_sendbuf_add_timing(struct nfsrdma_conn *conn, struct nfsrdma_sendbuf *sendbuf,
				const struct nfsrdma_timing *timing)
{
	u32 length = sendbuf->sge.length;

	if (!conn->timed_replies || length % XDR_UNIT ||
	    length + NFSRDMA_TIMING_SIZE > conn->params.send_inline)
		return;
	nfsrdma_timing_encode(timing, sendbuf->buffer.data + length);
	sendbuf->sge.length += NFSRDMA_TIMING_SIZE;
}
EXPORT_SYMBOL_GPL(nfsrdma_sendbuf_add_timing);

/**
 * nfsrdma_sendbuf_map - let the device reach a message, which it usually can already
 * @conn: the connection
 * @sendbuf: not yet sent. The caller keeps it.
 *
 * Context: Process. The caller has entered the connection.
 * Return: 0, or -ENOBUFS if there is no room now: see nfsrdma_retry_later().
 */
int nfsrdma_sendbuf_map(struct nfsrdma_conn *conn, struct nfsrdma_sendbuf *sendbuf)
{
	int error = nfsrdma_buffer_map(conn, &sendbuf->buffer);

	sendbuf->sge.addr = sendbuf->buffer.dma;
	return error;
}
EXPORT_SYMBOL_GPL(nfsrdma_sendbuf_map);

/**
 * nfsrdma_sendbuf_inline - compose and map a whole RDMA_MSG without chunks
 * @conn: the connection
 * @scratch: left holding the header
 * @xid: of the RPC
 * @source: the RPC message, which is copied
 *
 * Context: Process. The caller has entered the connection. May sleep.
 * Return: as nfsrdma_sendbuf_begin(), or -ENOBUFS.
 */
struct nfsrdma_sendbuf *nfsrdma_sendbuf_inline(struct nfsrdma_conn *conn,
					       struct nfsrdma_header *scratch, __be32 xid,
					       const struct xdr_buf *source)
{
	struct nfsrdma_sendbuf *sendbuf;
	int error;

	nfsrdma_header_init(scratch, be32_to_cpu(xid), NFSRDMA_MSG);
	sendbuf = nfsrdma_sendbuf_begin(conn, scratch);
	if (IS_ERR(sendbuf))
		return sendbuf;
	error = nfsrdma_sendbuf_append(conn, sendbuf, source, 0, source->len) ?:
		nfsrdma_sendbuf_map(conn, sendbuf);
	if (!error)
		return sendbuf;
	nfsrdma_sendbuf_put(conn, sendbuf);
	return ERR_PTR(error);
}
EXPORT_SYMBOL_GPL(nfsrdma_sendbuf_inline);

/**
 * nfsrdma_sendbuf_put - give back a message that is not sent after all
 * @conn: the connection
 * @sendbuf: the connection owns it again
 *
 * Context: Process. The caller has entered the connection.
 */
void nfsrdma_sendbuf_put(struct nfsrdma_conn *conn, struct nfsrdma_sendbuf *sendbuf)
{
	nfsrdma_pool_put(&conn->io->sendbufs, sendbuf);
}
EXPORT_SYMBOL_GPL(nfsrdma_sendbuf_put);
