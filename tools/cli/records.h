/* SPDX-License-Identifier: GPL-2.0 */
/* The kernel's status file, parsed. docs/monitoring.md gives its format. */
#ifndef RECORDS_H
#define RECORDS_H

#include <nfsrdma/portable.h>

#define STATUS_FILE "/proc/net/nfsrdma"

enum record_type { LISTENER, CONN, CLOSED, RECORD_TYPES };

enum key {
	ID, ROLE, STATE, LOCAL, PEER, DEVICE, XPRT, AGE, BACKLOG,
	CREDITS, CREDITS_BY, ASKED, GRANTED, IN_FLIGHT, CALLBACK_CREDITS,
	IRD, IRD_BY, ORD, ORD_BY, SEND_INLINE, SEND_INLINE_BY, RECV_INLINE, RECV_INLINE_BY,
	MR_PAGES, MR_PAGES_BY, REMOTE_INVALIDATION,
	SEND_SGES, SEND_DEPTH, RECV_DEPTH, POSTED, MEMORY,
	CALLS, LATENCY_US, CALLBACKS, SENDS, RECEIVES, SENT_BYTES, RECEIVED_BYTES,
	READ_CHUNKS, WRITE_CHUNKS, REPLY_CHUNKS, LONG_CALLS,
	REGISTRATIONS, MRS_ALLOCATED, LOCAL_INVALIDATIONS, REMOTE_INVALIDATIONS,
	CREDIT_STALLS, SEND_QUEUE_STALLS, BUDGET_STALLS, BAD_MESSAGES,
	TIME, REPEATS, ESTABLISHED, REASON, TEXT,
	KEYS
};

struct key_format {
	const char *name;
	enum { WHOLE_NUMBER, WORDS, YES_OR_NO } kind;
};

extern const struct key_format key_formats[KEYS];

struct record {
	char *line;
	const char *values[KEYS];	/* into @line; NULL where it lacks the key */
};

struct record_list {
	struct record *records;
	size_t count;
};

/* Connections are in the order of their ids, and closed ones in that of their times. */
struct snapshot {
	struct record_list of[RECORD_TYPES];
};

static inline const struct record *next_record(const struct record_list *list,
					       const struct record *previous)
{
	size_t index = previous ? previous - list->records + 1 : 0;

	return index < list->count ? &list->records[index] : NULL;
}

#define for_each_record(each, snapshot, type) \
	for (const struct record *each = NULL; (each = next_record(&(snapshot)->of[type], each));)

bool snapshot_try(struct snapshot *snapshot, const char *file);
void snapshot_take(struct snapshot *snapshot, const char *file);
void snapshot_free(struct snapshot *snapshot);

const char *record_text(const struct record *record, enum key key);
u64 record_number(const struct record *record, enum key key);
const char *record_cure(const struct record *closed);
const struct record *find_conn(const struct snapshot *snapshot, const struct record *same);

#endif /* RECORDS_H */
