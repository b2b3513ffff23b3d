// SPDX-License-Identifier: GPL-2.0
/* Whether the mounts of this host have all their paths, and whether each carries large packets. */
#include "doctor.h"
#include "probe/path_probe.h"
#include "rules/rule.h"

#define CHECK	"paths"

static bool is_mounted(const struct path_sum *path)
{
	return strstr(record_text(path->record, ORIGIN), "mounted");
}

static bool mounted_path_is_down(const struct server_paths *server)
{
	for_each_path(path, server)
		if (is_mounted(path) && path_is(path, "down"))
			return true;
	return false;
}

static struct strbuf format_from(const struct record *path)
{
	const char *source = record_text(path, LOCAL);

	return streq(source, "-") ? strf("%s", "") : strf(" from %s", source);
}

/*
 * Returns whether the server answered on @path, but refused the join. The cure must not remove such
 * a path, which may be the last good rail.
 */
static bool reaches_server(const struct path_sum *path)
{
	return path_failed_for(path, NFSRDMA_UNKNOWN_TRUNK) ||
	       path_failed_for(path, NFSRDMA_NO_LISTENER);
}

static void report_down(const struct server_paths *server, const struct path_sum *path)
{
	const struct record *failed = path->failed ?: path->record;
	const char *peer = record_text(failed, PEER), *source = record_text(failed, LOCAL);

	finding(FAIL, CHECK, server->working > 1 ? "degraded" : "no_redundancy",
		"%s has %s: %s from %s, since %s: %s", server->server,
		format_redundancy(server).text, peer, source,
		format_time(record_number(failed, TIME)).text, record_text(failed, TEXT));
	if (!is_mounted(path) && path_failed_for(path, NFSRDMA_UNKNOWN_TRUNK) &&
	    mounted_path_is_down(server))
		cure("this rail works, but the server has forgotten the mount, and knows this host only "
		     "by its first rail; bring that back, or export to %s too and run "
		     "'nfsrdma path add %s %s%s'",
		     source, server->server, peer, format_from(failed).text);
	else if (reaches_server(path) || !server->working)
		cure("%s", record_cure(failed) ?: "bring it back");
	else
		cure("%s; if that path is gone for good, run 'nfsrdma path del %s %s%s'",
		     record_cure(failed) ?: "bring it back", server->server, peer,
		     format_from(failed).text);
}

static void report_other_class(const struct server_paths *server, const struct path_sum *path)
{
	const struct record *record = path->failed;

	finding(NOTE, CHECK, record_text(record, REASON),
		"%s does not use the rail of %s to %s: %s", server->server,
		record_text(record, DEVICE), record_text(record, PEER), record_text(record, TEXT));
	cure("%s; to use the rail in its own class, run 'nfsrdma path add %s %s%s'",
	     record_cure(record), server->server, record_text(record, PEER),
	     format_from(record).text);
}

/* Sends large RPCs over @path, and reports it if they fail. Returns whether they passed. */
static bool test_path(const struct path_sum *path, const struct snapshot *snapshot, double timeout)
{
	struct path_probe probe = probe_path(path->record, snapshot, timeout);

	if (probe.fault) {
		finding(probe.verdict, CHECK, probe.fault->word, "%s", probe.text);
		cure("%s", probe.fault->cure ?: "try again");
	}
	return !probe.fault;
}

/*
 * Notes NFSv3 mounts whose locks depend on the mounted rail. Those locks travel in a protocol of
 * their own, over TCP.
 */
static void check_locks(const struct server_paths *server, const struct mounts *mounts)
{
	for (const struct nfs_mount *mount = mounts->nfs; mount < mounts->nfs + mounts->nfs_count;
	     mount++) {
		bool down = mounted_path_is_down(server);

		if (!is_over_rdma(mount) || !mount->uses_lockd ||
		    !streq(format_ip(mount->server.text).text, format_ip(server->server).text))
			continue;
		finding(down ? FAIL : NOTE, CHECK, "locks_need_first_rail",
			"%s is NFSv3, whose locks go over TCP to %s alone, and so hang %s",
			mount->folder, server->server, down ? "now" : "while that rail is down");
		cure("mount with vers=4.1 or later, or with nolock if no other host uses its files");
	}
}

static void check_server_paths(const struct server_paths *server, const struct view *view,
			       double timeout)
{
	size_t passed = 0;

	if (!server->working && !server->down) {
		finding(FAIL, CHECK, "all_off", "every path of %s is switched off, so it uses the "
			"mounted one all the same", server->server);
		cure("take a 'del' back with 'nfsrdma path add', and see " RULES_FILE);
	}
	if (server->count == 1)
		return;
	for_each_path(path, server) {
		if (path_is(path, "down"))
			report_down(server, path);
		else if (path_has_other_class(path))
			report_other_class(server, path);
		else if (!record_is_switched_off(path->record))
			passed += test_path(path, &view->snapshot, timeout);
	}
	if (passed && passed == server->working && !server->down)
		finding(GOOD, CHECK, "ok", "%s has %s, and large packets pass on %s",
			server->server, format_redundancy(server).text,
			passed == server->count ? "each" : "each that is switched on");
	if (server->working + server->down > 1)
		check_locks(server, &view->mounts);
}

static struct strbuf format_speed(const struct path_sum *path)
{
	return strf("%s and a round trip of %s", format_path_rate(path).text,
		    format_round_trip(path).text);
}

/* Reports each path that another one far outdoes. Returns whether there is such a path. */
bool report_slow_paths(const struct server_paths *server, const struct watch *watch)
{
	bool found = false;

	for_each_path(path, server) {
		const char *peer = record_text(path->record, PEER);
		char others[NFSRDMA_MAX_PATHS * 3 * sizeof(struct strbuf)], *end = others;
		bool carry_data = false;

		if (!path_is_slow(server, path) || !path_stays_slow(&watch->slow_paths, path))
			continue;
		for_each_path(other, server) {
			if (other == path || !path_works(other) ||
			    end + 3 * sizeof(struct strbuf) > others + sizeof(others))
				continue;
			carry_data |= other->data_rate;
			end += sprintf(end, "%s%s has %s%s", end > others ? "; " : "",
				       strf("%s", record_text(other->record, PEER)).text,
				       format_speed(other).text,
				       other->round_trip_us / 2 > path->round_trip_us ?
				       ", with its own queue" : "");
		}
		/* Without file data, the rates rest on a single probe of each path. */
		finding(carry_data || path->data_rate ? FAIL : NOTE, "speed", "slow_path",
			"the path to %s%s, on %s, is slow, with %s, while %s", peer,
			format_from(path->record).text, record_text(path->record, DEVICE),
			format_speed(path).text, others);
		cure("check that rail's cable, the speed of its ports and its switches; it gets little "
		     "file data already, and none after 'nfsrdma path del %s %s%s', which 'path add' undoes",
		     server->server, peer, format_from(path->record).text);
		found = true;
	}
	return found;
}

void check_mount_paths(const struct doctor_target *target, const struct view *view, double timeout)
{
	struct paths paths;

	paths_sum(&paths, &view->snapshot);
	for_each_server(server, &paths)
		if (target_covers(target, server->server))
			check_server_paths(server, view, timeout);
	paths_free(&paths);
}
