// SPDX-License-Identifier: GPL-2.0
/*
 * A congestion window for each client, on a device with NFSRDMA_QUIRK_NO_CONGESTION_CONTROL.
 *
 * A queue pair that gets nothing for half a second repeats its whole window. When several
 * share a slow link or a busy host, each waits behind the others, the repeats make the queue
 * longer still, and in the end nothing else gets through. So a client's connections together
 * get only as much chunk data under way as has lately moved in half that time.
 *
 * The caller locks.
 */
#include "svcrdma.h"

#define TARGET_DELAY	(HZ / 4)
/* After this long without a transfer, the path may be another. */
#define MEMORY		(2 * HZ)

static u64 window_now(const struct congestion *congestion)
{
	return jiffies - congestion->measured < MEMORY ? congestion->window : 0;
}

bool svcrdma_congestion_allows(const struct congestion *congestion, u64 bytes)
{
	return bytes <= window_now(congestion);
}

/* With each window's worth of transfers, it grows or shrinks by half, up to twice what is @held. */
void svcrdma_congestion_note(struct congestion *congestion, const struct svcrdma_transfer *transfer,
			     u64 held)
{
	u64 window = window_now(congestion), step = transfer->bytes / 2;

	if (jiffies - transfer->began > TARGET_DELAY)
		window -= min(window, step);
	else if (window < 2 * held)
		window = max_t(u64, window, transfer->bytes) + step;
	congestion->window = window;
	congestion->measured = jiffies;
}
