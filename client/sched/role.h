/* SPDX-License-Identifier: GPL-2.0 */
/* What a connection is for. The path manager decides that, and the scheduler acts on it. */
#ifndef XPRTRDMA_ROLE_H
#define XPRTRDMA_ROLE_H

enum xprtrdma_role {
	XPRTRDMA_SPARE,		/* It gets no new RPC. */
	XPRTRDMA_MAIN,		/* It takes any RPC, and is the one that an idle transport keeps. */
	/* It takes READs and WRITEs, on another path than the main one's. */
	XPRTRDMA_DATA,
	XPRTRDMA_CONTROL,	/* It takes all other RPCs, on the main one's path. */
};

#endif /* XPRTRDMA_ROLE_H */
