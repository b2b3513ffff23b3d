// SPDX-License-Identifier: GPL-2.0
/* Whose modules are loaded, or would be. */
#include <limits.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

#include "doctor.h"

#define CHECK		"modules"
#define NOT_FOUND	127	/* the shell's status */

enum answer { OURS, OURS_ON_OTHER_STACK, STOCK, NOTHING, NO_MODPROBE };

static bool is_loaded(const char *module)
{
	return !access(strf("/sys/module/%s", module).text, F_OK);
}

/* Only modprobe knows what its aliases and blacklists add up to. */
static enum answer ask_modprobe(void)
{
	FILE *plan = popen("PATH=/usr/sbin:/sbin modprobe --show-depends rpcrdma 2>&1", "re");
	enum answer answer = NOTHING;
	bool other_stack = false;
	char line[PATH_MAX];

	if (!plan)
		return NO_MODPROBE;
	while (fgets(line, sizeof(line), plan)) {
		if (strstr(line, "/rpcrdma.ko"))
			answer = STOCK;
		else if (strstr(line, "/nfsrdma_core.ko") && answer != STOCK)
			answer = OURS;
		else if (strstr(line, "/ib_core.ko") && !strstr(line, "/kernel/drivers/"))
			other_stack = true;
	}
	if (answer == OURS && other_stack)
		answer = OURS_ON_OTHER_STACK;
	return WEXITSTATUS(pclose(plan)) == NOT_FOUND ? NO_MODPROBE : answer;
}

static void advise_installing(const char *then)
{
	struct utsname system;

	uname(&system);
	cure("install linux-headers-%s and nfsrdma-dkms, or run 'make install'%s", system.release,
	     then);
}

static void report_stock_loaded(void)
{
	enum answer next = ask_modprobe();

	finding(FAIL, CHECK, "stock_loaded",
		"the kernel's own rpcrdma module is loaded instead of nfsrdma");
	if (next == OURS || next == OURS_ON_OTHER_STACK)
		cure("unmount RDMA mounts, stop nfsd, and run 'nfsrdma switch'");
	else
		advise_installing("; then reboot");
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
	switch (ask_modprobe()) {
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
	bool client = is_loaded("xprtrdma"), server = is_loaded("svcrdma");

	if (is_loaded("rpcrdma"))
		report_stock_loaded();
	else if (is_loaded("nfsrdma_core") && (client || server))
		finding(GOOD, CHECK, "ok", "nfsrdma is loaded: %s%s%s", client ? "client" : "",
			client && server ? " and " : "", server ? "server" : "");
	else
		report_nothing_loaded();
}

/* Whether a mount is sure to get stock or nothing. check_modules() then says which. */
bool mount_would_miss_us(void)
{
	enum answer answer;

	if (is_loaded("rpcrdma"))
		return true;
	if (is_loaded("xprtrdma"))
		return false;
	answer = ask_modprobe();
	return answer == STOCK || answer == NOTHING;
}
