/* SPDX-License-Identifier: GPL-2.0 */
/* Each server's paths. The kernel has a record for each mount, and here they are summed. */
#ifndef PATHS_H
#define PATHS_H

#include <nfsrdma/proto/reason.h>

#include "records.h"
#include "util/text.h"

struct path_sum {
	/*
	 * Several mounts may have this path. This is the record whose state is shown for them all.
	 */
	const struct record *record;
	const struct record *failed;	/* The record with the latest failure, or NULL. */
	u64 connections, calls, sent_bytes, received_bytes, failures;
	u64 credit_stalls, send_queue_stalls, device_stalls;
	/* These are the best that any mount has measured, or zero. The rates are bytes a second. */
	u64 round_trip_us, data_rate, probe_rate;
};

struct server_paths {
	const char *server;
	size_t count;
	size_t down;
	size_t working;		/* The paths that are up, idle or standby. */
	struct path_sum *all;
};

/* The paths of every server. The entries point into the snapshot. */
struct paths {
	size_t count;
	struct server_paths *servers;
};

#define for_each_server(each, paths) \
	for (const struct server_paths *each = (paths)->servers; \
	     each < (paths)->servers + (paths)->count; each++)

#define for_each_path(each, server) \
	for (const struct path_sum *each = (server)->all; each < (server)->all + (server)->count; \
	     each++)

static inline bool record_is_switched_off(const struct record *path)
{
	return streq(record_text(path, STATE), "off") ||
	       streq(record_text(path, STATE), "draining");
}

static inline bool path_is(const struct path_sum *path, const char *state)
{
	return streq(record_text(path->record, STATE), state);
}

static inline bool path_works(const struct path_sum *path)
{
	return !path_is(path, "down") && !record_is_switched_off(path->record);
}

/* Each of the two rates shows that the path can carry at least that much. */
static inline u64 path_rate(const struct path_sum *path)
{
	return max(path->data_rate, path->probe_rate);
}

static inline bool path_failed_for(const struct path_sum *path, enum nfsrdma_reason reason)
{
	return path->failed &&
	       streq(record_text(path->failed, REASON), nfsrdma_explain(reason)->word);
}

static inline bool path_has_other_class(const struct path_sum *path)
{
	return path_is(path, "off") && path_failed_for(path, NFSRDMA_OTHER_CLASS);
}

void paths_sum(struct paths *paths, const struct snapshot *snapshot);
void paths_free(struct paths *paths);
const struct server_paths *paths_of_server(const struct paths *paths, const char *address);
bool path_is_slow(const struct server_paths *server, const struct path_sum *path);
struct strbuf format_path_rate(const struct path_sum *path);
struct strbuf format_round_trip(const struct path_sum *path);
struct strbuf format_redundancy(const struct server_paths *server);
void print_server_paths(const struct server_paths *server);

#endif /* PATHS_H */
