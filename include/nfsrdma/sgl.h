/* SPDX-License-Identifier: GPL-2.0 */
/* An RPC's own memory, lent to the device for one transfer, and the MRs that expose it. */
#ifndef NFSRDMA_SGL_H
#define NFSRDMA_SGL_H

#include <linux/scatterlist.h>
#include <linux/sunrpc/xdr.h>

#include <nfsrdma/proto/header.h>
#include <nfsrdma/send.h>

/*
 * A scatterlist has room for a whole message with its head and tail, and for a cut at both ends of
 * each chunk.
 */
#define NFSRDMA_SGL_ENTRIES	(NFSRDMA_MAX_SPAN + 2 * NFSRDMA_MAX_CHUNKS)

struct nfsrdma_sgl;

/* Maps memory that is not the host's. Both functions may sleep. */
struct nfsrdma_mapper {
	/* This returns the count of DMA entries, or an error as nfsrdma_dma_map() does. */
	int (*map)(struct ib_device *ib, struct nfsrdma_sgl *sgl);
	void (*unmap)(struct ib_device *ib, struct nfsrdma_sgl *sgl);
};

/*
 * The scatterlist of one transfer. It only borrows its pages, so their owner must keep them until
 * it is unmapped.
 */
struct nfsrdma_sgl {
	struct list_head mrs;	/* The MRs are in the order of the bytes that they cover. */
	const struct nfsrdma_mapper *mapper;	/* This is NULL for the host's memory. */
	enum dma_data_direction direction;
	/* Adjacent pages share an entry, within an aligned block of this size. */
	u32 entry_size;
	u32 length;
	u32 count;
	/* These have the DMA addresses. They are @entries, unless that is mapped in pieces. */
	struct scatterlist *mapped;
	u32 dma_count;		/* It counts those, and is zero unless the list is mapped for DMA. */
	u32 lkey;		/* This key goes with the DMA addresses of the entries. */
	struct scatterlist entries[NFSRDMA_SGL_ENTRIES];
};

struct nfsrdma_mr {
	struct list_head node;
	/* It is NULL if the MR was destroyed in place of an invalidation. */
	struct ib_mr *ib;
	struct nfsrdma_segment segment;	/* The latest registration opened this range. */
	/* The peer may use the rkey, and no invalidation is done or queued. */
	bool valid;
	/* The MR is registered for local access, and is invalidated only before its next use. */
	bool lingers;
	bool doomed;			/* nfsrdma_invalidated() has to destroy the MR. */
	struct nfsrdma_wr_chain registration;
	struct nfsrdma_wr_chain invalidation;
	struct ib_reg_wr reg_wr;
	struct ib_rdma_wr inv_wr;
};

/*
 * Has @mapper map the empty @sgl, until that is put. Each page gets an entry of its own, as pages
 * that are adjacent here may stand for memory that is not.
 */
static inline void nfsrdma_sgl_use_mapper(struct nfsrdma_sgl *sgl,
					  const struct nfsrdma_mapper *mapper)
{
	sgl->mapper = mapper;
	sgl->entry_size = PAGE_SIZE;
}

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
struct ib_device *nfsrdma_conn_device(const struct nfsrdma_conn *conn);

/* mr.c */
int nfsrdma_register(struct nfsrdma_conn *conn, struct nfsrdma_sgl *sgl, int access,
		     struct list_head *chains);
void nfsrdma_invalidate(struct nfsrdma_conn *conn, struct nfsrdma_sgl *sgl, bool in_use,
			struct list_head *chains);
int nfsrdma_invalidated(struct nfsrdma_sgl *sgl);

#endif /* NFSRDMA_SGL_H */
