// SPDX-License-Identifier: GPL-2.0
/*
 * The RDMA Reads and Writes of one transfer. They are built here, and not by rdma_rw,
 * to map a transfer once for all its segments, to allocate nothing in the steady state,
 * and to fit a chain of any length into a send queue of any depth.
 */
#include "server.h"

#define BATCH_SGES	160U
/*
 * For NFSRDMA_QUIRK_NO_CONGESTION_CONTROL. Soft-RoCE asks for an ACK only at the end of a request
 * or every 64 packets, and retries after 0.5 s without one. This much takes that at 300 kbit/s.
 */
#define SLOW_WRITE_BYTES	SZ_16K

/* One burst of work requests. */
struct batch {
	struct list_head node;
	struct nfsrdma_wr_chain chain;
	u32 sge_count;
	struct ib_rdma_wr wrs[NFSRDMA_MAX_BURST];
	struct ib_sge sges[BATCH_SGES];
};

const struct nfsrdma_pool_type transfer_type = {
	.size = sizeof(struct transfer),
};

const struct nfsrdma_pool_type batch_type = {
	.size = sizeof(struct batch),
};

/* With the connection entered. It has an empty map and no pages. */
struct transfer *transfer_get(struct connection *connection, u32 bytes)
{
	struct transfer *transfer = nfsrdma_pool_get(&connection->transfers);

	if (!transfer)
		return NULL;
	transfer->sgl = nfsrdma_sgl_get(&connection->conn);
	if (!transfer->sgl) {
		nfsrdma_pool_put(&connection->transfers, transfer);
		return NULL;
	}
	INIT_LIST_HEAD(&transfer->batches);
	transfer->began = jiffies;
	transfer->bytes = bytes;
	transfer->own_count = 0;
	transfer->foreign_count = 0;
	nfsrdma_count(&connection->conn, NFSRDMA_MEMORY, bytes);
	return transfer;
}

/* The device is done with it, or never saw it. Only the pages remain. */
void transfer_unmap(struct connection *connection, struct transfer *transfer)
{
	struct batch *batch, *next;

	list_for_each_entry_safe(batch, next, &transfer->batches, node)
		nfsrdma_pool_put(&connection->batches, batch);
	INIT_LIST_HEAD(&transfer->batches);
	nfsrdma_sgl_put(&connection->conn, transfer->sgl);
	transfer->sgl = NULL;
}

/* The pages of a large folio share one atomic operation. */
static void put_foreign(struct page **pages, struct page **end)
{
	while (pages < end) {
		struct folio *folio = page_folio(*pages++);
		int refs = 1;

		if (folio_test_large(folio))
			for (; pages < end && page_folio(*pages) == folio; pages++)
				refs++;
		folio_put_refs(folio, refs);
	}
}

void transfer_put(struct connection *connection, struct transfer *transfer)
{
	struct page **end = transfer->pages + MAX_REPLY_PAGES;

	transfer_unmap(connection, transfer);
	page_store_give(&connection->page_store, transfer->pages, transfer->own_count);
	put_foreign(end - transfer->foreign_count, end);
	nfsrdma_count(&connection->conn, NFSRDMA_MEMORY, -(s64)transfer->bytes);
	nfsrdma_pool_put(&connection->transfers, transfer);
}

/* Maps the transfer, with the first five fields of @rw set and its map full. Or -ENOBUFS. */
int rw_start(struct rw_builder *rw)
{
	struct nfsrdma_conn *conn = &rw->connection->conn;
	struct nfsrdma_sgl *sgl = rw->transfer->sgl;
	bool read = rw->opcode == IB_WR_RDMA_READ;
	int error;

	rw->max_sges = read ? conn->params.read_sges : conn->params.send_sges;
	rw->max_bytes = conn->params.progress_bytes;
	if (!read && budget_path_may_be_slow(rw->connection, rw->transfer->bytes))
		rw->max_bytes = SLOW_WRITE_BYTES;
	rw->entry = sgl->entries;
	error = nfsrdma_dma_map(conn, sgl, read ? DMA_FROM_DEVICE : DMA_TO_DEVICE);
	if (error || !read || sgl->dma_count <= conn->params.read_entries)
		return error;

	/* Only iWARP cannot do without, and only there does the peer write through the MR. */
	if (nfsrdma_register(conn, sgl, IB_ACCESS_LOCAL_WRITE |
			     (conn->iwarp ? IB_ACCESS_REMOTE_WRITE : 0), rw->chains))
		return conn->iwarp ? -ENOBUFS : 0;
	rw->mr = list_first_entry(&sgl->mrs, struct nfsrdma_mr, node);
	return 0;
}

/* On iWARP, the last Read into an MR invalidates it. A fenced LOCAL_INV would stall the queue. */
static void leave_mr(struct rw_builder *rw)
{
	if (rw->last_read && rw->mr->valid) {
		rw->last_read->opcode = IB_WR_RDMA_READ_WITH_INV;
		rw->last_read->ex.invalidate_rkey = rw->mr->segment.handle;
		rw->mr->valid = false;
		nfsrdma_count(&rw->connection->conn, NFSRDMA_LOCAL_INVALIDATIONS, 1);
	}
	rw->last_read = NULL;
}

/* The next local bytes that one SGE can name, up to @most. The map must have some left. */
static struct ib_sge peek(struct rw_builder *rw, u32 most)
{
	struct ib_sge sge;

	if (rw->mr) {
		if (rw->offset == rw->mr->ib->length) {
			leave_mr(rw);
			rw->mr = list_next_entry(rw->mr, node);
			rw->offset = 0;
		}
		sge = (struct ib_sge){ rw->mr->ib->iova, rw->mr->ib->length,
				       rw->mr->ib->lkey };
	} else {
		if (rw->offset == sg_dma_len(rw->entry)) {
			rw->entry++;
			rw->offset = 0;
		}
		sge = (struct ib_sge){ sg_dma_address(rw->entry), sg_dma_len(rw->entry),
				       rw->transfer->sgl->lkey };
	}
	sge.addr += rw->offset;
	sge.length = min(sge.length - rw->offset, most);
	return sge;
}

void rw_skip(struct rw_builder *rw, u32 length)
{
	while (length) {
		u32 part = peek(rw, length).length;

		rw->offset += part;
		length -= part;
	}
}

static struct batch *batch_with_room(struct rw_builder *rw)
{
	const struct nfsrdma_params *params = &rw->connection->conn.params;
	struct batch *batch = rw->batch;

	if (batch && rw->unsignaled >= params->progress_bytes) {
		batch->chain.signaled = true;
		rw->unsignaled = 0;
	} else if (batch && batch->chain.count < params->burst &&
		   batch->sge_count + rw->max_sges <= BATCH_SGES) {
		return batch;
	}

	batch = nfsrdma_pool_get(&rw->connection->batches);
	if (!batch)
		return NULL;
	batch->chain = (struct nfsrdma_wr_chain){ .first = &batch->wrs[0].wr };
	batch->sge_count = 0;
	list_add_tail(&batch->node, &rw->transfer->batches);
	list_add_tail(&batch->chain.node, rw->chains);
	rw->batch = batch;
	return batch;
}

/* Gathers up to @length bytes into @wr, and returns how many. */
static u32 gather(struct rw_builder *rw, struct ib_send_wr *wr, u32 length)
{
	u32 taken = 0;

	while (taken < length && wr->num_sge < rw->max_sges) {
		struct ib_sge sge = peek(rw, length - taken);

		wr->sg_list[wr->num_sge++] = sge;
		rw->offset += sge.length;
		taken += sge.length;
	}
	if (rw->mr)
		rw->last_read = wr;
	return taken;
}

/* Chains a request that moves no bytes yet. */
static struct ib_rdma_wr *add_request(struct rw_builder *rw)
{
	struct batch *batch = batch_with_room(rw);
	struct ib_rdma_wr *wr;

	if (!batch)
		return NULL;
	wr = &batch->wrs[batch->chain.count++];
	*wr = (struct ib_rdma_wr){
		.wr.opcode = rw->opcode,
		.wr.sg_list = &batch->sges[batch->sge_count],
	};
	if (wr != batch->wrs)
		wr[-1].wr.next = &wr->wr;
	return wr;
}

static int add_segment(struct rw_builder *rw, struct nfsrdma_segment segment)
{
	while (segment.length) {
		struct ib_rdma_wr *wr = add_request(rw);
		u32 taken;

		if (!wr)
			return -ENOMEM;
		wr->remote_addr = segment.offset;
		wr->rkey = segment.handle;

		taken = gather(rw, &wr->wr, min(segment.length, rw->max_bytes));
		rw->unsignaled += taken;
		rw->batch->sge_count += wr->wr.num_sge;
		segment.offset += taken;
		segment.length -= taken;
	}
	return 0;
}

/* Moves @length bytes of @chunk, from its byte @from on. Both sides must have that many. */
int rw_add_chunk(struct rw_builder *rw, const struct nfsrdma_chunk *chunk, u32 from, u32 length)
{
	int error = 0;

	for (u32 i = 0; i < chunk->count && length && !error; i++) {
		struct nfsrdma_segment segment = rw->header->segments[chunk->first + i];
		u32 skipped = min(from, segment.length);

		from -= skipped;
		segment.offset += skipped;
		segment.length = min(segment.length - skipped, length);
		length -= segment.length;
		error = add_segment(rw, segment);
	}
	return error;
}

/*
 * After the last Read, where a partial one can complete as a success: reads one word a second
 * time. That request is flushed unless all before it truly succeeded, and nothing is missing if
 * it is itself cut short. An empty request would not do, as a retry across one fails the QP.
 */
static int confirm_reads(struct rw_builder *rw)
{
	struct ib_rdma_wr *last, *again;

	if (!rw->batch || !(rw->connection->conn.quirks & NFSRDMA_QUIRK_PARTIAL_READ_SUCCEEDS))
		return 0;

	last = &rw->batch->wrs[rw->batch->chain.count - 1];
	rw->unsignaled = 0;
	again = add_request(rw);
	if (!again)
		return -ENOMEM;
	again->remote_addr = last->remote_addr;
	again->rkey = last->rkey;
	again->wr.num_sge = 1;
	again->wr.sg_list[0] = last->wr.sg_list[0];
	again->wr.sg_list[0].length = min_t(u32, last->wr.sg_list[0].length, XDR_UNIT);
	rw->batch->sge_count++;
	return 0;
}

/* After the last Read. Once the chains are done, the peer cannot reach the sink. */
int rw_end_reads(struct rw_builder *rw)
{
	leave_mr(rw);
	/* An MR may hold only inline bytes, and its LOCAL_INV may complete ahead of the Reads. */
	if (rw->batch && rw->mr)
		rw->batch->chain.signaled = true;
	nfsrdma_invalidate(&rw->connection->conn, rw->transfer->sgl, false, rw->chains);
	return confirm_reads(rw);
}
