// SPDX-License-Identifier: GPL-2.0
/* Ends of connections, from the usual to the absurd, and the handshake between two. */
#include "unit.h"

/* The limits are soft-RoCE's. */
struct end default_end(enum nfsrdma_role role)
{
	return (struct end){
		.role = role,
		.tunables = NFSRDMA_DEFAULT_TUNABLES,
		.device = {
			.queue_depth = 1 << 20, .cq_depth = 32767, .ird = 128, .ord = 128,
			.send_sges = 32, .read_sges = 32, .recv_sges = 32, .mr_pages = 512,
		},
	};
}

static void vary(u32 *value, u32 low, u32 high)
{
	if (one_in(40))
		*value = edgy(0, U32_MAX);
	else if (one_in(2))
		*value = edgy(low, high);
}

struct end random_end(enum nfsrdma_role role)
{
	struct end end = default_end(role);

	vary(&end.tunables.credits, NFSRDMA_CREDITS_MIN, NFSRDMA_CREDITS_MAX);
	vary(&end.tunables.send_inline, NFSRDMA_INLINE_MIN, NFSRDMA_INLINE_MAX);
	vary(&end.tunables.recv_inline, NFSRDMA_INLINE_MIN, NFSRDMA_INLINE_MAX);
	vary(&end.tunables.reads, NFSRDMA_READS_MIN, NFSRDMA_READS_MAX);
	vary(&end.tunables.mr_pages, NFSRDMA_MR_PAGES_MIN, NFSRDMA_MR_PAGES_MAX);
	vary(&end.tunables.spare, NFSRDMA_SPARE_MIN, NFSRDMA_SPARE_MAX);

	vary(&end.device.queue_depth, 3, 40000);
	vary(&end.device.cq_depth, 7, 80000);
	vary(&end.device.send_sges, 1, 64);
	vary(&end.device.read_sges, 0, 64);
	vary(&end.device.recv_sges, 1, 64);
	vary(&end.device.ird, 1, 300);
	vary(&end.device.ord, 1, 300);
	vary(&end.device.mr_pages, 0, 1024);
	vary(&end.device.read_entries, 0, 30);
	end.device.sg_gaps = one_in(3);
	end.device.rounds_ord_up = one_in(3);
	end.device.iwarp = one_in(3);
	return end;
}

/* Anything that the connection manager's fields and RFC 8797 can say. */
struct nfsrdma_offer random_offer(void)
{
	u8 data[] = { 0xf6, 0xab, 0x0e, 0x18, 1, 0, 0, 0 };
	struct nfsrdma_offer offer;

	for (u32 i = 5; i < sizeof(data); i++)
		data[i] = edgy(0, 255);
	offer.ird = edgy(0, 255);
	offer.ord = edgy(0, 255);
	nfsrdma_private_decode(&offer, one_in(5) ? NULL : data, sizeof(data));
	return offer;
}

enum nfsrdma_reason negotiate(struct end *end, const struct nfsrdma_offer *peer)
{
	return nfsrdma_negotiate(end->role, &end->tunables, &end->device, peer, &end->params);
}

/* The connection manager has a byte for each depth, and pads the private data. */
static enum nfsrdma_reason hear(struct end *end, const struct end *peer)
{
	struct nfsrdma_offer heard = {
		.ird = (u8)peer->params.offer.ird,
		.ord = (u8)peer->params.offer.ord,
	};
	u8 data[56] = {};

	nfsrdma_private_encode(&peer->params.offer, data);
	nfsrdma_private_decode(&heard, data, sizeof(data));
	return negotiate(end, &heard);
}

enum nfsrdma_reason shake_hands(struct end *client, struct end *server)
{
	return negotiate(client, NULL) ?: hear(server, client) ?: hear(client, server);
}

void random_connection(struct end *client, struct end *server)
{
	for (u32 tries = 0; tries < 1000; tries++) {
		*client = random_end(NFSRDMA_CLIENT);
		*server = random_end(NFSRDMA_SERVER);
		if (!shake_hands(client, server))
			return;
	}
	CHECK(!"any two ends can connect");
}
