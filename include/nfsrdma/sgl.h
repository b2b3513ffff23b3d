/* SPDX-License-Identifier: GPL-2.0 */
/* An RPC's own memory, lent to the device for one transfer, and the MRs that expose it. */
#ifndef NFSRDMA_SGL_H
#define NFSRDMA_SGL_H

#include <linux/scatterlist.h>
#include <linux/sunrpc/xdr.h>

#include <nfsrdma/proto/header.h>
#include <nfsrdma/send.h>

/* A whole message, its head and tail, and a cut at both ends of each chunk. */
#define NFSRDMA_SGL_ENTRIES	(NFSRDMA_MAX_SPAN + 2 * NFSRDMA_MAX_CHUNKS)

/* Borrows its pages. Whoever lent them keeps them until the map is unmapped. */
struct nfsrdma_sgl {
	struct list_head node;
	struct list_head mrs;	/* in the order of the bytes that they cover */
	enum dma_data_direction direction;
	u32 entry_size;		/* adjacent pages share an entry, within a block of this size */
	u32 length;
	u32 count;
	u32 dma_count;		/* zero unless mapped */
	u32 lkey;		/* for the DMA addresses of its entries */
	struct scatterlist entries[NFSRDMA_SGL_ENTRIES];
};

struct nfsrdma_mr {
	struct list_head node;
	struct ib_mr *ib;		/* NULL once destroyed in place of an invalidation */
	struct nfsrdma_segment segment;	/* what the latest registration opened */
	bool valid;			/* to the peer, and no invalidation is done or queued */
	bool lingers;			/* valid only locally, until its next use */
	bool doomed;			/* nfsrdma_invalidated() has to destroy it */
	struct nfsrdma_wr_chain registration;
	struct nfsrdma_wr_chain invalidation;
	struct ib_reg_wr reg_wr;
	struct ib_rdma_wr inv_wr;
};

/* sgl.c */
struct nfsrdma_sgl *nfsrdma_sgl_get(struct nfsrdma_conn *conn);
int nfsrdma_sgl_add_pages(struct nfsrdma_sgl *sgl, struct page **pages, u32 offset, u32 length);
int nfsrdma_sgl_add_xdr(struct nfsrdma_sgl *sgl, const struct xdr_buf *buf, u32 offset,
			u32 length);
void nfsrdma_sgl_put(struct nfsrdma_conn *conn, struct nfsrdma_sgl *sgl);

/* dma.c */
int nfsrdma_dma_map(struct nfsrdma_conn *conn, struct nfsrdma_sgl *sgl,
		    enum dma_data_direction direction);
void nfsrdma_dma_unmap(struct nfsrdma_conn *conn, struct nfsrdma_sgl *sgl);

/* mr.c */
int nfsrdma_register(struct nfsrdma_conn *conn, struct nfsrdma_sgl *sgl, int access,
		     struct list_head *chains);
void nfsrdma_invalidate(struct nfsrdma_conn *conn, struct nfsrdma_sgl *sgl, bool in_use,
			struct list_head *chains);
int nfsrdma_invalidated(struct nfsrdma_sgl *sgl);

#endif /* NFSRDMA_SGL_H */
