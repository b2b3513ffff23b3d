// SPDX-License-Identifier: GPL-2.0
/* The syntax of a record in /proc/net/nfsrdma. */
#include "diag.h"

#define AS_NAME(name, key, ...) \
	[NFSRDMA_KEY_##name] = (key),

/**
 * nfsrdma_show - print one key and its value
 * @file: as given to a record's ->show
 * @key: the key
 * @fmt: the value's format, for printf
 *
 * Context: A record's ->show.
 */
void nfsrdma_show(struct seq_file *file, enum nfsrdma_key key, const char *fmt, ...)
{
	static const char *const names[] = { NFSRDMA_KEYS(AS_NAME) };
	va_list args;

	seq_printf(file, " %s=", names[key]);
	va_start(args, fmt);
	seq_vprintf(file, fmt, args);
	va_end(args);
}
EXPORT_SYMBOL_GPL(nfsrdma_show);

/**
 * nfsrdma_show_dependent - end a record's line, and begin another that belongs to it
 * @file: as given to the record's ->show
 * @record: whose id the new line has too
 * @type: of the new line
 *
 * Context: A record's ->show.
 */
void nfsrdma_show_dependent(struct seq_file *file, const struct nfsrdma_record *record,
			    const char *type)
{
	seq_printf(file, "\n%s", type);
	nfsrdma_show(file, NFSRDMA_KEY_ID, "%lu", record->id);
}
EXPORT_SYMBOL_GPL(nfsrdma_show_dependent);

/**
 * nfsrdma_show_histogram - print a histogram's sum and buckets, less the empty ones at its end
 * @file: as given to a record's ->show
 * @operation: which RPCs it counts
 * @part: which part of their time
 * @histogram: is left out if it is empty
 *
 * Context: A record's ->show.
 */
void nfsrdma_show_histogram(struct seq_file *file, enum nfsrdma_operation operation,
			    enum nfsrdma_part part, const struct nfsrdma_histogram *histogram)
{
	u32 used = NFSRDMA_BUCKETS;

	static_assert(NFSRDMA_KEY_WRITE_TOTAL - NFSRDMA_KEY_READ_TOTAL == NFSRDMA_PART_COUNT);
	while (used && !histogram->buckets[used - 1])
		used--;
	if (used)
		nfsrdma_show(file, NFSRDMA_KEY_READ_TOTAL + operation * NFSRDMA_PART_COUNT + part,
			     "%llu", histogram->sum_us);
	for (u32 i = 0; i < used; i++)
		seq_put_decimal_ull(file, ",", histogram->buckets[i]);
}
EXPORT_SYMBOL_GPL(nfsrdma_show_histogram);

/**
 * nfsrdma_show_device - print the key for a device
 * @file: as given to a record's ->show
 * @name: may be empty. An administrator can choose any, so it is escaped.
 *
 * Context: A record's ->show.
 */
void nfsrdma_show_device(struct seq_file *file, const char *name)
{
	nfsrdma_show(file, NFSRDMA_KEY_DEVICE, "%s", *name ? "" : "-");
	seq_escape(file, name, " \t\n\"\\");
}
EXPORT_SYMBOL_GPL(nfsrdma_show_device);

/**
 * nfsrdma_show_cause - print the keys for why a connection ended
 * @file: as given to a record's ->show
 * @cause: why
 *
 * Context: A record's ->show.
 */
void nfsrdma_show_cause(struct seq_file *file, struct nfsrdma_cause cause)
{
	const struct nfsrdma_explanation *why = nfsrdma_explain(cause.reason);

	nfsrdma_show(file, NFSRDMA_KEY_REASON, "%s", why->word);
	nfsrdma_show(file, NFSRDMA_KEY_TEXT, "\"%s%s\"",
		     cause.from_server ? "the server refused, saying: " : "", why->cause);
}
EXPORT_SYMBOL_GPL(nfsrdma_show_cause);
