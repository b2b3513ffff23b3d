// SPDX-License-Identifier: GPL-2.0
/* Whose modules are loaded, or would be. */
#include <limits.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "doctor.h"
#include "kernel/modules.h"

#define CHECK		"modules"

enum answer { OURS, OURS_ON_OTHER_STACK, STOCK, NOTHING, NO_MODPROBE };

/* Returns whether a mount would load our modules or stock, going by modprobe's rules. */
static enum answer foresee_load(void)
{
	enum answer answer = NOTHING;
	struct kmod_module *stack;
	struct module_plan plan;

	if (access("/sbin/modprobe", X_OK))
		return NO_MODPROBE;
	module_plan_read(&plan);
	stack = module_plan_find(&plan, "ib_core");
	if (module_plan_find(&plan, "nfsrdma_core"))
		answer = OURS;
	else if (module_plan_find(&plan, "rpcrdma"))
		answer = STOCK;
	if (answer == OURS && stack && !strstr(kmod_module_get_path(stack), "/kernel/drivers/"))
		answer = OURS_ON_OTHER_STACK;
	module_plan_free(&plan);
	return answer;
}

static void advise_installing(const char *then)
{
	struct utsname system;

	uname(&system);
	cure("install linux-headers-%s and nfsrdma-dkms, or run 'make install'%s", system.release,
	     then);
}

/* Reports each image of this kernel that would load stock again at the next boot. */
static void report_stale_initramfs(void)
{
	FILE *images = popen(INITRAMFS_TOOL " has-only-stock $(uname -r) 2>/dev/null", "re");
	char image[PATH_MAX];

	if (!images)
		return;
	while (fgets(image, sizeof(image), images)) {
		*strchrnul(image, '\n') = 0;
		finding(FAIL, CHECK, "stale_initramfs",
			"%s has stock and not nfsrdma, so the next boot would undo a switch", image);
		cure("run '" INITRAMFS_TOOL " refresh $(uname -r)'");
	}
	pclose(images);
}

static void report_stock_loaded(void)
{
	enum answer next = foresee_load();

	finding(FAIL, CHECK, "stock_loaded",
		"the kernel's own rpcrdma module is loaded instead of nfsrdma");
	if (next == OURS || next == OURS_ON_OTHER_STACK) {
		cure("unmount RDMA mounts, stop nfsd, and run 'nfsrdma switch'");
		report_stale_initramfs();
	} else {
		advise_installing("; then reboot");
	}
}

static bool needs_signatures(void)
{
	return streq(read_first_line("/sys/module/module/parameters/sig_enforce").text, "Y") ||
	       !strncmp(read_first_line("/sys/kernel/security/lockdown").text, "none ", 5);
}

static void report_ours_not_loaded(void)
{
	if (!needs_signatures()) {
		finding(GOOD, CHECK, "ok", "nfsrdma is installed, and loads when it is needed");
		return;
	}
	finding(UNKNOWN, CHECK, "signature",
		"nfsrdma is installed but not loaded, and this kernel loads only signed modules");
	cure("run 'modprobe rpcrdma'; if it rejects the key, "
	     "run 'mokutil --import /var/lib/dkms/mok.pub' and reboot");
}

static void report_nothing_loaded(void)
{
	switch (foresee_load()) {
	case OURS:
		report_ours_not_loaded();
		break;
	case OURS_ON_OTHER_STACK:
		finding(UNKNOWN, CHECK, "other_rdma_stack",
			"nfsrdma is installed but not loaded, and ib_core is not the kernel's own");
		cure("run 'modprobe rpcrdma'; if symbol versions disagree, "
		     "build nfsrdma again with RDMA_DIR set to that stack's headers");
		break;
	case STOCK:
		finding(FAIL, CHECK, "stock_would_load",
			"a mount would load the kernel's own rpcrdma module instead of nfsrdma");
		advise_installing("");
		break;
	case NOTHING:
		finding(FAIL, CHECK, "not_installed", "nfsrdma is not installed for this kernel");
		advise_installing("");
		break;
	case NO_MODPROBE:
		finding(UNKNOWN, CHECK, "no_modprobe",
			"nfsrdma is not loaded, and modprobe is missing");
		cure("install kmod or, from a container, load the modules on the host");
		break;
	}
}

void check_modules(void)
{
	bool client = module_is_loaded("xprtrdma"), server = module_is_loaded("svcrdma");

	if (stock_is_loaded())
		report_stock_loaded();
	else if (module_is_loaded("nfsrdma_core") && (client || server))
		finding(GOOD, CHECK, "ok", "nfsrdma is loaded: %s%s%s", client ? "client" : "",
			client && server ? " and " : "", server ? "server" : "");
	else
		report_nothing_loaded();
}

/*
 * Returns whether a mount is sure to get stock or no module at all. check_modules() then says
 * which.
 */
bool mount_would_miss_us(void)
{
	enum answer answer;

	if (stock_is_loaded())
		return true;
	if (module_is_loaded("xprtrdma"))
		return false;
	answer = foresee_load();
	return answer == STOCK || answer == NOTHING;
}
