// SPDX-License-Identifier: GPL-2.0
/* nfsrdma top: what changed between two readings of the status file. */
#include <stdlib.h>

#include "clock.h"
#include "command.h"
#include "paths.h"
#include "screen.h"
#include "text.h"

#define GAP		2
#define MIN_PEER_WIDTH	8
#define TITLE_ROWS	2

enum column {
	AT_ID, AT_ROLE, AT_PEER, AT_DEVICE, AT_USE, AT_RPCS, AT_SENT, AT_RECEIVED, AT_LATENCY,
	AT_CREDITS, AT_STALLS, AT_FULL, COLUMNS
};

static const char *const titles[COLUMNS] = {
	"ID", "ROLE", "PEER", "DEVICE", "USE", "RPC/s", "SENT/s", "RECV/s", "LATENCY", "CREDITS",
	"STALL/s", "SQFULL/s",
};

/* The order in which a narrow terminal loses columns. */
static const enum column expendable[] = {
	AT_FULL, AT_DEVICE, AT_ID, AT_CREDITS, AT_ROLE, AT_USE, AT_RECEIVED, AT_SENT, AT_STALLS,
	AT_LATENCY,
};

struct row {
	u64 id;
	double rpcs, sent, received;	/* a second */
	struct label cells[COLUMNS];
};

struct table {
	struct row *rows;
	size_t count;
	bool has_uses;		/* some transport has more than its main connection */
	size_t paths_down;	/* of servers that have several */
};

/* A connection that is new since the last reading has counted from zero. */
static double growth(const struct record *conn, const struct record *before, enum key key)
{
	u64 old = before ? record_number(before, key) : 0, new = record_number(conn, key);

	return new > old ? new - old : 0;
}

static struct label label_rate(double rate)
{
	return label("%.*f", rate > 0 && rate < 9.95, rate);
}

static void fill_row(struct row *row, const struct record *conn, const struct record *before,
		     double seconds)
{
	double calls = growth(conn, before, CALLS);
	struct label *cells = row->cells;

	row->id = record_number(conn, ID);
	row->rpcs = calls / seconds;
	row->sent = growth(conn, before, SENT_BYTES) / seconds;
	row->received = growth(conn, before, RECEIVED_BYTES) / seconds;

	cells[AT_ID] = label("%s", record_text(conn, ID));
	cells[AT_ROLE] = label("%s", record_text(conn, ROLE));
	cells[AT_PEER] = label("%s", record_text(conn, PEER));
	cells[AT_DEVICE] = label("%s", record_text(conn, DEVICE));
	cells[AT_USE] = label("%s", record_text(conn, USE));
	cells[AT_RPCS] = label_rate(row->rpcs);
	cells[AT_SENT] = label_bytes(row->sent);
	cells[AT_RECEIVED] = label_bytes(row->received);
	cells[AT_LATENCY] = calls ? label_latency(growth(conn, before, LATENCY_US) / calls) :
				    label("-");
	cells[AT_CREDITS] = label("%s/%s", record_text(conn, IN_FLIGHT),
				  record_text(conn, GRANTED));
	cells[AT_STALLS] = label_rate(growth(conn, before, CREDIT_STALLS) / seconds);
	cells[AT_FULL] = label_rate(growth(conn, before, SEND_QUEUE_STALLS) / seconds);
}

static int busiest_first(const void *a, const void *b)
{
	const struct row *first = a, *second = b;

	if (first->rpcs != second->rpcs)
		return first->rpcs < second->rpcs ? 1 : -1;
	return (first->id > second->id) - (first->id < second->id);
}

static void fill_table(struct table *table, const struct snapshot *snapshot,
		       const struct snapshot *before, double seconds)
{
	struct paths paths;

	free(table->rows);
	*table = (struct table){ need(calloc(snapshot->of[CONN].count + 1, sizeof(*table->rows))) };
	for_each_record(conn, snapshot, CONN) {
		fill_row(&table->rows[table->count++], conn, find_conn(before, conn), seconds);
		table->has_uses |= conn->values[USE] && !streq(conn->values[USE], "main");
	}
	paths_sum(&paths, snapshot);
	for_each_server(server, &paths)
		table->paths_down += server->count > 1 ? server->down : 0;
	paths_free(&paths);
	qsort(table->rows, table->count, sizeof(*table->rows), busiest_first);
}

/* A width of zero hides a column. */
static void choose_widths(int widths[COLUMNS], const struct table *table, size_t count, int room)
{
	const struct row *rows = table->rows;
	int total = -GAP;

	for (enum column at = 0; at < COLUMNS; at++) {
		size_t widest = strlen(titles[at]);

		for (size_t i = 0; i < count; i++)
			widest = max(widest, strlen(rows[i].cells[at].text));
		widths[at] = at == AT_USE && !table->has_uses ? 0 : widest;
		total += widths[at] ? widths[at] + GAP : 0;
	}
	for (size_t i = 0; total > room && i < ARRAY_SIZE(expendable); i++) {
		total -= widths[expendable[i]] ? widths[expendable[i]] + GAP : 0;
		widths[expendable[i]] = 0;
	}
	if (total > room)
		widths[AT_PEER] = max(widths[AT_PEER] - (total - room), MIN_PEER_WIDTH);
}

/* @row is NULL for the titles. */
static void draw_row(struct screen *screen, const int widths[COLUMNS], const struct row *row)
{
	char line[COLUMNS * (sizeof(struct label) + GAP)] = "", *end = line;

	for (enum column at = 0; at < COLUMNS; at++) {
		const char *text = row ? row->cells[at].text : titles[at];
		int width = widths[at], excess = strlen(text) - width;

		if (!width)
			continue;
		if (end > line)
			end += sprintf(end, "%*s", GAP, "");
		/* Addresses differ at their ends. */
		if (excess > 0)
			end += sprintf(end, "<%s", text + excess + 1);
		else
			end += sprintf(end, "%*s", at < AT_RPCS ? -width : width, text);
	}
	screen_add_line(screen, line);
}

static void draw_totals(struct screen *screen, const struct table *table, size_t shown)
{
	double rpcs = 0, sent = 0, received = 0;
	char line[7 * sizeof(struct label)];

	for (size_t i = 0; i < table->count; i++) {
		rpcs += table->rows[i].rpcs;
		sent += table->rows[i].sent;
		received += table->rows[i].received;
	}
	snprintf(line, sizeof(line), "%zu connection%s%s%s: %s RPC/s, sent %s/s, received %s/s",
		 table->count, table->count == 1 ? "" : "s",
		 shown < table->count ? label(" (%zu shown)", shown).text : "",
		 table->paths_down ? label(", %zu path%s down", table->paths_down,
					   table->paths_down == 1 ? "" : "s").text : "",
		 label_rate(rpcs).text, label_bytes(sent).text, label_bytes(received).text);
	screen_add_line(screen, line);
}

static void draw(const struct table *table)
{
	struct screen screen = screen_begin_frame();
	size_t shown = min(table->count, nfsrdma_excess(screen.rows, TITLE_ROWS));
	int widths[COLUMNS];

	choose_widths(widths, table, shown, screen.columns);
	draw_totals(&screen, table, shown);
	draw_row(&screen, widths, NULL);
	for (size_t i = 0; i < shown; i++)
		draw_row(&screen, widths, &table->rows[i]);
	screen_end_frame();
}

/* Returns false if the user has had enough. */
static bool wait_for_next(const struct table *table, double deadline)
{
	enum screen_event event;

	while ((event = screen_wait(deadline)) == SCREEN_REDRAW)
		draw(table);
	return event == SCREEN_TIME_UP;
}

enum exit_code run_top(const struct options *options)
{
	struct snapshot before, snapshot;
	struct table table = {};
	double then, time;

	snapshot_take(&before, options->file);
	then = now();
	/* With a count, the frames are for keeping. */
	if (!options->count && screen_open()) {
		fill_table(&table, &before, &before, 1);
		draw(&table);
	}

	for (u64 frame = 0; !options->count || frame < options->count; frame++) {
		if (!wait_for_next(&table, then + options->interval) || ferror(stdout))
			break;
		/* The modules may unload and come back meanwhile. */
		snapshot_try(&snapshot, options->file);
		time = now();
		fill_table(&table, &snapshot, &before, time - then);
		draw(&table);
		snapshot_free(&before);
		before = snapshot;
		then = time;
	}
	screen_close();
	snapshot_free(&before);
	free(table.rows);
	return EXIT_GOOD;
}
