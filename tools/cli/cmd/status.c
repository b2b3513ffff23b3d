// SPDX-License-Identifier: GPL-2.0
/* nfsrdma status: a line for each mount and each client host, and the detail on request. */
#include <inttypes.h>
#include <time.h>

#include "command.h"
#include "kernel/paths.h"
#include "kernel/versions.h"
#include "status.h"
#include "util/columns.h"

struct options {
	const char *host;
	const char *file;
	bool json;
	bool verbose;
};

#define SHOWN_DISCONNECTS 10

enum column {
	AT_CLIENT,
	AT_LINKS,
	AT_RPCS,
	AT_LATENCY,
	AT_SENT,
	AT_RECEIVED,
	AT_RUNNING,
	AT_QUEUED,
	COLUMNS
};

static void print_versions(void)
{
	struct versions versions = versions_read();

	printf("Modules: %s loaded, %s installed%s\n", versions.loaded.text,
	       versions.installed.text,
	       versions.differ ? "; 'nfsrdma switch' loads the installed build" : "");
}

static void print_load(const struct mount_health *health)
{
	if (health->since)
		printf(" for %s", format_duration(max(time(NULL), (time_t)health->since) -
						 health->since).text);
	printf(", %s", format_count(health->connections, "connection").text);
	if (health->paths > 1)
		printf(", %zu paths", health->paths);
	printf(", %s", format_count(health->reconnects, "reconnect").text);
	if (health->requests)
		printf("; %s waiting, the oldest for %s",
		       format_count(health->requests, "request").text,
		       format_duration(health->oldest_request).text);
}

static void print_data_servers(const struct mount_health *health)
{
	for_each_data_server(server, health) {
		printf("      data server %s: %s", server->server.text,
		       server->xprt_count ? health_word(server->state) : "over tcp, not RDMA");
		if (server->xprt_count)
			print_load(server);
		putchar('\n');
	}
}

static void print_health(const struct mount_health *health)
{
	const struct trouble *trouble = &health->trouble;
	const struct nfs_mount *mount = health->mount;

	fputs("  ", stdout);
	put_text(stdout, mount ? mount->folder : "(not mounted here)");
	fputs(" from ", stdout);
	put_text(stdout, mount ? mount->source : health->server.text);
	if (health->state == HEALTH_UNKNOWN) {
		printf(": over %s, %s\n", mount->proto.text,
		       is_over_rdma(mount) ? "but not with these "
					     "modules in this network namespace" :
					     "not RDMA");
		return;
	}
	printf(": %s", health_word(health->state));
	if (has_only_data_on_rdma(health))
		printf(", with its metadata over %s", mount->proto.text);
	else
		print_load(health);
	putchar('\n');
	if (trouble->reason)
		printf("      since %s: %s (%s)\n", format_time(health->since).text, trouble->text,
		       trouble->reason);
	if (trouble->cure)
		printf("      %s\n", trouble->cure);
	if (health->device_bytes || health->device_refusals)
		printf("      device memory: %s moved, %s refused\n",
		       format_bytes(health->device_bytes).text,
		       format_count(health->device_refusals, "RPC").text);
}

static struct strbuf format_calls(const struct record *client, enum key count, enum key oldest)
{
	if (!record_number(client, oldest))
		return strf("%s", record_text(client, count));
	return strf("%s (%s)", record_text(client, count),
		    format_duration(record_number(client, oldest)).text);
}

static void fill_cells(struct strbuf cells[COLUMNS], const struct record *client)
{
	u64 calls = record_number(client, CALLS);

	cells[AT_CLIENT] = strf("%s", record_text(client, CLIENT));
	cells[AT_LINKS] = strf("%s", record_text(client, CONNECTIONS));
	cells[AT_RPCS] = strf("%" PRIu64, calls);
	cells[AT_LATENCY] =
		calls ? format_latency((double)record_number(client, LATENCY_US) / calls) :
			strf("-");
	cells[AT_SENT] = format_bytes(record_number(client, SENT_BYTES));
	cells[AT_RECEIVED] = format_bytes(record_number(client, RECEIVED_BYTES));
	cells[AT_RUNNING] = format_calls(client, RUNNING, OLDEST_RUNNING);
	cells[AT_QUEUED] = format_calls(client, QUEUED, OLDEST_QUEUED);
}

static void print_clients(const struct snapshot *snapshot)
{
	static const char *const titles[COLUMNS] = {
		"CLIENT", "CONNS", "RPCS", "LATENCY", "SENT", "RECEIVED", "IN NFSD", "QUEUED",
	};
	struct columns columns = { titles, COLUMNS, AT_LINKS };
	struct strbuf cells[COLUMNS];

	for_each_record(client, snapshot, CLIENT_RECORD) {
		fill_cells(cells, client);
		columns_fit(&columns, cells);
	}
	columns_print_titles(&columns);
	for_each_record(client, snapshot, CLIENT_RECORD) {
		fill_cells(cells, client);
		columns_print(&columns, cells);
	}
}

static void print_service(const struct snapshot *snapshot)
{
	fputs(snapshot->of[LISTENER].count ? "Serving on" : "No longer listening", stdout);
	for_each_record(listener, snapshot, LISTENER)
		printf(" %s%s", record_text(listener, LOCAL),
		       streq(record_text(listener, STATE), "waiting") ? " (no device)" : "");
	printf(": %s\n", format_count(snapshot->of[CLIENT_RECORD].count, "client").text);
	if (snapshot->of[CLIENT_RECORD].count)
		print_clients(snapshot);
	for_each_record(ban, snapshot, BAN_RECORD)
		if (record_number(ban, SECONDS_LEFT))
			printf("  %s is kept out for %s more; %s refused\n",
			       record_text(ban, CLIENT),
			       format_duration(record_number(ban, SECONDS_LEFT)).text,
			       format_count(record_number(ban, REFUSALS), "attempt").text);
}

static void print_paths(const struct snapshot *snapshot)
{
	struct paths paths;

	paths_sum(&paths, snapshot);
	for_each_server(server, &paths) {
		if (server->count > 1) {
			putchar('\n');
			print_server_paths(server);
		}
	}
	paths_free(&paths);
}

static void print_closed(const struct record *closed)
{
	printf("  %s  %s %s with %s %s: %s", format_time(record_number(closed, TIME)).text,
	       record_number(closed, ESTABLISHED) ? "connection" : "attempt",
	       record_text(closed, ID), peer_role(closed), record_text(closed, PEER),
	       record_text(closed, REASON));
	if (record_number(closed, REPEATS) > 1)
		printf(", %s times", record_text(closed, REPEATS));
	printf("\n      %s\n", record_text(closed, TEXT));
	if (record_cure(closed))
		printf("      %s\n", record_cure(closed));
}

static void print_disconnects(const char *title, const struct record_list *list)
{
	size_t first = nfsrdma_excess(list->count, SHOWN_DISCONNECTS);

	if (first)
		printf("\n%s (--json has %zu more)\n", title, first);
	else if (list->count)
		printf("\n%s\n", title);
	for (size_t i = first; i < list->count; i++)
		print_closed(&list->records[i]);
}

/*
 * Returns whether a connection ended in a failure. A client's own disconnect is none, since clients
 * close connections when they unmount or fall idle.
 */
static bool is_failure(const struct record *closed, const void *unused)
{
	const char *reason = record_text(closed, REASON);

	(void)unused;
	return !streq(reason, "closed") &&
	       !(streq(reason, "peer_closed") && streq(record_text(closed, ROLE), "server"));
}

static void print_text(struct view *view, const struct options *options)
{
	struct snapshot *snapshot = &view->snapshot;
	bool serves = snapshot->of[LISTENER].count || snapshot->of[CLIENT_RECORD].count ||
		      snapshot->of[BAN_RECORD].count;

	if (view->healths.count)
		puts("Mounts");
	for_each_health(health, &view->healths) {
		print_health(health);
		print_data_servers(health);
	}
	if (serves)
		print_service(snapshot);
	else if (!view->healths.count)
		puts(options->host ? "No mount or client matches" :
				     "No mount, and nfsd has no RDMA listener");
	if (!options->file)
		print_versions();

	if (options->verbose) {
		print_paths(snapshot);
		for_each_record(conn, snapshot, CONN)
			print_conn(conn, &view->mounts);
		print_disconnects("Latest disconnects", &snapshot->of[CLOSED]);
	} else {
		snapshot_keep(snapshot, CLOSED, is_failure, NULL);
		print_disconnects("Latest failures", &snapshot->of[CLOSED]);
	}
}

static enum exit_code run(const struct options *options)
{
	struct filter filter;
	struct view view;

	filter_parse(&filter, options->host, options->file);
	view_take(&view, options->file, &filter);
	if (!view.loaded)
		die_unloaded();
	if (options->json)
		print_json_status(&view, !options->file);
	else
		print_text(&view, options);
	view_free(&view);
	filter_free(&filter);
	return EXIT_GOOD;
}

static struct options given;

static const struct flag flags[] = {
	JSON_FLAG(&given.json),
	FILE_FLAG(&given.file),
	VERBOSE_FLAG(&given.verbose),
	{}
};

static enum exit_code start(char **operands)
{
	given.host = *operands;
	return run(&given);
}

const struct command status_command = {
	.name = "status",
	.operands = " [HOST|SUBNET|FOLDER]",
	.most_operands = 1,
	.help = "Show the health of each mount, a line for each client, and the latest failures",
	.flags = flags,
	.run = start,
};
