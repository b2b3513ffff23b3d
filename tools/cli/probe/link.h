/* SPDX-License-Identifier: GPL-2.0 */
/* A connection from user space that carries one message and its answer at a time. */
#ifndef LINK_H
#define LINK_H

#include <rdma/rdma_cma.h>

#include <nfsrdma/proto/negotiate.h>

#include "util/address.h"

/* The local end of a link. If this is zeroed, the routing table decides. */
struct link_source {
	union address address;
	bool reserved_port;	/* Take a reserved port, if this user may and one is free. */
};

struct link {
	double timeout;
	struct nfsrdma_params params;
	struct nfsrdma_offer server;
	bool established;
	bool reserved_port;
	bool unanswered;	/* The last message was delivered, but no answer came in time. */

	/*
	 * After a failure, these say what went wrong, and whether that would stop a mount as well.
	 */
	const struct nfsrdma_explanation *fault;
	struct strbuf detail;
	bool only_user_space;

	struct rdma_event_channel *events;
	struct rdma_cm_id *id;
	struct ibv_comp_channel *completions;
	struct ibv_cq *cq;
	struct ibv_pd *pd;
	struct ibv_mr *send;
	struct ibv_mr *receive;
	struct ibv_mr *bulk;	/* This is the only memory that the server may read. */
};

bool link_open(struct link *link, const union address *server, double timeout);
bool link_open_from(struct link *link, const struct link_source *source,
		    const union address *server, double timeout);
bool link_expose_bulk(struct link *link, u32 size);
bool link_exchange(struct link *link, u32 length, u32 *answer_length);
bool link_fail(struct link *link, enum nfsrdma_reason reason);
void link_close(struct link *link);

static inline bool link_failed_for(const struct link *link, enum nfsrdma_reason reason)
{
	return link->fault == nfsrdma_explain(reason);
}

static inline const char *link_device(const struct link *link)
{
	return ibv_get_device_name(link->id->verbs->device);
}

#endif /* LINK_H */
