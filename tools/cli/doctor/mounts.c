// SPDX-License-Identifier: GPL-2.0
/*
 * Checks whether the mounts over RDMA are up. It reads only the kernel's tables, so a dead mount
 * cannot make it hang.
 */
#include "doctor.h"

#define CHECK "mount"

/*
 * Returns a name for the mount. A mount that is still being made, or is a container's, is not in
 * our mount table and has no folder to go by.
 */
static const char *name_of(const struct mount_health *health)
{
	return health->mount ? health->mount->folder : "a mount that is not listed here";
}

static void advise(const struct doctor_target *target, const struct mount_health *health,
		   const char *advice)
{
	if (target->kind != TARGET_THIS_HOST)
		cure("%s", advice ?: "see the other checks, and the kernel log");
	else
		cure("%s%srun 'nfsrdma doctor %s' to test the way to the server", advice ?: "",
		     advice ? "; " : "",
		     health->mount ? health->mount->folder : health->server.text);
}

static size_t report_dead_transports(const struct doctor_target *target,
				     const struct mount_health *health)
{
	size_t count = 0;

	for (size_t i = 0; i < health->xprt_count; i++) {
		const struct record *xprt = health->xprts[i];

		if (!xprt_is_down(xprt))
			continue;
		finding(FAIL, CHECK, "transport_down",
			"%s: transport %s, one of %zu, to %s, is down since %s: %s", name_of(health),
			record_text(xprt, XPRT), health->xprt_count, record_text(xprt, SERVER),
			format_time(record_number(xprt, TIME)).text,
			xprt->values[TEXT] ?: "the peer has not answered yet");
		advise(target, health, record_cure(xprt));
		count++;
	}
	return count;
}

/* Returns whether the mount's connection broke, and no request has since tried to reconnect. */
static bool is_untried(const struct mount_health *health)
{
	return health->state == HEALTH_DEGRADED && !health->connections && !health->requests;
}

static void report_trouble(const struct doctor_target *target, const struct mount_health *health,
			   bool server_works)
{
	enum verdict verdict = FAIL;

	if (health->state == HEALTH_DEGRADED && report_dead_transports(target, health))
		return;
	if (is_untried(health) && server_works) {
		finding(GOOD, CHECK, "ok", "%s is idle, and connects when it is used",
			name_of(health));
		return;
	}
	if (is_untried(health) && target->kind == TARGET_THIS_HOST)
		verdict = UNKNOWN;
	finding(verdict, CHECK, health->trouble.reason, "%s, of %s, is %s since %s: %s",
		name_of(health), health->server.text, health_word(health->state),
		format_time(health->since).text, health->trouble.text);
	advise(target, health, health->trouble.cure);
}

static bool is_covered(const struct doctor_target *target, const struct mount_health *health)
{
	if (health->mount)
		return (is_over_rdma(health->mount) || health->state != HEALTH_UNKNOWN) &&
		       target_covers_mount(target, health->mount);
	return target->kind != TARGET_MOUNT && target_covers(target, health->server.text);
}

static void report_tcp_data_servers(const struct mount_health *health)
{
	for_each_data_server(server, health) {
		if (server->xprt_count || !is_over_rdma(health->mount))
			continue;
		finding(FAIL, CHECK, "data_server_tcp",
			"%s asks for RDMA, but the client reaches the data server %s over TCP",
			health->mount->folder, server->server.text);
		cure("have the metadata server name that data server with the netid rdma");
	}
}

void check_mounts(const struct doctor_target *target, const struct healths *healths,
		  bool server_works)
{
	const struct mount_health *good = NULL;
	size_t good_count = 0;

	for_each_health(health, healths) {
		if (!is_covered(target, health))
			continue;
		report_tcp_data_servers(health);
		if (health->state == HEALTH_UNKNOWN) {
			finding(UNKNOWN, CHECK, health->trouble.reason, "%s: %s", name_of(health),
				health->trouble.text);
		} else if (health->state != HEALTH_UP) {
			report_trouble(target, health, server_works);
		} else if (health->mount) {
			good = health;
			good_count++;
		}
	}
	if (good_count == 1 && !good->xprt_count)
		finding(GOOD, CHECK, "ok", "%s is up: %s, with its data servers over RDMA",
			good->mount->folder, good->mount->source);
	else if (good_count == 1)
		finding(GOOD, CHECK, "ok", "%s is up: %s, NFSv%s over RDMA, %s",
			good->mount->folder, good->mount->source, good->mount->version.text,
			format_count(good->xprt_count, "transport").text);
	else if (good_count)
		finding(GOOD, CHECK, "ok", "%zu mounts over RDMA are up", good_count);
}
