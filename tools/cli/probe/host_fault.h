/* SPDX-License-Identifier: GPL-2.0 */
/* Faults of this host that leave a port active, and look like a server that does not answer. */
#ifndef HOST_FAULT_H
#define HOST_FAULT_H

#include <nfsrdma/proto/reason.h>

extern const struct nfsrdma_explanation gsi_failed, soft_roce_elsewhere, port_elsewhere;

bool in_first_namespace(void);
bool is_soft_roce(const char *device);
const struct nfsrdma_explanation *find_host_fault(const char *device, u32 port);

#endif /* HOST_FAULT_H */
