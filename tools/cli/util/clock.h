/* SPDX-License-Identifier: GPL-2.0 */
/* Time in seconds, on a clock that never steps. */
#ifndef CLOCK_H
#define CLOCK_H

#include <poll.h>
#include <time.h>

static inline double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec + time.tv_nsec / 1e9;
}

/* Works as poll() does, but takes a @deadline in place of a timeout. */
static inline int poll_until(struct pollfd *fds, nfds_t count, double deadline)
{
	double left = deadline - now();
	struct timespec wait = {};

	if (left > 0)
		wait = (struct timespec){ left, (left - (time_t)left) * 1e9 };
	return ppoll(fds, count, &wait, NULL);
}

#endif /* CLOCK_H */
