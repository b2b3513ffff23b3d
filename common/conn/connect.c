// SPDX-License-Identifier: GPL-2.0
/* The active side of the handshake. Every step that can block runs in the setup work. */
#include "cm.h"

/* An ACK timeout of n lasts 2^n of these units. */
#define ACK_UNIT_NS		4096
#define ACK_TIMEOUT_USUAL	17	/* 0.5 s */
#define ACK_TIMEOUT_LONGEST	19	/* 2.1 s */

/*
 * Some devices cannot cancel an attempt to connect, and repeat it for minutes. At most this many
 * such attempts may be under way to one host, which is enough to find it once it is back.
 */
#define MAX_LINGERING		32

static struct nfsrdma_cause rejection_cause(struct nfsrdma_conn *conn,
					    const struct rdma_cm_event *event)
{
	const struct rdma_conn_param *param = &event->param.conn;
	struct nfsrdma_cause cause = {};

	cause.reason = nfsrdma_rejection_reason(conn->iwarp, event->status, param->private_data,
						param->private_data_len, &cause.from_server);
	if (!cause.from_server)
		cause.detail = rdma_reject_msg(conn->cm->id, event->status);
	return cause;
}

/* Negotiates the connection's limits again, now that the server has stated its own. */
static void take_answer(struct nfsrdma_conn *conn, const struct rdma_conn_param *param)
{
	struct nfsrdma_cm *cm = conn->cm;
	struct nfsrdma_params params;
	enum nfsrdma_reason reason;

	nfsrdma_note_server_reads(&cm->peer_offer, conn->iwarp, param->initiator_depth,
				  param->responder_resources);
	nfsrdma_private_decode(&cm->peer_offer, param->private_data, param->private_data_len);
	conn->peer_is_ours = cm->peer_offer.is_ours;
	conn->timed_replies = cm->peer_offer.timing;
	nfsrdma_join_decode(&conn->answer, param->private_data, param->private_data_len);
	reason = nfsrdma_negotiate(conn->ops->role, &cm->attr.tunables, &cm->limits,
				   &cm->peer_offer, &params);
	if (reason) {
		nfsrdma_conn_fail(conn, reason);
		return;
	}
	spin_lock(&conn->io->lock);
	conn->params = params;
	if (conn->timed_replies)
		nfsrdma_release_decode(cm->server_release, param->private_data,
				       param->private_data_len);
	spin_unlock(&conn->io->lock);
}

static int active_event(struct rdma_cm_id *id, struct rdma_cm_event *event)
{
	struct nfsrdma_conn *conn = id->context;

	trace_nfsrdma_cm_event(conn, event);
	if (event->event == RDMA_CM_EVENT_ESTABLISHED)
		nfsrdma_end_lingering(conn);
	if (event->event == RDMA_CM_EVENT_REJECTED)
		nfsrdma_conn_fail_with(conn, rejection_cause(conn, event));
	else if (event->event == RDMA_CM_EVENT_ESTABLISHED &&
		 nfsrdma_conn_state(conn) == NFSRDMA_STATE_CONNECTING)
		take_answer(conn, &event->param.conn);
	return nfsrdma_cm_event(conn, event);
}

static unsigned long timeout_ms(const struct nfsrdma_cm *cm)
{
	return cm->attr.tunables.connect_timeout * MSEC_PER_SEC;
}

static int resolve_address(struct nfsrdma_conn *conn)
{
	struct rdma_cm_id *id;
	int error;

	if (!nfsrdma_any_device())
		return -ENODEV;
	id = rdma_create_id(conn->net, active_event, conn, RDMA_PS_TCP, IB_QPT_RC);
	if (IS_ERR(id))
		return PTR_ERR(id);
	conn->cm->id = id;
	nfsrdma_set_traffic_class(id, conn->cm->attr.traffic_class);
	nfsrdma_handshake_step_done(conn);
	/* The RDMA core can miss a quick ARP reply, and then looks again only at this timeout. */
	error = conn->ops->resolve(conn, id, timeout_ms(conn->cm) / 2);
	/* No packet has left yet, so -EHOSTUNREACH can only come from the routing table. */
	return error == -EHOSTUNREACH ? -ENETUNREACH : error;
}

/*
 * On a device where a retry can fail the queue pair, ACKs that are late only because the peer is
 * busy must not cause one. So this waits longer for them, but leaves time for a few retries within
 * the peer timeout. It must run after the route is resolved, or it would apply to the server's
 * queue pair too.
 */
static void lengthen_ack_timeout(struct nfsrdma_cm *cm)
{
	u64 quarter_ns = (u64)cm->attr.tunables.peer_timeout * (NSEC_PER_SEC / 4);

	rdma_set_ack_timeout(cm->id, clamp(ilog2(quarter_ns / ACK_UNIT_NS), ACK_TIMEOUT_USUAL,
					   ACK_TIMEOUT_LONGEST));
}

/*
 * Whether the route has another traffic class than the client has required for this connection.
 * This is known once the route is resolved, before any packet has left.
 */
static bool has_wrong_class(const struct nfsrdma_cm *cm)
{
	return cm->attr.insists_on_class && nfsrdma_handshake_class(cm) != cm->attr.required_class;
}

static int send_request(struct nfsrdma_conn *conn)
{
	struct nfsrdma_cause cause = { NFSRDMA_OTHER_CLASS };
	u8 private_data[NFSRDMA_HANDSHAKE_SIZE];
	struct rdma_conn_param param;
	int error;

	if (!has_wrong_class(conn->cm))
		cause = nfsrdma_queues_create(conn, NULL);
	if (cause.reason) {
		nfsrdma_conn_fail_with(conn, cause);
		return 0;
	}
	if (conn->quirks & NFSRDMA_QUIRK_RETRY_REPEATS_REG_MR)
		lengthen_ack_timeout(conn->cm);
	param = nfsrdma_handshake_offer(conn, private_data);
	nfsrdma_handshake_step_done(conn);
	error = rdma_connect(conn->cm->id, &param);
	/* From TCP, this error means that it has a connection between these two ports already. */
	if (error == -EADDRNOTAVAIL && conn->quirks & NFSRDMA_QUIRK_SHARES_TCP_PORTS)
		return -EADDRINUSE;
	return error;
}

/*
 * Counts an attempt on a device that cannot cut it short, and returns false if the host has too
 * many. Each holds a queue pair and a worker until the device gives up.
 */
static bool begin_lingering(struct nfsrdma_conn *conn)
{
	if (!conn->iwarp || !(conn->quirks & NFSRDMA_QUIRK_CONNECT_LINGERS))
		return true;
	WRITE_ONCE(conn->cm->lingers, atomic_add_unless(&conn->host->lingering, 1, MAX_LINGERING));
	return conn->cm->lingers;
}

static int take_step(struct nfsrdma_conn *conn)
{
	switch (nfsrdma_conn_state(conn)) {
	case NFSRDMA_STATE_RESOLVING:
		return resolve_address(conn);
	case NFSRDMA_STATE_ROUTING:
		if (!nfsrdma_handshake_attach(conn))
			return -ENODEV;
		nfsrdma_handshake_step_done(conn);
		return rdma_resolve_route(conn->cm->id, timeout_ms(conn->cm));
	case NFSRDMA_STATE_CONNECTING:
		return begin_lingering(conn) ? send_request(conn) : -ETIMEDOUT;
	default:
		return 0;
	}
}

static void connect_work(struct work_struct *work)
{
	struct nfsrdma_cm *cm = container_of(work, struct nfsrdma_cm, setup_work);
	struct nfsrdma_reclaim_scope scope = nfsrdma_conn_reclaim_enter(cm->conn);
	int error = take_step(cm->conn);

	nfsrdma_reclaim_leave(scope);
	if (error)
		nfsrdma_conn_fail_errno(cm->conn, error);
}

/**
 * nfsrdma_connect - start one attempt to connect
 * @conn: fresh from nfsrdma_conn_init(). The caller keeps its reference.
 * @server: copied
 *
 * The role hears of the result through ->established or ->failed, within the connect timeout
 * unless this host is slow.
 *
 * Context: Process. May sleep.
 */
void nfsrdma_connect(struct nfsrdma_conn *conn, const struct sockaddr_storage *server)
{
	conn->peer = *server;
	nfsrdma_handshake_start(conn, NFSRDMA_ON_CONNECT, connect_work);
}
EXPORT_SYMBOL_GPL(nfsrdma_connect);
