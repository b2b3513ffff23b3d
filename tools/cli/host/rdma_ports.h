/* SPDX-License-Identifier: GPL-2.0 */
/*
 * This host's RDMA ports and their counters, from sysfs. They count the traffic of every program.
 */
#ifndef RDMA_PORTS_H
#define RDMA_PORTS_H

#include "util/text.h"

#define LOSS_COUNTERS	17

struct rdma_port {
	struct strbuf device;
	u32 number;
	struct strbuf state, link_layer;
	struct strbuf interface;	/* It is empty unless the port is on Ethernet. */
	u64 packets;
	bool counts_losses;		/* The driver has one of the counters that we know. */
	u64 losses[LOSS_COUNTERS];
};

struct rdma_ports {
	struct rdma_port *all;
	size_t count;
};

#define for_each_rdma_port(each, ports)                                                         \
	for (const struct rdma_port *each = (ports)->all; each < (ports)->all + (ports)->count; \
	     each++)

static inline bool rdma_port_is_active(const struct rdma_port *port)
{
	return streq(port->state.text, "ACTIVE");
}

void rdma_ports_read(struct rdma_ports *ports, const char *sysfs);
void rdma_ports_subtract(struct rdma_ports *ports, const struct rdma_ports *earlier);
void rdma_ports_free(struct rdma_ports *ports);
u64 rdma_port_losses(const struct rdma_port *port);
bool rdma_port_has_only_timeouts(const struct rdma_port *port);
const char *rdma_port_worst_counter(const struct rdma_port *port);

#endif /* RDMA_PORTS_H */
