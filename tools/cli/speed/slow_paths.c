// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>

#include "slow_paths.h"

void slow_paths_add(struct slow_paths *slow, const struct snapshot *snapshot)
{
	struct paths paths;

	slow->readings++;
	paths_sum(&paths, snapshot);
	for_each_server(server, &paths) {
		for_each_path(path, server) {
			if (!path_is_slow(server, path))
				continue;
			slow->ids = need(reallocarray(slow->ids, slow->count + 1, sizeof(u64)));
			slow->ids[slow->count++] = record_number(path->record, ID);
		}
	}
	paths_free(&paths);
}

void slow_paths_free(struct slow_paths *slow)
{
	free(slow->ids);
}

/*
 * Returns whether @path was slow in most readings. One reading proves little, as a rate covers only
 * the last few RPCs, whose Replies may have come all at once.
 */
bool path_stays_slow(const struct slow_paths *slow, const struct path_sum *path)
{
	size_t seen = 0;

	for (size_t i = 0; i < slow->count; i++)
		seen += slow->ids[i] == record_number(path->record, ID);
	return 2 * seen > slow->readings;
}
