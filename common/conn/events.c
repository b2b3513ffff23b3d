// SPDX-License-Identifier: GPL-2.0
/*
 * Turns what the RDMA core reports into moves and reasons. Events come from any
 * context, twice, late and out of order, so nothing here does more than record.
 */
#include "cm.h"

/*
 * Handles the CM events that both roles get. It always returns zero, as teardown destroys the id
 * itself, even after a device's removal.
 */
int nfsrdma_cm_event(struct nfsrdma_conn *conn, const struct rdma_cm_event *event)
{
	switch (event->event) {
	case RDMA_CM_EVENT_ADDR_RESOLVED:
		nfsrdma_conn_move(conn, NFSRDMA_ON_ADDRESS, NULL);
		break;
	case RDMA_CM_EVENT_ROUTE_RESOLVED:
		nfsrdma_conn_move(conn, NFSRDMA_ON_ROUTE, NULL);
		break;
	case RDMA_CM_EVENT_ESTABLISHED:
		/* qedr reports an accept that failed as an ESTABLISHED event with a status. */
		if (event->status) {
			nfsrdma_conn_fail_errno(conn, event->status);
			break;
		}
		WRITE_ONCE(conn->cm->connected, true);
		nfsrdma_conn_move(conn, NFSRDMA_ON_ESTABLISHED, NULL);
		break;
	case RDMA_CM_EVENT_ADDR_ERROR:
		if (event->status == -ETIMEDOUT)
			nfsrdma_conn_fail(conn, NFSRDMA_NO_HOST);
		else
			nfsrdma_conn_fail_errno(conn, event->status);
		break;
	case RDMA_CM_EVENT_ROUTE_ERROR:
		nfsrdma_conn_fail_with(conn, nfsrdma_errno_cause(NFSRDMA_NO_ROUTE, event->status));
		break;
	case RDMA_CM_EVENT_CONNECT_ERROR:
		nfsrdma_conn_fail_errno(conn, event->status);
		break;
	case RDMA_CM_EVENT_UNREACHABLE:
		nfsrdma_conn_fail(conn, NFSRDMA_NO_ANSWER);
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

/*
 * Handles the asynchronous events of the queue pair and of its CQ. It may run in hard-irq context.
 */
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
	case IB_EVENT_QP_LAST_WQE_REACHED:
		WRITE_ONCE(conn->io->last_wqe, true);
		wake_up_all(&conn->io->flushed);
		/*
		 * A queue pair on an SRQ has no Receive of its own to flush, so this event may be
		 * the only sign of its failure.
		 */
		if (nfsrdma_conn_state(conn) != NFSRDMA_STATE_ESTABLISHED)
			return;
		cause = (struct nfsrdma_cause){ .reason = NFSRDMA_FLUSHED };
		break;
	case IB_EVENT_CQ_ERR:
		WRITE_ONCE(conn->io->overflowed, true);
		fallthrough;
	case IB_EVENT_QP_FATAL:
	case IB_EVENT_DEVICE_FATAL:
		cause.reason = NFSRDMA_DEVICE_ERROR;
		break;
	default:
		return;
	}
	nfsrdma_conn_fail_with(conn, cause);
}
