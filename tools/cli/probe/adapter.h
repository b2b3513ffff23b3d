/* SPDX-License-Identifier: GPL-2.0 */
/* The RDMA adapter that leads to a server. What cannot be learnt is empty or zero. */
#ifndef ADAPTER_H
#define ADAPTER_H

#include "host/rdma_ports.h"
#include "util/address.h"

struct adapter {
	struct strbuf device, driver, pci_id, board, firmware, iommu;
	struct strbuf link_layer, rate, interface;
	u32 port, rdma_mtu, interface_mtu;
};

void adapter_of_port(struct adapter *adapter, const struct rdma_port *port);
void adapter_find(struct adapter *adapter, const union address *server, const char *device);

#endif /* ADAPTER_H */
