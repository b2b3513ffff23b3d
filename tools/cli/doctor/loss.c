// SPDX-License-Identifier: GPL-2.0
/* Checks whether the ports that carry NFS have lost packets while doctor watched. */
#include <inttypes.h>

#include "doctor.h"
#include "host/dcb.h"

#define CHECK "fabric"

/*
 * A port loses packets if it has counted this many signs of that, and one for each so many packets.
 * Each loss makes RDMA repeat all that has followed it, so even that share costs much of the rate.
 */
#define FEWEST_LOSSES		3
#define PACKETS_PER_LOSS	10000

/* Returns a connection of the target's on the device of @port, or NULL. */
static const struct record *conn_on(const struct rdma_port *port,
				    const struct doctor_target *target,
				    const struct snapshot *snapshot)
{
	for_each_record(conn, snapshot, CONN)
		if (streq(record_text(conn, DEVICE), port->device.text) &&
		    target_covers(target, record_host(conn)))
			return conn;
	return NULL;
}

static void report_loss(const struct rdma_port *port, u8 traffic_class, double seconds)
{
	const char *interface = port->interface.text;
	char class[3 * sizeof(struct strbuf)] = "";

	if (*interface) {
		struct dcb dcb = dcb_read(interface);

		snprintf(class, sizeof(class), "; on %s, traffic class %u %s", interface,
			 traffic_class, dcb_describe(&dcb, traffic_class).text);
	}
	finding(FAIL, CHECK, "packet_loss",
		"the fabric loses packets: in %.0f s, port %u of %s has counted %" PRIu64
		" signs of loss in %" PRIu64 " packets, most as %s%s",
		seconds, port->number, port->device.text, rdma_port_losses(port), port->packets,
		rdma_port_worst_counter(port), class);
	if (*interface)
		cure("give NFS a class that is lossless on both hosts and every switch, with "
		     "sunrpc.rdma_traffic_class; if it has one, look for a bad cable with 'ethtool -S %s'",
		     interface);
	else
		cure("look for a bad cable or switch port with 'ibqueryerrors'");
}

/* Returns whether a port has lost packets. */
bool check_loss(const struct doctor_target *target, const struct watch *watch)
{
	bool found = false;

	for_each_rdma_port(port, &watch->ports) {
		const struct record *conn = conn_on(port, target, &watch->after) ?:
					    conn_on(port, target, &watch->before);
		u64 losses = rdma_port_losses(port);

		if (!conn || losses < FEWEST_LOSSES || losses < port->packets / PACKETS_PER_LOSS)
			continue;
		if (rdma_port_has_only_timeouts(port)) {
			finding(NOTE, CHECK, "timeouts",
				"port %u of %s has counted %" PRIu64 " timeouts, "
				"so a peer has gone, or packets are lost",
				port->number, port->device.text, losses);
			continue;
		}
		report_loss(port, record_number(conn, TRAFFIC_CLASS), watch->seconds);
		found = true;
	}
	return found;
}
