// SPDX-License-Identifier: GPL-2.0
/* Connecting and accepting. Every step that can block runs in the setup work. */
#include <linux/netdevice.h>
#include <linux/sched/mm.h>
#include <rdma/ib_addr.h>
#include <rdma/ib_cm.h>

#include "core.h"

#define TRANSPORT_RETRIES	7
/*
 * Our credits never leave the peer without a Receive. But Linux's own client overdraws
 * when it gives up on an RPC, so the peer may try again briefly. Seven would be for ever.
 */
#define RNR_RETRIES		6
#define RNR_DELAY		IB_RNR_TIMER_020_48

/* An acknowledgement timeout is the power of two of a count of these units. */
#define ACK_UNIT_NS		4096
#define ACK_TIMEOUT_USUAL	17	/* 0.5 s */
#define ACK_TIMEOUT_PATIENT	19	/* 2.1 s */

/* The role keeps its reference, and hears of the outcome through its operations. */
void nfsrdma_conn_connect(struct nfsrdma_conn *conn, const struct sockaddr_storage *server)
{
	conn->peer = *server;
	nfsrdma_conn_start(conn, NFSRDMA_ON_CONNECT);
}
EXPORT_SYMBOL_GPL(nfsrdma_conn_connect);

/* From a listener's event handler, which must then return zero: @conn owns @id. */
void nfsrdma_conn_accept(struct nfsrdma_conn *conn, struct rdma_cm_id *id,
			 const struct rdma_cm_event *request)
{
	const struct rdma_conn_param *param = &request->param.conn;

	conn->id = id;
	conn->peer = id->route.addr.dst_addr;
	id->context = conn;
	id->event_handler = nfsrdma_cm_event;

	/* The event gives these two from our point of view. */
	conn->peer_offer.ird = param->initiator_depth;
	conn->peer_offer.ord = param->responder_resources;
	nfsrdma_private_decode(&conn->peer_offer, param->private_data, param->private_data_len);
	nfsrdma_conn_start(conn, NFSRDMA_ON_REQUEST);
}
EXPORT_SYMBOL_GPL(nfsrdma_conn_accept);

static void reject(struct rdma_cm_id *id, enum nfsrdma_reason reason)
{
	u8 data[NFSRDMA_REFUSAL_SIZE];

	nfsrdma_refusal_encode(reason, data);
	rdma_reject(id, data, sizeof(data), IB_CM_REJ_CONSUMER_DEFINED);
}

/* From a listener's event handler, which must then return an error to destroy @id. */
void nfsrdma_refuse(struct rdma_cm_id *id, enum nfsrdma_reason reason)
{
	nfsrdma_log_refusal(&id->route.addr.dst_addr, reason);
	reject(id, reason);
}
EXPORT_SYMBOL_GPL(nfsrdma_refuse);

static unsigned long timeout_ms(const struct nfsrdma_conn *conn)
{
	return conn->tunables.connect_timeout * MSEC_PER_SEC;
}

static int resolve_address(struct nfsrdma_conn *conn)
{
	struct rdma_cm_id *id;
	int error;

	if (!nfsrdma_any_device())
		return -ENODEV;
	id = rdma_create_id(conn->net, nfsrdma_cm_event, conn, RDMA_PS_TCP, IB_QPT_RC);
	if (IS_ERR(id))
		return PTR_ERR(id);
	conn->id = id;
	error = conn->wants_reserved_port ? nfsrdma_bind_reserved_port(conn) : 0;
	if (error)
		return error;
	/* The RDMA core can miss a quick ARP reply, and then looks again only at this timeout. */
	error = rdma_resolve_addr(id, NULL, (struct sockaddr *)&conn->peer, timeout_ms(conn) / 2);
	if (!error && conn->reconnecting)
		nfsrdma_ask_for_neighbour(conn);
	/* No packet has left yet, so this one comes from the routing table. */
	return error == -EHOSTUNREACH ? -ENETUNREACH : error;
}

static int resolve_route(struct nfsrdma_conn *conn)
{
	if (!nfsrdma_device_attach(conn))
		return -ENODEV;
	return rdma_resolve_route(conn->id, timeout_ms(conn));
}

static struct rdma_conn_param make_offer(struct nfsrdma_conn *conn, u8 *private_data)
{
	const struct nfsrdma_offer *offer = &conn->terms.offer;

	if (!conn->limits.iwarp)
		rdma_set_min_rnr_timer(conn->id, RNR_DELAY);
	nfsrdma_private_encode(offer, private_data);
	return (struct rdma_conn_param){
		.private_data = private_data,
		.private_data_len = NFSRDMA_PRIVATE_SIZE,
		.responder_resources = offer->ird,
		.initiator_depth = offer->ord,
		.retry_count = TRANSPORT_RETRIES,
		.rnr_retry_count = RNR_RETRIES,
	};
}

/*
 * When Soft-RoCE resends, it repeats the registrations that follow, and fails the queue
 * pair. Its acknowledgements come from the peer's scheduler, so a busy peer would be
 * enough. Wait longer for them, but leave time for a few resends within the peer timeout.
 */
static void expect_late_acks(struct nfsrdma_conn *conn)
{
	u64 quarter_ns = (u64)conn->tunables.peer_timeout * (NSEC_PER_SEC / 4);

	rdma_set_ack_timeout(conn->id, clamp(ilog2(quarter_ns / ACK_UNIT_NS), ACK_TIMEOUT_USUAL,
					     ACK_TIMEOUT_PATIENT));
}

static int send_request(struct nfsrdma_conn *conn)
{
	struct nfsrdma_cause cause = nfsrdma_queues_create(conn);
	u8 private_data[NFSRDMA_PRIVATE_SIZE];
	struct rdma_conn_param param;
	int error;

	if (cause.reason) {
		nfsrdma_conn_fail_with(conn, cause);
		return 0;
	}
	/* Set before the route is resolved, it would reach the server's queue pair too. */
	if (nfsrdma_conn_is_soft_roce(conn))
		expect_late_acks(conn);
	param = make_offer(conn, private_data);
	error = rdma_connect(conn->id, &param);
	/* The address was resolved, so this is TCP, which has such a connection already. */
	return error == -EADDRNOTAVAIL && conn->limits.iwarp ? -EADDRINUSE : error;
}

/* On RoCE the client alone picks the size of packets, and nothing else checks it. */
static bool path_exceeds_mtu(struct rdma_cm_id *id)
{
	const struct rdma_dev_addr *address = &id->route.addr.dev_addr;
	struct net_device *netdev;
	enum ib_mtu mtu;

	if (!rdma_protocol_roce(id->device, id->port_num) || !id->route.path_rec)
		return false;
	netdev = dev_get_by_index(address->net, address->bound_dev_if);
	if (!netdev)
		return false;
	mtu = iboe_get_mtu(READ_ONCE(netdev->mtu));
	dev_put(netdev);
	return id->route.path_rec->mtu > mtu;
}

static struct nfsrdma_cause prepare_answer(struct nfsrdma_conn *conn)
{
	if (!nfsrdma_device_attach(conn))
		return (struct nfsrdma_cause){ .reason = NFSRDMA_DEVICE_REMOVED };
	if (path_exceeds_mtu(conn->id))
		return (struct nfsrdma_cause){ .reason = NFSRDMA_PATH_MTU };
	return nfsrdma_queues_create(conn);
}

static void answer_request(struct nfsrdma_conn *conn)
{
	struct nfsrdma_cause cause = prepare_answer(conn);
	u8 private_data[NFSRDMA_PRIVATE_SIZE];
	struct rdma_conn_param param;
	int error = 0;

	rdma_lock_handler(conn->id);
	if (cause.reason) {
		nfsrdma_conn_fail_with(conn, cause);
		reject(conn->id, cause.reason);
	} else if (!nfsrdma_conn_failed(conn)) {
		param = make_offer(conn, private_data);
		error = rdma_accept(conn->id, &param);
	}
	rdma_unlock_handler(conn->id);
	if (error)
		nfsrdma_conn_fail_errno(conn, nfsrdma_connect_reason(error), error);
}

static int take_client_step(struct nfsrdma_conn *conn)
{
	switch (nfsrdma_conn_state(conn)) {
	case NFSRDMA_STATE_RESOLVING:
		return resolve_address(conn);
	case NFSRDMA_STATE_ROUTING:
		return resolve_route(conn);
	case NFSRDMA_STATE_CONNECTING:
		return send_request(conn);
	default:
		return 0;
	}
}

/* Runs once for each move, as only a step's own result leads to the next. */
void nfsrdma_setup_work(struct work_struct *work)
{
	struct nfsrdma_conn *conn = container_of(work, struct nfsrdma_conn, setup_work);
	unsigned int noio, reserves = 0;
	int error;

	if (nfsrdma_conn_state(conn) == NFSRDMA_STATE_ACCEPTING) {
		answer_request(conn);
		return;
	}

	/* Verbs allocate with GFP_KERNEL, and reclaim may be waiting for this connection. */
	noio = memalloc_noio_save();
	if (conn->for_swap)
		reserves = memalloc_noreclaim_save();
	error = take_client_step(conn);
	if (conn->for_swap)
		memalloc_noreclaim_restore(reserves);
	memalloc_noio_restore(noio);

	if (error)
		nfsrdma_conn_fail_errno(conn, nfsrdma_connect_reason(error), error);
}

/* Once established, a client knows the server's offer. Returns false if that ends it. */
bool nfsrdma_settle_terms(struct nfsrdma_conn *conn)
{
	enum nfsrdma_reason reason;
	struct nfsrdma_terms terms;

	if (conn->ops->role == NFSRDMA_SERVER)
		return true;

	reason = nfsrdma_negotiate(NFSRDMA_CLIENT, &conn->tunables, &conn->limits,
				   &conn->peer_offer, &terms);
	if (reason) {
		nfsrdma_conn_fail(conn, reason);
		return false;
	}
	spin_lock(&conn->lock);
	conn->terms = terms;
	spin_unlock(&conn->lock);
	return true;
}
