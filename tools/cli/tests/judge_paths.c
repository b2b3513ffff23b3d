// SPDX-License-Identifier: GPL-2.0
/* judge_paths READING...: prints the id of each path of the last reading that has stayed slow. */
#include <inttypes.h>

#include "speed/slow_paths.h"

int main(int argc, char **argv)
{
	struct snapshot snapshot = {};
	struct slow_paths slow = {};
	struct paths paths;

	for (int i = 1; i < argc; i++) {
		snapshot_free(&snapshot);
		snapshot_take(&snapshot, argv[i]);
		slow_paths_add(&slow, &snapshot);
	}
	paths_sum(&paths, &snapshot);
	for_each_server(server, &paths)
		for_each_path(path, server)
			if (path_stays_slow(&slow, path))
				printf("%" PRIu64 "\n", record_number(path->record, ID));
	paths_free(&paths);
	slow_paths_free(&slow);
	snapshot_free(&snapshot);
	return 0;
}
