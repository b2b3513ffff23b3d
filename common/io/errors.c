// SPDX-License-Identifier: GPL-2.0
/* Turns a failed completion or post into the cause of a connection's end. */
#include "io.h"

static enum nfsrdma_reason completion_reason(u32 quirks, enum ib_wc_status status, bool receive)
{
	if (status == IB_WC_LOC_QP_OP_ERR && receive && quirks & NFSRDMA_QUIRK_OVERFLOW_IS_OP_ERROR)
		return NFSRDMA_OVERSIZED;

	switch (status) {
	case IB_WC_RETRY_EXC_ERR:
	case IB_WC_RESP_TIMEOUT_ERR:
		return NFSRDMA_PEER_SILENT;
	case IB_WC_RNR_RETRY_EXC_ERR:
		return NFSRDMA_PEER_NO_RECEIVE;
	case IB_WC_LOC_LEN_ERR:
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
	if (wc->status == IB_WC_WR_FLUSH_ERR) {
		/* A rejected handshake flushes too, but its CM event names the cause. */
		if (nfsrdma_conn_state(conn) == NFSRDMA_STATE_ESTABLISHED)
			nfsrdma_io_fail(conn, NFSRDMA_FLUSHED);
	} else if (wc->status == IB_WC_LOC_QP_OP_ERR && !receive &&
		   conn->quirks & NFSRDMA_QUIRK_CLOSE_IS_ERROR) {
		nfsrdma_io_fail(conn, NFSRDMA_PEER_CLOSED);
	} else {
		conn->io->error(conn, (struct nfsrdma_cause){
			.reason = completion_reason(conn->quirks, wc->status, receive),
			.detail = ib_wc_status_msg(wc->status),
		});
	}
}

void nfsrdma_failed_post(struct nfsrdma_conn *conn, int error)
{
	/*
	 * This error is only a symptom of the peer's close. It is recorded as a flush, so that the
	 * true cause replaces it.
	 */
	if (error == -ENOTCONN && conn->quirks & NFSRDMA_QUIRK_CLOSE_IS_ERROR)
		nfsrdma_io_fail(conn, NFSRDMA_FLUSHED);
	else
		conn->io->error(conn, nfsrdma_errno_cause(NFSRDMA_DEVICE_ERROR, error));
}
