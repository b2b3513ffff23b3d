// SPDX-License-Identifier: GPL-2.0
/*
 * The metrics of mounts and of client hosts. Their labels stay the same when a connection is
 * replaced.
 */
#include <inttypes.h>
#include <stdlib.h>

#include "host/fallback.h"
#include "prometheus.h"

enum mount_metric { UP, DEGRADED, SINCE, LINKS, WAITING, OLDEST, MOUNT_METRICS };

static const struct {
	const char *name;
	const char *help;
} mount_metrics[MOUNT_METRICS] = {
	[UP] = { "mount_up", "Whether the mount is up or degraded, and not down" },
	[DEGRADED] = { "mount_degraded", "Whether a part of it is down, or a request is overdue" },
	[SINCE] = { "mount_state_timestamp_seconds",
		    "Since when it has been up, degraded or down" },
	[LINKS] = { "mount_connections", "Its established connections" },
	[WAITING] = { "mount_requests", "Its RPCs that have no Reply yet" },
	[OLDEST] = { "mount_oldest_request_seconds", "How long the oldest of those has waited" },
};

static const struct metric transport_counters[] = {
	{ RECONNECTS, "mount_reconnects_total", "Times that the transport connected after a loss" },
	{ DEVICE_BYTES, "mount_device_bytes_total", "Bytes moved from or to a device's memory" },
	{ DEVICE_REFUSALS, "mount_device_refusals_total", "RPCs that failed for such memory" },
};

static const struct metric client_metrics[] = {
	{ CONNECTIONS, "client_connections", "The client's established connections" },
	{ CALLS, "client_calls_total", "Its RPCs that were answered" },
	{ LATENCY_US, "client_call_seconds_total", "Time from Call to Reply, summed over those" },
	{ SENT_BYTES, "client_sent_bytes_total", "Bytes sent to it" },
	{ RECEIVED_BYTES, "client_received_bytes_total", "Bytes received from it" },
	{ RUNNING, "client_running_calls", "Its Calls that nfsd has" },
	{ OLDEST_RUNNING, "client_oldest_running_seconds", "How long nfsd has had the oldest" },
	{ QUEUED, "client_queued_calls", "Its Calls that wait for an nfsd thread" },
	{ OLDEST_QUEUED, "client_oldest_queued_seconds", "How long the oldest has waited for one" },
};

static u64 value_of(const struct mount_health *health, enum mount_metric metric)
{
	const u64 values[MOUNT_METRICS] = {
		[UP] = health->state != HEALTH_DOWN,
		[DEGRADED] = health->state == HEALTH_DEGRADED,
		[SINCE] = health->since,
		[LINKS] = health->connections,
		[WAITING] = health->requests,
		[OLDEST] = health->oldest_request,
	};

	return values[metric];
}

static const char *folder_of(const struct mount_health *health)
{
	return health->mount ? health->mount->folder : "";
}

/*
 * Returns whether a later mount covers this one's folder. Such a mount is left out, as Prometheus
 * refuses two series with the same labels.
 */
static bool is_covered(const struct healths *healths, const struct mount_health *health)
{
	for (const struct mount_health *later = health + 1;
	     health->mount && later < healths->all + healths->count; later++)
		if (streq(folder_of(later), folder_of(health)))
			return true;
	return false;
}

static void print_facts(FILE *out, const struct healths *healths)
{
	print_heading(out, "mount_info", "An NFS mount, over any protocol");
	for_each_health(health, healths) {
		if (!health->mount || is_covered(healths, health))
			continue;
		print_series(out, "mount_info", "mountpoint", folder_of(health), "server",
			     health->server.text, "source", health->mount->source, "proto",
			     health->mount->proto.text, NULL);
		fputs("1\n", out);
	}
	print_heading(out, "mount_trouble", "Why the mount is degraded or down");
	for_each_health(health, healths) {
		if (health->state == HEALTH_UP || health->state == HEALTH_UNKNOWN ||
		    is_covered(healths, health))
			continue;
		print_series(out, "mount_trouble", "mountpoint", folder_of(health), "server",
			     health->server.text, "reason", health->trouble.reason, NULL);
		fputs("1\n", out);
	}
}

static void print_fallbacks(FILE *out, const struct healths *healths)
{
	struct fallbacks fallbacks = {};

	print_heading(out, "mount_fell_back", "Whether it runs over TCP, but was meant for RDMA");
	for_each_health(health, healths) {
		char *why;

		if (!health->mount || is_covered(healths, health))
			continue;
		why = fallback_cause(&fallbacks, health->mount);
		print_series(out, "mount_fell_back", "mountpoint", folder_of(health), "server",
			     health->server.text, NULL);
		fprintf(out, "%d\n", why || asked_for_rdma(&fallbacks, health->mount));
		free(why);
	}
	fallbacks_free(&fallbacks);
}

/*
 * Prints a counter of each transport apart. Their sum would fall when a transport goes, which
 * Prometheus takes for a reset.
 */
static void print_by_transport(FILE *out, const struct healths *healths,
			       const struct metric *metric)
{
	print_heading(out, metric->name, metric->help);
	for_each_health(health, healths) {
		for (size_t i = 0; i < health->xprt_count && !is_covered(healths, health); i++) {
			print_series(out, metric->name, "mountpoint", folder_of(health), "server",
				     health->server.text, "xprt",
				     record_text(health->xprts[i], XPRT), NULL);
			print_value(out, health->xprts[i], metric->key);
		}
	}
}

void print_mount_metrics(FILE *out, const struct healths *healths)
{
	if (!healths->count)
		return;
	print_facts(out, healths);
	print_fallbacks(out, healths);
	for (size_t i = 0; i < ARRAY_SIZE(transport_counters); i++)
		print_by_transport(out, healths, &transport_counters[i]);
	for (enum mount_metric metric = 0; metric < MOUNT_METRICS; metric++) {
		print_heading(out, mount_metrics[metric].name, mount_metrics[metric].help);
		for_each_health(health, healths) {
			if (health->state == HEALTH_UNKNOWN || is_covered(healths, health))
				continue;
			print_series(out, mount_metrics[metric].name, "mountpoint",
				     folder_of(health), "server", health->server.text, NULL);
			fprintf(out, "%" PRIu64 "\n", value_of(health, metric));
		}
	}
}

static void print_by_client(FILE *out, const struct snapshot *snapshot, enum record_type type,
			    const struct metric *metric)
{
	if (snapshot->of[type].count)
		print_heading(out, metric->name, metric->help);
	for_each_record(record, snapshot, type) {
		print_series(out, metric->name, "client", record_text(record, CLIENT), NULL);
		print_value(out, record, metric->key);
	}
}

/* Only a client that has lost a path gets a series, since a server may have thousands. */
static void print_lost_paths(FILE *out, const struct snapshot *snapshot)
{
	size_t count = 0;

	print_heading(out, "client_paths_down", "Its paths that are down, as it has last reported");
	for_each_record(client, snapshot, CLIENT_RECORD) {
		if (!record_number(client, PATHS_DOWN))
			continue;
		print_series(out, "client_paths_down", "client", record_text(client, CLIENT), NULL);
		print_value(out, client, PATHS_DOWN);
		count++;
	}
	print_total(out, "clients_with_path_down", "Clients that report a path as down", count);
}

void print_client_metrics(FILE *out, const struct snapshot *snapshot)
{
	static const struct metric ban = {
		SECONDS_LEFT, "client_ban_seconds", "How much longer the client is kept out"
	};

	for (size_t i = 0; i < ARRAY_SIZE(client_metrics); i++)
		print_by_client(out, snapshot, CLIENT_RECORD, &client_metrics[i]);
	print_by_client(out, snapshot, BAN_RECORD, &ban);
	if (snapshot->of[NFSD_RECORD].count)
		print_lost_paths(out, snapshot);
}
