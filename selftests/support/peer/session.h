/* SPDX-License-Identifier: GPL-2.0 */
/* Just enough of an NFSv4.1 client to make the server call back over RDMA. */
#ifndef PEER_SESSION_H
#define PEER_SESSION_H

#include "link.h"

struct session {
	struct link *link;
	uint64_t client_id;
	const uint8_t *id;
	uint32_t calls;
	uint32_t callbacks;
};

struct session open_session(struct link *link);

/*
 * Makes the server recall a new delegation, and checks the callback against
 * RFC 8167. It comes only if the server has accepted the answer to the last one.
 * Returns the Send that answers it.
 */
struct stream provoke_callback(struct session *session);

#endif
