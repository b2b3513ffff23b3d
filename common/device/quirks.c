// SPDX-License-Identifier: GPL-2.0
/* Which driver has which quirk. include/nfsrdma/quirks.h describes them. */
#include <nfsrdma/compat.h>

#include "device.h"

/* docs/reference/adapters.md names the function of each adapter's driver that shows its quirk. */
static const u32 quirks[] = {
	[RDMA_DRIVER_MLX5] = NFSRDMA_QUIRK_ROUNDS_ORD_UP,
	[RDMA_DRIVER_MLX4] = NFSRDMA_QUIRK_ROUNDS_ORD_UP,
	[RDMA_DRIVER_CXGB4] = NFSRDMA_QUIRK_CONNECT_LINGERS,
	[RDMA_DRIVER_IRDMA] = NFSRDMA_QUIRK_CONNECT_LINGERS,
	[NFSRDMA_DRIVER_ERDMA] = NFSRDMA_QUIRK_SHARES_TCP_PORTS,
	[RDMA_DRIVER_QEDR] = NFSRDMA_QUIRK_SRQ_LOSES_RECEIVES,
	[RDMA_DRIVER_HNS] = NFSRDMA_QUIRK_NO_LOCAL_INV,
	[RDMA_DRIVER_HFI1] = NFSRDMA_QUIRK_INV_SPARES_TRANSFER,
	[RDMA_DRIVER_OCRDMA] = NFSRDMA_QUIRK_IOVA_IS_DMA_ADDRESS | NFSRDMA_QUIRK_SRQ_LOSES_RECEIVES,
	[RDMA_DRIVER_RXE] = NFSRDMA_QUIRK_SOFTWARE | NFSRDMA_QUIRK_NO_CONGESTION_CONTROL |
			    NFSRDMA_QUIRK_RETRY_REPEATS_REG_MR |
			    NFSRDMA_QUIRK_PARTIAL_READ_SUCCEEDS | NFSRDMA_QUIRK_PACKETS_HOLD_QP |
			    NFSRDMA_QUIRK_SEND_ERROR_FAILS_QP1 |
			    NFSRDMA_QUIRK_OVERFLOW_IS_OP_ERROR | NFSRDMA_QUIRK_SRQ_LOSES_RECEIVES |
			    NFSRDMA_QUIRK_SRQ_NEEDS_SAME_PD,
	[RDMA_DRIVER_SIW] = NFSRDMA_QUIRK_SOFTWARE | NFSRDMA_QUIRK_SHARES_TCP_PORTS |
			    NFSRDMA_QUIRK_CLOSE_IS_ERROR | NFSRDMA_QUIRK_COMPLETES_WHEN_QUEUED,
};

u32 nfsrdma_device_quirks(const struct ib_device *ib)
{
	return ib->ops.driver_id < ARRAY_SIZE(quirks) ? quirks[ib->ops.driver_id] : 0;
}

/*
 * Few users of the kernel's verbs share Receives, so that part of a driver may never have run: in
 * irdma, the first completion would crash. These are the drivers whose source we have read for it.
 */
bool nfsrdma_device_srq_is_known(const struct ib_device *ib)
{
	switch (ib->ops.driver_id) {
	case RDMA_DRIVER_MLX5:
	case RDMA_DRIVER_MLX4:
	case RDMA_DRIVER_BNXT_RE:
	case RDMA_DRIVER_HNS:
	case RDMA_DRIVER_HFI1:
	case RDMA_DRIVER_QEDR:
	case RDMA_DRIVER_OCRDMA:
	case RDMA_DRIVER_RXE:
		return true;
	default:
		return false;
	}
}
