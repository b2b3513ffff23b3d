// SPDX-License-Identifier: GPL-2.0
/*
 * Each path has one exponential back-off, with jitter. sunrpc would wait three seconds after most
 * errors and not at all after others, so the path manager times the attempts instead.
 */
#include <linux/random.h>

#include "backoff.h"

/* A pause between attempts to connect is counted from the start of one to the start of the next. */
#define FIRST_PAUSE	(100 * NSEC_PER_MSEC)
#define REFUSED_PAUSE	(1250 * NSEC_PER_MSEC)
#define SLOW_PAUSE	(4000 * NSEC_PER_MSEC)
#define IDLE_PAUSE	(30000 * NSEC_PER_MSEC)

/*
 * A host may have many mounts on a rail that is down. Its attempts on all such rails are at least
 * this far apart.
 */
#define HOST_PAUSE	(100 * NSEC_PER_MSEC)

/*
 * A path that fails while it carries RPCs has cost them a pause. Unless RPCs need it, it is held
 * down for 0.5, 4, 32 and then 256 s, until it has worked for the stable period.
 */
#define FIRST_HOLD_DOWN	(500 * NSEC_PER_MSEC)
#define MAX_STRIKES	4U
#define STABLE_PERIOD	(60000 * NSEC_PER_MSEC)

/*
 * The host may next try a path that is down at this time. It is only a hint, so it needs no lock.
 */
static u64 next_turn;

static u64 longest_pause(const struct pm_backoff *backoff, enum pm_need need)
{
	if (need == PM_NEED_IDLE)
		return IDLE_PAUSE;
	if (need == PM_NEED_LOAD || backoff->infiniband)
		return SLOW_PAUSE;
	return backoff->refused ? REFUSED_PAUSE : PM_URGENT_PAUSE;
}

/* Takes up to a quarter off @time, so that the clients of one server drift apart. */
u64 xprtrdma_backoff_jittered(const struct pm_backoff *backoff, u64 time)
{
	return time - time / 1024 * backoff->jitter;
}

/* Returns the earliest time for the next attempt. */
u64 xprtrdma_backoff_due(const struct pm_backoff *backoff, enum pm_need need)
{
	u64 pause = min_t(u64, FIRST_PAUSE / 2 << min(backoff->failures, 16U),
			  longest_pause(backoff, need));
	u64 due = 0;

	if (backoff->pending)
		due = backoff->attempted + xprtrdma_backoff_jittered(backoff, pause);
	return need < PM_NEED_URGENT ? max(due, backoff->released) : due;
}

/*
 * Returns zero if the host's rate limit allows an attempt on a failed path now. Otherwise returns
 * the time at which to ask again.
 */
u64 xprtrdma_backoff_take_turn(u64 now)
{
	u64 turn = READ_ONCE(next_turn);

	if (now < turn)
		return turn + HOST_PAUSE / 256 * (u8)get_random_u32();
	WRITE_ONCE(next_turn, now + HOST_PAUSE);
	return 0;
}

void xprtrdma_backoff_note_attempt(struct pm_backoff *backoff, u64 now)
{
	backoff->attempted = now;
	backoff->jitter = (u8)get_random_u32();
}

void xprtrdma_backoff_note_success(struct pm_backoff *backoff)
{
	/*
	 * A failed rail works again, so the host's rate limit is lifted for the next mount that
	 * waits for it.
	 */
	if (backoff->pending && !backoff->refused)
		WRITE_ONCE(next_turn, 0);
	backoff->pending = false;
}

void xprtrdma_backoff_note_failure(struct pm_backoff *backoff, bool refused, u64 now)
{
	/* The transports of nconnect fail together, and that counts as one failure. */
	backoff->failures += !backoff->pending || backoff->attempted >= backoff->failed;
	backoff->failed = now;
	backoff->pending = true;
	backoff->refused = refused;
}

void xprtrdma_backoff_hold_down(struct pm_backoff *backoff, u64 now)
{
	if (now > backoff->released + STABLE_PERIOD)
		backoff->strikes = 0;
	backoff->strikes = min(backoff->strikes + 1, MAX_STRIKES);
	backoff->released = now + (FIRST_HOLD_DOWN << 3 * (backoff->strikes - 1));
}

/*
 * Lets the path be tried at once, because something that it lacked, such as a device, has appeared.
 */
void xprtrdma_backoff_reset(struct pm_backoff *backoff)
{
	backoff->failures = 0;
	backoff->pending = false;
	backoff->released = 0;
}
