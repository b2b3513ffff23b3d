// SPDX-License-Identifier: GPL-2.0
/*
 * The step that stays silent, so that only keepalives use the connection. No counter shows
 * keepalives, so the step goes by the time. One silent connection is enough, as a mount that has
 * been busy goes on sending membership Calls on another.
 */
#include "util/clock.h"
#include "worker.h"

#define TICK_SECONDS	0.1
/*
 * The idle step waits for NEEDED_PART of the peer timeout. A keepalive is due after a fifth of that
 * timeout, and may come a quarter later.
 */
#define PEER_TIMEOUT	"/proc/sys/sunrpc/rdma_peer_timeout"
#define NEEDED_PART	0.3
/*
 * The step waits for up to this many seconds if a keepalive needs that, even if --seconds leaves
 * less.
 */
#define LONGEST_NEEDED	10
/*
 * The step tries this many times, since NFSv4 renews its lease now and then, which interrupts the
 * silence.
 */
#define TRIES		3

void step_idle(double end)
{
	double needed = NEEDED_PART * atoi(read_first_line(PEER_TIMEOUT).text);
	double last_try = now() + TRIES * needed;
	u64 sums[KEYS];

	if (needed > max(end - now(), LONGEST_NEEDED)) {
		note(SKIPPED, "too_short", "raise --seconds, or lower sunrpc.rdma_peer_timeout",
		     "a keepalive takes %.0f s of silence", needed);
		return;
	}
	while (now() < end || (conns_longest_silence() < needed && now() < last_try)) {
		poll_until(NULL, 0, now() + TICK_SECONDS);
		progress();
		if (!conns_sum(sums))
			exit(0);
	}
	conclude(needed && conns_longest_silence() >= needed,
		 "%.1f s without a message; a keepalive takes %.1f s", conns_longest_silence(),
		 needed);
}
