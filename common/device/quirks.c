// SPDX-License-Identifier: GPL-2.0
/* Which driver has which quirk. include/nfsrdma/quirks.h describes them. */
#include "device.h"

static const u32 quirks[] = {
	[RDMA_DRIVER_RXE] = NFSRDMA_QUIRK_SOFTWARE | NFSRDMA_QUIRK_NO_CONGESTION_CONTROL |
			    NFSRDMA_QUIRK_RETRY_REPEATS_REG_MR |
			    NFSRDMA_QUIRK_PARTIAL_READ_SUCCEEDS |
			    NFSRDMA_QUIRK_QP_USED_AFTER_DESTROY |
			    NFSRDMA_QUIRK_SEND_ERROR_FAILS_QP1 | NFSRDMA_QUIRK_OVERFLOW_IS_OP_ERROR,
	[RDMA_DRIVER_SIW] = NFSRDMA_QUIRK_SOFTWARE | NFSRDMA_QUIRK_SHARES_TCP_PORTS |
			    NFSRDMA_QUIRK_CLOSE_IS_ERROR | NFSRDMA_QUIRK_COMPLETES_WHEN_QUEUED,
};

u32 nfsrdma_device_quirks(const struct ib_device *ib)
{
	return ib->ops.driver_id < ARRAY_SIZE(quirks) ? quirks[ib->ops.driver_id] : 0;
}
