// SPDX-License-Identifier: GPL-2.0
/*
 * File data goes where it would be done soonest, by what each connection has in flight and how
 * fast that has lately moved. So a slow rail never holds a fast one up.
 */
#include <linux/math64.h>

#include "rate.h"

/* A rate is the mean of about this many RPCs. */
#define SPAN		8
/*
 * An RPC counts as having taken no longer than this, so that one which is stuck in the server's
 * storage does not ruin the rate.
 */
#define LONGEST_SAMPLE	(4000 * NSEC_PER_MSEC)
/* A probe replaces the rate of a connection that has moved no data for this long. */
#define RATE_LIFETIME	(5000 * NSEC_PER_MSEC)

/*
 * An unused connection's estimated time shrinks by this fraction of its idle time, until it wins an
 * RPC that measures it again. Such trials therefore cost at most that fraction of the time.
 */
#define TRIAL_FRACTION	256
/*
 * However long a connection has been idle, its estimated time shrinks to no less than this
 * fraction.
 */
#define LEAST_FRACTION	64
/* No RPC is used as a trial of a further connection if it would take longer than this. */
#define LONGEST_TRIAL	(250 * NSEC_PER_MSEC)
/* A connection that is this many times slower than the main one gets no file data. */
#define TOO_SLOW	16

void xprtrdma_rate_seed(struct xprtrdma_rate *rate, struct xprtrdma_measure probe, u64 now)
{
	rate->probe = probe;
	if (rate->queued_kib || now - rate->answered < RATE_LIFETIME)
		return;
	rate->busy_ns = 0;
	rate->moved_kib = 0;
}

void xprtrdma_rate_note_call(struct xprtrdma_rate *rate, u32 kib, u64 now)
{
	if (!rate->queued_kib) {
		/* After a long idle time, the old measurements are given less weight. */
		if (now > rate->progress + SPAN * rate->busy_ns) {
			rate->busy_ns /= 2;
			rate->moved_kib = DIV_ROUND_UP(rate->moved_kib, 2);
		}
		rate->progress = max(rate->progress, now);
	}
	rate->queued_kib += kib;
}

/* Updates the rate with the Reply to an RPC of @kib, whose Call was sent at the time @sent. */
void xprtrdma_rate_note_reply(struct xprtrdma_rate *rate, u32 kib, u64 sent, u64 now)
{
	rate->queued_kib -= kib;
	rate->busy_ns += min_t(u64, now - rate->progress, LONGEST_SAMPLE) - rate->busy_ns / SPAN;
	rate->moved_kib += kib - rate->moved_kib / SPAN;
	rate->probe.round_trip = min(rate->probe.round_trip, now - sent);
	rate->progress = now;
	rate->answered = now;
}

/* Returns how long the connection would take for @kib, or zero if nothing has measured it. */
u64 xprtrdma_rate_time_for(const struct xprtrdma_rate *rate, u64 kib)
{
	return rate->moved_kib ? div64_u64(rate->busy_ns * kib, rate->moved_kib) :
				 rate->probe.ns_per_kib * kib;
}

/*
 * Returns the bytes that the connection moves in a busy second, or zero if it has moved none
 * lately.
 */
u64 xprtrdma_rate_per_second(const struct xprtrdma_rate *rate, u64 now)
{
	if (!rate->busy_ns || now >= rate->answered + RATE_LIFETIME)
		return 0;
	return div64_u64(rate->moved_kib * 1024ULL * 1000 * NSEC_PER_MSEC, rate->busy_ns);
}

static u64 time_alone(const struct xprtrdma_rate *rate, u32 kib)
{
	return max(xprtrdma_rate_time_for(rate, kib), rate->probe.round_trip);
}

/*
 * Returns the time that an RPC of @kib would take alone. That is shortened for an idle connection,
 * so that in the end it gets an RPC and is measured again.
 */
static u64 hopeful_time(const struct xprtrdma_rate *rate, u32 kib, u64 longest_trial, u64 now)
{
	u64 time = time_alone(rate, kib);

	if (rate->queued_kib || time > longest_trial)
		return time;
	return time - min((now - rate->progress) / TRIAL_FRACTION, time - time / LEAST_FRACTION);
}

/*
 * Returns the time until the connection would have finished a further RPC, which takes @own when it
 * is alone.
 */
static u64 finish_time(const struct xprtrdma_rate *rate, u32 kib, u64 own, u64 now)
{
	u64 ahead = max(xprtrdma_rate_time_for(rate, rate->queued_kib), now - rate->progress);

	return rate->queued_kib ? max(ahead + xprtrdma_rate_time_for(rate, kib), own) : own;
}

/* Returns the rate of the connection that should carry an RPC of @kib. */
const struct xprtrdma_rate *xprtrdma_rate_choose(const struct xprtrdma_choice *choice, u32 kib,
						 u64 now)
{
	const struct xprtrdma_rate *main = choice->candidates[0].rate, *best = NULL;
	u32 main_handicap = choice->candidates[0].handicap;
	u64 on_main = hopeful_time(main, kib, U64_MAX, now);
	u64 limit = TOO_SLOW * time_alone(main, kib);
	u64 soonest = U64_MAX, fastest = U64_MAX;

	for (u32 i = 1; i < choice->count; i++) {
		const struct xprtrdma_rate *rate = choice->candidates[i].rate;
		u32 handicap = choice->candidates[i].handicap;
		u64 own = hopeful_time(rate, kib, LONGEST_TRIAL, now);
		u64 finish = handicap * finish_time(rate, kib, own, now);

		if (own >= limit)
			continue;
		fastest = min(fastest, handicap * time_alone(rate, kib));
		if (finish < soonest) {
			soonest = finish;
			best = rate;
		}
	}
	if (!best)
		return main;
	/*
	 * If small RPCs have only the main connection, file data avoids that one unless it is
	 * clearly the fastest.
	 */
	if (choice->spare_main && main_handicap * (on_main + on_main / 8) >= fastest)
		return best;
	return soonest < main_handicap * finish_time(main, kib, on_main, now) ? best : main;
}
