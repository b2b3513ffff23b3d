// SPDX-License-Identifier: GPL-2.0
/* nfsrdma metrics: the status file in Prometheus text format. */
#include <inttypes.h>
#include <limits.h>
#include <stddef.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "command.h"
#include "kernel/paths.h"
#include "kernel/versions.h"
#include "kernel/view.h"
#include "prometheus.h"

struct options {
	const char *file;
	const char *output;
	bool brief;
};

/* Each of these metrics has one sample for each established connection. */
static const struct metric metrics[] = {
	{ AGE, "age_seconds", "Time since the connection began" },
	{ CREDITS, "credits_limit", "The most Calls in flight that this end allows" },
	{ ASKED, "credits_asked", "Credits that the client asks for" },
	{ GRANTED, "credits_granted", "The server's latest grant" },
	{ IN_FLIGHT, "calls_in_flight", "Calls that have no Reply yet" },
	{ IRD, "ird", "RDMA Reads that the peer may have in progress" },
	{ ORD, "ord", "RDMA Reads that this end may have in progress" },
	{ SEND_INLINE, "send_inline_bytes", "The largest Send" },
	{ RECV_INLINE, "receive_inline_bytes", "The largest Send of the peer" },
	{ REMOTE_INVALIDATION, "remote_invalidation", "Whether both ends offered it" },
	{ POSTED, "receives_posted", "Receives in the receive queue" },
	{ MEMORY, "memory_bytes", "Memory that the connection holds" },
	{ CALLS, "calls_total", "RPCs answered" },
	{ LATENCY_US, "call_seconds_total", "Time from Call to Reply, summed over RPCs" },
	{ CALLBACKS, "callbacks_total", "Callbacks" },
	{ SENDS, "sends_total", "Messages sent" },
	{ RECEIVES, "receives_total", "Messages received" },
	{ SENT_BYTES, "sent_bytes_total", "Bytes sent" },
	{ RECEIVED_BYTES, "received_bytes_total", "Bytes received" },
	{ READ_CHUNKS, "read_chunks_total", "Read chunks" },
	{ WRITE_CHUNKS, "write_chunks_total", "Write chunks" },
	{ REPLY_CHUNKS, "reply_chunks_total", "Reply chunks" },
	{ LONG_CALLS, "long_calls_total", "Calls that travelled whole in a Read chunk" },
	{ REGISTRATIONS, "registrations_total", "Memory registrations" },
	{ MRS_ALLOCATED, "mrs_allocated_total", "Memory regions allocated" },
	{ LOCAL_INVALIDATIONS, "local_invalidations_total", "Keys invalidated by this end" },
	{ REMOTE_INVALIDATIONS, "remote_invalidations_total", "Keys invalidated by a Reply" },
	{ CREDIT_STALLS, "credit_stalls_total", "Times that the credits ran out" },
	{ SEND_QUEUE_STALLS, "send_queue_stalls_total", "Times that the send queue was full" },
	{ BUDGET_STALLS, "budget_stalls_total", "Calls that waited for memory for their chunks" },
	{ DEVICE_STALLS, "device_stalls_total", "Waits for a DMA mapping or an MR" },
	{ BUSY_POLLS, "busy_polls_total", "Times that a thread polled with success, and so did not sleep" },
	{ BAD_MESSAGES, "bad_messages_total", "Messages that were refused or dropped" },
};

/*
 * Each of these metrics has one sample for each path of each server, summed over the mounts that
 * have the path.
 */
static const struct path_metric {
	size_t offset;
	const char *name;
	const char *help;
} path_metrics[] = {
	{ offsetof(struct path_sum, connections), "path_connections", "Connections on the path" },
	{ offsetof(struct path_sum, calls), "path_calls_total", "RPCs answered on the path" },
	{ offsetof(struct path_sum, sent_bytes), "path_sent_bytes_total",
	  "Bytes sent on the path" },
	{ offsetof(struct path_sum, received_bytes), "path_received_bytes_total",
	  "Bytes received on the path" },
	{ offsetof(struct path_sum, failures), "path_failures_total",
	  "Times that the path failed" },
};

static void print_metric(FILE *out, const struct snapshot *snapshot, const struct metric *metric)
{
	struct strbuf name = strf("connection_%s", metric->name);

	print_heading(out, name.text, metric->help);
	for_each_record(conn, snapshot, CONN) {
		if (!conn->values[metric->key] || !is_established(conn))
			continue;
		print_series(out, name.text, "id", record_text(conn, ID), "role",
			     record_text(conn, ROLE), "peer", record_text(conn, PEER), "device",
			     record_text(conn, DEVICE), "host", format_ip(record_host(conn)).text,
			     NULL);
		print_value(out, conn, metric->key);
	}
}

static bool is_latest_of_its_kind(const struct snapshot *snapshot, const struct record *closed)
{
	const struct record *later = closed;

	while ((later = next_record(&snapshot->of[CLOSED], later)))
		if (streq(record_text(later, ROLE), record_text(closed, ROLE)) &&
		    streq(record_text(later, REASON), record_text(closed, REASON)))
			return false;
	return true;
}

static void print_disconnects(FILE *out, const struct snapshot *snapshot)
{
	static const char name[] = "last_disconnect_timestamp_seconds";

	print_heading(out, name, "When a connection last ended for this reason");
	for_each_record(closed, snapshot, CLOSED) {
		if (!is_latest_of_its_kind(snapshot, closed))
			continue;
		print_series(out, name, "role", record_text(closed, ROLE), "reason",
			     record_text(closed, REASON), NULL);
		print_value(out, closed, TIME);
	}
}

static void print_path_series(FILE *out, const char *name, const struct record *path)
{
	print_series(out, name, "server", record_text(path, SERVER), "peer",
		     record_text(path, PEER), "local", record_text(path, LOCAL), NULL);
}

static void print_paths(FILE *out, const struct paths *paths)
{
	print_heading(out, "server_working_paths", "Paths that are neither down nor switched off");
	for_each_server(server, paths) {
		print_series(out, "server_working_paths", "server", server->server, NULL);
		fprintf(out, "%zu\n", server->working);
	}
	print_heading(out, "path_down", "Whether the path has failed, and not worked since");
	for_each_server(server, paths) {
		for_each_path(path, server) {
			print_path_series(out, "path_down", path->record);
			fprintf(out, "%d\n", path_is(path, "down"));
		}
	}
	for (size_t i = 0; i < ARRAY_SIZE(path_metrics); i++) {
		print_heading(out, path_metrics[i].name, path_metrics[i].help);
		for_each_server(server, paths) {
			for_each_path(path, server) {
				print_path_series(out, path_metrics[i].name, path->record);
				fprintf(out, "%" PRIu64 "\n",
					*(const u64 *)((const char *)path +
						       path_metrics[i].offset));
			}
		}
	}
}

static void print_total(FILE *out, const char *name, const char *help, size_t value)
{
	print_heading(out, name, help);
	fprintf(out, "nfsrdma_%s %zu\n", name, value);
}

static size_t count_listening(const struct snapshot *snapshot)
{
	size_t count = 0;

	for_each_record(listener, snapshot, LISTENER)
		count += !streq(record_text(listener, STATE), "waiting");
	return count;
}

static void print_versions(FILE *out)
{
	struct versions versions = versions_read();

	print_heading(out, "version_info", "The releases of the loaded and the installed modules");
	print_series(out, "version_info", "loaded", versions.loaded.text, "installed",
		     versions.installed.text, NULL);
	fputs("1\n", out);
	print_total(out, "switch_needed", "Whether the loaded modules are another build than the installed",
		    versions.differ);
}

static void print_metrics(FILE *out, const struct view *view, const struct options *options)
{
	const struct snapshot *snapshot = &view->snapshot;
	size_t established = 0;
	struct paths paths;

	for_each_record(conn, snapshot, CONN)
		established += is_established(conn);
	print_total(out, "loaded", "Whether the modules are loaded", view->loaded);
	if (!options->file)
		print_versions(out);
	print_total(out, "listeners", "RDMA listeners of nfsd that have a device",
		    count_listening(snapshot));
	print_total(out, "connections", "Established connections of both roles", established);
	print_mount_metrics(out, &view->healths);
	print_client_metrics(out, snapshot);
	for (size_t i = 0; established && !options->brief && i < ARRAY_SIZE(metrics); i++)
		print_metric(out, snapshot, &metrics[i]);
	if (snapshot->of[CLOSED].count)
		print_disconnects(out, snapshot);

	paths_sum(&paths, snapshot);
	if (paths.count)
		print_paths(out, &paths);
	paths_free(&paths);
}

/* Replaces the output file atomically, since the collector may read it at any moment. */
static void replace_file(const struct view *view, const struct options *options)
{
	const char *path = options->output;
	char draft[PATH_MAX];
	struct stat old;
	FILE *out;
	int fd;

	if (!lstat(path, &old) && !S_ISREG(old.st_mode))
		die(EXIT_USAGE, "--output replaces a regular file, and %s is not one", path);
	snprintf(draft, sizeof(draft), "%s.XXXXXX", path);
	fd = mkstemp(draft);
	if (fd < 0)
		die(EXIT_UNKNOWN, "cannot write %s: %m", path);

	out = need(fdopen(fd, "w"));
	print_metrics(out, view, options);
	if (ferror(out) || fchmod(fd, 0644) || fclose(out) || rename(draft, path)) {
		complain("cannot write %s: %m", path);
		unlink(draft);
		exit(EXIT_UNKNOWN);
	}
}

static enum exit_code run(const struct options *options)
{
	struct view view;

	view_take(&view, options->file, &(struct filter){});
	if (options->output)
		replace_file(&view, options);
	else
		print_metrics(stdout, &view, options);
	view_free(&view);
	return EXIT_GOOD;
}

static struct options given;

static const struct flag flags[] = {
	FILE_FLAG(&given.file),
	{ 'o', "output", "FILE", "replace FILE atomically instead of printing",
	  .text = &given.output },
	{ 'b', "brief", NULL, "leave out the series of each connection", .is_set = &given.brief },
	{}
};

static enum exit_code start(char **operands)
{
	(void)operands;
	return run(&given);
}

const struct command metrics_command = {
	.name = "metrics",
	.operands = "",
	.help = "Print the counters in Prometheus text format",
	.flags = flags,
	.run = start,
};
