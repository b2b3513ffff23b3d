// SPDX-License-Identifier: GPL-2.0
/* Whether the mounts of this host have all their paths, and whether the file of paths is sound. */
#include <unistd.h>

#include "doctor.h"
#include "paths.h"
#include "rule.h"

#define CHECK	"paths"

static void check_file(void)
{
	static struct rules rules;
	struct objection objection;

	if (access(RULES_FILE, R_OK) || rules_read(&rules, RULES_FILE, &objection))
		return;
	finding(FAIL, CHECK, "bad_paths_file", "%s", objection.text);
	cure("mend that line and run 'nfsrdma path load'; until then, a boot applies none of the file");
}

static void report_down(const struct server_paths *server, const struct path_sum *path)
{
	const struct record *failed = path->failed ?: path->record;
	const char *source = record_text(failed, LOCAL);

	finding(FAIL, CHECK, server->working > 1 ? "degraded" : "no_redundancy",
		"%s has %s: %s from %s, since %s: %s", server->server, label_redundancy(server).text,
		record_text(failed, PEER), source, label_time(record_number(failed, TIME)).text,
		record_text(failed, TEXT));
	cure("%s; if that path is gone for good, run 'nfsrdma path del %s %s%s'",
	     record_cure(failed) ?: "bring it back", server->server, record_text(failed, PEER),
	     streq(source, "-") ? "" : label(" from %s", source).text);
}

void check_mount_paths(const struct subject *subject, const struct snapshot *snapshot)
{
	struct paths paths;

	check_file();
	paths_sum(&paths, snapshot);
	for_each_server(server, &paths) {
		if (server->count == 1 || !subject_covers(subject, server->server))
			continue;
		if (!server->down)
			finding(GOOD, CHECK, "ok", "%s has %s, and none is down", server->server,
				label_redundancy(server).text);
		for_each_path(path, server)
			if (path_is(path, "down"))
				report_down(server, path);
	}
	paths_free(&paths);
}
