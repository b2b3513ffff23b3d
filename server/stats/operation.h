/* SPDX-License-Identifier: GPL-2.0 */
/* Tells reads and writes from other Calls. The unit tests run this too. */
#ifndef SVCRDMA_OPERATION_H
#define SVCRDMA_OPERATION_H

#include <nfsrdma/proto/latency.h>

enum nfsrdma_operation svcrdma_operation_of(const __be32 *call, u32 length);

#endif /* SVCRDMA_OPERATION_H */
