/* SPDX-License-Identifier: GPL-2.0 */
/* A test of one path with small and large RPCs, for nfsrdma doctor and nfsrdma verify. */
#ifndef PATH_PROBE_H
#define PATH_PROBE_H

#include "kernel/records.h"
#include "util/report.h"

struct path_probe {
	/* The verdict is GOOD, FAIL, or NOTE if user space could not test the path. */
	enum verdict verdict;
	const struct nfsrdma_explanation *fault;
	char text[320];			/* It names the path, and what is wrong with it. */
};

struct path_probe probe_path(const struct record *path, const struct snapshot *snapshot,
			     double timeout);

#endif /* PATH_PROBE_H */
