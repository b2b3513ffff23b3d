// SPDX-License-Identifier: GPL-2.0
/*
 * What a step really sent. Other mounts may share the connection and raise its counters, so
 * those prove nothing alone: a step also needs the statistics of our own mount to agree.
 */
#include "worker.h"

/*
 * Reads the counters at the start of a step. If a connection has been lost, this ends the run
 * instead.
 */
void tally_begin(struct tally *tally)
{
	*tally = data_tally;
	if (!conns_sum(tally->conns))
		exit(0);
	read_own_stats(&tally->own);
}

static struct op_stats since(struct op_stats now, struct op_stats then)
{
	return (struct op_stats){ now.ops - then.ops, now.sent - then.sent,
				  now.received - then.received, now.rtt_ms - then.rtt_ms };
}

/* Turns @tally into what has been added since tally_begin(). */
void tally_end(struct tally *tally)
{
	struct tally now;

	tally_begin(&now);
	for (enum key key = 0; key < KEYS; key++)
		tally->conns[key] = now.conns[key] - tally->conns[key];
	tally->own.reads = since(now.own.reads, tally->own.reads);
	tally->own.writes = since(now.own.writes, tally->own.writes);
	tally->own.listings = since(now.own.listings, tally->own.listings);
	tally->reads = now.reads - tally->reads;
	tally->writes = now.writes - tally->writes;
	tally->bytes_read = now.bytes_read - tally->bytes_read;
	tally->bytes_written = now.bytes_written - tally->bytes_written;
}

/*
 * Returns whether the step's data really went to the server, and not to a cache, LOCALIO or pNFS.
 */
bool went_to_server(const struct tally *tally)
{
	return min(tally->own.reads.received, tally->conns[RECEIVED_BYTES]) >= tally->bytes_read &&
	       min(tally->own.writes.sent, tally->conns[SENT_BYTES]) >= tally->bytes_written;
}

/* Returns whether @ops messages of @bytes in all are too large to have all gone inline. */
bool exceeds(u64 bytes, u64 ops, enum key threshold)
{
	return ops && bytes > ops * negotiated(threshold);
}

/*
 * Records the result of a step whose data was right. The step passes only if the counters have also
 * @proven that the data travelled in the form that the step is meant to test.
 */
void conclude(bool proven, const char *format, ...)
{
	va_list arguments;
	char text[256];

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	if (proven)
		note(GOOD, "ok", NULL, "%s", text);
	else
		note(UNKNOWN, "unproven", "if another mount keeps the connection busy, choose a "
		     "version that it does not use, with '-o vers=N'",
		     "the counters do not prove it: %s", text);
}
