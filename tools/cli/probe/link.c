// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <glob.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/time.h>

#include "host_fault.h"
#include "link.h"
#include "params.h"
#include "reserved_port.h"
#include "util/clock.h"

#define QUEUE_DEPTH		2
#define TRANSPORT_RETRIES	6
#define RESOLVE_SLICE_SECONDS	0.25

static const struct nfsrdma_explanation no_verbs = {
	"no_user_verbs", "this program cannot use the RDMA device, although a mount might",
	"install ibverbs-providers, run 'modprobe rdma_ucm', and try as root"
};

bool link_fail(struct link *link, enum nfsrdma_reason reason)
{
	link->fault = nfsrdma_explain(reason);
	return false;
}

static bool fail_locally(struct link *link, const char *verb)
{
	link->detail = strf("%s: %m", verb);
	link->fault = &no_verbs;
	link->only_user_space = true;
	return false;
}

static bool kernel_has_a_device(void)
{
	glob_t found;

	if (glob("/sys/class/infiniband/*", 0, NULL, &found))
		return false;
	globfree(&found);
	return true;
}

/* The connection manager */

/*
 * Returns the reason for an errno. A timeout or an unusual error gives @otherwise, as its meaning
 * depends on the step.
 */
static enum nfsrdma_reason reason_for_errno(int error, enum nfsrdma_reason otherwise)
{
	enum nfsrdma_reason reason = nfsrdma_connect_reason(-error);

	return reason == NFSRDMA_NO_ANSWER || reason == NFSRDMA_DEVICE_ERROR ? otherwise : reason;
}

static enum nfsrdma_reason reason_for_rejection(struct link *link,
						const struct rdma_cm_event *event)
{
	const struct rdma_conn_param *answer = &event->param.conn;
	enum nfsrdma_reason reason;
	bool from_server;

	reason = nfsrdma_rejection_reason(is_iwarp(link->id->verbs), event->status,
					  answer->private_data, answer->private_data_len,
					  &from_server);
	if (from_server)
		link->detail = strf("so the server says");
	return reason;
}

static enum nfsrdma_reason reason_for_event(struct link *link, const struct rdma_cm_event *event,
					    enum nfsrdma_reason otherwise)
{
	switch (event->event) {
	case RDMA_CM_EVENT_REJECTED:
		return reason_for_rejection(link, event);
	case RDMA_CM_EVENT_DISCONNECTED:
		return NFSRDMA_PEER_CLOSED;
	case RDMA_CM_EVENT_DEVICE_REMOVAL:
		return NFSRDMA_DEVICE_REMOVED;
	case RDMA_CM_EVENT_ADDR_CHANGE:
		return NFSRDMA_ADDRESS_CHANGED;
	default:
		return reason_for_errno(-event->status, otherwise);
	}
}

static void note_answer(struct link *link, const struct rdma_conn_param *answer)
{
	nfsrdma_note_server_reads(&link->server, is_iwarp(link->id->verbs), answer->initiator_depth,
				  answer->responder_resources);
	nfsrdma_private_decode(&link->server, answer->private_data, answer->private_data_len);
	link->established = true;
}

/* Takes the connection manager's next event, and fails the link if it is not the @wanted one. */
static bool take_event(struct link *link, int wanted, enum nfsrdma_reason otherwise)
{
	struct rdma_cm_event *event;

	if (rdma_get_cm_event(link->events, &event))
		return fail_locally(link, "rdma_get_cm_event");
	if ((int)event->event != wanted)
		link_fail(link, reason_for_event(link, event, otherwise));
	else if (wanted == RDMA_CM_EVENT_ESTABLISHED)
		note_answer(link, &event->param.conn);
	rdma_ack_cm_event(event);
	return !link->fault;
}

/*
 * Waits for the @wanted event, which ends one step of connecting. @result is what the call that
 * began the step returned. If no event comes, the link fails with the reason @silence.
 */
static bool await(struct link *link, int result, enum rdma_cm_event_type wanted,
		  enum nfsrdma_reason silence)
{
	struct pollfd ready = { link->events->fd, POLLIN };

	if (result)
		return link_fail(link, reason_for_errno(errno, silence));
	if (poll_until(&ready, 1, now() + link->timeout) <= 0)
		return link_fail(link, silence);
	return take_event(link, wanted, silence);
}

static bool bind_reserved_port(struct link *link, const union address *source)
{
	for (int left = RESERVED_PORTS; left; left--) {
		union address address = address_with_port(source, next_reserved_port());

		if (!rdma_bind_addr(link->id, &address.any))
			return true;
		if (errno != EADDRINUSE && errno != EADDRNOTAVAIL)
			break;
	}
	return false;
}

/*
 * Resolves the server's address, and tries again after a timeout, because the RDMA core can miss a
 * quick ARP reply.
 */
static bool resolve_address(struct link *link, struct sockaddr *source, struct sockaddr *server)
{
	double slice = min(RESOLVE_SLICE_SECONDS, link->timeout / 2);
	double deadline = now() + link->timeout, start;

	do {
		start = now();
		link->fault = NULL;
		if (await(link, rdma_resolve_addr(link->id, source, server, slice * 1000),
			  RDMA_CM_EVENT_ADDR_RESOLVED, NFSRDMA_NO_HOST))
			return true;
	} while (link_failed_for(link, NFSRDMA_NO_HOST) && now() - start > slice / 2 &&
		 now() < deadline);
	return false;
}

static bool resolve(struct link *link, const struct link_source *source, union address server)
{
	union address local = source->address;
	int milliseconds = link->timeout * 1000;
	bool pinned = local.any.sa_family;
	struct route route;

	if (!kernel_has_a_device())
		return link_fail(link, NFSRDMA_NO_DEVICE);
	/*
	 * The link binds the route's source address, since a rule of policy routing may hold only
	 * for that source.
	 */
	if (!pinned && !route_find(&route, &server))
		return link_fail(link, NFSRDMA_NO_ROUTE);
	link->events = rdma_create_event_channel();
	if (!link->events || rdma_create_id(link->events, &link->id, NULL, RDMA_PS_TCP))
		return fail_locally(link, "rdma_create_id");
	if (source->reserved_port)
		link->reserved_port = bind_reserved_port(link, pinned ? &local : &route.source);
	return resolve_address(link, pinned ? &local.any : NULL, &server.any) &&
	       await(link, rdma_resolve_route(link->id, milliseconds),
		     RDMA_CM_EVENT_ROUTE_RESOLVED, NFSRDMA_NO_ROUTE);
}

static bool check_own_port(struct link *link)
{
	link->fault = find_host_fault(link_device(link), link->id->port_num);
	return !link->fault;
}

static void interrupt(int signal)
{
	(void)signal;
}

/*
 * Calls rdma_connect() with a deadline. Soft-iWARP makes its TCP connection inside that call, which
 * only a signal cuts short.
 */
static int connect_in_time(struct link *link, struct rdma_conn_param *request)
{
	time_t seconds = link->timeout;
	struct itimerval timer = { .it_value = { seconds, (link->timeout - seconds) * 1e6 } };
	int result;

	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = interrupt }, NULL);
	setitimer(ITIMER_REAL, &timer, NULL);
	result = rdma_connect(link->id, request);
	setitimer(ITIMER_REAL, &(struct itimerval){}, NULL);
	return result;
}

static bool shake_hands(struct link *link)
{
	struct nfsrdma_offer offer = link->params.offer;
	u8 data[NFSRDMA_OFFER_SIZE];
	struct rdma_conn_param request = {
		.private_data = data,
		.private_data_len = sizeof(data),
		.responder_resources = offer.ird,
		.initiator_depth = offer.ord,
		.retry_count = TRANSPORT_RETRIES,
	};

	/* A peer cannot invalidate a registration that user space made. */
	offer.remote_invalidation = false;
	nfsrdma_private_encode(&offer, data);
	return await(link, connect_in_time(link, &request), RDMA_CM_EVENT_ESTABLISHED,
		     NFSRDMA_NO_ANSWER);
}

static bool negotiate(struct link *link, const struct nfsrdma_offer *server)
{
	enum nfsrdma_reason reason = client_params(&link->params, link->id->verbs, server);

	return !reason || link_fail(link, reason);
}

/* Queues and memory */

static bool make_buffer(struct link *link, struct ibv_mr **mr, u32 size, unsigned int access)
{
	void *bytes = need(calloc(1, size));

	*mr = ibv_reg_mr(link->pd, bytes, size, access);
	if (*mr)
		return true;
	fail_locally(link, "ibv_reg_mr");
	free(bytes);
	return false;
}

static void free_buffer(struct ibv_mr *mr)
{
	void *bytes = mr ? mr->addr : NULL;

	if (mr && !ibv_dereg_mr(mr))
		free(bytes);
}

static bool make_queues(struct link *link)
{
	struct ibv_context *device = link->id->verbs;
	struct ibv_qp_init_attr attr = {
		.qp_type = IBV_QPT_RC,
		.cap = { QUEUE_DEPTH, QUEUE_DEPTH, .max_send_sge = 1, .max_recv_sge = 1 },
		.sq_sig_all = true,
	};

	link->pd = ibv_alloc_pd(device);
	link->completions = ibv_create_comp_channel(device);
	if (!link->pd || !link->completions)
		return fail_locally(link, "ibv_alloc_pd");
	link->cq = ibv_create_cq(device, 2 * QUEUE_DEPTH, NULL, link->completions, 0);
	if (!link->cq)
		return fail_locally(link, "ibv_create_cq");
	attr.send_cq = link->cq;
	attr.recv_cq = link->cq;
	if (rdma_create_qp(link->id, link->pd, &attr))
		return fail_locally(link, "rdma_create_qp");
	return make_buffer(link, &link->send, link->params.offer.send_size, 0) &&
	       make_buffer(link, &link->receive, link->params.offer.recv_size,
			   IBV_ACCESS_LOCAL_WRITE);
}

static bool attempt(struct link *link, const struct link_source *source,
		    const union address *server, double timeout)
{
	*link = (struct link){ .timeout = timeout };
	return resolve(link, source, *server) && check_own_port(link) && negotiate(link, NULL) &&
	       make_queues(link) && shake_hands(link) && negotiate(link, &link->server);
}

/* Connects to @server. The caller must call link_close(), even if this fails. */
bool link_open_from(struct link *link, const struct link_source *source,
		    const union address *server, double timeout)
{
	struct link_source from = *source;

	for (int picks = 1; !attempt(link, &from, server, timeout); picks++) {
		if (!link_failed_for(link, NFSRDMA_PORT_TAKEN) || picks == NFSRDMA_PORT_PICKS)
			return false;
		link_close(link);
		from.reserved_port &= picks < NFSRDMA_PORT_PICKS / 2;
	}
	return true;
}

bool link_open(struct link *link, const union address *server, double timeout)
{
	return link_open_from(link, &(struct link_source){}, server, timeout);
}

/*
 * Registers a buffer of @size bytes, link->bulk, for the server to read. Later calls keep the
 * buffer of the first.
 */
bool link_expose_bulk(struct link *link, u32 size)
{
	return link->bulk || make_buffer(link, &link->bulk, size, IBV_ACCESS_REMOTE_READ);
}

/* Frees the link's resources. Its fault, the fault's detail and its params stay readable. */
void link_close(struct link *link)
{
	if (link->established)
		rdma_disconnect(link->id);
	if (link->id && link->id->qp)
		rdma_destroy_qp(link->id);
	free_buffer(link->bulk);
	free_buffer(link->receive);
	free_buffer(link->send);
	if (link->cq)
		ibv_destroy_cq(link->cq);
	if (link->completions)
		ibv_destroy_comp_channel(link->completions);
	if (link->pd)
		ibv_dealloc_pd(link->pd);
	if (link->id)
		rdma_destroy_id(link->id);
	if (link->events)
		rdma_destroy_event_channel(link->events);
}

/* Messages */

static enum nfsrdma_reason reason_for_status(enum ibv_wc_status status)
{
	switch (status) {
	case IBV_WC_RETRY_EXC_ERR:
		return NFSRDMA_PEER_SILENT;
	case IBV_WC_RNR_RETRY_EXC_ERR:
		return NFSRDMA_PEER_NO_RECEIVE;
	case IBV_WC_LOC_LEN_ERR:
		return NFSRDMA_OVERSIZED;
	case IBV_WC_REM_INV_REQ_ERR:
	case IBV_WC_REM_ACCESS_ERR:
	case IBV_WC_REM_OP_ERR:
		return NFSRDMA_PEER_DENIED;
	case IBV_WC_WR_FLUSH_ERR:
		return NFSRDMA_FLUSHED;
	default:
		return NFSRDMA_DEVICE_ERROR;
	}
}

static bool next_completion(struct link *link, struct ibv_wc *wc, double deadline)
{
	struct pollfd ready[] = { { link->completions->fd, POLLIN }, { link->events->fd, POLLIN } };
	struct ibv_cq *cq;
	void *context;
	int count;

	/* Arming before polling leaves no moment in which a completion goes unnoticed. */
	while (!ibv_req_notify_cq(link->cq, 0) && (count = ibv_poll_cq(link->cq, 1, wc)) >= 0) {
		if (count)
			return !wc->status || link_fail(link, reason_for_status(wc->status));
		if (poll_until(ready, ARRAY_SIZE(ready), deadline) <= 0)
			return link_fail(link, NFSRDMA_PEER_SILENT);
		if (!ready[0].revents)
			return take_event(link, -1, NFSRDMA_PEER_CLOSED);
		if (ibv_get_cq_event(link->completions, &cq, &context))
			break;
		ibv_ack_cq_events(cq, 1);
	}
	return link_fail(link, NFSRDMA_DEVICE_ERROR);
}

/* Sends the first @length bytes of link->send, and waits for an answer in link->receive. */
bool link_exchange(struct link *link, u32 length, u32 *answer_length)
{
	struct ibv_sge from = { (uintptr_t)link->send->addr, length, link->send->lkey };
	struct ibv_sge to = {
		(uintptr_t)link->receive->addr, link->receive->length, link->receive->lkey
	};
	struct ibv_send_wr send = { .sg_list = &from, .num_sge = 1, .opcode = IBV_WR_SEND };
	struct ibv_recv_wr receive = { .sg_list = &to, .num_sge = 1 };
	double deadline = now() + link->timeout;
	struct ibv_send_wr *bad_send;
	struct ibv_recv_wr *bad_receive;
	bool arrived = false;
	struct ibv_wc wc;

	if (ibv_post_recv(link->id->qp, &receive, &bad_receive) ||
	    ibv_post_send(link->id->qp, &send, &bad_send))
		return link_fail(link, NFSRDMA_FLUSHED);

	/* The Send and the Receive complete in either order. */
	for (int i = 0; i < 2; i++) {
		if (!next_completion(link, &wc, deadline)) {
			link->unanswered = arrived && link_failed_for(link, NFSRDMA_PEER_SILENT);
			return false;
		}
		if (wc.opcode & IBV_WC_RECV)
			*answer_length = wc.byte_len;
		else
			arrived = true;
	}
	return true;
}
