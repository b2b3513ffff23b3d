// SPDX-License-Identifier: GPL-2.0
/*
 * Measures a client's round trip to the server's adapter. A few times a second it times one work
 * request from its posting to its completion: a keepalive Write or, on a busy connection, the Send
 * of a Call. The adapter acknowledges either without nfsd, so the time is the network's alone.
 *
 * iWARP may complete a request as soon as TCP has taken it, and so has no such measure.
 */
#include "io.h"

#define SAMPLE_INTERVAL	(HZ / 4)

/*
 * Offers the work request in @slot, which is about to be posted. Returns true if it is timed, and
 * must therefore ask for a completion.
 */
bool nfsrdma_round_trip_begin(struct nfsrdma_conn *conn, const struct nfsrdma_slot *slot)
{
	struct nfsrdma_round_trip *trip = &conn->io->sq.round_trip;

	lockdep_assert_held(&conn->io->lock);
	if (trip->slot || jiffies - trip->sampled < SAMPLE_INTERVAL)
		return false;
	trip->slot = slot;
	trip->sampled = jiffies;
	trip->posted = ktime_get();
	return true;
}

/* The work request that was timed has completed. */
void nfsrdma_round_trip_end(struct nfsrdma_conn *conn)
{
	struct nfsrdma_round_trip *trip = &conn->io->sq.round_trip;
	u32 least = U32_MAX, count = 0;
	u64 sum = 0;

	lockdep_assert_held(&conn->io->lock);
	trip->slot = NULL;
	trip->samples_us[trip->next++ % ARRAY_SIZE(trip->samples_us)] =
		clamp_t(s64, ktime_us_delta(ktime_get(), trip->posted), 1, U32_MAX);
	for (; count < ARRAY_SIZE(trip->samples_us) && trip->samples_us[count]; count++) {
		least = min(least, trip->samples_us[count]);
		sum += trip->samples_us[count];
	}
	WRITE_ONCE(conn->least_round_trip_us, least);
	WRITE_ONCE(conn->mean_round_trip_us, div_u64(sum, count));
}
