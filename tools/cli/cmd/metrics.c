// SPDX-License-Identifier: GPL-2.0
/* nfsrdma metrics: the status file in Prometheus text format. */
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include <nfsrdma/proto/tunables.h>

#include "command.h"
#include "host/nfsd.h"
#include "kernel/versions.h"
#include "kernel/view.h"
#include "prometheus.h"

struct options {
	const char *file;
	const char *output;
	bool brief;
	u32 expected_paths;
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

static void print_nfsd(FILE *out, const struct snapshot *snapshot)
{
	const struct record *nfsd = next_record(&snapshot->of[NFSD_RECORD], NULL);

	if (!nfsd)
		return;
	print_total(out, "nfsd_threads", "nfsd's threads", record_number(nfsd, THREADS));
	print_total(out, "nfsd_busy_threads", "Those that work on a Call, over any transport",
		    snapshot->of[THREAD_RECORD].count);
	print_nfsd_latency(out, nfsd);
}

static void print_metrics(FILE *out, const struct view *view, const struct options *options)
{
	const struct snapshot *snapshot = &view->snapshot;
	size_t established = 0;

	for_each_record(conn, snapshot, CONN)
		established += is_established(conn);
	print_total(out, "loaded", "Whether the modules are loaded", view->loaded);
	if (!options->file) {
		print_versions(out);
		print_port_metrics(out);
		print_total(out, "listener_expected", "Whether nfsd should listen for RDMA",
			    count_listening(snapshot) || nfsd_should_listen(snapshot));
	}
	if (options->expected_paths)
		print_total(out, "expected_paths", "How many paths each server should have",
			    options->expected_paths);
	print_total(out, "listeners", "RDMA listeners of nfsd that have a device",
		    count_listening(snapshot));
	print_total(out, "connections", "Established connections of both roles", established);
	print_mount_metrics(out, &view->healths);
	print_mount_latencies(out, &view->healths);
	print_nfsd(out, snapshot);
	print_client_metrics(out, snapshot);
	for (size_t i = 0; established && !options->brief && i < ARRAY_SIZE(metrics); i++)
		print_metric(out, snapshot, &metrics[i]);
	if (snapshot->of[CLOSED].count)
		print_disconnects(out, snapshot);
	print_rail_metrics(out, snapshot);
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
	{ 'e', "expect-paths", "N", "have an alert fire while a server has fewer working paths",
	  .number = &given.expected_paths, .highest = NFSRDMA_MAX_PATHS },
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
