// SPDX-License-Identifier: GPL-2.0
/* Turns Receive buffers into a chain of work requests, for either kind of receive queue. */
#include "io.h"

/* For a buffer that is mapped, and will be posted under @pd. */
void nfsrdma_recv_prepare(struct nfsrdma_recv *recv, const struct ib_pd *pd)
{
	recv->sge = (struct ib_sge){ recv->buffer.dma, recv->buffer.size, pd->local_dma_lkey };
	recv->wr = (struct ib_recv_wr){ .wr_cqe = &recv->cqe, .sg_list = &recv->sge, .num_sge = 1 };
}

/* Hands the first @count of @recvs to the device. Returns their requests, or NULL for none. */
const struct ib_recv_wr *nfsrdma_recv_chain(struct nfsrdma_conn *conn, struct list_head *recvs,
					    u32 count)
{
	struct ib_recv_wr *first, **tail = &first;
	struct nfsrdma_recv *recv;

	list_for_each_entry(recv, recvs, buffer.pool_node) {
		if (!count--)
			break;
		recv->cqe.done = conn->io->received;
		nfsrdma_dma_to_device(conn->io, &recv->buffer, recv->buffer.size);
		*tail = &recv->wr;
		tail = &recv->wr.next;
	}
	*tail = NULL;
	return first;
}

/*
 * After their post, which failed from @refused on unless that is NULL. Takes those that are posted
 * off @recvs, and returns how many. The caller's lock holds their completions back.
 */
u32 nfsrdma_recv_unchain(struct nfsrdma_conn *conn, struct list_head *recvs, u32 count,
			 const struct ib_recv_wr *refused)
{
	struct nfsrdma_recv *recv, *next;
	bool taken = true;
	u32 posted = 0;

	list_for_each_entry_safe(recv, next, recvs, buffer.pool_node) {
		if (!count--)
			break;
		taken &= &recv->wr != refused;
		if (taken)
			__list_del_entry(&recv->buffer.pool_node);
		else
			nfsrdma_dma_to_cpu(conn->io, &recv->buffer, 0);
		posted += taken;
	}
	return posted;
}
