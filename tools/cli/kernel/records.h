/* SPDX-License-Identifier: GPL-2.0 */
/* The kernel's status file, parsed. docs/reference/monitoring.md gives its format. */
#ifndef RECORDS_H
#define RECORDS_H

#include <uapi/nfsrdma/keys.h>
#include <nfsrdma/proto/portable.h>

#define STATUS_FILE "/proc/net/nfsrdma"

enum record_type {
	LISTENER, CONN, CLOSED, PATH_RECORD, RULE_RECORD, XPRT_RECORD, CLIENT_RECORD, BAN_RECORD,
	RAIL_RECORD, NFSD_RECORD, THREAD_RECORD, RECORD_TYPES
};

#define AS_ENUM(name, ...) name,
enum key { NFSRDMA_KEYS(AS_ENUM) KEYS };

struct key_format {
	const char *name;
	enum { NUMBER, WORDS, FLAG, NUMBERS } kind;
};

extern const struct key_format key_formats[KEYS];

struct record {
	char *line;
	/* These point into @line, and are NULL for keys that it lacks. */
	const char *values[KEYS];
};

struct record_list {
	struct record *records;
	size_t count;
};

/*
 * One reading of the status file. Connections and transports are sorted by their ids, closed
 * connections by their times, and clients by their addresses.
 */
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
_Noreturn void die_unloaded(void);
void snapshot_take(struct snapshot *snapshot, const char *file);
void snapshot_keep(struct snapshot *snapshot, enum record_type type,
		   bool (*wanted)(const struct record *record, const void *context),
		   const void *context);
void snapshot_free(struct snapshot *snapshot);

const char *record_text(const struct record *record, enum key key);
u64 record_number(const struct record *record, enum key key);
size_t record_numbers(const struct record *record, enum key key, u64 *numbers, size_t room);
u64 record_growth(const struct record *record, const struct record *before, enum key key);
const char *record_host(const struct record *record);
bool is_established(const struct record *conn);
const char *record_cure(const struct record *closed);
const struct record *find_again(const struct snapshot *snapshot, enum record_type type,
				const struct record *same);

#endif /* RECORDS_H */
