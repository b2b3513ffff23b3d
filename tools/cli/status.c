// SPDX-License-Identifier: GPL-2.0
/* nfsrdma status: the status file for people, or as JSON. */
#include "command.h"
#include "json.h"
#include "mounts.h"
#include "paths.h"
#include "status.h"

#define SHOWN_DISCONNECTS 10

/* A value, and which limit decided it. */
static struct label decided(const struct record *conn, enum key value, enum key by)
{
	return label("%s (%s)", record_text(conn, value), record_text(conn, by));
}

static void print_mounts(const struct record *conn, const struct mounts *mounts)
{
	const char *heading = "mounts";

	for_each_mount(mount, mounts, conn) {
		printf("  %-10s", heading);
		put_text(stdout, mount->folder);
		putchar('\n');
		heading = "";
	}
}

static void print_params(const struct record *conn)
{
	printf("  credits   %s asked, %s granted, %s in flight, limit %s; %s for callbacks\n",
	       record_text(conn, ASKED), record_text(conn, GRANTED), record_text(conn, IN_FLIGHT),
	       decided(conn, CREDITS, CREDITS_BY).text, record_text(conn, CALLBACK_CREDITS));
	printf("  reads     IRD %s, ORD %s\n", decided(conn, IRD, IRD_BY).text,
	       decided(conn, ORD, ORD_BY).text);
	printf("  inline    send %s, receive %s\n", decided(conn, SEND_INLINE, SEND_INLINE_BY).text,
	       decided(conn, RECV_INLINE, RECV_INLINE_BY).text);
	printf("  keys      pages per key %s, remote invalidation %s\n",
	       decided(conn, MR_PAGES, MR_PAGES_BY).text,
	       record_number(conn, REMOTE_INVALIDATION) ? "on" : "off");
	printf("  queues    send %s, receive ", record_text(conn, SEND_DEPTH));
	if (record_number(conn, SHARED_RECEIVES))
		printf("shared with other connections\n");
	else
		printf("%s with %s posted\n", record_text(conn, RECV_DEPTH), record_text(conn, POSTED));
	printf("  memory    %s\n", label_bytes(record_number(conn, MEMORY)).text);
}

static void print_counters(const struct record *conn)
{
	u64 calls = record_number(conn, CALLS);

	printf("  RPCs      %s", record_text(conn, CALLS));
	if (calls)
		printf(", mean latency %s",
		       label_latency((double)record_number(conn, LATENCY_US) / calls).text);
	printf("; %s callbacks; %s sent, %s received\n", record_text(conn, CALLBACKS),
	       label_bytes(record_number(conn, SENT_BYTES)).text,
	       label_bytes(record_number(conn, RECEIVED_BYTES)).text);
	printf("  chunks    %s Read, %s Write, %s Reply, %s long Calls\n",
	       record_text(conn, READ_CHUNKS), record_text(conn, WRITE_CHUNKS),
	       record_text(conn, REPLY_CHUNKS), record_text(conn, LONG_CALLS));
	printf("  work      %s Sends, %s Receives, %s registrations\n", record_text(conn, SENDS),
	       record_text(conn, RECEIVES), record_text(conn, REGISTRATIONS));
	printf("            %s local and %s remote invalidations\n",
	       record_text(conn, LOCAL_INVALIDATIONS), record_text(conn, REMOTE_INVALIDATIONS));
	printf("  trouble   %s credit stalls, %s send queue stalls, %s bad messages\n",
	       record_text(conn, CREDIT_STALLS), record_text(conn, SEND_QUEUE_STALLS),
	       record_text(conn, BAD_MESSAGES));
}

/* A lone connection, and one that nfsd sees as it is, need no word of this. */
static void print_place(const struct record *conn)
{
	const char *client = conn->values[CLIENT], *peer = record_text(conn, PEER);

	if (conn->values[USE] && !streq(conn->values[USE], "main"))
		printf("  use       %s\n", conn->values[USE]);
	peer += *peer == '[';
	if (client && (strncmp(peer, client, strlen(client)) || !strchr(":]", peer[strlen(client)])))
		printf("  client    %s, to nfsd\n", client);
}

void print_conn(const struct record *conn, const struct mounts *mounts)
{
	printf("\nConnection %s: %s of %s, %s, %s old\n", record_text(conn, ID),
	       record_text(conn, ROLE), record_text(conn, PEER), record_text(conn, STATE),
	       label_duration(record_number(conn, AGE)).text);
	printf("  local     %s on %s\n", record_text(conn, LOCAL), record_text(conn, DEVICE));
	print_place(conn);
	print_mounts(conn, mounts);
	print_params(conn);
	print_counters(conn);
}

static void print_closed(const struct record *closed)
{
	printf("  %s  connection %s, %s of %s: %s", label_time(record_number(closed, TIME)).text,
	       record_text(closed, ID), record_text(closed, ROLE), record_text(closed, PEER),
	       record_text(closed, REASON));
	if (record_number(closed, REPEATS) > 1)
		printf(", %s times", record_text(closed, REPEATS));
	printf("\n      %s\n", record_text(closed, TEXT));
	if (record_cure(closed))
		printf("      %s\n", record_cure(closed));
}

static void print_disconnects(const struct record_list *list)
{
	size_t first = nfsrdma_excess(list->count, SHOWN_DISCONNECTS);

	if (first)
		printf("\nLatest disconnects (--json has %zu more)\n", first);
	else if (list->count)
		puts("\nLatest disconnects");
	for (size_t i = first; i < list->count; i++)
		print_closed(&list->records[i]);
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

static void print_text(const struct snapshot *snapshot, const struct mounts *mounts)
{
	fputs(snapshot->of[LISTENER].count ? "Listening on" : "Not listening", stdout);
	for_each_record(listener, snapshot, LISTENER)
		printf(" %s%s", record_text(listener, LOCAL),
		       streq(record_text(listener, STATE), "waiting") ? " (no device)" : "");
	putchar('\n');

	if (!snapshot->of[CONN].count)
		puts("No connections");
	print_paths(snapshot);
	for_each_record(conn, snapshot, CONN)
		print_conn(conn, mounts);

	print_disconnects(&snapshot->of[CLOSED]);
}

void print_json_fields(const struct record *record)
{
	for (enum key key = 0; key < KEYS; key++) {
		const struct key_format *format = &key_formats[key];

		if (!record->values[key])
			continue;
		if (format->kind == WORDS)
			json_text(format->name, record->values[key]);
		else if (format->kind == FLAG)
			json_bool(format->name, record_number(record, key));
		else
			json_number(format->name, record_number(record, key));
	}
}

static void print_json(const struct snapshot *snapshot, const struct mounts *mounts)
{
	static const char *const lists[RECORD_TYPES] = {
		"listeners", "connections", "closed", "paths", "rules", "transports", "clients", "bans",
	};

	json_open(NULL, '{');
	for (enum record_type type = 0; type < RECORD_TYPES; type++) {
		json_open(lists[type], '[');
		for_each_record(record, snapshot, type) {
			json_open(NULL, '{');
			print_json_fields(record);
			if (type == CONN) {
				json_open("mounts", '[');
				for_each_mount(mount, mounts, record)
					json_text(NULL, mount->folder);
				json_close(']');
			}
			json_close('}');
		}
		json_close(']');
	}
	json_close('}');
}

enum exit_code run_status(const struct options *options)
{
	struct snapshot snapshot;
	struct mounts mounts = {};

	snapshot_take(&snapshot, options->file);
	if (!options->file)
		mounts_read(&mounts, "/proc/self/mountinfo", "/sys");
	if (options->json)
		print_json(&snapshot, &mounts);
	else
		print_text(&snapshot, &mounts);
	mounts_free(&mounts);
	snapshot_free(&snapshot);
	return EXIT_GOOD;
}
