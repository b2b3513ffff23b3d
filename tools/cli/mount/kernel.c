// SPDX-License-Identifier: GPL-2.0
/*
 * Gives the kernel the paths that a mount's options name, as rules that are kept in no file. No
 * helper runs at an unmount, so the rules stay until the next mount of that server finds them
 * unused.
 */
#include <syslog.h>
#include <unistd.h>

#include "helper.h"
#include "kernel/modules.h"

/* This is static, as it is too large for a stack. */
static struct rules rules;

static bool names_other_path(const struct request *request)
{
	for (const struct rule *rule = rules.all; rule < rules.all + rules.count; rule++)
		if (rule_gives_path(rule) && rule_same_server(rule, &request->server))
			return true;
	return false;
}

/*
 * Returns whether the kernel knows another path to the server, over which a mount might work
 * although the mounted address does not answer.
 */
bool kernel_has_other_paths(const struct request *request)
{
	struct objection objection;
	struct snapshot snapshot;
	bool found = false;

	if (stock_is_loaded())
		return false;
	/* Loading the client module applies paths.conf, which may have such a path. */
	if (access("/sys/module/xprtrdma", F_OK))
		return rules_read(&rules, RULES_FILE, &objection) && names_other_path(request);
	snapshot_try(&snapshot, NULL);
	rules_of_kernel(&rules, &snapshot);
	/*
	 * An existing mount may be running over another path, and the new mount may share its
	 * transport.
	 */
	for_each_record(path, &snapshot, PATH_RECORD)
		found |= rule_is_for_path(&request->server, path) &&
			 record_number(path, CONNECTIONS);
	snapshot_free(&snapshot);
	return found || names_other_path(request);
}

/*
 * Drops the rules that mounts of @server have left behind, or those of every server if it is NULL.
 * Returns how many it dropped.
 */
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

/*
 * Drops the server's unused rules, and adds those of @plan, which may be NULL. If not all fit, this
 * adds those that do and then fails.
 */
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
	/*
	 * Other servers' unused rules are dropped only if room is short, since a mount that is
	 * under way may be about to use them.
	 */
	if (rules.count + count > NFSRDMA_MAX_RULES)
		drop_unused(NULL, &snapshot);
	while (added < count && rules_add(&rules, &plan->all[added], objection))
		added++;
	sent = rules_send(&rules, &snapshot, objection);
	snapshot_free(&snapshot);
	close(lock);
	return sent && added == count;
}

/*
 * Removes the server's unused rules: those of earlier mounts, and those of this one if it did not
 * get RDMA.
 */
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

/*
 * Adds the rules of @plan. A failure is only a warning, since a mount with fewer paths is better
 * than none.
 */
void kernel_add_paths(const struct request *request, const struct rules *plan, bool quietly)
{
	struct objection objection;

	if (plan->count && !update(request, plan, &objection) && !quietly)
		tell(request, LOG_WARNING, "paths of remoteports= or localports= are left out: %s",
		     objection.text);
}
