// SPDX-License-Identifier: GPL-2.0
#include <glob.h>
#include <limits.h>
#include <stdlib.h>

#include "rdma_ports.h"

/*
 * Each of these files in hw_counters/ counts a sign of a lost packet: one out of sequence, the
 * peer's complaint of that, a repeat or a timeout. One loss may show in several.
 */
static const struct {
	const char *name;
	bool timeout;		/* A peer that has gone makes this counter grow as well. */
} loss_counters[] = {
	/* mlx5 */
	{ "out_of_sequence" },
	{ "packet_seq_err" },
	{ "implied_nak_seq_err" },
	{ "duplicate_request" },
	{ "local_ack_timeout_err", true },
	{ "roce_adp_retrans", true },
	/* bnxt_re */
	{ "oos_drop_count" },
	{ "seq_err_naks_rcvd" },
	{ "missing_resp" },
	{ "dup_req" },
	{ "to_retransmits", true },
	/* irdma, which has no counter for RoCE's repeats */
	{ "tcpRetransSegs" },
	{ "ip4InDiscards" },
	{ "ip6InDiscards" },
	/* Soft-RoCE, which has duplicate_request too */
	{ "out_of_seq_request" },
	{ "rcvd_seq_err" },
	{ "completer_retry_err", true },
};

/* The first of these rows that has counted anything gives the port's packets. */
static const char *const packet_counters[][4] = {
	{ "counters/port_rcv_packets", "counters/port_xmit_packets" },
	{ "hw_counters/rx_pkts", "hw_counters/tx_pkts" },
	{ "hw_counters/ip4InPkts", "hw_counters/ip4OutPkts", "hw_counters/ip6InPkts",
	  "hw_counters/ip6OutPkts" },
	{ "hw_counters/rcvd_pkts", "hw_counters/sent_pkts" },
};

static void read_counters(struct rdma_port *port, const char *folder)
{
	_Static_assert(ARRAY_SIZE(loss_counters) == LOSS_COUNTERS, "a port holds each counter");
	u64 count;

	for (size_t i = 0; i < LOSS_COUNTERS; i++) {
		struct strbuf line = read_first_line("%s/hw_counters/%s", folder,
						     loss_counters[i].name);

		port->counts_losses |= parse_number(line.text, &port->losses[i]);
	}
	for (size_t row = 0; !port->packets && row < ARRAY_SIZE(packet_counters); row++) {
		const char *const *names = packet_counters[row];

		for (size_t i = 0; i < ARRAY_SIZE(*packet_counters) && names[i]; i++)
			if (parse_number(read_first_line("%s/%s", folder, names[i]).text, &count))
				port->packets += count;
	}
}

/* @folder is that of the port in sysfs, and @device points to the device's name within it. */
static struct rdma_port read_port(const char *folder, const char *device)
{
	struct strbuf state = read_first_line("%s/state", folder);
	struct rdma_port port = {
		.device = strf("%.*s", (int)strcspn(device, "/"), device),
		.number = atoi(strrchr(folder, '/') + 1),
		/* The state reads as "4: ACTIVE". */
		.state = strf("%s", state.text + strspn(state.text, "0123456789: ")),
		.link_layer = read_first_line("%s/link_layer", folder),
		.interface = read_first_line("%s/gid_attrs/ndevs/0", folder),
	};

	read_counters(&port, folder);
	return port;
}

void rdma_ports_read(struct rdma_ports *ports, const char *sysfs)
{
	char pattern[PATH_MAX];
	glob_t found = {};

	snprintf(pattern, sizeof(pattern), "%s/class/infiniband/*/ports/*", sysfs);
	glob(pattern, 0, NULL, &found);
	ports->count = found.gl_pathc;
	ports->all = need(calloc(ports->count + 1, sizeof(*ports->all)));
	for (size_t i = 0; i < ports->count; i++)
		ports->all[i] = read_port(found.gl_pathv[i],
					  found.gl_pathv[i] + strcspn(pattern, "*"));
	globfree(&found);
}

static void subtract(struct rdma_port *port, const struct rdma_port *earlier)
{
	if (port->number != earlier->number || !streq(port->device.text, earlier->device.text))
		return;
	port->packets -= min(port->packets, earlier->packets);
	for (size_t i = 0; i < LOSS_COUNTERS; i++)
		port->losses[i] -= min(port->losses[i], earlier->losses[i]);
}

/* Leaves in each counter what it has grown by since the @earlier reading. */
void rdma_ports_subtract(struct rdma_ports *ports, const struct rdma_ports *earlier)
{
	for (struct rdma_port *port = ports->all; port < ports->all + ports->count; port++)
		for_each_rdma_port(old, earlier)
			subtract(port, old);
}

void rdma_ports_free(struct rdma_ports *ports)
{
	free(ports->all);
}

u64 rdma_port_losses(const struct rdma_port *port)
{
	u64 sum = 0;

	for (size_t i = 0; i < LOSS_COUNTERS; i++)
		sum += port->losses[i];
	return sum;
}

bool rdma_port_has_only_timeouts(const struct rdma_port *port)
{
	for (size_t i = 0; i < LOSS_COUNTERS; i++)
		if (port->losses[i] && !loss_counters[i].timeout)
			return false;
	return true;
}

/* Returns the name of the counter of losses that is highest. */
const char *rdma_port_worst_counter(const struct rdma_port *port)
{
	size_t worst = 0;

	for (size_t i = 1; i < LOSS_COUNTERS; i++)
		if (port->losses[i] > port->losses[worst])
			worst = i;
	return loss_counters[worst].name;
}
