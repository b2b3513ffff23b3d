// SPDX-License-Identifier: GPL-2.0
/* The passive side of the handshake. The answer is prepared in the setup work. */
#include <rdma/ib_addr.h>
#include <rdma/ib_cm.h>

#include "cm.h"

/**
 * nfsrdma_reject - reject a connection request, and tell the client why
 * @id: the request's, which the caller still has to destroy
 * @reason: travels as private data
 *
 * Context: A listener's event handler, or with the id's handler lock.
 */
void nfsrdma_reject(struct rdma_cm_id *id, enum nfsrdma_reason reason)
{
	u8 data[NFSRDMA_REFUSAL_SIZE];

	nfsrdma_refusal_encode(reason, data);
	rdma_reject(id, data, sizeof(data), IB_CM_REJ_CONSUMER_DEFINED);
}
EXPORT_SYMBOL_GPL(nfsrdma_reject);

/*
 * Whether the client's packets are too large for our port. On RoCE the client alone picks their
 * size, and nothing else checks it.
 */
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
	if (!nfsrdma_handshake_attach(conn))
		return (struct nfsrdma_cause){ .reason = NFSRDMA_DEVICE_REMOVED };
	if (path_exceeds_mtu(conn->cm->id))
		return (struct nfsrdma_cause){ .reason = NFSRDMA_PATH_MTU };
	return nfsrdma_queues_create(conn, &conn->cm->peer_offer);
}

static void accept_work(struct work_struct *work)
{
	struct nfsrdma_cm *cm = container_of(work, struct nfsrdma_cm, setup_work);
	struct nfsrdma_conn *conn = cm->conn;
	u8 private_data[NFSRDMA_ANSWER_SIZE];
	struct nfsrdma_reclaim_scope scope;
	struct rdma_conn_param param;
	struct nfsrdma_cause cause;
	int error = 0;

	if (nfsrdma_conn_state(conn) != NFSRDMA_STATE_ACCEPTING)
		return;
	/*
	 * This host may be a client too. Its handshakes share this workqueue, so reclaim may be
	 * waiting for this work.
	 */
	scope = nfsrdma_conn_reclaim_enter(conn);
	cause = prepare_answer(conn);
	nfsrdma_handshake_step_done(conn);

	rdma_lock_handler(cm->id);
	if (cause.reason) {
		nfsrdma_conn_fail_with(conn, cause);
		nfsrdma_reject(cm->id, cause.reason);
	} else if (!nfsrdma_conn_failed(conn)) {
		param = nfsrdma_handshake_offer(conn, private_data);
		/*
		 * From here on the queue pair may take any number of the SRQ's Receives with it,
		 * until a drain shows that it has none.
		 */
		conn->io->lost_receives = conn->io->srq ? U32_MAX : 0;
		error = rdma_accept(cm->id, &param);
	}
	rdma_unlock_handler(cm->id);
	nfsrdma_reclaim_leave(scope);
	if (error)
		nfsrdma_conn_fail_errno(conn, error);
}

static int passive_event(struct rdma_cm_id *id, struct rdma_cm_event *event)
{
	trace_nfsrdma_cm_event(id->context, event);
	if (event->event == RDMA_CM_EVENT_REJECTED)
		nfsrdma_conn_fail_with(id->context, (struct nfsrdma_cause){
			NFSRDMA_PEER_CLOSED, .detail = rdma_reject_msg(id, event->status) });
	return nfsrdma_cm_event(id->context, event);
}

/**
 * nfsrdma_accept - start to answer a connection request
 * @conn: fresh from nfsrdma_conn_init(). The caller keeps its reference.
 * @id: the request's. @conn owns it from here on.
 * @request: not needed afterwards
 *
 * The role hears of the result through ->established or ->failed, within the accept timeout
 * unless this host is slow.
 *
 * Context: A listener's event handler, which must then return zero.
 */
void nfsrdma_accept(struct nfsrdma_conn *conn, struct rdma_cm_id *id,
		    const struct rdma_cm_event *request)
{
	const struct rdma_conn_param *param = &request->param.conn;
	struct nfsrdma_offer *offer = &conn->cm->peer_offer;

	conn->cm->id = id;
	conn->io->passive_id = id;
	conn->peer = id->route.addr.dst_addr;
	id->context = conn;
	id->event_handler = passive_event;

	nfsrdma_note_client_reads(offer, rdma_protocol_iwarp(id->device, id->port_num),
				  param->initiator_depth, param->responder_resources);
	nfsrdma_private_decode(offer, param->private_data, param->private_data_len);
	conn->timed_replies = offer->timing;
	nfsrdma_handshake_start(conn, NFSRDMA_ON_REQUEST, accept_work);
}
EXPORT_SYMBOL_GPL(nfsrdma_accept);
