/* SPDX-License-Identifier: GPL-2.0 */
/* What a connection is for. The path manager decides that, and the scheduler acts on it. */
#ifndef XPRTRDMA_ROLE_H
#define XPRTRDMA_ROLE_H

enum xprtrdma_role {
	XPRTRDMA_SPARE,		/* The connection gets no new RPC. */
	/* The connection takes any RPC, and is the one that an idle transport keeps. */
	XPRTRDMA_MAIN,
	/* The connection takes READs and WRITEs, on another path than the main one's. */
	XPRTRDMA_DATA,
	/* The connection takes all RPCs but READs and WRITEs, on the main one's path. */
	XPRTRDMA_CONTROL,
};

#endif /* XPRTRDMA_ROLE_H */
