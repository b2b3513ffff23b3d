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
