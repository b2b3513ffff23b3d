/* SPDX-License-Identifier: GPL-2.0 */
/* Which paths stay slow over several readings of the status file. */
#ifndef SLOW_PATHS_H
#define SLOW_PATHS_H

#include "kernel/paths.h"

struct slow_paths {
	u64 *ids;		/* A path's id is here once for each reading that shows it slow. */
	size_t count;
	size_t readings;
};

void slow_paths_add(struct slow_paths *slow, const struct snapshot *snapshot);
void slow_paths_free(struct slow_paths *slow);
bool path_stays_slow(const struct slow_paths *slow, const struct path_sum *path);

#endif /* SLOW_PATHS_H */
