// SPDX-License-Identifier: GPL-2.0
/*
 * The connections that carry the worker's mount. Its transports open more under load, and close
 * those afterwards. A reconnect makes one with another id.
 */
#include <inttypes.h>
#include <sys/vfs.h>

#include <nfsrdma/proto/reason.h>

#include "kernel/mounts.h"
#include "util/clock.h"
#include "worker.h"

/* This many RPCs are sent for each transport, since a mount uses its transports in turn. */
#define PROBES_EACH 4

/* The bad messages that the connections had counted before our mount began. */
static u64 old_bad_messages;
/* The latest counters of each connection, which are kept after it has closed. */
static u64 counters[MAX_CONNS][KEYS];
/* Each connection has had no message since this time. */
static double silent_since[MAX_CONNS];
static double longest_silence;

static const struct record *find_id(const struct snapshot *snapshot, enum record_type type, u64 id)
{
	for_each_record(record, snapshot, type)
		if (record_number(record, ID) == id)
			return record;
	return NULL;
}

static bool may_carry(const struct record *conn, const struct mounts *mounts, const char *folder)
{
	for_each_mount(mount, mounts, conn)
		if (streq(mount->folder, folder))
			return is_established(conn);
	return false;
}

static bool is_our_transport(u64 xprt)
{
	for (u32 i = 0; i < journal->xprt_count; i++)
		if (journal->xprts[i] == xprt)
			return true;
	return false;
}

/*
 * Finds the connections that carry the test mount. Linux 6.1 shows only the server's address for a
 * mount, so this also sends RPCs and sees which transports carry them.
 */
void conns_find(const char *mount_point, u32 transports)
{
	struct snapshot before, after;
	struct mounts mounts;
	struct statfs unused;
	u64 sums[KEYS];

	snapshot_try(&before, NULL);
	for (u32 i = 0; i < PROBES_EACH * transports; i++)
		must(statfs(mount_point, &unused), "ask for the export's size");
	snapshot_try(&after, NULL);
	mounts_read(&mounts, "/proc/self/mountinfo", "/sys");

	for_each_record(conn, &after, CONN) {
		const struct record *earlier = find_again(&before, CONN, conn);
		u64 xprt = record_number(conn, XPRT);

		if (may_carry(conn, &mounts, mount_point) && journal->xprt_count < MAX_XPRTS &&
		    record_number(conn, CALLS) > (earlier ? record_number(earlier, CALLS) : 0) &&
		    !is_our_transport(xprt))
			journal->xprts[journal->xprt_count++] = xprt;
	}
	mounts_free(&mounts);
	snapshot_free(&after);
	snapshot_free(&before);
	if (!conns_sum(sums))
		exit(0);
	if (!journal->conn_count)
		give_up(FAIL, "not_nfsrdma", "run 'nfsrdma doctor'",
			"no connection in " STATUS_FILE " carries the mount");
	old_bad_messages = sums[BAD_MESSAGES];
}

/*
 * Returns whether the connection @seen has failed. A connection that its transport closed for lack
 * of load has not failed, unless the transport has no connection left.
 */
static bool is_lost(const struct snapshot *snapshot, const struct seen_conn *seen)
{
	const struct record *closed = find_id(snapshot, CLOSED, seen->id);

	if (closed && !streq(record_text(closed, REASON), nfsrdma_explain(NFSRDMA_CLOSED)->word))
		return true;
	for (u32 i = 0; i < journal->conn_count; i++)
		if (journal->conns[i].xprt == seen->xprt &&
		    is_established(find_id(snapshot, CONN, journal->conns[i].id)))
			return false;
	return true;
}

static const struct seen_conn *first_lost(const struct snapshot *snapshot)
{
	for (u32 i = 0; i < journal->conn_count; i++)
		if (is_lost(snapshot, &journal->conns[i]))
			return &journal->conns[i];
	return NULL;
}

/* The record @conn was read no earlier than @time. */
static void take_counters(const struct record *conn, double time)
{
	struct seen_conn seen = { record_number(conn, ID), record_number(conn, XPRT) };
	u32 i = 0;

	while (i < journal->conn_count && journal->conns[i].id != seen.id)
		i++;
	if (i == MAX_CONNS)
		return;
	if (i == journal->conn_count) {
		journal->conns[i] = seen;
		journal->conn_count++;
	}
	if (!silent_since[i] || counters[i][SENDS] != record_number(conn, SENDS) ||
	    counters[i][RECEIVES] != record_number(conn, RECEIVES))
		silent_since[i] = now();
	longest_silence = max(longest_silence, time - silent_since[i]);
	for (enum key key = 0; key < KEYS; key++) {
		counters[i][key] = record_number(conn, key);
		if (!i)
			journal->conn[key] = strf("%s", conn->values[key] ?: "");
	}
}

/* The paths go with the mount, so the journal keeps their records for the report. */
static void keep_paths(const struct snapshot *snapshot)
{
	u32 count = 0;

	for_each_record(path, snapshot, PATH_RECORD) {
		if (!is_our_transport(record_number(path, XPRT)) || count == NFSRDMA_MAX_PATHS)
			continue;
		for (enum key key = 0; key < KEYS; key++)
			journal->paths[count][key] = strf("%s", path->values[key] ?: "");
		count++;
	}
	journal->path_count = count;
}

/*
 * Adds up each counter over all connections that the test mount has had, into @sums. Returns false
 * if one of those connections has failed.
 */
bool conns_sum(u64 sums[KEYS])
{
	struct snapshot snapshot;
	double time = now();
	bool whole;

	snapshot_try(&snapshot, NULL);
	whole = !first_lost(&snapshot);
	for_each_record(conn, &snapshot, CONN)
		if (whole && is_established(conn) && streq(record_text(conn, ROLE), "client") &&
		    is_our_transport(record_number(conn, XPRT)))
			take_counters(conn, time);
	keep_paths(&snapshot);
	snapshot_free(&snapshot);

	memset(sums, 0, KEYS * sizeof(*sums));
	for (u32 i = 0; i < journal->conn_count; i++)
		for (enum key key = 0; key < KEYS; key++)
			sums[key] += counters[i][key];
	sums[BAD_MESSAGES] -= old_bad_messages;
	return whole;
}

/* Returns the most seconds for which conns_sum() has seen one connection stay without a message. */
double conns_longest_silence(void)
{
	return longest_silence;
}

u32 negotiated(enum key key)
{
	return atoi(journal->conn[key].text);
}

/* If one of the test mount's connections has failed, this records that as a finding of the run. */
void note_lost_conn(void)
{
	const struct seen_conn *lost;
	struct snapshot snapshot;

	snapshot_try(&snapshot, NULL);
	lost = first_lost(&snapshot);
	if (lost) {
		const struct record *closed = find_id(&snapshot, CLOSED, lost->id);

		if (lost == journal->conns)
			journal->conn[STATE] = strf("closed");
		begin_check("connection");
		note(FAIL, "connection_lost", closed ? record_cure(closed) : NULL,
		     "connection %" PRIu64 " was lost: %s", lost->id,
		     closed ? record_text(closed, TEXT) : "see the kernel log");
	}
	snapshot_free(&snapshot);
}
