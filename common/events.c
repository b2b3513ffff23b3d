// SPDX-License-Identifier: GPL-2.0
/*
 * Turns what the RDMA core reports into moves and reasons. Events come from any
 * context, twice, late and out of order, so nothing here does more than record.
 */
#include "core.h"
#include "trace.h"

static struct nfsrdma_cause rejection_cause(struct nfsrdma_conn *conn,
					    const struct rdma_cm_event *event)
{
	const struct rdma_conn_param *param = &event->param.conn;
	struct nfsrdma_cause cause = { .reason = NFSRDMA_PEER_CLOSED };

	if (conn->ops->role == NFSRDMA_CLIENT)
		cause.reason = nfsrdma_rejection_reason(conn->limits.iwarp, event->status,
							param->private_data,
							param->private_data_len, &cause.from_server);
	if (!cause.from_server)
		cause.detail = rdma_reject_msg(conn->id, event->status);
	return cause;
}

static void take_answer(struct nfsrdma_conn *conn, const struct rdma_conn_param *param)
{
	nfsrdma_private_decode(&conn->peer_offer, param->private_data, param->private_data_len);
	nfsrdma_note_server_reads(&conn->peer_offer, conn->limits.iwarp, param->initiator_depth,
				  param->responder_resources);
}

/* Always returns zero: the close work destroys the id, even after a device's removal. */
int nfsrdma_cm_event(struct rdma_cm_id *id, struct rdma_cm_event *event)
{
	struct nfsrdma_conn *conn = id->context;

	trace_nfsrdma_cm_event(conn, event);
	switch (event->event) {
	case RDMA_CM_EVENT_ADDR_RESOLVED:
		nfsrdma_conn_move(conn, NFSRDMA_ON_ADDRESS);
		break;
	case RDMA_CM_EVENT_ROUTE_RESOLVED:
		nfsrdma_conn_move(conn, NFSRDMA_ON_ROUTE);
		break;
	case RDMA_CM_EVENT_ESTABLISHED:
		if (nfsrdma_conn_state(conn) == NFSRDMA_STATE_CONNECTING)
			take_answer(conn, &event->param.conn);
		nfsrdma_conn_move(conn, NFSRDMA_ON_ESTABLISHED);
		break;
	case RDMA_CM_EVENT_ADDR_ERROR:
		if (event->status == -ETIMEDOUT)
			nfsrdma_conn_fail(conn, NFSRDMA_NO_HOST);
		else
			nfsrdma_conn_fail_errno(conn, nfsrdma_connect_reason(event->status),
						event->status);
		break;
	case RDMA_CM_EVENT_ROUTE_ERROR:
		nfsrdma_conn_fail_errno(conn, NFSRDMA_NO_ROUTE, event->status);
		break;
	case RDMA_CM_EVENT_CONNECT_ERROR:
		nfsrdma_conn_fail_errno(conn, nfsrdma_connect_reason(event->status), event->status);
		break;
	case RDMA_CM_EVENT_UNREACHABLE:
		nfsrdma_conn_fail(conn, NFSRDMA_NO_ANSWER);
		break;
	case RDMA_CM_EVENT_REJECTED:
		nfsrdma_conn_fail_with(conn, rejection_cause(conn, event));
		break;
	case RDMA_CM_EVENT_DISCONNECTED:
		nfsrdma_conn_fail(conn, NFSRDMA_PEER_CLOSED);
		break;
	case RDMA_CM_EVENT_DEVICE_REMOVAL:
		nfsrdma_conn_fail(conn, NFSRDMA_DEVICE_REMOVED);
		break;
	case RDMA_CM_EVENT_ADDR_CHANGE:
		nfsrdma_conn_fail(conn, NFSRDMA_ADDRESS_CHANGED);
		break;
	default:
		break;
	}
	return 0;
}

/* For the queue pair and its CQ. May run in hard-irq context. */
void nfsrdma_qp_event(struct ib_event *event, void *context)
{
	struct nfsrdma_cause cause = { .detail = ib_event_msg(event->event) };
	struct nfsrdma_conn *conn = context;

	trace_nfsrdma_qp_event(conn, event);
	switch (event->event) {
	case IB_EVENT_QP_ACCESS_ERR:
	case IB_EVENT_QP_REQ_ERR:
		cause.reason = NFSRDMA_PEER_TRESPASSED;
		break;
	case IB_EVENT_QP_FATAL:
	case IB_EVENT_CQ_ERR:
	case IB_EVENT_DEVICE_FATAL:
		cause.reason = NFSRDMA_DEVICE_ERROR;
		break;
	default:
		return;
	}
	nfsrdma_conn_fail_with(conn, cause);
}

/* A refused handshake flushes too, but its own event tells more, and there is a deadline. */
static void flushed(struct nfsrdma_conn *conn)
{
	if (nfsrdma_conn_state(conn) == NFSRDMA_STATE_ESTABLISHED)
		nfsrdma_conn_fail(conn, NFSRDMA_FLUSHED);
}

static enum nfsrdma_reason completion_reason(enum ib_wc_status status, bool receive)
{
	switch (status) {
	case IB_WC_RETRY_EXC_ERR:
	case IB_WC_RESP_TIMEOUT_ERR:
		return NFSRDMA_PEER_SILENT;
	case IB_WC_RNR_RETRY_EXC_ERR:
		return NFSRDMA_PEER_NO_RECEIVE;
	case IB_WC_LOC_LEN_ERR:
	case IB_WC_LOC_QP_OP_ERR:	/* how soft-RoCE reports a Send that is too long */
		return receive ? NFSRDMA_OVERSIZED : NFSRDMA_DEVICE_ERROR;
	case IB_WC_REM_ACCESS_ERR:
	case IB_WC_REM_INV_REQ_ERR:
	case IB_WC_REM_OP_ERR:
	case IB_WC_LOC_ACCESS_ERR:
		return receive ? NFSRDMA_PEER_TRESPASSED : NFSRDMA_PEER_DENIED;
	default:
		return NFSRDMA_DEVICE_ERROR;
	}
}

void nfsrdma_failed_completion(struct nfsrdma_conn *conn, const struct ib_wc *wc, bool receive)
{
	if (wc->status == IB_WC_WR_FLUSH_ERR)
		flushed(conn);
	else if (wc->status == IB_WC_LOC_QP_OP_ERR && !receive &&
		 conn->ib->ops.driver_id == RDMA_DRIVER_SIW)
		/* Soft-iWARP says this when TCP refuses to send, because the peer has left. */
		nfsrdma_conn_fail(conn, NFSRDMA_PEER_CLOSED);
	else
		nfsrdma_conn_fail_with(conn, (struct nfsrdma_cause){
			.reason = completion_reason(wc->status, receive),
			.detail = ib_wc_status_msg(wc->status),
		});
}

/* Soft-iWARP refuses work while its connection is ending, for a cause that will follow. */
void nfsrdma_failed_post(struct nfsrdma_conn *conn, int error)
{
	if (error == -ENOTCONN)
		nfsrdma_conn_fail(conn, NFSRDMA_FLUSHED);
	else
		nfsrdma_conn_fail_errno(conn, NFSRDMA_DEVICE_ERROR, error);
}
