/* SPDX-License-Identifier: GPL-2.0 */
/* What the client module would negotiate, from what user space can learn. */
#ifndef PARAMS_H
#define PARAMS_H

#include <infiniband/verbs.h>

#include <nfsrdma/negotiate.h>

enum nfsrdma_reason client_params(struct nfsrdma_params *params, struct ibv_context *device,
				  const struct nfsrdma_offer *server);

static inline bool is_iwarp(const struct ibv_context *device)
{
	return device->device->transport_type == IBV_TRANSPORT_IWARP;
}

#endif /* PARAMS_H */
