// SPDX-License-Identifier: GPL-2.0
/* Tells which kind of memory an RPC's payload is, and how well each adapter can reach it. */
#include <linux/memremap.h>

#include "xprtrdma.h"

/*
 * A device's data takes a further adapter only if that would finish it this many times as soon.
 * Across PCI root ports it moves slowly, and takes the rail that another device needs.
 */
#define DETOUR	64
/*
 * The way between NUMA nodes is only a small part of a transfer. So each adapter's distance has this
 * added, and a near rail that is more than about a seventh slower loses to a far one.
 */
#define REST_OF_THE_WAY	(7 * LOCAL_DISTANCE)

static const char *const refusal_causes[] = {
	[REFUSAL_WRAPPED] = "krb5i and krb5p need the data in the host's memory",
	[REFUSAL_UNREGISTERED] = "its provider is not registered",
	[REFUSAL_ORPHANED] = "its process has ended",
	[REFUSAL_OUT_OF_REACH] = "no adapter with a connection to the server can reach it",
	[REFUSAL_INLINE_REPLY] = "the server sent the data inline",
};

/* Counts an RPC that fails because of its memory, logs each cause once, and returns -EIO. */
int xprtrdma_memory_refuse(struct xprtrdma_rpc *rpc, enum xprtrdma_refusal cause)
{
	struct rpc_xprt *xprt = rpc->rqst.rq_xprt;
	static unsigned long logged;

	atomic64_inc(&to_transport(xprt)->memory.refusals);
	if (!test_and_set_bit(cause, &logged))
		pr_warn("refused I/O between a device's memory and %pISpc: %s\n", &xprt->addr,
			refusal_causes[cause]);
	return -EIO;
}

/* NFS joins the pieces of a vector, so a device's pages may follow the host's in one payload. */
static struct page *find_peer_page(const struct xprtrdma_payload *payload)
{
	for (u32 i = 0; IS_ENABLED(CONFIG_PCI_P2PDMA) && i < payload->count; i++)
		if (unlikely(is_pci_p2pdma_page(payload->pages[i])))
			return payload->pages[i];
	return NULL;
}

/*
 * Classifies a payload, before the Call is encoded. RPCSEC_GSS may want it @wrapped. Returns 0, or
 * -EIO if the RPC has to fail. This may sleep.
 */
int xprtrdma_memory_classify(struct xprtrdma_rpc *rpc, const struct xprtrdma_payload *payload,
			     bool wrapped)
{
	struct xprtrdma_rpc_memory *memory = &rpc->memory;
	struct page *page = *payload->pages;

	memory->place = page_to_nid(page);
	switch (xprtrdma_provider_claim(page, &memory->place)) {
	case CLAIM_NONE:
		page = find_peer_page(payload);
		if (likely(!page))
			return 0;
		memory->place = page_to_nid(page);
		memory->device = &xprtrdma_peer_pages;
		break;
	case CLAIM_GPU:
		memory->device = &xprtrdma_provider_memory;
		break;
	case CLAIM_UNREGISTERED:
		return xprtrdma_memory_refuse(rpc, REFUSAL_UNREGISTERED);
	case CLAIM_LAPSED:
		/* Nobody will look at what such a READ brings. */
		return payload->in_call ? xprtrdma_memory_refuse(rpc, REFUSAL_ORPHANED) : 0;
	}
	return wrapped ? xprtrdma_memory_refuse(rpc, REFUSAL_WRAPPED) : 0;
}

static u64 adapter_bit(struct xprtrdma_conn *conn)
{
	return BIT_ULL(nfsrdma_conn_device(&conn->core)->index % BITS_PER_TYPE(u64));
}

/*
 * Returns how far the connection's adapter is from the RPC's payload, or XPRTRDMA_OUT_OF_REACH.
 * The caller holds xprt.queue_lock, which keeps the adapter of a live connection from going away.
 */
u32 xprtrdma_memory_distance(const struct xprtrdma_rpc *rpc, struct xprtrdma_conn *conn)
{
	const struct xprtrdma_rpc_memory *memory = &rpc->memory;

	lockdep_assert_held(conn_table_lock(conn));
	if (likely(!memory->device))
		return xprtrdma_node_distance(memory->place, conn->core.numa_node);
	/* A failed connection is no reason to fail the RPC, as its successor may reach the memory. */
	if (nfsrdma_conn_failed(&conn->core))
		return U8_MAX;
	if (READ_ONCE(memory->refused_by) & adapter_bit(conn))
		return XPRTRDMA_OUT_OF_REACH;
	return memory->device->distance(conn, memory->place);
}

/*
 * Returns the factor by which a connection at @distance counts as slower than it is, if the
 * @nearest one that has a credit is at that distance.
 */
u32 xprtrdma_memory_handicap(const struct xprtrdma_rpc *rpc, u32 distance, u32 nearest)
{
	if (likely(!rpc->memory.device))
		return REST_OF_THE_WAY + distance;
	return distance == nearest ? 1 : DETOUR + nfsrdma_excess(distance, nearest);
}

/* Notes that the adapter of @conn, which the caller has entered, cannot carry the RPC's payload. */
void xprtrdma_memory_rule_out(struct xprtrdma_rpc *rpc, struct xprtrdma_conn *conn)
{
	WRITE_ONCE(rpc->memory.refused_by, rpc->memory.refused_by | adapter_bit(conn));
}

/* Counts the @bytes that a chunk has moved from or to a device's memory. */
void xprtrdma_memory_note_moved(struct xprtrdma_rpc *rpc, u32 bytes)
{
	atomic64_add(bytes, &to_transport(rpc->rqst.rq_xprt)->memory.device_bytes);
}
