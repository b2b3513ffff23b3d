// SPDX-License-Identifier: GPL-2.0
/*
 * The step that tests each path of the mount with RPCs of its own. The mount's I/O would not show a
 * bad path, as it avoids one.
 */
#include "kernel/paths.h"
#include "probe/path_probe.h"
#include "worker.h"

/* A path's test may take this long, which is enough for a device to give up on a lost packet. */
#define TIMEOUT_SECONDS	5

static bool is_to_test(const struct record *path)
{
	for (u32 i = 0; i < journal->xprt_count; i++)
		if (journal->xprts[i] == record_number(path, XPRT))
			return !record_is_switched_off(path);
	return false;
}

/*
 * Tests each path of the test mount with large RPCs. Only the first bad path is named, since the
 * run's journal has little room.
 */
void check_paths(void)
{
	struct path_probe worst = {};
	struct snapshot snapshot;
	u32 count = 0;

	snapshot_try(&snapshot, NULL);
	for_each_record(path, &snapshot, PATH_RECORD)
		count += is_to_test(path);
	if (count > 1)
		begin_check("paths");
	for_each_record(path, &snapshot, PATH_RECORD) {
		struct path_probe probe;

		if (count < 2 || !is_to_test(path) || worst.verdict == FAIL)
			continue;
		progress();
		probe = probe_path(path, &snapshot, TIMEOUT_SECONDS);
		if (probe.fault)
			worst = probe;
	}
	snapshot_free(&snapshot);
	if (worst.fault)
		note(worst.verdict, worst.fault->word, worst.fault->cure, "%s", worst.text);
	else if (count > 1)
		note(GOOD, "ok", NULL, "large packets pass both ways on each of %u paths", count);
}
