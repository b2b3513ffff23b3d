/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The kinds of memory that a READ or a WRITE can have for its payload: the host's, a registered
 * provider's, and PCI peer-to-peer pages. The last two are a device's memory, which moves only in
 * a Read or a Write chunk. Where it cannot, the RPC fails with EIO.
 */
#ifndef XPRTRDMA_MEMORY_H
#define XPRTRDMA_MEMORY_H

#include <nfsrdma/sgl.h>

struct xprtrdma_conn;
struct xprtrdma_rpc;

/* This is the distance of an adapter that cannot reach the memory at all. */
#define XPRTRDMA_OUT_OF_REACH	U32_MAX
/* A provider numbers its GPUs below this. */
#define XPRTRDMA_MAX_GPUS	64

enum xprtrdma_refusal {
	REFUSAL_WRAPPED,
	REFUSAL_UNREGISTERED,
	REFUSAL_ORPHANED,
	REFUSAL_OUT_OF_REACH,
	REFUSAL_INLINE_REPLY,
};

/* The pages that hold an RPC's file data. */
struct xprtrdma_payload {
	struct page **pages;
	u32 count;
	bool in_call;
};

/* One kind of a device's memory. */
struct xprtrdma_device_memory {
	struct nfsrdma_mapper mapper;
	/* Returns as xprtrdma_memory_distance() does, for a connection that has not failed. */
	u32 (*distance)(struct xprtrdma_conn *conn, int place);
};

/* An RPC's payload is classified once, and the answer holds for every resend. */
struct xprtrdma_rpc_memory {
	const struct xprtrdma_device_memory *device;	/* This is NULL for the host's memory. */
	int place;		/* This is the index of a provider's GPU, or else a NUMA node. */
	/* Each adapter that has refused the memory has a bit here. Only the Call's sender adds one. */
	u64 refused_by;
};

/* What the provider has said of a connection's adapter. xprt.queue_lock guards it. */
struct xprtrdma_conn_memory {
	u32 registration;	/* The provider had registered this many times when it was asked. */
	u8 gpu_distances[XPRTRDMA_MAX_GPUS];	/* A zero stands for a GPU not asked about yet. */
};

struct xprtrdma_xprt_memory {
	atomic64_t device_bytes;
	atomic64_t refusals;
};

/* kinds.c */
int xprtrdma_memory_classify(struct xprtrdma_rpc *rpc, const struct xprtrdma_payload *payload,
			     bool wrapped);
u32 xprtrdma_memory_distance(const struct xprtrdma_rpc *rpc, struct xprtrdma_conn *conn);
u32 xprtrdma_memory_handicap(const struct xprtrdma_rpc *rpc, u32 distance, u32 nearest);
void xprtrdma_memory_rule_out(struct xprtrdma_rpc *rpc, struct xprtrdma_conn *conn);
void xprtrdma_memory_note_moved(struct xprtrdma_rpc *rpc, u32 bytes);
int xprtrdma_memory_refuse(struct xprtrdma_rpc *rpc, enum xprtrdma_refusal cause);

/* provider.c */
int xprtrdma_provider_init(void);
void xprtrdma_provider_exit(void);

/* Only this folder uses the rest, which is from provider.c and peer_pages.c. */
enum xprtrdma_claim {
	CLAIM_NONE,
	CLAIM_GPU,
	CLAIM_UNREGISTERED,	/* The page stands for a GPU's memory, which nobody will map. */
	CLAIM_LAPSED,		/* The page once stood for a GPU's memory, and has no data. */
};

enum xprtrdma_claim xprtrdma_provider_claim(struct page *page, int *gpu);
extern const struct xprtrdma_device_memory xprtrdma_provider_memory, xprtrdma_peer_pages;

/* Returns the distance between two NUMA nodes, either of which may be unknown. */
static inline u32 xprtrdma_node_distance(int from, int to)
{
	return from == NUMA_NO_NODE || to == NUMA_NO_NODE ? LOCAL_DISTANCE :
							    node_distance(from, to);
}

#endif /* XPRTRDMA_MEMORY_H */
