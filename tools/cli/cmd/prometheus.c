// SPDX-License-Identifier: GPL-2.0
/* The syntax of Prometheus's text format. */
#include <inttypes.h>

#include "prometheus.h"

#define MICRO 1000000

static void print_heading_of(FILE *out, const char *type, const char *name, const char *help)
{
	fprintf(out, "# HELP nfsrdma_%s %s.\n# TYPE nfsrdma_%s %s\n", name, help, name, type);
}

void print_heading(FILE *out, const char *name, const char *help)
{
	print_heading_of(out, strstr(name, "_total") ? "counter" : "gauge", name, help);
}

void print_histogram_heading(FILE *out, const char *name, const char *help)
{
	print_heading_of(out, "histogram", name, help);
}

/*
 * Prints a label's value with escapes. A byte that is not UTF-8 is escaped too, as the collector
 * would reject the whole file for it.
 */
static void print_label_value(FILE *out, const char *text)
{
	while (*text) {
		size_t length = printable_length(text);

		if (*text == '"' || *text == '\\')
			fputc('\\', out);
		if (length)
			fwrite(text, 1, length, out);
		else
			fprintf(out, "\\\\x%02x", (u8)*text);
		text += length ?: 1;
	}
}

/*
 * Prints a sample's name and labels, but not its value. The further arguments are each label's name
 * and value, and then NULL.
 */
void print_series(FILE *out, const char *name, ...)
{
	const char *format_name;
	va_list labels;

	va_start(labels, name);
	fprintf(out, "nfsrdma_%s", name);
	for (char before = '{'; (format_name = va_arg(labels, const char *)); before = ',') {
		fprintf(out, "%c%s=\"", before, format_name);
		print_label_value(out, va_arg(labels, const char *));
		fputc('"', out);
	}
	fputs("} ", out);
	va_end(labels);
}

void print_seconds(FILE *out, u64 microseconds)
{
	fprintf(out, "%" PRIu64 ".%06" PRIu64 "\n", microseconds / MICRO, microseconds % MICRO);
}

void print_value(FILE *out, const struct record *record, enum key key)
{
	if (key == LATENCY_US)
		print_seconds(out, record_number(record, key));
	else
		fprintf(out, "%" PRIu64 "\n", record_number(record, key));
}

/* Prints a metric that has one sample, and no labels. */
void print_total(FILE *out, const char *name, const char *help, size_t value)
{
	print_heading(out, name, help);
	fprintf(out, "nfsrdma_%s %zu\n", name, value);
}
