// SPDX-License-Identifier: GPL-2.0
/* PCI peer-to-peer pages, which a driver in the kernel can pass to NFS for direct I/O. */
#include "xprtrdma.h"

static struct sg_table table_of(struct nfsrdma_sgl *sgl)
{
	return (struct sg_table){ .sgl = sgl->entries, .orig_nents = sgl->count };
}

/* Only this call of the DMA API tells a shortage from a peer that cannot be reached. */
static int map_peer_pages(struct ib_device *ib, struct nfsrdma_sgl *sgl)
{
	struct sg_table table = table_of(sgl);
	int error = ib_dma_map_sgtable_attrs(ib, &table, sgl->direction, DMA_ATTR_NO_WARN);

	if (error)
		return error == -ENOMEM ? -ENOBUFS : -EREMOTEIO;
	return table.nents;
}

static void unmap_peer_pages(struct ib_device *ib, struct nfsrdma_sgl *sgl)
{
	struct sg_table table = table_of(sgl);

	ib_dma_unmap_sgtable_attrs(ib, &table, sgl->direction, 0);
}

/* The kernel does not say whose a page is, so the page's NUMA node has to stand for its place. */
static u32 peer_distance(struct xprtrdma_conn *conn, int node)
{
	if (!ib_dma_pci_p2p_dma_supported(nfsrdma_conn_device(&conn->core)))
		return XPRTRDMA_OUT_OF_REACH;
	return xprtrdma_node_distance(node, conn->core.numa_node);
}

const struct xprtrdma_device_memory xprtrdma_peer_pages = {
	.mapper = { .map = map_peer_pages, .unmap = unmap_peer_pages },
	.distance = peer_distance,
};
