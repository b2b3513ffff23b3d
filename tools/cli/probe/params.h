/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the client module would negotiate, from what user space can learn, and which sysctl decides.
 */
#ifndef PARAMS_H
#define PARAMS_H

#include <infiniband/verbs.h>

#include <nfsrdma/proto/negotiate.h>

#include "kernel/records.h"

enum nfsrdma_reason client_params(struct nfsrdma_params *params, struct ibv_context *device,
				  const struct nfsrdma_offer *server);
const char *limit_source(bool server, enum key limit, const char *by);

static inline const char *client_limit_source(enum key limit, enum nfsrdma_bound by)
{
	return limit_source(false, limit, nfsrdma_bound_word(by));
}

static inline bool is_iwarp(const struct ibv_context *device)
{
	return device->device->transport_type == IBV_TRANSPORT_IWARP;
}

#endif /* PARAMS_H */
