// SPDX-License-Identifier: GPL-2.0
/* nfsrdma top: the rates, as a table that fits the terminal or as JSON. */
#include <inttypes.h>
#include <stdlib.h>

#include "command.h"
#include "kernel/paths.h"
#include "rates.h"
#include "speed/holders.h"
#include "status.h"
#include "util/clock.h"
#include "util/json.h"
#include "util/screen.h"

struct options {
	const char *host;
	const char *file;
	bool json;
	bool verbose;
	u32 count;	/* Zero means that top goes on until it is stopped. */
	double interval;
};

#define GAP		2
#define MIN_PEER_WIDTH	8
#define TITLE_ROWS	2

enum column {
	AT_ID,
	AT_PEER,
	AT_ROLE,
	AT_DEVICE,
	AT_USE,
	AT_LINKS,
	AT_RPCS,
	AT_SENT,
	AT_RECEIVED,
	AT_LATENCY,
	AT_CREDITS,
	AT_STALLS,
	AT_FULL,
	/* These five are in the order of enum nfsrdma_part. */
	AT_CLIENT,
	AT_WIRE,
	AT_THREAD,
	AT_NFSD,
	AT_SERVER,
	AT_P99,
	COLUMNS
};

static const char *const titles[COLUMNS] = {
	"ID", "PEER", "IS", "DEVICE", "USE", "CONNS", "RPC/s", "SENT/s", "RECV/s", "LATENCY",
	"CREDITS", "STALL/s", "SQFULL/s", "CLIENT", "WIRE", "THREAD", "NFSD", "SERVER", "P99",
};

/* A terminal that is too narrow loses columns in this order. */
static const enum column expendable[] = {
	AT_FULL, AT_DEVICE, AT_ID, AT_CREDITS, AT_ROLE, AT_USE, AT_LINKS, AT_RECEIVED, AT_SENT,
	AT_STALLS, AT_P99, AT_CLIENT, AT_WIRE, AT_THREAD, AT_NFSD, AT_SERVER, AT_LATENCY,
};

struct row {
	struct strbuf cells[COLUMNS];
};

struct table {
	struct row *rows;
	size_t count;
	bool hidden[COLUMNS];
	struct rate total;
	size_t mounts_down;
	/* This counts the paths that are down, but only to servers that have several. */
	size_t paths_down;
	/* On a server, this line says what nfsd's threads do. It is empty while they do nothing. */
	char nfsd[16 * sizeof(struct strbuf)];
};

static struct strbuf format_rate(double rate)
{
	return strf("%.*f", rate > 0 && rate < 9.95, rate);
}

static struct strbuf format_known(double microseconds)
{
	return microseconds ? format_latency(microseconds) : strf("-");
}

static double mean_of(const struct rate *rate, enum nfsrdma_part part)
{
	return rate->rpcs ? rate->parts_us[part] / rate->rpcs : 0;
}

static void fill_row(struct strbuf cells[COLUMNS], const struct rate *rate, bool verbose)
{
	const struct record *conn = rate->conn;

	cells[AT_ID] = strf("%s", record_text(conn, ID));
	cells[AT_PEER] = verbose ? strf("%s", record_text(conn, PEER)) : rate->host;
	cells[AT_ROLE] = strf("%s", peer_role(conn));
	cells[AT_DEVICE] = strf("%s", record_text(conn, DEVICE));
	cells[AT_USE] = strf("%s", record_text(conn, USE));
	cells[AT_LINKS] = strf("%" PRIu64, rate->connections);
	cells[AT_RPCS] = format_rate(rate->rpcs);
	cells[AT_SENT] = format_bytes(rate->sent);
	cells[AT_RECEIVED] = format_bytes(rate->received);
	cells[AT_LATENCY] = rate->rpcs ? format_latency(rate->latency_us / rate->rpcs) : strf("-");
	cells[AT_CREDITS] = strf("%" PRIu64 "/%" PRIu64, rate->in_flight, rate->granted);
	cells[AT_STALLS] = format_rate(rate->credit_stalls);
	cells[AT_FULL] = format_rate(rate->send_queue_stalls);
	for (enum nfsrdma_part part = NFSRDMA_PART_CLIENT; part < NFSRDMA_PART_COUNT; part++)
		cells[AT_CLIENT + part - NFSRDMA_PART_CLIENT] = format_known(mean_of(rate, part));
	cells[AT_P99] = format_known(rate->p99_us);
}

/* Hides the columns of those parts that no row has. */
static void hide_unknown_parts(struct table *table)
{
	for (enum column at = AT_CLIENT; at <= AT_P99; at++) {
		table->hidden[at] = true;
		for (size_t i = 0; i < table->count; i++)
			table->hidden[at] &= streq(table->rows[i].cells[at].text, "-");
	}
}

/* Returns the 99th percentile of the time that this server has had its Calls, or zero. */
static double nfsd_p99(const struct snapshot *snapshot, const struct snapshot *before)
{
	struct nfsrdma_latency latency = {};
	struct nfsrdma_histogram total;

	for_each_record(nfsd, snapshot, NFSD_RECORD)
		latency_add(&latency, nfsd, find_again(before, NFSD_RECORD, nfsd));
	total = latency_of_part(&latency, NFSRDMA_PART_TOTAL);
	return histogram_p99(&total);
}

static void describe_nfsd(struct table *table, const struct snapshot *snapshot, double p99_us)
{
	const struct record *nfsd = next_record(&snapshot->of[NFSD_RECORD], NULL);
	struct holders holders = {};

	holders_add(&holders, snapshot);
	if (nfsd && (holders.seen || p99_us))
		snprintf(table->nfsd, sizeof(table->nfsd),
			 "nfsd: P99 %s, %" PRIu64 " of %s busy%s%s", format_known(p99_us).text,
			 holders.seen, format_count(record_number(nfsd, THREADS), "thread").text,
			 holders.seen ? ": " : "", format_holders(&holders));
	holders_free(&holders);
}

static void fill_table(struct table *table, const struct rates *rates, const struct view *view,
		       bool verbose)
{
	struct paths paths;

	free(table->rows);
	*table = (struct table){
		.rows = need(calloc(rates->count + 1, sizeof(*table->rows))),
		.hidden = { [AT_ID] = !verbose, [AT_DEVICE] = !verbose, [AT_USE] = true,
			    [AT_LINKS] = verbose },
	};
	for_each_rate(rate, rates) {
		const char *use = rate->conn->values[USE];

		fill_row(table->rows[table->count++].cells, rate, verbose);
		rate_add(&table->total, rate);
		table->hidden[AT_USE] &= !verbose || !use || streq(use, "main");
	}
	hide_unknown_parts(table);
	for_each_health(health, &view->healths)
		table->mounts_down += health->state == HEALTH_DOWN;
	paths_sum(&paths, &view->snapshot);
	for_each_server(server, &paths)
		table->paths_down += server->count > 1 ? server->down : 0;
	paths_free(&paths);
}

/*
 * Chooses each column's width so that the table fits in @room characters. A column that is left out
 * gets the width zero.
 */
static void choose_widths(int widths[COLUMNS], const struct table *table, size_t count, int room)
{
	const struct row *rows = table->rows;
	int total = -GAP;

	for (enum column at = 0; at < COLUMNS; at++) {
		size_t widest = strlen(titles[at]);

		for (size_t i = 0; i < count; i++)
			widest = max(widest, strlen(rows[i].cells[at].text));
		widths[at] = table->hidden[at] ? 0 : widest;
		total += widths[at] ? widths[at] + GAP : 0;
	}
	for (size_t i = 0; total > room && i < ARRAY_SIZE(expendable); i++) {
		total -= widths[expendable[i]] ? widths[expendable[i]] + GAP : 0;
		widths[expendable[i]] = 0;
	}
	if (total > room)
		widths[AT_PEER] = max(widths[AT_PEER] - (total - room), MIN_PEER_WIDTH);
}

/* Draws one line of the table, or the columns' titles if @row is NULL. */
static void draw_row(struct screen *screen, const int widths[COLUMNS], const struct row *row)
{
	char line[COLUMNS * (sizeof(struct strbuf) + GAP)] = "", *end = line;

	for (enum column at = 0; at < COLUMNS; at++) {
		const char *text = row ? row->cells[at].text : titles[at];
		int width = widths[at], excess = strlen(text) - width;

		if (!width)
			continue;
		if (end > line)
			end += sprintf(end, "%*s", GAP, "");
		/* A cell that is too wide loses its start, since addresses differ at their ends. */
		if (excess > 0)
			end += sprintf(end, "<%s", text + excess + 1);
		else
			end += sprintf(end, "%*s", at < AT_LINKS ? -width : width, text);
	}
	screen_add_line(screen, line);
}

static struct strbuf format_down(size_t count, const char *noun)
{
	return count ? strf(", %s down", format_count(count, noun).text) : strf("%s", "");
}

static void draw_totals(struct screen *screen, const struct table *table, size_t shown)
{
	const struct rate *total = &table->total;
	char line[8 * sizeof(struct strbuf)];

	snprintf(line, sizeof(line), "%s%s%s%s: %s RPC/s, sent %s/s, received %s/s",
		 format_count(total->connections, "connection").text,
		 shown < table->count ? strf(" (%zu of %zu lines)", shown, table->count).text : "",
		 format_down(table->mounts_down, "mount").text,
		 format_down(table->paths_down, "path").text, format_rate(total->rpcs).text,
		 format_bytes(total->sent).text, format_bytes(total->received).text);
	screen_add_line(screen, line);
}

static void draw(const struct table *table)
{
	struct screen screen = screen_begin_frame();
	size_t shown = min(table->count, nfsrdma_excess(screen.rows, TITLE_ROWS + !!*table->nfsd));
	int widths[COLUMNS];

	choose_widths(widths, table, shown, screen.columns);
	draw_totals(&screen, table, shown);
	if (*table->nfsd)
		screen_add_line(&screen, table->nfsd);
	draw_row(&screen, widths, NULL);
	for (size_t i = 0; i < shown; i++)
		draw_row(&screen, widths, &table->rows[i]);
	screen_end_frame();
}

static void print_json_rate(const struct rate *rate, bool verbose)
{
	json_open(NULL, '{');
	json_text("host", rate->host.text);
	json_text("role", record_text(rate->conn, ROLE));
	if (verbose) {
		json_number("id", record_number(rate->conn, ID));
		json_text("peer", record_text(rate->conn, PEER));
		json_text("device", record_text(rate->conn, DEVICE));
	}
	json_number("connections", rate->connections);
	json_number("in_flight", rate->in_flight);
	json_number("granted", rate->granted);
	json_real("mean_latency_us", rate->rpcs ? rate->latency_us / rate->rpcs : 0);
	json_real("calls_per_second", rate->rpcs);
	json_real("sent_bytes_per_second", rate->sent);
	json_real("received_bytes_per_second", rate->received);
	json_real("credit_stalls_per_second", rate->credit_stalls);
	json_real("send_queue_stalls_per_second", rate->send_queue_stalls);
	for (enum nfsrdma_part part = NFSRDMA_PART_CLIENT; part < NFSRDMA_PART_COUNT; part++)
		json_real(strf("mean_%s_us", part_words[part]).text, mean_of(rate, part));
	json_real("p99_us", rate->p99_us);
	json_close('}');
}

static void print_json(const struct rates *rates, const struct view *view, double seconds,
		       bool verbose)
{
	json_open(NULL, '{');
	json_number("time", time(NULL));
	json_real("interval", seconds);
	json_open("rates", '[');
	for_each_rate(rate, rates)
		print_json_rate(rate, verbose);
	json_close(']');
	json_open("mounts", '[');
	for_each_health(health, &view->healths)
		print_json_health(health);
	json_close(']');
	print_json_records("threads", view, THREAD_RECORD);
	json_close('}');
	fflush(stdout);
}

static void show_frame(struct table *table, const struct options *options, const struct view *view,
		       const struct view *before, double seconds)
{
	struct rates rates;

	rates_measure(&rates, &view->snapshot, &before->snapshot, seconds, !options->verbose);
	if (options->json) {
		print_json(&rates, view, seconds, options->verbose);
	} else {
		fill_table(table, &rates, view, options->verbose);
		describe_nfsd(table, &view->snapshot, nfsd_p99(&view->snapshot, &before->snapshot));
		draw(table);
	}
	rates_free(&rates);
}

/* Waits until @deadline. Returns false if the user has asked to quit. */
static bool wait_for_next(const struct table *table, double deadline)
{
	enum screen_event event;

	while ((event = screen_wait(deadline)) == SCREEN_REDRAW)
		draw(table);
	return event == SCREEN_TIME_UP;
}

static enum exit_code run(const struct options *options)
{
	struct view before, view;
	struct table table = {};
	struct filter filter;
	double then, time;

	filter_parse(&filter, options->host, options->file);
	view_take(&before, options->file, &filter);
	if (!before.loaded)
		die_unloaded();
	then = now();
	/* With --count, the frames are printed one after another, and none replaces the last. */
	if (!options->count && !options->json && screen_open())
		show_frame(&table, options, &before, &before, 1);

	for (u64 frame = 0; !options->count || frame < options->count; frame++) {
		if (!wait_for_next(&table, then + options->interval) || ferror(stdout))
			break;
		/*
		 * The status file is opened afresh, as the modules may have been unloaded and
		 * loaded again.
		 */
		view_take(&view, options->file, &filter);
		time = now();
		show_frame(&table, options, &view, &before, time - then);
		view_free(&before);
		before = view;
		then = time;
	}
	screen_close();
	view_free(&before);
	filter_free(&filter);
	free(table.rows);
	return EXIT_GOOD;
}

static struct options given = { .interval = 1 };

static const struct flag flags[] = {
	JSON_FLAG(&given.json),
	{ 'c', "count", "N", "stop after N frames", .number = &given.count, .highest = U32_MAX },
	{ 'i', "interval", "SECONDS", "the time between frames (default 1)",
	  .seconds = &given.interval },
	FILE_FLAG(&given.file),
	VERBOSE_FLAG(&given.verbose),
	{}
};

static enum exit_code start(char **operands)
{
	given.host = *operands;
	return run(&given);
}

const struct command top_command = {
	.name = "top",
	.operands = " [HOST|SUBNET|FOLDER]",
	.most_operands = 1,
	.help = "Show live rates, latency and stalls by host",
	.flags = flags,
	.run = start,
};
