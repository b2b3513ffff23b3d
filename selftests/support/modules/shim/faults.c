// SPDX-License-Identifier: GPL-2.0
/*
 * The "faults" control makes calls fail, in one of two ways.
 *
 *	echo create_cq=2 > faults
 *
 * fails the second create_cq from now. The verbs are alloc_pd, create_cq,
 * create_srq, create_qp, modify_qp, alloc_mr, map_mr_sg, post_send, post_recv
 * and post_srq_recv, with post_send_partway and post_recv_partway to post only
 * half of a chain. With bounce=1 there are also dma_map and dma_map_sg. The
 * functions in imports.c can be named too.
 *
 *	echo visit=1 depth=2 > faults
 *
 * fails every call in turn: each site fails once, on its first visit. A site
 * is a call together with its nearest two callers in the modules that the
 * "watch" parameter names, which must be loaded after this one. A caller that
 * retries thus gets one step further each time. A later visit catches a loop
 * with some of its work done.
 *
 * Reading lists the calls that failed since the last write, with their callers.
 */
#include <linux/jhash.h>
#include <linux/stacktrace.h>

#include "shim.h"

#define MAX_WATCHED 4
#define MAX_SITES 1024
#define MAX_DEPTH 6
#define MAX_FRAMES 24

static char *watch[MAX_WATCHED] = { "nfsrdma_core", "xprtrdma", "svcrdma" };
module_param_array(watch, charp, NULL, 0444);
MODULE_PARM_DESC(watch, "Modules whose code tells one call site from another");

struct site {
	u32 hash;
	u32 visits;
	char failure[200];
};

/* Nests inside shim_lock and any lock of the code under test. */
static DEFINE_SPINLOCK(fault_lock);
static struct module *watched[MAX_WATCHED];
static struct site sites[MAX_SITES];
static u32 site_count;

static struct plan {
	char call[48];	/* empty for every call */
	u32 visit;	/* 0 when nothing is to fail */
	u32 depth;
} plan;

static int track_module(struct notifier_block *block, unsigned long state, void *data)
{
	struct module *module = data;
	int i;

	spin_lock_irq(&fault_lock);
	for (i = 0; i < MAX_WATCHED; i++)
		if (watch[i] && !strcmp(watch[i], module->name))
			watched[i] = state == MODULE_STATE_GOING ? NULL : module;
	spin_unlock_irq(&fault_lock);
	return NOTIFY_OK;
}

struct notifier_block shim_module_notifier = { .notifier_call = track_module };

/* Adds @address to @hash, if it is watched, in a form that survives a reload. */
static bool hash_caller(unsigned long address, u32 *hash)
{
	int i;

	for (i = 0; i < MAX_WATCHED; i++) {
		const struct module *module = watched[i];
		unsigned long base;

		if (!module || !within_module(address, module))
			continue;
		base = within_module_init(address, module) ? (unsigned long)module->init :
							     (unsigned long)module->exit;
		*hash = jhash_2words(address - base, i, *hash);
		return true;
	}
	return false;
}

static struct site *find_site(u32 hash)
{
	u32 i;

	for (i = 0; i < site_count; i++)
		if (sites[i].hash == hash)
			return &sites[i];
	if (WARN_ON_ONCE(site_count == MAX_SITES))
		return NULL;
	sites[site_count] = (struct site){ .hash = hash };
	return &sites[site_count++];
}

static bool visit_site(const char *call)
{
	u32 i, frames, depth = 0, hash = jhash(call, strlen(call), 0);
	unsigned long stack[MAX_FRAMES];
	struct site *site;
	int length;

	frames = stack_trace_save(stack, MAX_FRAMES, 0);
	for (i = 0; i < frames && depth < plan.depth; i++)
		if (hash_caller(stack[i], &hash))
			stack[depth++] = stack[i];

	site = find_site(hash);
	if (!site || ++site->visits != plan.visit)
		return false;

	length = scnprintf(site->failure, sizeof(site->failure), "%s", call);
	for (i = 0; i < depth; i++)
		length += scnprintf(site->failure + length, sizeof(site->failure) - length,
				    " < %pS", (void *)stack[i]);
	return true;
}

bool shim_should_fail(const char *call)
{
	unsigned long flags;
	bool fail;

	if (!READ_ONCE(plan.visit))
		return false;
	spin_lock_irqsave(&fault_lock, flags);
	fail = (!plan.call[0] || !strcmp(plan.call, call)) && visit_site(call);
	spin_unlock_irqrestore(&fault_lock, flags);
	return fail;
}

int shim_faults_show(struct seq_file *file, void *unused)
{
	u32 i;

	spin_lock(&fault_lock);
	for (i = 0; i < site_count; i++)
		if (sites[i].failure[0])
			seq_printf(file, "%s\n", sites[i].failure);
	spin_unlock(&fault_lock);
	return 0;
}

static int parse_plan(char *words, struct plan *new)
{
	const struct shim_setting settings[] = {
		{ "visit", &new->visit },
		{ "depth", &new->depth },
	};

	if (!*words || strstarts(words, "visit="))
		return shim_parse(words, settings, ARRAY_SIZE(settings));
	if (strscpy(new->call, strsep(&words, "="), sizeof(new->call)) <= 0 || !words)
		return -EINVAL;
	return kstrtou32(words, 0, &new->visit);
}

int shim_faults_store(char *words)
{
	struct plan new = {};

	if (parse_plan(words, &new) || new.depth > MAX_DEPTH)
		return -EINVAL;
	spin_lock(&fault_lock);
	plan = new;
	site_count = 0;
	spin_unlock(&fault_lock);
	return 0;
}
