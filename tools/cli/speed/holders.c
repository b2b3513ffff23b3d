// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>

#include "holders.h"

#define MOST_NAMED	3

static struct holder *holder_of(struct holders *holders, const struct record *thread)
{
	struct holder new = {
		strf("%s", record_text(thread, CLIENT)), strf("%s", record_text(thread, PROTO))
	};

	for (struct holder *old = holders->all; old < holders->all + holders->count; old++)
		if (streq(old->client.text, new.client.text) &&
		    streq(old->proto.text, new.proto.text))
			return old;
	holders->all = need(reallocarray(holders->all, holders->count + 1, sizeof(new)));
	holders->all[holders->count] = new;
	return &holders->all[holders->count++];
}

static int most_first(const void *a, const void *b)
{
	const struct holder *first = a, *second = b;

	return (first->seen < second->seen) - (first->seen > second->seen) ?:
	       strverscmp(first->client.text, second->client.text);
}

/* Adds one reading to @holders, which starts out zeroed. */
void holders_add(struct holders *holders, const struct snapshot *snapshot)
{
	holders->readings++;
	for_each_record(thread, snapshot, THREAD_RECORD) {
		holder_of(holders, thread)->seen++;
		holders->seen++;
		holders->running_ms += record_number(thread, RUNNING_MS);
	}
	if (holders->count)
		qsort(holders->all, holders->count, sizeof(*holders->all), most_first);
}

void holders_free(struct holders *holders)
{
	free(holders->all);
}

/*
 * Names the clients that hold most, each with its mean count of threads. The next call overwrites
 * it.
 */
const char *format_holders(const struct holders *holders)
{
	static char text[(MOST_NAMED + 1) * 3 * sizeof(struct strbuf)];
	char *end = text;

	*end = 0;
	for (size_t i = 0; i < holders->count && i < MOST_NAMED; i++) {
		const struct holder *holder = &holders->all[i];
		double threads = (double)holder->seen / holders->readings;

		end += sprintf(end, "%s%s has %.*f over %s", i ? ", " : "", holder->client.text,
			       threads < 0.95, threads, holder->proto.text);
	}
	if (holders->count > MOST_NAMED)
		sprintf(end, ", and %zu more have the rest", holders->count - MOST_NAMED);
	return text;
}
