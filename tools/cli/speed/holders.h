/* SPDX-License-Identifier: GPL-2.0 */
/* Which clients hold nfsd's threads, from one reading of the status file or from several. */
#ifndef HOLDERS_H
#define HOLDERS_H

#include "kernel/records.h"
#include "util/text.h"

struct holder {
	struct strbuf client, proto;
	u64 seen;		/* A thread was seen to work for the client this many times. */
};

struct holders {
	struct holder *all;	/* The client that was seen most often is first. */
	size_t count;
	u64 readings;
	u64 seen;
	u64 running_ms;		/* This is the sum of the ages of the Calls that were seen. */
};

void holders_add(struct holders *holders, const struct snapshot *snapshot);
void holders_free(struct holders *holders);
const char *format_holders(const struct holders *holders);

#endif /* HOLDERS_H */
