/* SPDX-License-Identifier: GPL-2.0 */
/* One reliable connection, on any verbs device. */
#ifndef PEER_LINK_H
#define PEER_LINK_H

#include <rdma/rdma_cma.h>

#include "wire.h"

/* Pinning memory is slow on a debug kernel, so only cases with a deep queue take many. */
#define FEW_RECEIVES	8
/* More than either role's default of 128 credits. */
#define MANY_RECEIVES	144

struct arrival {
	struct stream stream;
	bool invalidated;
	uint32_t invalidated_key;
	struct arrival *next;
};

struct link {
	/* The inline thresholds and remote invalidation, as both ends must see them. */
	struct terms terms;
	bool down;
	/* Set to stop replacing the Receives that complete. */
	bool deaf;

	const struct offer *offer;
	struct rdma_cm_id *id;
	struct ibv_pd *pd;
	struct ibv_comp_channel *completions;
	struct ibv_cq *cq;
	struct ibv_mr *receive_buffers;
	unsigned int posted;
	struct arrival *arrivals;
	struct arrival **last_arrival;
};

struct link *link_connect(const struct offer *offer, unsigned int receives);

/* Listens on a free port of the target address. */
struct rdma_cm_id *link_listen(void);

/* Returns NULL if nobody connected in time, or the client gave up its request. */
struct link *link_accept(struct rdma_cm_id *listener, const struct offer *offer,
			 unsigned int receives, int timeout_ms);

void link_close(struct link *link);
uint16_t local_port(struct rdma_cm_id *id);

/* Sends do not wait. On a link that is down they do nothing. */
void link_send(struct link *link, const struct stream *stream);
void link_send_invalidate(struct link *link, const struct stream *stream, uint32_t key);

/* Returns NULL on a timeout, or when the link is down and all arrivals are taken. */
struct arrival *link_receive(struct link *link, int timeout_ms);

bool link_goes_down(struct link *link, int timeout_ms);

/* These wait, and return whether the link is still up. */
bool link_read(struct link *link, const struct segment *segment, void *to);
bool link_write(struct link *link, const struct segment *segment, const void *from);

/* Returns a key for the other end, whose offsets are our addresses. */
uint32_t link_expose(struct link *link, void *memory, size_t length, int access);

/* A key that gave access a moment ago. */
uint32_t link_stale_key(struct link *link, void *memory, size_t length);

/* Whether Receive completions tell which key the other end invalidated. */
bool link_sees_invalidation(struct link *link);

#endif
