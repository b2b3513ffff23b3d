/* SPDX-License-Identifier: GPL-2.0 */
/* What an rpc_xprt needs in either role: the client's for Calls, the server's for callbacks. */
#ifndef NFSRDMA_XPRT_H
#define NFSRDMA_XPRT_H

#include <linux/sunrpc/sched.h>
#include <linux/sunrpc/xprt.h>

#include <nfsrdma/message.h>

/* address.c */
void nfsrdma_address_set_port(struct rpc_xprt *xprt, unsigned short port);

/* xprt.c */
struct rpc_xprt *nfsrdma_xprt_create(const struct xprt_create *args, size_t size,
				     unsigned int first_slots, unsigned int most_slots);
void nfsrdma_xprt_free(struct rpc_xprt *xprt);
bool nfsrdma_buf_lend(struct rpc_rqst *rqst, void *room, size_t size);
int nfsrdma_buf_alloc(struct rpc_task *task);
void nfsrdma_buf_free(struct rpc_task *task);
u32 nfsrdma_copy_reply(struct xdr_buf *buf, const struct nfsrdma_body *body);

static inline u32 nfsrdma_reply_room(const struct xdr_buf *buf)
{
	return buf->head[0].iov_len + buf->page_len + buf->tail[0].iov_len;
}

/* Returns what nfsrdma_copy_reply() will. */
static inline u32 nfsrdma_reply_length(const struct xdr_buf *buf, const struct nfsrdma_body *body)
{
	u32 room = nfsrdma_reply_room(buf);

	return room < body->length ? xdr_align_size(room) : body->length;
}

#endif /* NFSRDMA_XPRT_H */
