/* SPDX-License-Identifier: GPL-2.0 */
/* The C side of credits.pml. */
#ifndef CREDIT_ENDS_H
#define CREDIT_ENDS_H

#undef max	/* spin has its own, which does the same */
#include <nfsrdma/proto/credits.h>

/* By role. They are part of the model's state. */
static struct nfsrdma_credits ends[2];
static u32 recv_depth;

/*
 * Real params, for a device so shallow that every order can be tried. The spare
 * Receives start below the limit, so that the grant has to slide.
 *
 * Returns the Receives that are posted before the handshake.
 */
static u32 open_end(enum nfsrdma_role role)
{
	struct nfsrdma_tunables tunables = NFSRDMA_DEFAULT_TUNABLES;
	struct nfsrdma_device_limits device = {
		.queue_depth = 6, .cq_depth = 12, .send_sges = 1, .recv_sges = 1,
		.ird = 1, .ord = 1, .mr_pages = 256,
	};
	struct nfsrdma_offer peer = { .ird = 1, .send_size = 1024, .recv_size = 1024 };
	struct nfsrdma_params params;

	if (nfsrdma_negotiate(role, &tunables, &device, &peer, &params) || params.credits < 3)
		abort();
	params.spare = 2;
	recv_depth = params.recv_depth;
	nfsrdma_credits_init(&ends[role], role, &params);
	ends[role].posted = nfsrdma_credits_shortfall(&ends[role]);
	return ends[role].posted;
}

/* A guard must have no effect, so this tries on a copy. */
static bool may_call(const struct nfsrdma_credits *credits)
{
	struct nfsrdma_credits trial = *credits;

	return nfsrdma_credits_begin_call(&trial) && nfsrdma_credits_covered(&trial);
}

#endif /* CREDIT_ENDS_H */
