// SPDX-License-Identifier: GPL-2.0
/* The metrics of the network: a client's paths, a server's rails, and the ports of either. */
#include <inttypes.h>
#include <stddef.h>

#include "host/rdma_ports.h"
#include "kernel/paths.h"
#include "prometheus.h"

/*
 * Each of these metrics has one sample for each path of each server, summed over the mounts that
 * have the path.
 */
static const struct path_metric {
	size_t offset;
	const char *name;
	const char *help;
} path_metrics[] = {
#define OF(member) offsetof(struct path_sum, member)
	{ OF(connections), "path_connections", "Connections on the path" },
	{ OF(calls), "path_calls_total", "RPCs answered on the path" },
	{ OF(sent_bytes), "path_sent_bytes_total", "Bytes sent on the path" },
	{ OF(received_bytes), "path_received_bytes_total", "Bytes received on the path" },
	{ OF(failures), "path_failures_total", "Times that the path failed" },
	{ OF(credit_stalls), "path_credit_stalls_total", "Times that the credits ran out" },
	{ OF(send_queue_stalls), "path_send_queue_stalls_total",
	  "Times that a send queue was full" },
	{ OF(device_stalls), "path_device_stalls_total", "Waits for a DMA mapping or an MR" },
#undef OF
};

static const struct metric rail_metrics[] = {
	{ CONNECTIONS, "rail_connections", "This server's established connections on the rail" },
	{ CALLS, "rail_calls_total", "RPCs answered on the rail" },
	{ SENT_BYTES, "rail_sent_bytes_total", "Bytes sent on the rail" },
	{ RECEIVED_BYTES, "rail_received_bytes_total", "Bytes received on the rail" },
	{ SEND_QUEUE_STALLS, "rail_send_queue_stalls_total", "Times that a send queue was full" },
	{ BUDGET_STALLS, "rail_budget_stalls_total",
	  "Calls that waited for memory for their chunks" },
	{ DEVICE_STALLS, "rail_device_stalls_total", "Waits for a DMA mapping or an MR" },
};

static void print_path_series(FILE *out, const char *name, const struct record *path)
{
	print_series(out, name, "server", record_text(path, SERVER), "peer",
		     record_text(path, PEER), "local", record_text(path, LOCAL), NULL);
}

static double is_down(const struct server_paths *server, const struct path_sum *path)
{
	(void)server;
	return path_is(path, "down");
}

static double is_slow(const struct server_paths *server, const struct path_sum *path)
{
	return path_is_slow(server, path);
}

static double round_trip(const struct server_paths *server, const struct path_sum *path)
{
	(void)server;
	return path->round_trip_us ? path->round_trip_us / 1e6 : -1;
}

static double rate(const struct server_paths *server, const struct path_sum *path)
{
	(void)server;
	return path_rate(path) ? (double)path_rate(path) : -1;
}

/* A path for which @value is negative has not been measured, and has no sample. */
static void print_path_gauge(FILE *out, const struct paths *paths, const char *name,
			     const char *help,
			     double (*value)(const struct server_paths *, const struct path_sum *))
{
	print_heading(out, name, help);
	for_each_server(server, paths) {
		for_each_path(path, server) {
			if (value(server, path) < 0)
				continue;
			print_path_series(out, name, path->record);
			fprintf(out, "%.12g\n", value(server, path));
		}
	}
}

static void print_paths(FILE *out, const struct paths *paths)
{
	print_heading(out, "server_working_paths", "Paths that are neither down nor switched off");
	for_each_server(server, paths) {
		print_series(out, "server_working_paths", "server", server->server, NULL);
		fprintf(out, "%zu\n", server->working);
	}
	print_path_gauge(out, paths, "path_down",
			 "Whether the path has failed, and not worked since", is_down);
	print_path_gauge(out, paths, "path_slow",
			 "Whether another path to its server is far better", is_slow);
	print_path_gauge(out, paths, "path_round_trip_seconds", "Its shortest recent round trip",
			 round_trip);
	print_path_gauge(out, paths, "path_rate_bytes_per_second",
			 "What it has lately shown it can carry", rate);
	for (const struct path_metric *metric = path_metrics;
	     metric < path_metrics + ARRAY_SIZE(path_metrics); metric++) {
		print_heading(out, metric->name, metric->help);
		for_each_server(server, paths) {
			for_each_path(path, server) {
				print_path_series(out, metric->name, path->record);
				fprintf(out, "%" PRIu64 "\n",
					*(const u64 *)((const char *)path + metric->offset));
			}
		}
	}
}

void print_rail_metrics(FILE *out, const struct snapshot *snapshot)
{
	struct paths paths;

	paths_sum(&paths, snapshot);
	if (paths.count)
		print_paths(out, &paths);
	paths_free(&paths);

	for (size_t i = 0; snapshot->of[RAIL_RECORD].count && i < ARRAY_SIZE(rail_metrics); i++) {
		print_heading(out, rail_metrics[i].name, rail_metrics[i].help);
		for_each_record(rail, snapshot, RAIL_RECORD) {
			print_series(out, rail_metrics[i].name, "device", record_text(rail, DEVICE),
				     "local", record_text(rail, LOCAL), NULL);
			print_value(out, rail, rail_metrics[i].key);
		}
	}
}

static void print_port_sample(FILE *out, const char *name, const struct rdma_port *port, u64 value)
{
	print_series(out, name, "device", port->device.text, "port", strf("%u", port->number).text,
		     NULL);
	fprintf(out, "%" PRIu64 "\n", value);
}

void print_port_metrics(FILE *out)
{
	struct rdma_ports ports;

	rdma_ports_read(&ports, "/sys");
	print_heading(out, "port_up", "Whether the RDMA port is active");
	for_each_rdma_port(port, &ports)
		print_port_sample(out, "port_up", port, rdma_port_is_active(port));
	print_heading(out, "port_losses_total", "Signs of lost packets in the port's counters");
	for_each_rdma_port(port, &ports)
		if (port->counts_losses)
			print_port_sample(out, "port_losses_total", port, rdma_port_losses(port));
	rdma_ports_free(&ports);
}
