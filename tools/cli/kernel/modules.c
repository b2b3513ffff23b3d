// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <syslog.h>
#include <unistd.h>

#include "modules.h"

typedef void visit_fn(struct kmod_module *module, bool by_install_rule, const char *options);

/*
 * This is the plan that is being read. It is a global because libkmod passes no argument of ours to
 * its visitor.
 */
static struct module_plan *growing;

/*
 * Returns libkmod's context, with or without the rules of modprobe.d. The latter is needed to find
 * a module by its own name, as our rules redirect the name rpcrdma.
 */
static struct kmod_ctx *context(bool with_rules)
{
	static const char *const no_rules[] = { NULL };
	static struct kmod_ctx *contexts[2];

	if (!contexts[with_rules]) {
		contexts[with_rules] = need(kmod_new(NULL, with_rules ? NULL : no_rules));
		/* The callers say what went wrong, in their own words. */
		kmod_set_log_priority(contexts[with_rules], LOG_CRIT);
	}
	return contexts[with_rules];
}

bool module_is_loaded(const char *name)
{
	return !access(strf("/sys/module/%s/initstate", name).text, F_OK);
}

/* Returns whether the kernel's own rpcrdma is loaded, or a vendor's, and not ours of that name. */
bool stock_is_loaded(void)
{
	return module_is_loaded("rpcrdma") &&
	       !strstr(read_first_line("/sys/module/rpcrdma/version").text, "nfsrdma-");
}

/* Returns the installed module of exactly that name, or NULL. The caller unrefs it. */
struct kmod_module *module_installed(const char *name)
{
	struct kmod_module *module;
	const char *file;

	if (kmod_module_new_from_name(context(false), name, &module))
		return NULL;
	file = kmod_module_get_path(module);
	if (file && !access(file, R_OK))
		return module;
	kmod_module_unref(module);
	return NULL;
}

/* Returns the value that modinfo would print for @key, which is empty if the module has none. */
struct strbuf module_info(struct kmod_module *module, const char *key)
{
	struct kmod_list *list = NULL, *each;
	struct strbuf value = {};

	kmod_module_get_info(module, &list);
	kmod_list_foreach(each, list)
		if (streq(kmod_module_info_get_key(each), key))
			value = strf("%s", kmod_module_info_get_value(each));
	kmod_module_info_free_list(list);
	return value;
}

/* Does what modprobe does for each module that @name stands for. Returns the first error. */
static int probe(struct kmod_ctx *ctx, const char *name, unsigned int flags, visit_fn *visit)
{
	struct kmod_list *list = NULL, *each;
	int first_error = kmod_module_new_from_lookup(ctx, name, &list) ?: list ? 0 : -ENOENT;

	flags |= KMOD_PROBE_APPLY_BLACKLIST_ALIAS_ONLY;
	kmod_list_foreach(each, list) {
		struct kmod_module *module = kmod_module_get_module(each);
		int error = kmod_module_probe_insert_module(module, flags, NULL, NULL, NULL, visit);

		/* A positive result is no error. It only says that the module is blacklisted. */
		first_error = first_error ?: min(error, 0);
		kmod_module_unref(module);
	}
	kmod_module_unref_list(list);
	return first_error;
}

/* Loads @name as modprobe would, with libkmod's @flags. Returns zero or a negative errno. */
int module_load(const char *name, unsigned int flags)
{
	/* The rules' install commands run in a shell. */
	setenv("PATH", "/usr/sbin:/sbin:/usr/bin:/bin", 1);
	return probe(context(true), name, flags, NULL);
}

/* Unloads only that module, and none that it depends on. Returns zero or a negative errno. */
int module_unload(const char *name)
{
	struct kmod_module *module;
	int error = kmod_module_new_from_name(context(false), name, &module);

	if (error)
		return error;
	error = kmod_module_remove_module(module, 0);
	kmod_module_unref(module);
	return error;
}

/* Returns the plan's module of that name, or NULL. The plan keeps the reference. */
struct kmod_module *module_plan_find(const struct module_plan *plan, const char *name)
{
	for (size_t i = 0; i < plan->count; i++)
		if (streq(kmod_module_get_name(plan->modules[i]), name))
			return plan->modules[i];
	return NULL;
}

static void add_to_plan(struct kmod_module *module, bool by_install_rule, const char *options)
{
	(void)by_install_rule;
	(void)options;
	if (!kmod_module_get_path(module) ||
	    module_plan_find(growing, kmod_module_get_name(module)))
		return;
	growing->modules = need(reallocarray(growing->modules, growing->count + 1,
					     sizeof(*growing->modules)));
	growing->modules[growing->count++] = kmod_module_ref(module);
}

/*
 * Fills @plan with the modules that "modprobe rpcrdma" would load. The plan is empty if no
 * installed module answers to that name.
 */
void module_plan_read(struct module_plan *plan)
{
	unsigned int flags = KMOD_PROBE_DRY_RUN | KMOD_PROBE_IGNORE_LOADED |
			     KMOD_PROBE_IGNORE_COMMAND;

	*plan = (struct module_plan){};
	growing = plan;
	probe(context(true), "rpcrdma", flags, add_to_plan);
	/* The core requests our rpcrdma.ko by this alias. */
	if (module_plan_find(plan, "nfsrdma_core"))
		probe(context(true), "nfsrdma-name", flags, add_to_plan);
	growing = NULL;
}

void module_plan_free(struct module_plan *plan)
{
	for (size_t i = 0; i < plan->count; i++)
		kmod_module_unref(plan->modules[i]);
	free(plan->modules);
}

/* Returns none, refused, registered or idle, or an empty word if our client is not loaded. */
struct strbuf gpu_provider_state(void)
{
	return read_first_line("/sys/module/xprtrdma/parameters/gpu_provider");
}
