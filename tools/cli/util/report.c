// SPDX-License-Identifier: GPL-2.0
#include <limits.h>

#include "json.h"
#include "report.h"

static const char *const verdict_words[VERDICTS] = { "ok", "note", "skipped", "unknown", "fail" };
static const char *const verdict_marks[VERDICTS] = { "ok", "note", "skip", "?", "FAIL" };

static struct {
	bool json;
	bool in_checks;
	bool in_finding;
	int width;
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
		printf("%-5s %-*s  ", verdict_marks[verdict], report.width, check);
	}
	va_start(arguments, format);
	print_sentence("text", format, arguments);
	va_end(arguments);
}

void cure(const char *format, ...)
{
	va_list arguments;

	if (!report.json)
		printf("%-5s %-*s  ", "", report.width, "  cure:");
	va_start(arguments, format);
	print_sentence("cure", format, arguments);
	va_end(arguments);
}

void report_begin(bool json, int longest_check)
{
	report.json = json;
	report.width = longest_check;
	if (report.json) {
		json_open(NULL, '{');
		json_open("checks", '[');
		report.in_checks = true;
	}
}

/* Ends the list of checks. Only a caller that has more to print before the verdict needs this. */
void report_end_checks(void)
{
	end_finding();
	if (report.in_checks)
		json_close(']');
	report.in_checks = false;
}

enum exit_code report_end(void)
{
	u32 faults = report.counts[FAIL];
	enum verdict worst = faults ? FAIL : report.counts[UNKNOWN] ? UNKNOWN : GOOD;

	report_end_checks();
	if (report.json) {
		json_text("result", verdict_words[worst]);
		json_close('}');
	} else if (faults) {
		printf("%u fault%s found.\n", faults, faults == 1 ? "" : "s");
	} else {
		puts(worst == GOOD ? "No fault found." :
				     "No fault found, but a check did not run.");
	}
	return worst == FAIL ? EXIT_FAULT : worst == UNKNOWN ? EXIT_UNKNOWN : EXIT_GOOD;
}
