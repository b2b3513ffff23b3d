// SPDX-License-Identifier: GPL-2.0
/* nfsrdma doctor: the order of the checks, and the report. */
#include <limits.h>
#include <time.h>

#include <nfsrdma/reason.h>

#include "doctor.h"
#include "json.h"
#include "records.h"

#define RECENT_SECONDS 3600

static const char *const verdict_words[VERDICTS] = { "ok", "note", "unknown", "fail" };
static const char *const verdict_marks[VERDICTS] = { "ok", "note", "?", "FAIL" };

static struct {
	bool json;
	bool in_finding;
	u32 counts[VERDICTS];
} report;

static void end_finding(void)
{
	if (report.in_finding)
		json_close('}');
	report.in_finding = false;
}

PRINTF(2, 0) static void print_sentence(const char *key, const char *format, va_list arguments)
{
	char text[PATH_MAX];

	vsnprintf(text, sizeof(text), format, arguments);
	if (report.json) {
		json_text(key, text);
		return;
	}
	put_text(stdout, text);
	putchar('\n');
	fflush(stdout);
}

void finding(enum verdict verdict, const char *check, const char *reason, const char *format, ...)
{
	va_list arguments;

	report.counts[verdict]++;
	if (report.json) {
		end_finding();
		json_open(NULL, '{');
		json_text("check", check);
		json_text("result", verdict_words[verdict]);
		json_text("reason", reason);
		report.in_finding = true;
	} else {
		printf("%-5s %-9s ", verdict_marks[verdict], check);
	}
	va_start(arguments, format);
	print_sentence("text", format, arguments);
	va_end(arguments);
}

void cure(const char *format, ...)
{
	va_list arguments;

	if (!report.json)
		printf("%-5s %-9s ", "", "  cure:");
	va_start(arguments, format);
	print_sentence("cure", format, arguments);
	va_end(arguments);
}

static bool is_routine(const struct record *closed)
{
	const char *reason = record_text(closed, REASON);

	return streq(reason, nfsrdma_explain(NFSRDMA_CLOSED)->word) ||
	       streq(reason, nfsrdma_explain(NFSRDMA_PEER_CLOSED)->word);
}

/* A fault that comes and goes may be absent now. */
static void check_history(void)
{
	const struct record *latest = NULL;
	struct snapshot snapshot;
	u32 age;

	snapshot_try(&snapshot, NULL);
	for_each_record(closed, &snapshot, CLOSED)
		if (!is_routine(closed))
			latest = closed;
	age = latest ? nfsrdma_excess(time(NULL), record_number(latest, TIME)) : U32_MAX;
	if (age < RECENT_SECONDS) {
		finding(NOTE, "history", record_text(latest, REASON),
			"a connection with %s failed %s ago: %s", record_text(latest, PEER),
			label_duration(age).text, record_text(latest, TEXT));
		if (record_cure(latest))
			cure("%s", record_cure(latest));
	}
	snapshot_free(&snapshot);
}

static enum exit_code conclude(void)
{
	u32 faults = report.counts[FAIL];
	enum verdict worst = faults ? FAIL : report.counts[UNKNOWN] ? UNKNOWN : GOOD;

	if (report.json) {
		end_finding();
		json_close(']');
		json_text("result", verdict_words[worst]);
		json_close('}');
	} else if (faults) {
		printf("%u fault%s found.\n", faults, faults == 1 ? "" : "s");
	} else {
		puts(worst == GOOD ? "No fault found." : "No fault found, but a check did not run.");
	}
	return worst == FAIL ? EXIT_FAULT : worst == UNKNOWN ? EXIT_UNKNOWN : EXIT_GOOD;
}

enum exit_code run_doctor(const struct options *options)
{
	const char *host = options->host, *unresolved = NULL;
	union address server;
	bool has_port;

	if (host)
		unresolved = address_resolve(&server, host, options->port);
	report.json = options->json;
	if (report.json) {
		json_open(NULL, '{');
		json_open("checks", '[');
	}

	check_modules();
	has_port = check_devices(!host && nfsd_runs());
	check_listener(!host);
	if (nfsd_runs())
		check_exports();
	check_history();
	if (unresolved) {
		finding(FAIL, "route", unknown_host.word, "%s has no address: %s", host, unresolved);
		cure("%s", unknown_host.cure);
	} else if (host && has_port) {
		check_path(&server, options->timeout);
	}
	return conclude();
}
