/* SPDX-License-Identifier: GPL-2.0 */
/* What an rpc_xprt needs in either role: the client's for Calls, the server's for callbacks. */
#ifndef NFSRDMA_REQUESTER_H
#define NFSRDMA_REQUESTER_H

#include <linux/sunrpc/sched.h>
#include <linux/sunrpc/xprt.h>

#include <nfsrdma/message.h>

/* address.c */
int nfsrdma_address_init(struct rpc_xprt *xprt, const struct xprt_create *args);
void nfsrdma_address_set_port(struct rpc_xprt *xprt, unsigned short port);
void nfsrdma_address_free(struct rpc_xprt *xprt);

/* requester.c */
int nfsrdma_buf_alloc(struct rpc_task *task);
void nfsrdma_buf_free(struct rpc_task *task);
int nfsrdma_await_credit(struct nfsrdma_conn *conn, struct rpc_xprt *xprt);
u32 nfsrdma_copy_reply(struct xdr_buf *buf, const struct nfsrdma_body *body);
u32 nfsrdma_fail_rpc(struct rpc_rqst *rqst);

#endif /* NFSRDMA_REQUESTER_H */
