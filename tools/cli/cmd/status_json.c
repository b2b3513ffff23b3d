// SPDX-License-Identifier: GPL-2.0
/* Prints the output of nfsrdma status --json. */
#include <nfsrdma/proto/latency.h>

#include "kernel/versions.h"
#include "status.h"
#include "util/json.h"

static void print_list(const struct record *record, enum key key)
{
	u64 numbers[1 + NFSRDMA_BUCKETS];
	size_t count = record_numbers(record, key, numbers, ARRAY_SIZE(numbers));

	json_open(key_formats[key].name, '[');
	for (size_t i = 0; i < count; i++)
		json_number(NULL, numbers[i]);
	json_close(']');
}

void print_json_fields(const struct record *record)
{
	for (enum key key = 0; key < KEYS; key++) {
		const struct key_format *format = &key_formats[key];

		if (!record->values[key])
			continue;
		if (format->kind == WORDS)
			json_text(format->name, record->values[key]);
		else if (format->kind == NUMBERS)
			print_list(record, key);
		else if (format->kind == FLAG)
			json_bool(format->name, record_number(record, key));
		else
			json_number(format->name, record_number(record, key));
	}
}

void print_json_path(const struct server_paths *server, const struct path_sum *path)
{
	static const enum key keys[] = { PEER, LOCAL, DEVICE, STATE, ORIGIN };

	json_open(NULL, '{');
	for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
		json_text(key_formats[keys[i]].name, record_text(path->record, keys[i]));
	json_number("connections", path->connections);
	json_number("calls", path->calls);
	json_number("sent_bytes", path->sent_bytes);
	json_number("received_bytes", path->received_bytes);
	json_number("credit_stalls", path->credit_stalls);
	json_number("send_queue_stalls", path->send_queue_stalls);
	json_number("device_stalls", path->device_stalls);
	json_number("round_trip_us", path->round_trip_us);
	json_number("data_rate", path->data_rate);
	json_number("probe_rate", path->probe_rate);
	json_bool("slow", path_is_slow(server, path));
	json_number("failures", path->failures);
	if (path->failed) {
		json_number("time", record_number(path->failed, TIME));
		json_text("reason", record_text(path->failed, REASON));
		json_text("text", record_text(path->failed, TEXT));
	}
	json_close('}');
}

static void print_data_servers(const struct mount_health *health)
{
	json_open("data_servers", '[');
	for_each_data_server(server, health) {
		json_open(NULL, '{');
		json_text("server", server->server.text);
		json_text("proto", server->xprt_count ? "rdma" : "tcp");
		json_text("state", health_word(server->state));
		json_text("reason", server->trouble.reason);
		json_number("connections", server->connections);
		json_close('}');
	}
	json_close(']');
}

void print_json_health(const struct mount_health *health)
{
	const struct nfs_mount *mount = health->mount;

	json_open(NULL, '{');
	json_text("mountpoint", mount ? mount->folder : NULL);
	json_text("source", mount ? mount->source : NULL);
	json_text("proto", mount ? mount->proto.text : NULL);
	json_text("server", health->server.text);
	json_text("state", health_word(health->state));
	json_text("reason", health->trouble.reason);
	json_text("text", health->trouble.reason ? health->trouble.text : NULL);
	json_number("since", health->since);
	json_number("connections", health->connections);
	json_number("reconnects", health->reconnects);
	json_number("requests", health->requests);
	json_number("oldest_request", health->oldest_request);
	json_number("device_bytes", health->device_bytes);
	json_number("device_refusals", health->device_refusals);
	json_open("xprts", '[');
	for (size_t i = 0; i < health->xprt_count; i++)
		json_number(NULL, record_number(health->xprts[i], XPRT));
	json_close(']');
	print_data_servers(health);
	json_close('}');
}

void print_json_records(const char *name, const struct view *view, enum record_type type)
{
	json_open(name, '[');
	for_each_record(record, &view->snapshot, type) {
		json_open(NULL, '{');
		print_json_fields(record);
		if (type == CONN) {
			json_open("mounts", '[');
			for_each_mount(mount, &view->mounts, record)
				json_text(NULL, mount->folder);
			json_close(']');
		}
		json_close('}');
	}
	json_close(']');
}

/*
 * Prints the versions as a list of one entry. Every member of the top object is a list, so that a
 * program may treat them all alike.
 */
static void print_versions(bool live)
{
	json_open("versions", '[');
	if (live) {
		struct versions versions = versions_read();

		json_open(NULL, '{');
		json_text("loaded", versions.loaded.text);
		json_text("installed", versions.installed.text);
		json_bool("differ", versions.differ);
		json_close('}');
	}
	json_close(']');
}

void print_json_status(const struct view *view, bool live)
{
	static const char *const lists[RECORD_TYPES] = {
		"listeners", "connections", "closed", "paths", "rules", "transports", "clients",
		"bans", "rails", "nfsd", "threads",
	};

	json_open(NULL, '{');
	json_open("mounts", '[');
	for_each_health(health, &view->healths)
		print_json_health(health);
	json_close(']');
	for (enum record_type type = 0; type < RECORD_TYPES; type++)
		print_json_records(lists[type], view, type);
	print_versions(live);
	json_close('}');
}
