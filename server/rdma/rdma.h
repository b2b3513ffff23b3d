/* SPDX-License-Identifier: GPL-2.0 */
/* Moves the data of a Call's chunks, with RDMA Reads and Writes. */
#ifndef SVCRDMA_RDMA_H
#define SVCRDMA_RDMA_H

#include <nfsrdma/pool.h>
#include <nfsrdma/proto/reassembly.h>
#include <nfsrdma/sgl.h>

#include "mem/mem.h"

struct svcrdma_conn;

struct svcrdma_conn_rdma {
	struct nfsrdma_pool transfers;
	struct nfsrdma_pool batches;
};

/* The data of a Call's Read chunks, or of its Reply's Write and Reply chunks. */
struct svcrdma_transfer {
	struct llist_node node;
	/* The transfer has these two until the device is done with it, and then only its pages. */
	struct nfsrdma_sgl *sgl;
	struct list_head batches;
	unsigned long began;		/* It was created at this jiffy. */
	u32 bytes;
	struct svcrdma_page_set set;
};

/* builder.c */
void svcrdma_transfers_init(struct svcrdma_conn *conn);
struct svcrdma_transfer *svcrdma_transfer_get(struct svcrdma_conn *conn, u32 bytes);
void svcrdma_transfer_unmap(struct svcrdma_conn *conn, struct svcrdma_transfer *transfer);
void svcrdma_transfer_put(struct svcrdma_conn *conn, struct svcrdma_transfer *transfer);

/* chunks.c */
int svcrdma_build_reads(struct svcrdma_conn *conn, const struct nfsrdma_header *header,
			const struct nfsrdma_reassembly *reassembly, struct svcrdma_transfer *sink,
			struct list_head *chains);
void svcrdma_complete_sink(struct svcrdma_transfer *sink,
			   const struct nfsrdma_reassembly *reassembly,
			   const struct nfsrdma_body *body);
int svcrdma_build_writes(struct svcrdma_conn *conn, const struct nfsrdma_header *header,
			 struct svcrdma_transfer *transfer, bool slow_path,
			 struct list_head *chains);

#endif /* SVCRDMA_RDMA_H */
