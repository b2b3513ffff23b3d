// SPDX-License-Identifier: GPL-2.0
/*
 * The RDMA Reads and Writes of one transfer. They are built here, and not by rdma_rw,
 * to map a transfer once for all its segments, to allocate nothing in the steady state,
 * and to fit a chain of any length into a send queue of any depth.
 */
#include "builder.h"

#define BATCH_SGES	160U

/* A batch holds one chain of work requests, which enter the send queue together. */
struct batch {
	struct list_head node;
	struct nfsrdma_wr_chain chain;
	u32 sge_count;
	struct ib_rdma_wr wrs[NFSRDMA_MAX_BURST];
	struct ib_sge sges[BATCH_SGES];
};

static const struct nfsrdma_pool_type transfer_type = {
	.size = sizeof(struct svcrdma_transfer),
};

static const struct nfsrdma_pool_type batch_type = {
	.size = sizeof(struct batch),
};

void svcrdma_transfers_init(struct svcrdma_conn *conn)
{
	nfsrdma_pool_init(&conn->rdma.transfers, &conn->core, &transfer_type);
	nfsrdma_pool_init(&conn->rdma.batches, &conn->core, &batch_type);
}

/*
 * Returns a transfer with an empty scatterlist and no pages, or NULL. The caller has entered the
 * connection.
 */
struct svcrdma_transfer *svcrdma_transfer_get(struct svcrdma_conn *conn, u32 bytes)
{
	struct svcrdma_transfer *transfer = nfsrdma_pool_get(&conn->rdma.transfers);

	if (!transfer)
		return NULL;
	transfer->sgl = nfsrdma_sgl_get(&conn->core);
	if (!transfer->sgl) {
		nfsrdma_pool_put(&conn->rdma.transfers, transfer);
		return NULL;
	}
	INIT_LIST_HEAD(&transfer->batches);
	transfer->began = jiffies;
	transfer->bytes = bytes;
	transfer->set.own_count = 0;
	transfer->set.foreign_count = 0;
	nfsrdma_count(&conn->core, NFSRDMA_MEMORY, bytes);
	return transfer;
}

/*
 * Frees all of a transfer but its pages. The device must be done with the transfer, or never have
 * seen it.
 */
void svcrdma_transfer_unmap(struct svcrdma_conn *conn, struct svcrdma_transfer *transfer)
{
	struct batch *batch, *next;

	list_for_each_entry_safe(batch, next, &transfer->batches, node)
		nfsrdma_pool_put(&conn->rdma.batches, batch);
	INIT_LIST_HEAD(&transfer->batches);
	nfsrdma_sgl_put(&conn->core, transfer->sgl);
	transfer->sgl = NULL;
}

void svcrdma_transfer_put(struct svcrdma_conn *conn, struct svcrdma_transfer *transfer)
{
	svcrdma_transfer_unmap(conn, transfer);
	svcrdma_page_set_release(&transfer->set, &conn->mem);
	nfsrdma_count(&conn->core, NFSRDMA_MEMORY, -(s64)transfer->bytes);
	nfsrdma_pool_put(&conn->rdma.transfers, transfer);
}

/*
 * Maps the transfer, whose scatterlist must be complete, for the device. Returns -ENOBUFS if the
 * device has no room for that at the moment.
 */
int svcrdma_builder_start(struct svcrdma_builder *builder)
{
	struct nfsrdma_conn *core = &builder->conn->core;
	struct nfsrdma_sgl *sgl = builder->transfer->sgl;
	bool read = builder->opcode == IB_WR_RDMA_READ;
	int error;

	builder->max_sges = read ? core->params.read_sges : core->params.send_sges;
	builder->entry = sgl->mapped;
	error = nfsrdma_dma_map(core, sgl, read ? DMA_FROM_DEVICE : DMA_TO_DEVICE);
	if (error || !read || sgl->dma_count <= core->params.read_entries)
		return error;

	/*
	 * A Read into many entries is faster through an MR, and on iWARP it needs one. Only there
	 * does the peer write through that MR.
	 */
	if (nfsrdma_register(core, sgl, IB_ACCESS_LOCAL_WRITE |
			     (core->iwarp ? IB_ACCESS_REMOTE_WRITE : 0), builder->chains))
		return core->iwarp ? -ENOBUFS : 0;
	builder->mr = list_first_entry(&sgl->mrs, struct nfsrdma_mr, node);
	return 0;
}

/*
 * The builder is done with its current MR. On iWARP the last Read into the MR invalidates it, as a
 * fenced LOCAL_INV would stall the queue.
 */
static void leave_mr(struct svcrdma_builder *builder)
{
	if (builder->last_read && builder->mr->valid) {
		builder->last_read->opcode = IB_WR_RDMA_READ_WITH_INV;
		builder->last_read->ex.invalidate_rkey = builder->mr->segment.handle;
		builder->mr->valid = false;
		nfsrdma_count(&builder->conn->core, NFSRDMA_LOCAL_INVALIDATIONS, 1);
	}
	builder->last_read = NULL;
}

/*
 * Returns an SGE for up to @most of the transfer's next bytes, without consuming them. The transfer
 * must have bytes left.
 */
static struct ib_sge peek(struct svcrdma_builder *builder, u32 most)
{
	struct ib_sge sge;

	if (builder->mr) {
		if (builder->offset == builder->mr->ib->length) {
			leave_mr(builder);
			builder->mr = list_next_entry(builder->mr, node);
			builder->offset = 0;
		}
		sge = (struct ib_sge){ builder->mr->ib->iova, builder->mr->ib->length,
				       builder->mr->ib->lkey };
	} else {
		if (builder->offset == sg_dma_len(builder->entry)) {
			builder->entry++;
			builder->offset = 0;
		}
		sge = (struct ib_sge){ sg_dma_address(builder->entry), sg_dma_len(builder->entry),
				       builder->transfer->sgl->lkey };
	}
	sge.addr += builder->offset;
	sge.length = min(sge.length - builder->offset, most);
	return sge;
}

void svcrdma_builder_skip(struct svcrdma_builder *builder, u32 length)
{
	while (length) {
		u32 part = peek(builder, length).length;

		builder->offset += part;
		length -= part;
	}
}

static struct batch *batch_with_room(struct svcrdma_builder *builder)
{
	const struct nfsrdma_params *params = &builder->conn->core.params;
	struct batch *batch = builder->batch;

	if (batch && builder->unsignaled >= params->progress_bytes) {
		batch->chain.signaled = true;
		builder->unsignaled = 0;
	} else if (batch && batch->chain.count < params->burst &&
		   batch->sge_count + builder->max_sges <= BATCH_SGES) {
		return batch;
	}

	batch = nfsrdma_pool_get(&builder->conn->rdma.batches);
	if (!batch)
		return NULL;
	batch->chain = (struct nfsrdma_wr_chain){ .first = &batch->wrs[0].wr };
	batch->sge_count = 0;
	list_add_tail(&batch->node, &builder->transfer->batches);
	list_add_tail(&batch->chain.node, builder->chains);
	builder->batch = batch;
	return batch;
}

/* Gathers up to @length bytes into @wr, and returns how many. */
static u32 gather(struct svcrdma_builder *builder, struct ib_send_wr *wr, u32 length)
{
	u32 taken = 0;

	while (taken < length && wr->num_sge < builder->max_sges) {
		struct ib_sge sge = peek(builder, length - taken);

		wr->sg_list[wr->num_sge++] = sge;
		builder->offset += sge.length;
		taken += sge.length;
	}
	if (builder->mr)
		builder->last_read = wr;
	return taken;
}

/* Adds a work request to the current batch, with no SGEs yet. Returns NULL without memory. */
static struct ib_rdma_wr *add_request(struct svcrdma_builder *builder)
{
	struct batch *batch = batch_with_room(builder);
	struct ib_rdma_wr *wr;

	if (!batch)
		return NULL;
	wr = &batch->wrs[batch->chain.count++];
	*wr = (struct ib_rdma_wr){
		.wr.opcode = builder->opcode,
		.wr.sg_list = &batch->sges[batch->sge_count],
	};
	if (wr != batch->wrs)
		wr[-1].wr.next = &wr->wr;
	return wr;
}

static int add_segment(struct svcrdma_builder *builder, struct nfsrdma_segment segment)
{
	while (segment.length) {
		struct ib_rdma_wr *wr = add_request(builder);
		u32 taken;

		if (!wr)
			return -ENOMEM;
		wr->remote_addr = segment.offset;
		wr->rkey = segment.handle;

		taken = gather(builder, &wr->wr, min(segment.length, builder->max_bytes));
		builder->unsignaled += taken;
		builder->batch->sge_count += wr->wr.num_sge;
		segment.offset += taken;
		segment.length -= taken;
	}
	return 0;
}

/*
 * Adds the work requests that move @length bytes of @chunk, from its byte @from on. The chunk and
 * the transfer must both have that many left.
 */
int svcrdma_builder_add_chunk(struct svcrdma_builder *builder, const struct nfsrdma_chunk *chunk,
			      u32 from, u32 length)
{
	int error = 0;

	for (u32 i = 0; i < chunk->count && length && !error; i++) {
		struct nfsrdma_segment segment = builder->header->segments[chunk->first + i];
		u32 skipped = min(from, segment.length);

		from -= skipped;
		segment.offset += skipped;
		segment.length = min(segment.length - skipped, length);
		length -= segment.length;
		error = add_segment(builder, segment);
	}
	return error;
}

/*
 * Some devices complete a partial RDMA Read as a success. So after the last Read, this reads one
 * word a second time. That request is flushed unless all before it truly succeeded, and nothing is
 * missing if it is itself cut short. An empty request would not do, as a retry across one fails the
 * queue pair.
 */
static int confirm_reads(struct svcrdma_builder *builder)
{
	struct ib_rdma_wr *last, *again;

	if (!builder->batch || !(builder->conn->core.quirks & NFSRDMA_QUIRK_PARTIAL_READ_SUCCEEDS))
		return 0;

	last = &builder->batch->wrs[builder->batch->chain.count - 1];
	builder->unsignaled = 0;
	again = add_request(builder);
	if (!again)
		return -ENOMEM;
	again->remote_addr = last->remote_addr;
	again->rkey = last->rkey;
	again->wr.num_sge = 1;
	again->wr.sg_list[0] = last->wr.sg_list[0];
	again->wr.sg_list[0].length = min_t(u32, last->wr.sg_list[0].length, XDR_UNIT);
	builder->batch->sge_count++;
	return 0;
}

/*
 * Adds what must follow the last Read, so that the peer can no longer reach the sink once the
 * chains are done.
 */
int svcrdma_builder_end_reads(struct svcrdma_builder *builder)
{
	leave_mr(builder);
	/*
	 * An MR may cover only inline bytes, and its LOCAL_INV may then complete ahead of the
	 * Reads. So the Reads ask for a completion of their own.
	 */
	if (builder->batch && builder->mr)
		builder->batch->chain.signaled = true;
	nfsrdma_invalidate(&builder->conn->core, builder->transfer->sgl, false, builder->chains);
	return confirm_reads(builder);
}
