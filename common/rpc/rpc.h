/* SPDX-License-Identifier: GPL-2.0 */
/* What both roles need in order to be an rpc_xprt. */
#ifndef NFSRDMA_RPC_H
#define NFSRDMA_RPC_H

#include <linux/mempool.h>

#include <nfsrdma/xprt.h>

/* address.c */
int nfsrdma_address_init(struct rpc_xprt *xprt, const struct xprt_create *args);
void nfsrdma_address_free(struct rpc_xprt *xprt);

/*
 * xprt.c keeps buffers for a few WRITEs and COMMITs in reserve, so that writeback goes on without
 * free memory.
 */
#define NFSRDMA_RPC_RESERVE_COUNT	8
#define NFSRDMA_RPC_RESERVE_SIZE	2048
extern mempool_t nfsrdma_rpc_reserve;

#endif /* NFSRDMA_RPC_H */
