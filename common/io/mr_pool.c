// SPDX-License-Identifier: GPL-2.0
/*
 * A connection's MRs. Making or destroying one is a firmware command on most adapters, so a work
 * keeps a few ahead of demand, and frees those that have lain unused for minutes.
 */
#include <linux/random.h>

#include "io.h"

#define MRS_AHEAD	4
#define TRIM_PERIOD	(120 * HZ)
/* For this long after an MR could not be made, no connection keeps more than it uses. */
#define SCARCE_PERIOD	(10 * HZ)

static unsigned long last_refusal = INITIAL_JIFFIES - SCARCE_PERIOD;

static bool are_scarce(void)
{
	return jiffies - READ_ONCE(last_refusal) < SCARCE_PERIOD;
}

static int create_mr(struct nfsrdma_conn *conn, void *object)
{
	enum ib_mr_type type = conn->params.sg_gaps ? IB_MR_TYPE_SG_GAPS : IB_MR_TYPE_MEM_REG;
	u32 entries = conn->params.mr_room * (PAGE_SIZE / conn->io->dma.mr_page_size);
	struct nfsrdma_reclaim_scope scope = nfsrdma_conn_reclaim_enter(conn);
	struct nfsrdma_mr *mr = object;

	mr->ib = ib_alloc_mr(conn->io->pd, type, entries);
	nfsrdma_reclaim_leave(scope);
	if (IS_ERR(mr->ib)) {
		WRITE_ONCE(last_refusal, jiffies);
		return PTR_ERR(mr->ib);
	}
	/*
	 * A driver may reuse the key of the MR that was last destroyed, so the key starts at a
	 * random value.
	 */
	ib_update_fast_reg_key(mr->ib, get_random_u32());
	nfsrdma_count(conn, NFSRDMA_MRS_ALLOCATED, 1);
	return 0;
}

static void destroy_mr(struct nfsrdma_conn *conn, void *object)
{
	struct nfsrdma_mr *mr = object;

	if (mr->ib)
		ib_dereg_mr(mr->ib);
}

static const struct nfsrdma_pool_type mr_type = {
	.size = sizeof(struct nfsrdma_mr),
	.reserve = MRS_AHEAD,
	.trimmed_apart = true,
	.create = create_mr,
	.destroy = destroy_mr,
};

static bool runs_low(const struct nfsrdma_io *io)
{
	return !nfsrdma_pool_has(&io->mrs, MRS_AHEAD) && !are_scarce();
}

static bool is_trim_due(const struct nfsrdma_io *io)
{
	return jiffies - READ_ONCE(io->mr_refill.trimmed) >= (are_scarce() ? HZ : TRIM_PERIOD);
}

/*
 * Frees the MRs that have lain unused since the last trim. qedr touches an MR when a later
 * completion retires its unsignaled REG_MR. So all that was posted before the last trim must have
 * retired first.
 */
static void trim(struct nfsrdma_conn *conn)
{
	struct nfsrdma_mr_refill *refill = &conn->io->mr_refill;
	struct nfsrdma_send_queue *queue = &conn->io->sq;
	bool retired;

	spin_lock(&conn->io->lock);
	retired = queue->retired >= refill->posted_by_then;
	spin_unlock(&conn->io->lock);
	if (!retired) {
		nfsrdma_sq_keepalive(conn);
		return;
	}

	nfsrdma_pool_trim(&conn->io->mrs);
	WRITE_ONCE(refill->trimmed, jiffies);
	spin_lock(&conn->io->lock);
	refill->posted_by_then = queue->retired + queue->used;
	spin_unlock(&conn->io->lock);
}

static void refill_work(struct work_struct *work)
{
	struct nfsrdma_io *io = container_of(work, struct nfsrdma_io, mr_refill.work);

	if (is_trim_due(io)) {
		struct nfsrdma_reclaim_scope scope = nfsrdma_conn_reclaim_enter(io->conn);

		trim(io->conn);
		nfsrdma_reclaim_leave(scope);
		return;
	}
	/* Each MR that is taken meanwhile queues this work again. */
	for (int i = 0; i < MRS_AHEAD && runs_low(io) && !nfsrdma_conn_failed(io->conn); i++)
		nfsrdma_pool_grow(&io->mrs);
}

void nfsrdma_mrs_init(struct nfsrdma_conn *conn)
{
	nfsrdma_pool_init(&conn->io->mrs, conn, &mr_type);
	INIT_WORK(&conn->io->mr_refill.work, refill_work);
	conn->io->mr_refill.trimmed = jiffies;
}

/*
 * Takes an MR from the pool. The calling thread makes one itself only if a burst has outrun the
 * refill work. It has entered the connection.
 */
struct nfsrdma_mr *nfsrdma_mr_get(struct nfsrdma_conn *conn)
{
	struct nfsrdma_mr *mr = nfsrdma_pool_get(&conn->io->mrs);

	if (runs_low(conn->io))
		queue_work(nfsrdma_workqueue, &conn->io->mr_refill.work);
	return mr;
}

/* Gives the MRs in @mrs back to the pool, and leaves that list empty. */
void nfsrdma_mrs_put(struct nfsrdma_conn *conn, struct list_head *mrs)
{
	struct nfsrdma_mr *mr, *next;

	list_for_each_entry_safe(mr, next, mrs, node) {
		if (mr->ib)
			nfsrdma_pool_put(&conn->io->mrs, mr);
		else
			nfsrdma_pool_discard(&conn->io->mrs, mr);
	}
	INIT_LIST_HEAD(mrs);
}

/*
 * This runs every few seconds while the connection is established, and has unused MRs freed when
 * that is due.
 */
void nfsrdma_mrs_tick(struct nfsrdma_conn *conn)
{
	if (nfsrdma_pool_has(&conn->io->mrs, 1) && is_trim_due(conn->io))
		queue_work(nfsrdma_workqueue, &conn->io->mr_refill.work);
}
