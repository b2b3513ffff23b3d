// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>
#include <stdlib.h>

#include "paths.h"
#include "util/columns.h"

/* A path is slow if another has this many times its rate, or this fraction of its round trip. */
#define SLOW_FACTOR	8
/* A round trip of fewer microseconds than this makes no path slow. */
#define LATE_US		50000

enum column {
	AT_PEER, AT_LOCAL, AT_DEVICE, AT_STATE, AT_ORIGIN, AT_LINKS, AT_SENT, AT_RECEIVED,
	AT_ROUND_TRIP, AT_RATE, COLUMNS
};

static const char *const titles[COLUMNS] = {
	"ADDRESS", "FROM", "DEVICE", "STATE", "ORIGIN", "CONNS", "SENT", "RECEIVED", "RTT", "RATE",
};

/*
 * Ranks the states of a path, for when mounts disagree. A state that a mount has observed outranks
 * the idle state of one that has not tried the path.
 */
static size_t weight(const struct record *path)
{
	static const char *const states[] = { "off", "idle", "standby", "down", "draining", "up" };
	size_t rank = ARRAY_SIZE(states) - 1;

	while (rank && !streq(record_text(path, STATE), states[rank]))
		rank--;
	return rank;
}

/*
 * Returns whether two records describe one path. An unknown source matches any, since a mount may
 * not know the source until it has tried the path.
 */
static bool is_same_path(const struct record *a, const struct record *b)
{
	const char *from = record_text(a, LOCAL), *other = record_text(b, LOCAL);

	return streq(record_text(a, PEER), record_text(b, PEER)) &&
	       (streq(from, other) || streq(from, "-") || streq(other, "-"));
}

static struct server_paths *server_of(struct paths *paths, const struct record *path)
{
	for (size_t i = 0; i < paths->count; i++)
		if (streq(paths->servers[i].server, record_text(path, SERVER)))
			return &paths->servers[i];
	paths->servers[paths->count].server = record_text(path, SERVER);
	return &paths->servers[paths->count++];
}

static struct path_sum *sum_of(struct server_paths *server, const struct record *path)
{
	for (size_t i = 0; i < server->count; i++)
		if (is_same_path(server->all[i].record, path))
			return &server->all[i];
	server->all = need(reallocarray(server->all, server->count + 1, sizeof(*server->all)));
	server->all[server->count] = (struct path_sum){ .record = path };
	return &server->all[server->count++];
}

static void add_record(struct path_sum *sum, const struct record *path)
{
	u64 round_trip_us = record_number(path, ROUND_TRIP_US);

	if (weight(path) > weight(sum->record) ||
	    (weight(path) == weight(sum->record) && streq(record_text(sum->record, DEVICE), "-")))
		sum->record = path;
	if (path->values[REASON] &&
	    (!sum->failed || record_number(path, TIME) > record_number(sum->failed, TIME)))
		sum->failed = path;
	sum->connections += record_number(path, CONNECTIONS);
	sum->calls += record_number(path, CALLS);
	sum->sent_bytes += record_number(path, SENT_BYTES);
	sum->received_bytes += record_number(path, RECEIVED_BYTES);
	sum->failures += record_number(path, FAILURES);
	sum->credit_stalls += record_number(path, CREDIT_STALLS);
	sum->send_queue_stalls += record_number(path, SEND_QUEUE_STALLS);
	sum->device_stalls += record_number(path, DEVICE_STALLS);
	sum->data_rate = max(sum->data_rate, record_number(path, DATA_RATE));
	sum->probe_rate = max(sum->probe_rate, record_number(path, PROBE_RATE));
	if (round_trip_us)
		sum->round_trip_us = min(sum->round_trip_us ?: round_trip_us, round_trip_us);
}

void paths_sum(struct paths *paths, const struct snapshot *snapshot)
{
	*paths = (struct paths){
		.servers =
			need(calloc(snapshot->of[PATH_RECORD].count + 1, sizeof(*paths->servers))),
	};
	for_each_record(path, snapshot, PATH_RECORD)
		add_record(sum_of(server_of(paths, path), path), path);
	for (size_t i = 0; i < paths->count; i++) {
		struct server_paths *server = &paths->servers[i];

		for_each_path(path, server) {
			server->down += path_is(path, "down");
			server->working += path_works(path);
		}
	}
}

void paths_free(struct paths *paths)
{
	for (size_t i = 0; i < paths->count; i++)
		free(paths->servers[i].all);
	free(paths->servers);
}

/* Returns the paths of the server whose bare IP @address is mounted, or NULL. */
const struct server_paths *paths_of_server(const struct paths *paths, const char *address)
{
	for_each_server(server, paths)
		if (streq(format_ip(server->server).text, address))
			return server;
	return NULL;
}

/*
 * A probe understates a fast path, so a path that has only been probed is held against the other's
 * probe. A round trip counts only against the slower path, as a path that carries most of the data
 * has its own queue in its round trip.
 */
static bool outdoes(const struct path_sum *other, const struct path_sum *path)
{
	u64 rate = path->data_rate ? path_rate(other) : other->probe_rate;

	if (!path_rate(path) || path_rate(path) >= path_rate(other))
		return false;
	return rate / SLOW_FACTOR >= path_rate(path) ||
	       (other->round_trip_us && path->round_trip_us >= LATE_US &&
		path->round_trip_us / SLOW_FACTOR >= other->round_trip_us);
}

bool path_is_slow(const struct server_paths *server, const struct path_sum *path)
{
	for_each_path(other, server)
		if (path_works(path) && path_works(other) && outdoes(other, path))
			return true;
	return false;
}

struct strbuf format_path_rate(const struct path_sum *path)
{
	return path_rate(path) ? strf("%s/s", format_bytes(path_rate(path)).text) : strf("-");
}

struct strbuf format_round_trip(const struct path_sum *path)
{
	return path->round_trip_us ? format_latency(path->round_trip_us) : strf("-");
}

struct strbuf format_redundancy(const struct server_paths *server)
{
	if (!server->down)
		return strf("%zu path%s", server->count, server->count == 1 ? "" : "s");
	if (server->count == 1)
		return strf("1 path, which is down");
	return strf("%zu of %zu paths down%s", server->down, server->count,
		    server->working == 1 ? ", no redundancy left" : "");
}

static void fill_cells(struct strbuf cells[COLUMNS], const struct path_sum *path)
{
	cells[AT_PEER] = strf("%s", record_text(path->record, PEER));
	cells[AT_LOCAL] = strf("%s", record_text(path->record, LOCAL));
	cells[AT_DEVICE] = strf("%s", record_text(path->record, DEVICE));
	cells[AT_STATE] = strf("%s", record_text(path->record, STATE));
	cells[AT_ORIGIN] = strf("%s", record_text(path->record, ORIGIN));
	cells[AT_LINKS] = strf("%" PRIu64, path->connections);
	cells[AT_SENT] = format_bytes(path->sent_bytes);
	cells[AT_RECEIVED] = format_bytes(path->received_bytes);
	cells[AT_ROUND_TRIP] = format_round_trip(path);
	cells[AT_RATE] = format_path_rate(path);
}

static void print_failure(const struct path_sum *path)
{
	const struct record *failed = path->failed;

	printf("      %s %s: %s (%s)\n", path_is(path, "down") ? "down since" :
	       path_has_other_class(path) ? "unused since" : "last failed",
	       format_time(record_number(failed, TIME)).text, record_text(failed, TEXT),
	       record_text(failed, REASON));
	if ((path_is(path, "down") || path_has_other_class(path)) && record_cure(failed))
		printf("      %s\n", record_cure(failed));
}

void print_server_paths(const struct server_paths *server)
{
	struct columns columns = { titles, COLUMNS, AT_LINKS };
	struct strbuf cells[COLUMNS];

	for_each_path(path, server) {
		fill_cells(cells, path);
		columns_fit(&columns, cells);
	}
	printf("Server %s: %s\n", server->server, format_redundancy(server).text);
	columns_print_titles(&columns);
	for_each_path(path, server) {
		fill_cells(cells, path);
		columns_print(&columns, cells);
		if (path->failed)
			print_failure(path);
		if (path_is_slow(server, path))
			puts("      far slower than another path");
	}
}
