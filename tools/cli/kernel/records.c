// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include <nfsrdma/proto/reason.h>

#include "command.h"
#include "records.h"
#include "util/text.h"

#define BLANKS		" \t\r\n"
#define BYTE_ORDER_MARK	"\xef\xbb\xbf"
#define MAX_LINE	8192

#define AS_FORMAT(name, key, kind) \
	[name] = { key, kind },

static const char *const type_names[RECORD_TYPES] = {
	NFSRDMA_RECORD_LISTENER, NFSRDMA_RECORD_CONN, NFSRDMA_RECORD_CLOSED, NFSRDMA_RECORD_PATH,
	NFSRDMA_RECORD_RULE, NFSRDMA_RECORD_XPRT, NFSRDMA_RECORD_CLIENT, NFSRDMA_RECORD_BAN,
	NFSRDMA_RECORD_RAIL, NFSRDMA_RECORD_NFSD, NFSRDMA_RECORD_THREAD,
};

const struct key_format key_formats[KEYS] = { NFSRDMA_KEYS(AS_FORMAT) };

struct parser {
	const char *file;
	size_t line_number;
	char *next;
};

/* Returns the text up to the next character that is in @ends, and steps over that character. */
static char *cut(struct parser *parser, const char *ends, char *end)
{
	char *start = parser->next;

	parser->next += strcspn(start, ends);
	*end = *parser->next;
	if (*end)
		*parser->next++ = 0;
	return start;
}

static bool skip_blanks(struct parser *parser)
{
	parser->next += strspn(parser->next, BLANKS);
	return *parser->next;
}

static char *cut_value(struct parser *parser, const char *key)
{
	bool quoted = *parser->next == '"';
	char *value, end;

	parser->next += quoted;
	value = cut(parser, quoted ? "\"" : BLANKS, &end);
	if (quoted && !end)
		die(EXIT_UNKNOWN, "%s:%zu: %s has no closing quote", parser->file,
		    parser->line_number, key);

	/*
	 * Each byte that is not printable ASCII is replaced. So every form of output can print a
	 * value as it is, and each byte takes one column.
	 */
	for (char *c = value; *c; c++)
		if ((u8)*c < ' ' || (u8)*c > '~')
			*c = '?';
	return value;
}

static bool is_list_of_numbers(const char *text)
{
	for (size_t digits; (digits = strspn(text, "0123456789")); text += digits + 1)
		if (text[digits] != ',')
			return !text[digits];
	return false;
}

static void keep_value(struct parser *parser, struct record *record, const char *name,
		       const char *value)
{
	u64 number;

	for (enum key key = 0; key < KEYS; key++) {
		if (*name != *key_formats[key].name || !streq(name, key_formats[key].name))
			continue;
		if (key_formats[key].kind == NUMBERS && !is_list_of_numbers(value))
			die(EXIT_UNKNOWN, "%s:%zu: %s is '%s', not whole numbers with commas",
			    parser->file, parser->line_number, name, value);
		if ((key_formats[key].kind == NUMBER || key_formats[key].kind == FLAG) &&
		    !parse_number(value, &number))
			die(EXIT_UNKNOWN, "%s:%zu: %s is '%s', not a whole number", parser->file,
			    parser->line_number, name, value);
		record->values[key] = value;
		return;
	}
}

static struct record *add_record(struct record_list *list, const char *fields)
{
	/* The array doubles whenever its length is a power of two. */
	if (!(list->count & (list->count - 1)))
		list->records = need(reallocarray(list->records, 2 * list->count + 1,
						  sizeof(*list->records)));
	list->records[list->count] = (struct record){ .line = need(strdup(fields)) };
	return &list->records[list->count++];
}

static void parse_fields(struct parser *parser, struct record *record)
{
	parser->next = record->line;
	while (skip_blanks(parser)) {
		char end, *name = cut(parser, "=" BLANKS, &end);

		if (end == '=')
			keep_value(parser, record, name, cut_value(parser, name));
	}
	if (!record->values[ID])
		die(EXIT_UNKNOWN, "%s:%zu: the record has no id", parser->file,
		    parser->line_number);
}

/* Newer modules may add keys and types of record, so those are passed over. */
static void parse_line(struct parser *parser, struct snapshot *snapshot)
{
	char end, *name;

	if (!strncmp(parser->next, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)))
		parser->next += strlen(BYTE_ORDER_MARK);
	skip_blanks(parser);
	name = cut(parser, BLANKS, &end);
	for (enum record_type type = 0; type < RECORD_TYPES; type++)
		if (streq(name, type_names[type]))
			parse_fields(parser, add_record(&snapshot->of[type], parser->next));
}

static int compare_by(enum key key, const struct record *a, const struct record *b)
{
	u64 first = record_number(a, key), second = record_number(b, key);

	return (first > second) - (first < second);
}

static int compare_ids(const void *a, const void *b)
{
	return compare_by(ID, a, b);
}

static int compare_times(const void *a, const void *b)
{
	return compare_by(TIME, a, b) ?: compare_ids(a, b);
}

static int compare_clients(const void *a, const void *b)
{
	return strverscmp(record_text(a, CLIENT), record_text(b, CLIENT)) ?: compare_ids(a, b);
}

/*
 * Returns whether this is the last record of its client. A client that leaves and returns while the
 * file is read appears twice.
 */
static bool is_latest(const struct record *client, const void *list)
{
	const struct record *next = next_record(list, client);

	return !next || !streq(record_text(next, CLIENT), record_text(client, CLIENT));
}

static void sort(struct record_list *list, int (*compare)(const void *, const void *))
{
	if (list->count)
		qsort(list->records, list->count, sizeof(*list->records), compare);
}

/*
 * Reads @file, or the kernel's status file if @file is NULL. Returns false if the kernel has none.
 */
bool snapshot_try(struct snapshot *snapshot, const char *file)
{
	struct parser parser = { .file = file ?: STATUS_FILE };
	FILE *stream = fopen(parser.file, "re");
	char line[MAX_LINE];
	bool blank = true;
	size_t count = 0;

	*snapshot = (struct snapshot){};
	if (!stream && errno == ENOENT && !file)
		return false;
	if (!stream)
		die(EXIT_UNKNOWN, "cannot read %s: %m", parser.file);

	while (fgets(line, sizeof(line), stream)) {
		const char *line_end = line + strcspn(line, "\r\n");

		parser.line_number++;
		if (line_end[strspn(line_end, BLANKS)])
			die(EXIT_UNKNOWN, "%s:%zu: a line ends in CR alone, not in LF", parser.file,
			    parser.line_number);
		if (!strchr(line, '\n') && !feof(stream))
			die(EXIT_UNKNOWN, "%s:%zu: the line is too long, or is not ASCII text",
			    parser.file, parser.line_number);
		blank &= !line[strspn(line, BLANKS)];
		parser.next = line;
		parse_line(&parser, snapshot);
	}
	if (ferror(stream))
		die(EXIT_UNKNOWN, "cannot read %s: %m", parser.file);
	fclose(stream);
	for (enum record_type type = 0; type < RECORD_TYPES; type++)
		count += snapshot->of[type].count;
	if (file && !blank && !count)
		die(EXIT_UNKNOWN, "%s is not a copy of " STATUS_FILE, file);
	sort(&snapshot->of[CONN], compare_ids);
	sort(&snapshot->of[XPRT_RECORD], compare_ids);
	sort(&snapshot->of[CLOSED], compare_times);
	sort(&snapshot->of[CLIENT_RECORD], compare_clients);
	snapshot_keep(snapshot, CLIENT_RECORD, is_latest, &snapshot->of[CLIENT_RECORD]);
	return true;
}

void die_unloaded(void)
{
	die(EXIT_UNKNOWN, "there is no " STATUS_FILE ", as %s; see 'nfsrdma doctor'",
	    access("/sys/module/rpcrdma", F_OK) ? "the modules are not loaded" :
						  "the kernel's own rpcrdma module is loaded");
}

void snapshot_take(struct snapshot *snapshot, const char *file)
{
	if (!snapshot_try(snapshot, file))
		die_unloaded();
}

/*
 * Drops the records of that @type for which @wanted returns false. While @wanted runs, the records
 * after its own are still in place.
 */
void snapshot_keep(struct snapshot *snapshot, enum record_type type,
		   bool (*wanted)(const struct record *record, const void *context),
		   const void *context)
{
	struct record_list *list = &snapshot->of[type];
	size_t kept = 0;

	for_each_record(record, snapshot, type) {
		if (wanted(record, context))
			list->records[kept++] = *record;
		else
			free(record->line);
	}
	list->count = kept;
}

void snapshot_free(struct snapshot *snapshot)
{
	for (enum record_type type = 0; type < RECORD_TYPES; type++) {
		for_each_record(record, snapshot, type)
			free(record->line);
		free(snapshot->of[type].records);
	}
}

const char *record_text(const struct record *record, enum key key)
{
	return record->values[key] ?: "-";
}

/* Returns the value of @key in @record as a number, or zero if the record lacks the key. */
u64 record_number(const struct record *record, enum key key)
{
	return record->values[key] ? strtoull(record->values[key], NULL, 10) : 0;
}

/* Stores the first @room numbers of the list @key, and returns how many it has stored. */
size_t record_numbers(const struct record *record, enum key key, u64 *numbers, size_t room)
{
	char *next = (char *)record->values[key];
	size_t count = 0;

	for (; next && *next && count < room; next += *next == ',')
		numbers[count++] = strtoull(next, &next, 10);
	return count;
}

/*
 * Returns how much the counter @key has grown since the earlier reading @before. That is NULL for a
 * new record, which has counted from zero.
 */
u64 record_growth(const struct record *record, const struct record *before, enum key key)
{
	u64 old = before ? record_number(before, key) : 0, new = record_number(record, key);

	return new > old ? new - old : 0;
}

/*
 * Returns the peer by the address that was mounted, or that nfsd sees. A port may follow the
 * address.
 */
const char *record_host(const struct record *record)
{
	return record->values[SERVER] ?: record->values[CLIENT] ?: record_text(record, PEER);
}

/*
 * Returns whether @conn is ready to carry RPCs. It is not while it is being made or is closing.
 * @conn may be NULL.
 */
bool is_established(const struct record *conn)
{
	return conn && streq(record_text(conn, STATE), "established");
}

/*
 * Returns the cure for the record's reason. Returns NULL if there is none, or the reason is newer
 * than this program.
 */
const char *record_cure(const struct record *closed)
{
	for (enum nfsrdma_reason reason = 0; reason < NFSRDMA_REASON_COUNT; reason++)
		if (streq(record_text(closed, REASON), nfsrdma_explain(reason)->word))
			return nfsrdma_explain(reason)->cure;
	return NULL;
}

/*
 * Finds the record @same, which is from another snapshot, in @snapshot. Returns NULL if it is not
 * there. The records of @type must be sorted by their ids.
 */
const struct record *find_again(const struct snapshot *snapshot, enum record_type type,
				const struct record *same)
{
	const struct record_list *list = &snapshot->of[type];

	if (!list->count)
		return NULL;
	return bsearch(same, list->records, list->count, sizeof(*same), compare_ids);
}
