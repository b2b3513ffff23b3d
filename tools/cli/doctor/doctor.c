// SPDX-License-Identifier: GPL-2.0
/* nfsrdma doctor: runs the checks in their order. */
#include <stdlib.h>
#include <unistd.h>

#include "command.h"
#include "doctor.h"

#define DEFAULT_TIMEOUT	5

struct options {
	/* The operand names a host, an export or a folder. It is NULL if there is none. */
	const char *host;
	bool json;
	u32 port;
	double timeout;
};

/*
 * Leaves the working folder, which may be on a dead mount. Some checks start a shell, which would
 * look at it and hang.
 */
static void leave_working_folder(void)
{
	if (chdir("/"))
		die(EXIT_UNKNOWN, "cannot go to /: %m");
	unsetenv("PWD");
	unsetenv("OLDPWD");
}

/* Runs the checks that need no server. Returns whether this host has a usable RDMA port. */
static bool check_this_host(const struct doctor_target *target, struct watch *watch, double timeout)
{
	bool is_the_target = target->kind == TARGET_THIS_HOST, serves = nfsd_threads();
	bool has_port;
	u64 taken;

	check_modules();
	check_kernels();
	has_port = check_devices(is_the_target && serves);
	check_listener(is_the_target);
	/* The watch comes before any RPC of doctor's own. */
	taken = nfsd_calls_taken();
	watch_traffic(watch, timeout);
	if (serves) {
		if (check_threads(watch, taken, timeout, is_the_target) && is_the_target)
			check_server_tuning();
		check_exports();
	}
	return has_port;
}

static void report_no_target(const struct doctor_target *target)
{
	if (target->unresolved) {
		finding(FAIL, "route", unknown_host.word, "%s has no address: %s", target->host,
			target->unresolved);
		cure("%s", unknown_host.cure);
	} else {
		finding(FAIL, "mount", "not_mounted", "%s is not on an NFS mount", target->folder);
		cure("mount it, or give HOST:/EXPORT; a symbolic link is not followed, "
		     "as that could wait for a dead server");
	}
}

static enum exit_code run(const struct options *options)
{
	bool has_port, server_works = false;
	struct doctor_target target;
	struct watch watch;
	struct view view;

	view_take(&view, NULL, &(struct filter){});
	doctor_target_parse(&target, options->host, options->port, &view.healths);
	leave_working_folder();
	report_begin(options->json, strlen("listener"));

	has_port = check_this_host(&target, &watch, options->timeout);
	if (target.unresolved || (target.kind == TARGET_MOUNT && !target.mount)) {
		report_no_target(&target);
	} else {
		if (has_port && target_needs_rdma_server(&target))
			server_works = check_server(&target, options->timeout);
		check_mounts(&target, &view.healths, server_works);
		check_rules(&view.snapshot);
		check_mount_paths(&target, &view, options->timeout);
		check_tcp_mounts(&target, &view);
		check_speed(&target, &view.healths, &watch, check_loss(&target, &watch));
		check_mount_tuning(&target, &view.healths);
		check_gpu_direct(&target, &view.healths);
		if (!server_works)
			check_history(&target, &view.snapshot);
	}

	watch_free(&watch);
	view_free(&view);
	return report_end();
}

static struct options given = { .port = NFSRDMA_PORT, .timeout = DEFAULT_TIMEOUT };

static const struct flag flags[] = {
	JSON_FLAG(&given.json),
	PORT_FLAG(&given.port),
	TIMEOUT_FLAG(&given.timeout, DEFAULT_TIMEOUT),
	{}
};

static enum exit_code start(char **operands)
{
	given.host = *operands;
	return run(&given);
}

const struct command doctor_command = {
	.name = "doctor",
	.operands = " [HOST | HOST:/EXPORT | /MOUNT]",
	.most_operands = 1,
	.help = "Check this machine and a server, an export or a mount, and name each cure",
	.flags = flags,
	.run = start,
};
