// SPDX-License-Identifier: GPL-2.0
/*
 * Gives the client a mount's paths, as rules that are in no file. Nothing runs at an unmount, so
 * they stay until the next mount of that server finds them unused.
 */
#include <syslog.h>
#include <unistd.h>

#include "helper.h"

/* Too large for a stack. */
static struct rules rules;

static bool stock_is_loaded(void)
{
	return !access("/sys/module/rpcrdma", F_OK);
}

static bool names_other_path(const struct request *request)
{
	for (const struct rule *rule = rules.all; rule < rules.all + rules.count; rule++)
		if (rule_gives_path(rule) && rule_same_server(rule, &request->server))
			return true;
	return false;
}

/* Whether a mount might work although the mounted address does not. */
bool kernel_has_other_paths(const struct request *request)
{
	struct objection objection;
	struct snapshot snapshot;
	bool found = false;

	if (stock_is_loaded())
		return false;
	/* The file applies as the module loads. */
	if (access("/sys/module/xprtrdma", F_OK))
		return rules_read(&rules, RULES_FILE, &objection) && names_other_path(request);
	snapshot_try(&snapshot, NULL);
	rules_of_kernel(&rules, &snapshot);
	/* The new mount may share the transport of one that runs over such a path. */
	for_each_record(path, &snapshot, PATH_RECORD)
		found |= rule_is_for_path(&request->server, path) &&
			 record_number(path, CONNECTIONS);
	snapshot_free(&snapshot);
	return found || names_other_path(request);
}

/* Those of @server, or with NULL of all. Returns how many. */
static size_t drop_unused(const struct rule *server, const struct snapshot *snapshot)
{
	size_t before = rules.count;

	rules.count = 0;
	for (const struct rule *rule = rules.all; rule < rules.all + before; rule++)
		if (!rule->of_mount || (server && !rule_same_server(rule, server)) ||
		    rule_is_in_use(rule, snapshot))
			rules.all[rules.count++] = *rule;
	return before - rules.count;
}

/* @plan may be NULL. What fits is added, even if this then fails. */
static bool update(const struct request *request, const struct rules *plan,
		   struct objection *objection)
{
	size_t count = plan ? plan->count : 0, added = 0;
	struct snapshot snapshot;
	bool sent;
	int lock;

	if (stock_is_loaded())
		return object(objection,
			      "the kernel's own rpcrdma module is loaded, which has no paths");
	lock = rules_connect(objection) ? rules_lock(objection) : -1;
	if (lock < 0)
		return false;
	snapshot_try(&snapshot, NULL);
	rules_of_kernel(&rules, &snapshot);
	drop_unused(&request->server, &snapshot);
	/* Only in need, as another server's mount may be under way. */
	if (rules.count + count > NFSRDMA_MAX_RULES)
		drop_unused(NULL, &snapshot);
	while (added < count && rules_add(&rules, &plan->all[added], objection))
		added++;
	sent = rules_send(&rules, &snapshot, objection);
	snapshot_free(&snapshot);
	close(lock);
	return sent && added == count;
}

/* Removes what earlier mounts of the server have left, or this one if it is not over RDMA. */
void kernel_drop_paths(const struct request *request)
{
	struct objection objection;
	struct snapshot snapshot;

	snapshot_try(&snapshot, NULL);
	rules_of_kernel(&rules, &snapshot);
	if (drop_unused(&request->server, &snapshot))
		update(request, NULL, &objection);
	snapshot_free(&snapshot);
}

/* A mount with fewer paths is better than none, so this only warns. */
void kernel_add_paths(const struct request *request, const struct rules *plan, bool quietly)
{
	struct objection objection;

	if (plan->count && !update(request, plan, &objection) && !quietly)
		tell(request, LOG_WARNING, "paths of remoteports= or localports= are left out: %s",
		     objection.text);
}
