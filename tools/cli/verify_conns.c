// SPDX-License-Identifier: GPL-2.0
/* The connections that carry the worker's mount. A reconnect makes one with another id. */
#include <inttypes.h>
#include <sys/vfs.h>

#include "mounts.h"
#include "verify_worker.h"

/* A mount's transports take turns. */
#define PROBES_EACH 4

/* Of an earlier mount's traffic. */
static u64 old_bad_messages;

static const struct record *find_id(const struct snapshot *snapshot, enum record_type type, u64 id)
{
	for_each_record(record, snapshot, type)
		if (record_number(record, ID) == id)
			return record;
	return NULL;
}

static bool is_established(const struct record *conn)
{
	return conn && streq(record_text(conn, STATE), "established");
}

static bool may_carry(const struct record *conn, const struct mounts *mounts, const char *folder)
{
	for_each_mount(mount, mounts, conn)
		if (streq(mount->folder, folder))
			return is_established(conn);
	return false;
}

/* Linux 6.1 tells only the server's address, so we also look which connections answer us. */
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
		const struct record *earlier = find_conn(&before, conn);

		if (may_carry(conn, &mounts, mount_point) && journal->conn_count < MAX_CONNS &&
		    record_number(conn, CALLS) > (earlier ? record_number(earlier, CALLS) : 0))
			journal->conn_ids[journal->conn_count++] = record_number(conn, ID);
	}
	mounts_free(&mounts);
	snapshot_free(&after);
	snapshot_free(&before);
	if (!journal->conn_count)
		give_up(FAIL, "not_nfsrdma", "run 'nfsrdma doctor'",
			"no connection in " STATUS_FILE " carries the mount");
	if (!conns_sum(sums))
		exit(0);
	old_bad_messages = sums[BAD_MESSAGES];
}

/* Returns false if a connection is lost. */
bool conns_sum(u64 sums[KEYS])
{
	struct snapshot snapshot;
	u32 i;

	memset(sums, 0, KEYS * sizeof(*sums));
	snapshot_try(&snapshot, NULL);
	for (i = 0; i < journal->conn_count; i++) {
		const struct record *conn = find_id(&snapshot, CONN, journal->conn_ids[i]);

		if (!is_established(conn))
			break;
		for (enum key key = 0; key < KEYS; key++) {
			sums[key] += record_number(conn, key);
			if (!i)
				journal->conn[key] = label("%s", conn->values[key] ?: "");
		}
	}
	sums[BAD_MESSAGES] -= old_bad_messages;
	snapshot_free(&snapshot);
	return i == journal->conn_count;
}

u32 negotiated(enum key key)
{
	return atoi(journal->conn[key].text);
}

/* Notes the first connection that is lost, if any. */
void note_lost_conn(void)
{
	struct snapshot snapshot;

	snapshot_try(&snapshot, NULL);
	for (u32 i = 0; i < journal->conn_count; i++) {
		u64 id = journal->conn_ids[i];
		const struct record *closed = find_id(&snapshot, CLOSED, id);

		if (is_established(find_id(&snapshot, CONN, id)))
			continue;
		if (!i)
			journal->conn[STATE] = label("closed");
		begin_check("connection");
		note(FAIL, "connection_lost", closed ? record_cure(closed) : NULL,
		     "connection %" PRIu64 " was lost: %s", id,
		     closed ? record_text(closed, TEXT) : "see the kernel log");
		break;
	}
	snapshot_free(&snapshot);
}
