// SPDX-License-Identifier: GPL-2.0
/* nfsrdma doctor: the order of the checks. */
#include <stdlib.h>
#include <unistd.h>

#include "doctor.h"

/* Some checks start a shell, which would look at that folder, and it may be on a dead mount. */
static void leave_working_folder(void)
{
	if (chdir("/"))
		die(EXIT_UNKNOWN, "cannot go to /: %m");
	unsetenv("PWD");
	unsetenv("OLDPWD");
}

/* Returns whether any RDMA port can be used. */
static bool check_this_host(const struct doctor_target *target, const struct snapshot *snapshot,
			    double timeout)
{
	bool is_the_target = target->kind == TARGET_THIS_HOST, serves = nfsd_threads();
	bool has_port;

	check_modules();
	check_kernels();
	has_port = check_devices(is_the_target && serves);
	check_listener(is_the_target);
	if (serves) {
		check_threads(snapshot, timeout, is_the_target);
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

enum exit_code run_doctor(const struct options *options)
{
	bool has_port, server_works = false;
	struct doctor_target target;
	struct view view;

	view_take(&view, options, &(struct filter){});
	doctor_target_parse(&target, options, &view.healths);
	leave_working_folder();
	report_begin(options->json, strlen("listener"));

	has_port = check_this_host(&target, &view.snapshot, options->timeout);
	if (target.unresolved || (target.kind == TARGET_MOUNT && !target.mount)) {
		report_no_target(&target);
	} else {
		if (target.kind != TARGET_THIS_HOST && has_port)
			server_works = check_server(&target, options->timeout);
		check_mounts(&target, &view.healths, server_works);
		check_rules(&view.snapshot);
		check_mount_paths(&target, &view, options->timeout);
		check_tcp_mounts(&target, &view.mounts);
		if (!server_works)
			check_history(&target, &view.snapshot);
	}

	view_free(&view);
	return report_end();
}
