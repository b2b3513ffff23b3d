// SPDX-License-Identifier: GPL-2.0
/*
 * nfsrdma switch: puts whatever "modprobe rpcrdma" would load in place of what is loaded. That is
 * nfsrdma after an installation or upgrade, and the kernel's own module after a removal.
 */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/file.h>
#include <unistd.h>

#include "command.h"
#include "switch.h"

struct options {
	bool dry_run;
};

/*
 * The switch waits this many ticks for the modules to fall idle, since a transport outlives its
 * mount or nfsd by a moment.
 */
#define LINGER_TICKS	100
#define TICK_US		100000

#define SWITCH_LOCK	"/run/nfsrdma-switch.lock"
#define UNLOAD_LOCK	"/run/nfsrdma-unload.lock"

/* Takes a lock on a file that only root can open, so that no other user can block a switch. */
static int take_lock(const char *path, int flags)
{
	int lock = open(path, O_RDONLY | O_CREAT | O_CLOEXEC, 0600);

	if (lock < 0)
		die(EXIT_UNKNOWN, "cannot make a lock in /run: %m");
	if (flock(lock, LOCK_EX | flags))
		die(EXIT_UNKNOWN, "another 'nfsrdma switch' is running");
	return lock;
}

static const char *loaded_name(void)
{
	if (module_is_loaded("nfsrdma_core"))
		return "nfsrdma";
	for (int i = 0; i < TRANSPORT_MODULES; i++)
		if (module_is_loaded(transport_module_names[i]))
			return transport_module_names[i];
	return NULL;
}

static unsigned int count_loaded(void)
{
	unsigned int count = 0;

	for (int i = 0; i < TRANSPORT_MODULES; i++)
		count += module_is_loaded(transport_module_names[i]);
	return count;
}

static enum exit_code give_up(void)
{
	puts("Not switched, and nothing was changed.");
	return EXIT_FAULT;
}

static bool is_in_place(const struct module_plan *plan)
{
	for (int i = 0; i < TRANSPORT_MODULES; i++) {
		const char *name = transport_module_names[i];

		if (module_is_loaded(name) && !module_is_loaded_build(module_plan_find(plan, name)))
			return false;
	}
	return count_loaded();
}

static bool name_hindrances(const struct module_plan *plan)
{
	unsigned int count = name_load_faults(plan);

	if (transports_are_in_use())
		count += name_users();
	if (count)
		return true;
	for (int tick = 0; tick < LINGER_TICKS; tick++) {
		if (!transports_are_in_use())
			return false;
		usleep(TICK_US);
	}
	if (!name_users())
		name_unseen_users();
	return true;
}

static bool load_module(const char *name, unsigned int flags)
{
	int error;

	/*
	 * Our output is flushed first, since an install command of modprobe's rules may print too.
	 */
	fflush(stdout);
	error = module_load(name, flags);
	if (error)
		printf("  could not insert '%s': %s\n", name, strerror(-error));
	return !error;
}

static bool unload_module(const char *name)
{
	int error = module_unload(name);

	for (int tick = 0; error == -EWOULDBLOCK && tick < LINGER_TICKS; tick++) {
		usleep(TICK_US);
		error = module_unload(name);
	}
	if (!error || error == -ENOENT)
		return true;
	printf("  cannot unload %s: %s\n", name,
	       error == -EWOULDBLOCK ? "it has come into use" : strerror(-error));
	return false;
}

/*
 * Unloads the transport modules, and sets @changed if any has gone. It holds UNLOAD_LOCK, for which
 * the rules in nfsrdma.conf make modprobe wait. Otherwise a mount that starts meanwhile would load
 * the new client onto the old core.
 */
static bool unload_all(bool *changed)
{
	int lock = take_lock(UNLOAD_LOCK, 0);
	bool unloaded = true;

	for (int i = 0; unloaded && i < TRANSPORT_MODULES; i++) {
		if (!module_is_loaded(transport_module_names[i]))
			continue;
		unloaded = unload_module(transport_module_names[i]);
		*changed |= unloaded;
	}
	close(lock);
	return unloaded;
}

/*
 * Loads our core while stock is still loaded, to learn whether the kernel accepts our signature and
 * symbols. The core's install rule is passed over, since it hides a failure.
 */
static bool try_core(const struct module_plan *plan)
{
	if (!module_plan_find(plan, "nfsrdma_core") || module_is_loaded("nfsrdma_core"))
		return true;
	return load_module("nfsrdma_core", KMOD_PROBE_IGNORE_COMMAND) &&
	       unload_module("nfsrdma_core");
}

/*
 * Loads the modules of @plan, and then checks that each is there, since an install command of
 * modprobe can succeed without loading its module.
 */
static bool load_planned(const struct module_plan *plan)
{
	if (!load_module("rpcrdma", 0))
		return false;
	for (int i = 0; i < TRANSPORT_MODULES; i++) {
		const char *name = transport_module_names[i];

		if (module_plan_find(plan, name) && !module_is_loaded(name)) {
			printf("  %s did not load\n", name);
			return false;
		}
	}
	return true;
}

static enum exit_code replace(const struct module_plan *plan, const char *old, const char *new)
{
	static const int interruptions[] = { SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGPIPE };
	bool was_stock = stock_is_loaded(), changed = false;

	/*
	 * These signals are ignored from here on, so that a lost terminal cannot leave the host
	 * with no transport.
	 */
	for (size_t i = 0; i < ARRAY_SIZE(interruptions); i++)
		signal(interruptions[i], SIG_IGN);

	if (!try_core(plan))
		return give_up();
	/* This fails only if a mount or nfsd has started since the check. */
	if (!unload_all(&changed)) {
		name_users();
		if (!changed)
			return give_up();
		printf("Not switched, and a part of %s is unloaded. Run this again.\n", old);
		return EXIT_FAULT;
	}
	if (load_planned(plan)) {
		printf("Switched from %s to the installed %s.\n", old, new);
		return EXIT_GOOD;
	}
	/* Our installation leaves stock's file in place, so there is a way back to that. */
	if (unload_all(&changed) && was_stock && !system(INSERT_STOCK))
		printf("Not switched: %s did not load (see dmesg), so rpcrdma is back.\n", new);
	else
		printf("Not switched: %s did not load (see dmesg), and this host now has no NFS "
		       "over RDMA.\n", new);
	return EXIT_FAULT;
}

static enum exit_code switch_to(const struct module_plan *plan, bool dry_run)
{
	const char *new = module_plan_find(plan, "nfsrdma_core") ? "nfsrdma" : "rpcrdma";
	const char *old = loaded_name() ?: "no module";

	if (!module_plan_find(plan, "nfsrdma_core") && !module_plan_find(plan, "rpcrdma"))
		die(EXIT_FAULT, "'modprobe rpcrdma' would load neither nfsrdma nor rpcrdma, so nothing "
		    "was changed; see 'nfsrdma doctor'");
	if (is_in_place(plan)) {
		printf("The installed %s is loaded already.\n", new);
		return EXIT_GOOD;
	}
	printf("Checking the way from %s to the installed %s.\n", old, new);
	if (name_hindrances(plan))
		return give_up();
	if (!dry_run)
		return replace(plan, old, new);
	puts("Nothing is in the way.");
	return EXIT_GOOD;
}

static enum exit_code run(const struct options *options)
{
	struct module_plan plan;
	enum exit_code code;
	int lock;

	if (geteuid())
		die(EXIT_UNKNOWN, "switch needs root, also to see other namespaces' mounts");
	lock = take_lock(SWITCH_LOCK, LOCK_NB);

	module_plan_read(&plan);
	code = switch_to(&plan, options->dry_run);
	module_plan_free(&plan);
	close(lock);
	return code;
}

static struct options given;

static const struct flag flags[] = {
	{ 'n', "dry-run", NULL, "check, and say what would be done, but change nothing",
	  .is_set = &given.dry_run },
	{}
};

static enum exit_code start(char **operands)
{
	(void)operands;
	return run(&given);
}

const struct command switch_command = {
	.name = "switch",
	.operands = "",
	.help = "Put the installed modules in place of the loaded ones, or change nothing",
	.flags = flags,
	.run = start,
};
