// SPDX-License-Identifier: GPL-2.0
/*
 * Checks that the operator's settings for paths fit this host: paths.conf, the rules in force, and
 * the lists of interfaces.
 */
#include <fnmatch.h>
#include <unistd.h>

#include "doctor.h"
#include "kernel/modules.h"
#include "rules/rule.h"

#define CHECK	"paths"

/* These are the kernel's rules and the file's. They are static, as they are too large for a stack. */
static struct rules rules, of_file;

/* The file's rules are missing after an edit, or if an initramfs has loaded the client. */
static void compare_with_kernel(void)
{
	size_t missing = 0;

	for (const struct rule *rule = of_file.all; rule < of_file.all + of_file.count; rule++)
		missing += !rule_is_in_force(rule, &rules);
	if (!missing)
		return;
	finding(FAIL, CHECK, "paths_not_applied", RULES_FILE " has %s that the kernel does not have",
		format_count(missing, "rule").text);
	cure("run 'nfsrdma path load', which also drops temporary rules");
}

static void check_file(void)
{
	struct objection objection;

	if (access(RULES_FILE, R_OK))
		return;
	if (rules_read(&of_file, RULES_FILE, &objection)) {
		if (module_is_loaded("xprtrdma") && !stock_is_loaded())
			compare_with_kernel();
		return;
	}
	finding(FAIL, CHECK, "bad_paths_file", "%s", objection.text);
	cure("mend that line and run 'nfsrdma path load'; until then, a boot applies none of the file");
}

static void check_source(const struct rule *rule)
{
	bool named = *rule->interface;

	if (named ? if_nametoindex(rule->interface) :
		    !rule->source.any.sa_family || host_has_address(&rule->source, NULL))
		return;
	finding(FAIL, CHECK, "unknown_source",
		"a path to %s is from %s, which is not %s of this host",
		format_host(&rule->peer).text,
		named ? rule->interface : format_host(&rule->source).text,
		named ? "an interface" : "an address");
	cure(rule->of_mount ? "mend localports= in the mount's options" :
			      "mend that rule; 'nfsrdma path' lists the rules");
}

static bool matches_an_interface(const char *pattern)
{
	struct if_nameindex *all = need(if_nameindex());
	bool found = false;

	for (const struct if_nameindex *each = all; each->if_name; each++)
		found |= !fnmatch(pattern, each->if_name, FNM_NOESCAPE);
	if_freenameindex(all);
	return found;
}

/*
 * Checks the list of interfaces in @sysctl. One list may be shared by hosts that differ, so an
 * unknown name is a fault only if the list then admits no interface. An excluded interface is
 * noted, as a rail that was drained for maintenance is easily forgotten.
 */
static void check_interfaces(const char *sysctl)
{
	char list[NFSRDMA_INTERFACES_SIZE + 1] = {}, unknown[sizeof(list) * 2] = {}, *rest;
	struct strbuf path = strf("/proc/sys/sunrpc/%s", sysctl);
	bool includes = false, includes_known = false;
	FILE *file;

	*strchrnul(path.text, '.') = strchr(sysctl, '.') ? '/' : 0;
	file = fopen(path.text, "re");
	if (!file)
		return;
	list[fread(list, 1, sizeof(list) - 1, file)] = 0;
	fclose(file);

	for (char *name = strtok_r(list, NFSRDMA_INTERFACES_SEPARATORS, &rest); name;
	     name = strtok_r(NULL, NFSRDMA_INTERFACES_SEPARATORS, &rest)) {
		bool excludes = *name == '!', known = matches_an_interface(name + excludes);

		includes |= !excludes;
		includes_known |= !excludes && known;
		if (!known)
			sprintf(strchr(unknown, 0), "%s%s", *unknown ? ", " : "", name + excludes);
		else if (excludes)
			finding(NOTE, CHECK, "excluded_interface", "sunrpc.%s keeps NFS off %s",
				sysctl, name + 1);
	}
	if (!*unknown)
		return;
	finding(includes && !includes_known ? FAIL : NOTE, CHECK, "unknown_interface",
		"sunrpc.%s names %s, which matches no interface", sysctl, unknown);
	cure("use the names of 'ip link', which are not those of the RDMA devices");
}

void check_rules(const struct snapshot *snapshot)
{
	rules_of_kernel(&rules, snapshot);
	check_file();
	for (const struct rule *rule = rules.all; rule < rules.all + rules.count; rule++)
		if (rule_gives_path(rule) && (!rule->of_mount || rule_is_in_use(rule, snapshot)))
			check_source(rule);
	check_interfaces("rdma_interfaces");
	check_interfaces("svc_rdma.interfaces");
}
