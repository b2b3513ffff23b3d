/* SPDX-License-Identifier: GPL-2.0 */
/* RDMA devices: their limits and quirks, their arrival and their removal. */
#ifndef NFSRDMA_DEVICE_H
#define NFSRDMA_DEVICE_H

#include <nfsrdma/conn.h>
#include <nfsrdma/rails.h>

/* Something that has resources on a device, whose removal waits for it to detach. */
struct nfsrdma_device_user {
	struct list_head node;
	bool attached;
	u32 port;
	/* Both callbacks run under a spinlock. */
	void (*port_changed)(struct nfsrdma_device_user *user, bool down);
	void (*removing)(struct nfsrdma_device_user *user);
};

struct nfsrdma_dma_limits {
	/* No entry of a scatterlist may cross a multiple of this size. */
	u32 entry_size;
	/* An IOMMU maps this many bytes from a per-CPU cache, and more under a lock. Or it is zero. */
	u32 piece_size;
	u32 mr_page_size;
	/*
	 * The device reaches memory through a bounce pool of this many bytes, or directly if it is
	 * zero.
	 */
	unsigned long bounce_pool;
};

extern struct ib_client nfsrdma_ib_client;
bool nfsrdma_any_device(void);
bool nfsrdma_address_has_port(struct net_device *netdev, const struct in6_addr *address,
			      u32 *speed);
bool nfsrdma_device_attach(struct ib_device *ib, struct nfsrdma_device_user *user);
void nfsrdma_device_detach(struct nfsrdma_device_user *user);

/* limits.c */
struct nfsrdma_device_limits nfsrdma_device_limits(struct ib_device *ib, u32 port);
struct nfsrdma_dma_limits nfsrdma_dma_limits(struct ib_device *ib);
u32 nfsrdma_port_speed(struct ib_device *ib, u32 port);

/* quirks.c */
u32 nfsrdma_device_quirks(const struct ib_device *ib);
bool nfsrdma_device_srq_is_known(const struct ib_device *ib);

#endif /* NFSRDMA_DEVICE_H */
