// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>
#include <stdlib.h>
#include <time.h>

#include "health.h"
#include "paths.h"
#include "pnfs.h"

#define NO_REPLY	"connected, but nfsd has answered nothing for %s"
#define SEE_THE_SERVER	"run 'nfsrdma doctor' on the server, and check its storage"

const struct healths no_healths;

const char *health_word(enum health state)
{
	static const char *const words[] = { "up", "degraded", "down", "unknown" };

	return words[state];
}

/*
 * Returns whether the transport has had a request lately. Only a request makes it try to connect,
 * so without one an old failure proves nothing.
 */
static bool is_in_use(const struct record *xprt)
{
	return record_number(xprt, UNUSED) < STALLED_SECONDS;
}

/*
 * Returns whether a transport is down. One that is still connecting counts as down after a moment,
 * since a reconnect normally takes far less than a second.
 */
bool xprt_is_down(const struct record *xprt)
{
	const char *state = record_text(xprt, STATE);

	return (streq(state, "down") && is_in_use(xprt)) ||
	       (streq(state, "connecting") &&
		record_number(xprt, OLDEST_REQUEST) >= (xprt->values[REASON] ? 1 : SLOW_SECONDS));
}

static bool xprt_has_failed(const struct record *xprt)
{
	return streq(record_text(xprt, STATE), "down");
}

/*
 * Returns whether the transport's connection broke, and no request has since tried whether the
 * server is back.
 */
static bool xprt_is_in_doubt(const struct record *xprt)
{
	static const char *const routine[] = { "-", "closed", "peer_closed", "disconnected" };

	for (size_t i = 0; i < ARRAY_SIZE(routine); i++)
		if (streq(record_text(xprt, REASON), routine[i]))
			return false;
	return true;
}

PRINTF(4, 5) static void blame(struct mount_health *health, enum health state, const char *reason,
			       const char *format, ...)
{
	va_list arguments;

	health->state = state;
	health->trouble.reason = reason;
	va_start(arguments, format);
	vsnprintf(health->trouble.text, sizeof(health->trouble.text), format, arguments);
	va_end(arguments);
}

/*
 * Gives the mount this @state, and takes the time and the cause from @record, which is an xprt or a
 * path record.
 */
static void blame_record(struct mount_health *health, enum health state, const char *lead,
			 const struct record *record)
{
	blame(health, state, record->values[REASON] ?: "no_answer", "%s%s", lead,
	      record->values[TEXT] ?: "the peer has not answered yet");
	health->trouble.cure = record_cure(record);
	health->since = record_number(record, TIME);
}

/*
 * Returns how many transports pass @test. Sets *@first to the one that has been in its state for
 * longest.
 */
static size_t count_xprts(const struct mount_health *health, bool (*test)(const struct record *),
			  const struct record **first)
{
	size_t count = 0;

	for (size_t i = 0; i < health->xprt_count; i++) {
		const struct record *xprt = health->xprts[i];

		if (test(xprt) &&
		    (!count++ || record_number(xprt, TIME) < record_number(*first, TIME)))
			*first = xprt;
	}
	return count;
}

static bool xprt_is_up(const struct record *xprt)
{
	return streq(record_text(xprt, STATE), "up");
}

/*
 * Judges whether the mount is down. With nconnect, a transport that no request has needed since the
 * outage began is still idle, and does not count as working.
 */
static void judge_outage(struct mount_health *health)
{
	const struct record *first = NULL, *unused = NULL;
	size_t down = count_xprts(health, xprt_is_down, &first);

	if (down && !count_xprts(health, xprt_is_up, &unused))
		blame_record(health, HEALTH_DOWN, "", first);
	else if (down)
		blame_record(health, HEALTH_DEGRADED,
			     strf("%zu of %zu transports down: ", down, health->xprt_count).text,
			     first);
}

/*
 * Judges whether the server has stopped answering. It goes by the total time without a Reply, since
 * a soft mount's single requests give up before that.
 */
static void judge_stall(struct mount_health *health)
{
	u64 unanswered = 0, since_reply = UINT64_MAX;
	bool in_use = false;

	for (size_t i = 0; i < health->xprt_count; i++) {
		const struct record *xprt = health->xprts[i];

		since_reply = min(since_reply, record_number(xprt, SINCE_REPLY));
		if (!xprt_is_up(xprt))
			continue;
		unanswered = max(unanswered, record_number(xprt, UNANSWERED));
		in_use |= is_in_use(xprt);
	}
	unanswered = min(unanswered, since_reply);

	if (unanswered >= STALLED_SECONDS && in_use)
		blame(health, HEALTH_DOWN, "no_reply", NO_REPLY, format_duration(unanswered).text);
	else if (health->state != HEALTH_UP)
		return;
	else if (unanswered >= SLOW_SECONDS)
		blame(health, HEALTH_DEGRADED, "no_reply", NO_REPLY,
		      format_duration(unanswered).text);
	else if (health->oldest_request >= SLOW_SECONDS)
		blame(health, HEALTH_DEGRADED, "slow_request",
		      "nfsd answers, but one request has waited %s",
		      format_duration(health->oldest_request).text);
	else
		return;
	health->trouble.cure = SEE_THE_SERVER;
	health->since = time(NULL) - max(health->oldest_request, unanswered);
}

static void judge_doubt(struct mount_health *health)
{
	const struct record *first = NULL;

	/*
	 * While another transport works, one that has not yet tried to reconnect does not make the
	 * mount degraded.
	 */
	if (count_xprts(health, xprt_has_failed, &first) ||
	    (!count_xprts(health, xprt_is_up, &first) &&
	     count_xprts(health, xprt_is_in_doubt, &first)))
		blame_record(health, HEALTH_DEGRADED,
			     "not used since its connection failed: ", first);
}

/*
 * Returns whether the record of @path is current. A transport without a connection does not test
 * its paths.
 */
static bool is_kept_up(const struct mount_health *health, const struct record *path)
{
	for (size_t i = 0; i < health->xprt_count; i++)
		if (streq(record_text(health->xprts[i], XPRT), record_text(path, XPRT)))
			return xprt_is_up(health->xprts[i]);
	return false;
}

static void judge_paths(struct mount_health *health, const struct server_paths *server,
			const struct snapshot *snapshot)
{
	const struct record *first = NULL;

	for_each_record(path, snapshot, PATH_RECORD)
		if (streq(record_text(path, STATE), "down") && is_kept_up(health, path) &&
		    (!first || record_number(path, TIME) < record_number(first, TIME)))
			first = path;
	if (first)
		blame_record(health, HEALTH_DEGRADED,
			     strf("%s: ", format_redundancy(server).text).text, first);
}

static void judge(struct mount_health *health, const struct paths *paths,
		  const struct snapshot *snapshot)
{
	const struct server_paths *server = paths_of_server(paths, health->server.text);

	if (!health->xprt_count) {
		if (health->mount && is_over_rdma(health->mount))
			blame(health, HEALTH_UNKNOWN, "not_nfsrdma",
			      "other modules carry it, or another network namespace has its transport");
		else
			blame(health, HEALTH_UNKNOWN, "not_rdma", "it does not use RDMA");
		return;
	}
	health->paths = server ? server->count : 0;
	health->paths_down = server ? server->down : 0;
	judge_outage(health);
	judge_stall(health);
	if (health->state == HEALTH_UP)
		judge_doubt(health);
	if (health->state == HEALTH_UP && health->paths > 1 && health->paths_down)
		judge_paths(health, server, snapshot);
}

static void add_xprt(struct mount_health *health, const struct record *xprt)
{
	health->xprts = need(reallocarray(health->xprts, health->xprt_count + 1, sizeof(xprt)));
	health->xprts[health->xprt_count++] = xprt;
	health->connections += record_number(xprt, CONNECTIONS);
	health->reconnects += record_number(xprt, RECONNECTS);
	health->device_bytes += record_number(xprt, DEVICE_BYTES);
	health->device_refusals += record_number(xprt, DEVICE_REFUSALS);
	health->requests += record_number(xprt, REQUESTS);
	health->oldest_request = max(health->oldest_request, record_number(xprt, OLDEST_REQUEST));
	health->since = max(health->since, record_number(xprt, TIME));
}

/*
 * Returns the entry for the server at @address, among those that have no mount here. Such entries
 * begin at the index @first.
 */
static struct mount_health *unmounted(struct healths *healths, size_t first, const char *address)
{
	struct strbuf server = format_ip(address);

	for (size_t i = first; i < healths->count; i++)
		if (streq(healths->all[i].server.text, server.text))
			return &healths->all[i];
	healths->all[healths->count].server = server;
	return &healths->all[healths->count++];
}

static struct healths *judge_data_servers(const struct snapshot *snapshot,
					  const struct mounts *mounts, const struct paths *paths)
{
	size_t room = mounts->server_count + snapshot->of[XPRT_RECORD].count + 1;
	struct healths *servers = need(calloc(1, sizeof(*servers)));

	servers->all = need(calloc(room, sizeof(*servers->all)));
	for_each_record(xprt, snapshot, XPRT_RECORD)
		if (pnfs_is_data_server(mounts, xprt))
			add_xprt(unmounted(servers, 0, record_text(xprt, SERVER)), xprt);
	for_each_nfs_server(server, mounts)
		if (!server->has_volume)
			unmounted(servers, 0, server->address.text);
	for (size_t i = 0; i < servers->count; i++)
		judge(&servers->all[i], paths, snapshot);
	return servers;
}

/* Returns whether @health is of a pNFS mount with its metadata on TCP and a data server on RDMA. */
bool has_only_data_on_rdma(const struct mount_health *health)
{
	for_each_data_server(server, health)
		if (server->xprt_count && !is_over_rdma(health->mount))
			return true;
	return false;
}

/*
 * A pNFS mount is degraded while a data server is in trouble. If its metadata go over TCP, its data
 * servers are all that there is to judge.
 */
static void judge_by_data_servers(struct mount_health *health)
{
	if (has_only_data_on_rdma(health))
		*health = (struct mount_health){ .mount = health->mount, .server = health->server,
						 .data_servers = health->data_servers };
	for_each_data_server(server, health) {
		if (health->state != HEALTH_UP || !server->xprt_count || server->state == HEALTH_UP)
			continue;
		blame(health, HEALTH_DEGRADED, server->trouble.reason, "the data server %s is %s: %s",
		      server->server.text, health_word(server->state), server->trouble.text);
		health->trouble.cure = server->trouble.cure;
		health->since = server->since;
	}
}

void healths_judge(struct healths *healths, const struct snapshot *snapshot,
		   const struct mounts *mounts)
{
	size_t room = mounts->nfs_count + snapshot->of[XPRT_RECORD].count + 1;
	struct paths paths;

	*healths = (struct healths){ need(calloc(room, sizeof(*healths->all))), mounts->nfs_count };
	for (size_t i = 0; i < mounts->nfs_count; i++) {
		healths->all[i].mount = &mounts->nfs[i];
		healths->all[i].server = format_ip(mounts->nfs[i].server.text);
	}
	for_each_record(xprt, snapshot, XPRT_RECORD) {
		for_each_mount(mount, mounts, xprt)
			add_xprt(&healths->all[mount->index], xprt);
		if (!next_mount(mounts, xprt, NULL) && !pnfs_is_data_server(mounts, xprt))
			add_xprt(unmounted(healths, mounts->nfs_count, record_text(xprt, SERVER)),
				 xprt);
	}

	paths_sum(&paths, snapshot);
	healths->data_servers = judge_data_servers(snapshot, mounts, &paths);
	for (size_t i = 0; i < healths->count; i++) {
		struct mount_health *health = &healths->all[i];

		judge(health, &paths, snapshot);
		if (health->mount && health->mount->uses_pnfs)
			health->data_servers = healths->data_servers;
		judge_by_data_servers(health);
	}
	paths_free(&paths);
}

void healths_free(struct healths *healths)
{
	for_each_health(health, healths)
		free(health->xprts);
	free(healths->all);
	if (healths->data_servers)
		healths_free(healths->data_servers);
	free(healths->data_servers);
}
