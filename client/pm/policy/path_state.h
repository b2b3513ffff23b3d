/* SPDX-License-Identifier: GPL-2.0 */
/* The states of a path, and the events that move it. path_state.c has the table. */
#ifndef XPRTRDMA_PATH_STATE_H
#define XPRTRDMA_PATH_STATE_H

enum pm_state {
	PM_IDLE = 1,		/* The path has no connection, and needs none. */
	PM_CONNECTING,
	/* The path has a connection, but gets no file data until a probe passes. */
	PM_PROBATION,
	PM_ACTIVE,
	PM_SUSPECT,		/* One of the path's connections is slow to answer. */
	PM_BACKING_OFF,		/* The path has failed, and waits for its next attempt. */
	/* The path is switched off, and its connections close once they are empty. */
	PM_DRAINING,
	PM_STATE_COUNT
};

enum pm_event {
	PM_ON_ATTEMPT,
	PM_ON_UNPROVEN,		/* The path has a connection, and a probe is due. */
	PM_ON_PROVEN,		/* The path has a connection, and no probe is due. */
	PM_ON_SILENCE,
	PM_ON_FAILURE,
	PM_ON_UNUSED,		/* The path has neither a connection nor an attempt. */
	PM_ON_DISABLED,
	PM_ON_ENABLED,
	PM_EVENT_COUNT
};

enum pm_state xprtrdma_path_next_state(enum pm_state state, enum pm_event event);

#endif /* XPRTRDMA_PATH_STATE_H */
