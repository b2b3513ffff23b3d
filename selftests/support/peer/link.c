// SPDX-License-Identifier: GPL-2.0
#include <endian.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/param.h>

#include "link.h"

#define SEND_DEPTH	63
#define READ_DEPTH	16
#define RETRY_COUNT	6
#define RETRY_FOREVER	7
/* On siw, the port that the connection manager picks may be one that TCP holds. */
#define PORT_PICKS	8

/*
 * The ID of a Receive is its index; that of a Send or a Write is the address of its region.
 *
 * A Read's region lasts for the case. siw reports the completion before it lets go of
 * the region, and if it is the last to do so, it unpins the pages where it must not sleep.
 */
#define READ_ID		MANY_RECEIVES

static bool is_receive(uint64_t id)
{
	return id < MANY_RECEIVES;
}

static struct ibv_mr *register_memory(struct link *link, void *memory, size_t length, int access)
{
	struct ibv_mr *region = ibv_reg_mr(link->pd, memory, MAX(length, 1), access);

	require_success(region, "ibv_reg_mr");
	return region;
}

static uint8_t *receive_buffer(struct link *link, uint64_t index)
{
	return (uint8_t *)link->receive_buffers->addr + index * link->offer->terms.receive_size;
}

static void post_receive(struct link *link, uint64_t index)
{
	struct ibv_sge sge = { (uintptr_t)receive_buffer(link, index),
			       link->offer->terms.receive_size, link->receive_buffers->lkey };
	struct ibv_recv_wr request = { .wr_id = index, .sg_list = &sge, .num_sge = 1 }, *bad;

	if (ibv_post_recv(link->id->qp, &request, &bad))
		link->down = true;
}

static void note_arrival(struct link *link, const struct ibv_wc *completion)
{
	struct arrival *arrival = zalloc(sizeof(*arrival));

	require(completion->byte_len <= link->terms.receive_size,
		"a Send of %u bytes exceeds the inline threshold", completion->byte_len);
	put_bytes(&arrival->stream, receive_buffer(link, completion->wr_id), completion->byte_len);
	/* rxe passes on the kernel's own bit, which here means nothing else on a connection. */
	arrival->invalidated = completion->wc_flags & (IBV_WC_WITH_INV | IBV_WC_IP_CSUM_OK);
	arrival->invalidated_key = completion->invalidated_rkey;
	*link->last_arrival = arrival;
	link->last_arrival = &arrival->next;
	if (!link->deaf)
		post_receive(link, completion->wr_id);
}

static bool reap_completion(struct link *link)
{
	struct ibv_wc completion;

	if (ibv_poll_cq(link->cq, 1, &completion) != 1)
		return false;
	if (completion.status != IBV_WC_SUCCESS)
		link->down = true;
	if (!is_receive(completion.wr_id)) {
		if (completion.wr_id != READ_ID)
			ibv_dereg_mr((struct ibv_mr *)(uintptr_t)completion.wr_id);
		link->posted--;
	} else if (completion.status == IBV_WC_SUCCESS) {
		note_arrival(link, &completion);
	}
	return true;
}

/* Takes the next event, which the caller acknowledges. */
static struct rdma_cm_event *next_event(struct rdma_event_channel *channel, int timeout_ms)
{
	struct pollfd ready = { channel->fd, POLLIN, 0 };
	struct rdma_cm_event *event;

	if (poll(&ready, 1, timeout_ms) != 1)
		return NULL;
	require_success(!rdma_get_cm_event(channel, &event), "rdma_get_cm_event");
	return event;
}

static struct rdma_cm_event *expect_event(struct rdma_cm_id *id, enum rdma_cm_event_type type)
{
	struct rdma_cm_event *event = next_event(id->channel, PATIENCE_MS);

	require(event, "no %s", rdma_event_str(type));
	require(event->event == type, "%s (status %d) instead of %s", rdma_event_str(event->event),
		event->status, rdma_event_str(type));
	return event;
}

/* Waits for one thing to happen. Returns false when nothing more will before @deadline. */
static bool make_progress(struct link *link, int64_t deadline)
{
	struct pollfd ready[] = { { link->completions->fd, POLLIN, 0 },
				  { link->id->channel->fd, POLLIN, 0 } };
	struct ibv_cq *cq;
	void *context;

	if (reap_completion(link))
		return true;
	ibv_req_notify_cq(link->cq, 0);
	if (reap_completion(link))
		return true;
	if (link->down || poll(ready, ARRAY_SIZE(ready), MAX(deadline - now_ms(), 0)) < 1)
		return false;
	if (ready[0].revents && !ibv_get_cq_event(link->completions, &cq, &context))
		ibv_ack_cq_events(cq, 1);
	/* Every event that can follow ESTABLISHED means the end. */
	if (ready[1].revents)
		link->down = true;
	return true;
}

static void wait_for_sends(struct link *link, unsigned int at_most)
{
	int64_t deadline = now_ms() + PATIENCE_MS;

	while (link->posted > at_most && make_progress(link, deadline))
		;
	require(link->posted <= at_most || link->down, "the send queue is stuck");
}

static void post(struct link *link, struct ibv_send_wr *request, void *memory, size_t length)
{
	bool reads = request->opcode == IBV_WR_RDMA_READ;
	/* iWARP places the data of a Read as if the other end wrote it. */
	int access = reads ? IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE : 0;
	struct ibv_mr *region = register_memory(link, memory, length, access);
	struct ibv_sge sge = { (uintptr_t)memory, length, region->lkey };
	struct ibv_send_wr complete = *request, *bad;

	complete.wr_id = reads ? READ_ID : (uintptr_t)region;
	complete.sg_list = &sge;
	complete.num_sge = length ? 1 : 0;
	complete.send_flags = IBV_SEND_SIGNALED;
	wait_for_sends(link, SEND_DEPTH - 1);
	if (link->down || ibv_post_send(link->id->qp, &complete, &bad))
		link->down = true;
	else
		link->posted++;
}

static void post_copy(struct link *link, struct ibv_send_wr *request, const struct stream *stream)
{
	void *copy = memcpy(zalloc(stream->length), stream->data, stream->length);

	post(link, request, copy, stream->length);
}

void link_send(struct link *link, const struct stream *stream)
{
	post_copy(link, &(struct ibv_send_wr){ .opcode = IBV_WR_SEND }, stream);
}

void link_send_invalidate(struct link *link, const struct stream *stream, uint32_t key)
{
	struct ibv_send_wr request = { .opcode = IBV_WR_SEND_WITH_INV, .invalidate_rkey = key };

	/* The siw library takes the key from here instead. */
	request.wr.rdma.rkey = key;
	post_copy(link, &request, stream);
}

static bool transfer(struct link *link, enum ibv_wr_opcode opcode, const struct segment *segment,
		     void *memory)
{
	struct ibv_send_wr request = { .opcode = opcode,
				       .wr.rdma = { segment->offset, segment->handle } };

	post(link, &request, memory, segment->length);
	wait_for_sends(link, 0);
	return !link->down;
}

bool link_read(struct link *link, const struct segment *segment, void *to)
{
	return transfer(link, IBV_WR_RDMA_READ, segment, to);
}

bool link_write(struct link *link, const struct segment *segment, const void *from)
{
	return transfer(link, IBV_WR_RDMA_WRITE, segment, (void *)from);
}

struct arrival *link_receive(struct link *link, int timeout_ms)
{
	int64_t deadline = now_ms() + timeout_ms;
	struct arrival *arrival;

	while (!link->arrivals && make_progress(link, deadline))
		;
	arrival = link->arrivals;
	if (arrival)
		link->arrivals = arrival->next;
	if (!link->arrivals)
		link->last_arrival = &link->arrivals;
	return arrival;
}

bool link_goes_down(struct link *link, int timeout_ms)
{
	int64_t deadline = now_ms() + timeout_ms;

	while (make_progress(link, deadline))
		;
	return link->down;
}

static bool has_windows(struct link *link)
{
	struct ibv_device_attr device;

	require_success(!ibv_query_device(link->id->verbs, &device), "ibv_query_device");
	return device.device_cap_flags &
	       (IBV_DEVICE_MEM_WINDOW_TYPE_2A | IBV_DEVICE_MEM_WINDOW_TYPE_2B);
}

/* siw has no windows. It lets a region be invalidated, but does not tell user space. */
bool link_sees_invalidation(struct link *link)
{
	return has_windows(link);
}

/* The only key from user space that InfiniBand lets the other end invalidate. */
static uint32_t bind_window(struct link *link, void *memory, size_t length, int access)
{
	struct ibv_mr *region = register_memory(link, memory, length,
						IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_MW_BIND);
	struct ibv_mw *window = ibv_alloc_mw(link->pd, IBV_MW_TYPE_2);
	struct ibv_send_wr request = { .opcode = IBV_WR_BIND_MW };

	require_success(window, "ibv_alloc_mw");
	request.bind_mw.mw = window;
	request.bind_mw.rkey = ibv_inc_rkey(window->rkey);
	request.bind_mw.bind_info =
		(struct ibv_mw_bind_info){ region, (uintptr_t)memory, length, access };
	post(link, &request, memory, 0);
	wait_for_sends(link, 0);
	require(!link->down, "cannot bind a memory window");
	return request.bind_mw.rkey;
}

uint32_t link_expose(struct link *link, void *memory, size_t length, int access)
{
	if (link->offer->terms.invalidation && has_windows(link))
		return bind_window(link, memory, length, access);
	return register_memory(link, memory, length, access | IBV_ACCESS_LOCAL_WRITE)->rkey;
}

uint32_t link_stale_key(struct link *link, void *memory, size_t length)
{
	struct ibv_mr *region = register_memory(link, memory, length, IBV_ACCESS_LOCAL_WRITE |
						IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_WRITE);
	uint32_t key = region->rkey;

	ibv_dereg_mr(region);
	return key;
}

/* Returns NULL if @id takes no queue pair, as when its request has been withdrawn. */
static struct link *create_link(struct rdma_cm_id *id, const struct offer *offer,
				unsigned int receives)
{
	struct link *link = zalloc(sizeof(*link));
	size_t buffers = receives * offer->terms.receive_size;
	struct ibv_qp_init_attr attributes = {
		.qp_type = IBV_QPT_RC,
		.cap = { .max_send_wr = SEND_DEPTH, .max_recv_wr = receives,
			 .max_send_sge = 1, .max_recv_sge = 1 },
	};

	link->id = id;
	link->offer = offer;
	link->last_arrival = &link->arrivals;
	link->pd = ibv_alloc_pd(id->verbs);
	require_success(link->pd, "ibv_alloc_pd");
	link->completions = ibv_create_comp_channel(id->verbs);
	require_success(link->completions, "ibv_create_comp_channel");
	link->cq = ibv_create_cq(id->verbs, SEND_DEPTH + receives, NULL, link->completions, 0);
	require_success(link->cq, "ibv_create_cq");
	attributes.send_cq = link->cq;
	attributes.recv_cq = link->cq;
	if (rdma_create_qp(id, link->pd, &attributes))
		return NULL;

	link->receive_buffers = register_memory(link, zalloc(buffers), buffers,
						IBV_ACCESS_LOCAL_WRITE);
	for (unsigned int i = 0; i < receives; i++)
		post_receive(link, i);
	return link;
}

static void agree_terms(struct link *link, const struct rdma_conn_param *theirs)
{
	struct terms terms = decode_private_data(theirs->private_data, theirs->private_data_len);

	link->terms.send_size = MIN(link->offer->terms.send_size, terms.receive_size);
	link->terms.receive_size = MIN(link->offer->terms.receive_size, terms.send_size);
	link->terms.invalidation = link->offer->terms.invalidation && terms.invalidation;
}

static struct rdma_conn_param parameters_for(const struct offer *offer)
{
	return (struct rdma_conn_param){
		.private_data = offer->length ? offer->bytes : NULL,
		.private_data_len = offer->length,
		.responder_resources = READ_DEPTH,
		.initiator_depth = 1,
		.retry_count = RETRY_COUNT,
		/* Lets a deaf link stall the other end's Sends instead of failing them. */
		.rnr_retry_count = RETRY_FOREVER,
	};
}

static struct rdma_event_channel *create_channel(void)
{
	struct rdma_event_channel *channel = rdma_create_event_channel();

	require_success(channel, "rdma_create_event_channel");
	return channel;
}

static struct rdma_cm_id *create_id(void)
{
	struct rdma_cm_id *id;

	require_success(!rdma_create_id(create_channel(), &id, NULL, RDMA_PS_TCP),
			"rdma_create_id");
	return id;
}

static struct link *create_active_link(const struct offer *offer, unsigned int receives)
{
	struct rdma_cm_id *id = create_id();
	struct link *link;

	require_success(!rdma_resolve_addr(id, NULL, target_address(target.port)->ai_addr,
					   PATIENCE_MS), "rdma_resolve_addr");
	rdma_ack_cm_event(expect_event(id, RDMA_CM_EVENT_ADDR_RESOLVED));
	require_success(!rdma_resolve_route(id, PATIENCE_MS), "rdma_resolve_route");
	rdma_ack_cm_event(expect_event(id, RDMA_CM_EVENT_ROUTE_RESOLVED));

	link = create_link(id, offer, receives);
	require_success(link, "rdma_create_qp");
	return link;
}

struct link *link_connect(const struct offer *offer, unsigned int receives)
{
	struct rdma_conn_param parameters = parameters_for(offer);
	struct link *link = create_active_link(offer, receives);
	struct rdma_cm_event *event;

	for (int picks = 1; rdma_connect(link->id, &parameters); picks++) {
		require_success(errno == EADDRINUSE && picks < PORT_PICKS, "rdma_connect");
		link = create_active_link(offer, receives);
	}
	event = expect_event(link->id, RDMA_CM_EVENT_ESTABLISHED);
	agree_terms(link, &event->param.conn);
	rdma_ack_cm_event(event);
	return link;
}

struct rdma_cm_id *link_listen(void)
{
	for (int picks = 1;; picks++) {
		struct rdma_cm_id *id = create_id();

		require_success(!rdma_bind_addr(id, target_address("0")->ai_addr), "rdma_bind_addr");
		if (!rdma_listen(id, 4))
			return id;
		require_success(errno == EADDRINUSE && picks < PORT_PICKS, "rdma_listen");
	}
}

/* Acknowledges @request. Returns NULL if the client withdraws it, which it may at any step. */
static struct link *answer_request(struct rdma_cm_event *request, const struct offer *offer,
				   unsigned int receives)
{
	struct link *link = create_link(request->id, offer, receives);
	struct rdma_conn_param parameters = parameters_for(offer);
	struct rdma_cm_event *event;
	bool established;

	if (link)
		agree_terms(link, &request->param.conn);
	parameters.responder_resources = MIN(READ_DEPTH, request->param.conn.responder_resources);
	rdma_ack_cm_event(request);
	if (!link)
		return NULL;

	require_success(!rdma_migrate_id(link->id, create_channel()), "rdma_migrate_id");
	if (rdma_accept(link->id, &parameters))
		return NULL;
	event = next_event(link->id->channel, PATIENCE_MS);
	require(event, "the handshake does not end");
	established = event->event == RDMA_CM_EVENT_ESTABLISHED;
	rdma_ack_cm_event(event);
	return established ? link : NULL;
}

struct link *link_accept(struct rdma_cm_id *listener, const struct offer *offer,
			 unsigned int receives, int timeout_ms)
{
	struct rdma_cm_event *event = next_event(listener->channel, timeout_ms);

	if (!event)
		return NULL;
	if (event->event == RDMA_CM_EVENT_CONNECT_REQUEST)
		return answer_request(event, offer, receives);
	require(event->id != listener, "%s on the listener", rdma_event_str(event->event));
	rdma_ack_cm_event(event);
	return NULL;
}

void link_close(struct link *link)
{
	rdma_disconnect(link->id);
	link->down = true;
}

uint16_t local_port(struct rdma_cm_id *id)
{
	return be16toh(rdma_get_src_port(id));
}
