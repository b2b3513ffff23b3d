// SPDX-License-Identifier: GPL-2.0
/*
 * The RDMA Reads and Writes of one transfer. They are built here, and not by rdma_rw,
 * to map a transfer once for all its segments, to allocate nothing in the steady state,
 * and to fit a chain of any length into a send queue of any depth.
 */
#include "server.h"

#define BATCH_SGES	160U
/*
 * Soft-RoCE asks for an acknowledgement only at the end of a request, or every 64 packets, and
 * repeats its window if none comes for half a second. This many bytes pass in time at 300 kbit/s.
 */
#define SLOW_WRITE_BYTES	SZ_16K

/* One burst of work requests. */
struct batch {
	struct list_head node;
	struct nfsrdma_work work;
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
	transfer->map = nfsrdma_map_get(&connection->conn);
	if (!transfer->map) {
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
	nfsrdma_map_put(&connection->conn, transfer->map);
	transfer->map = NULL;
}

void transfer_put(struct connection *connection, struct transfer *transfer)
{
	transfer_unmap(connection, transfer);
	page_store_give(&connection->page_store, transfer->pages, transfer->own_count);
	for (u32 i = 1; i <= transfer->foreign_count; i++)
		put_page(transfer->pages[MAX_REPLY_PAGES - i]);
	nfsrdma_count(&connection->conn, NFSRDMA_MEMORY, -(s64)transfer->bytes);
	nfsrdma_pool_put(&connection->transfers, transfer);
}

/* With the first five fields of @mover set, and its transfer's map full. */
int mover_start(struct mover *mover)
{
	struct nfsrdma_conn *conn = &mover->connection->conn;
	struct nfsrdma_map *map = mover->transfer->map;
	bool read = mover->opcode == IB_WR_RDMA_READ;
	int error;

	mover->max_sges = read ? conn->terms.read_sges : conn->terms.send_sges;
	mover->max_bytes = conn->terms.progress_bytes;
	if (!read && budget_path_may_be_slow(mover->connection, mover->transfer->bytes))
		mover->max_bytes = SLOW_WRITE_BYTES;
	mover->entry = map->entries;
	error = nfsrdma_dma_map(conn, map, read ? DMA_FROM_DEVICE : DMA_TO_DEVICE);
	if (error || !read || !conn->terms.reads_need_mr)
		return error;

	error = nfsrdma_register(conn, map, IB_ACCESS_LOCAL_WRITE | IB_ACCESS_REMOTE_WRITE,
				 mover->works);
	if (!error)
		mover->mr = list_first_entry(&map->mrs, struct nfsrdma_mr, node);
	return error;
}

/* The next local bytes that one SGE can name, up to @most. The map must have some left. */
static struct ib_sge peek(struct mover *mover, u32 most)
{
	struct ib_sge sge;

	if (mover->mr) {
		if (mover->offset == mover->mr->ib->length) {
			mover->mr = list_next_entry(mover->mr, node);
			mover->offset = 0;
		}
		sge = (struct ib_sge){ mover->mr->ib->iova, mover->mr->ib->length,
				       mover->mr->ib->lkey };
	} else {
		if (mover->offset == sg_dma_len(mover->entry)) {
			mover->entry++;
			mover->offset = 0;
		}
		sge = (struct ib_sge){ sg_dma_address(mover->entry), sg_dma_len(mover->entry),
				       mover->connection->conn.pd->local_dma_lkey };
	}
	sge.addr += mover->offset;
	sge.length = min(sge.length - mover->offset, most);
	return sge;
}

void mover_skip(struct mover *mover, u32 length)
{
	while (length) {
		u32 part = peek(mover, length).length;

		mover->offset += part;
		length -= part;
	}
}

static struct batch *batch_with_room(struct mover *mover)
{
	const struct nfsrdma_terms *terms = &mover->connection->conn.terms;
	struct batch *batch = mover->batch;

	if (batch && mover->unsignalled >= terms->progress_bytes) {
		batch->work.urgent = true;
		mover->unsignalled = 0;
	} else if (batch && batch->work.count < terms->burst &&
		   batch->sge_count + mover->max_sges <= BATCH_SGES) {
		return batch;
	}

	batch = nfsrdma_pool_get(&mover->connection->batches);
	if (!batch)
		return NULL;
	batch->work = (struct nfsrdma_work){ .first = &batch->wrs[0].wr };
	batch->sge_count = 0;
	list_add_tail(&batch->node, &mover->transfer->batches);
	list_add_tail(&batch->work.node, mover->works);
	mover->batch = batch;
	return batch;
}

/* Gathers up to @length bytes into @wr, and returns how many. */
static u32 gather(struct mover *mover, struct ib_send_wr *wr, u32 length)
{
	u32 taken = 0;

	while (taken < length && wr->num_sge < mover->max_sges) {
		struct ib_sge sge = peek(mover, length - taken);

		wr->sg_list[wr->num_sge++] = sge;
		mover->offset += sge.length;
		taken += sge.length;
	}
	return taken;
}

/* Chains a request that moves no bytes yet. */
static struct ib_rdma_wr *add_request(struct mover *mover)
{
	struct batch *batch = batch_with_room(mover);
	struct ib_rdma_wr *wr;

	if (!batch)
		return NULL;
	wr = &batch->wrs[batch->work.count++];
	*wr = (struct ib_rdma_wr){
		.wr.opcode = mover->opcode,
		.wr.sg_list = &batch->sges[batch->sge_count],
	};
	if (wr != batch->wrs)
		wr[-1].wr.next = &wr->wr;
	return wr;
}

static int move_segment(struct mover *mover, struct nfsrdma_segment segment)
{
	while (segment.length) {
		struct ib_rdma_wr *wr = add_request(mover);
		u32 taken;

		if (!wr)
			return -ENOMEM;
		wr->remote_addr = segment.offset;
		wr->rkey = segment.handle;

		taken = gather(mover, &wr->wr, min(segment.length, mover->max_bytes));
		mover->unsignalled += taken;
		mover->batch->sge_count += wr->wr.num_sge;
		segment.offset += taken;
		segment.length -= taken;
	}
	return 0;
}

/* Moves @length bytes of @chunk, from its byte @from on. Both sides must have that many. */
int mover_move(struct mover *mover, const struct nfsrdma_chunk *chunk, u32 from, u32 length)
{
	int error = 0;

	for (u32 i = 0; i < chunk->count && length && !error; i++) {
		struct nfsrdma_segment segment = mover->header->segments[chunk->first + i];
		u32 skipped = min(from, segment.length);

		from -= skipped;
		segment.offset += skipped;
		segment.length = min(segment.length - skipped, length);
		length -= segment.length;
		error = move_segment(mover, segment);
	}
	return error;
}

/*
 * After the last Read. If a response's packets arrive out of sequence, Soft-RoCE completes
 * the Read as a success, half done, and only then fails the queue pair. So there one word
 * is read a second time: that request is flushed unless all before it truly succeeded,
 * and nothing is missing if it is itself cut short. An empty request would not do: see
 * nfsrdma_probe().
 */
int mover_confirm_reads(struct mover *mover)
{
	struct ib_rdma_wr *last, *again;

	if (!mover->batch || !nfsrdma_conn_is_soft_roce(&mover->connection->conn))
		return 0;

	last = &mover->batch->wrs[mover->batch->work.count - 1];
	mover->unsignalled = 0;
	again = add_request(mover);
	if (!again)
		return -ENOMEM;
	again->remote_addr = last->remote_addr;
	again->rkey = last->rkey;
	again->wr.num_sge = 1;
	again->wr.sg_list[0] = last->wr.sg_list[0];
	again->wr.sg_list[0].length = min_t(u32, last->wr.sg_list[0].length, XDR_UNIT);
	mover->batch->sge_count++;
	return 0;
}
