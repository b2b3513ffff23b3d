// SPDX-License-Identifier: GPL-2.0
/* Which other installed kernels lack our modules, and so would run without them after a reboot. */
#include <glob.h>
#include <libgen.h>
#include <stdlib.h>
#include <sys/utsname.h>

#include "doctor.h"

#define CHECK		"kernels"
/*
 * This folder shows that a kernel is installed. A removed kernel can leave depmod's files behind,
 * but not the folder.
 */
#define INSTALLED	"/lib/modules/*/kernel"

static bool has_our_modules(const char *release)
{
	FILE *index = fopen(strf("/lib/modules/%s/modules.dep", release).text, "re");
	bool found = false;
	char *line = NULL;
	size_t size;

	if (!index)
		return false;
	while (!found && getline(&line, &size, index) > 0)
		found = strstr(line, "/nfsrdma_core.ko");
	free(line);
	fclose(index);
	return found;
}

void check_kernels(void)
{
	struct utsname system;
	glob_t folders;

	uname(&system);
	if (glob(INSTALLED, GLOB_ONLYDIR, NULL, &folders))
		return;
	for (size_t i = 0; i < folders.gl_pathc; i++) {
		const char *release = basename(dirname(folders.gl_pathv[i]));

		if (streq(release, system.release) || has_our_modules(release))
			continue;
		finding(NOTE, CHECK, "kernel_lacks_modules",
			"the installed kernel %s lacks nfsrdma: "
			"it would use its own rpcrdma or, with a 'secure' export, none",
			release);
		cure("before booting it, install its headers and run 'dkms autoinstall -k %s', or "
		     "'make install KDIR=/lib/modules/%s/build'", release, release);
	}
	globfree(&folders);
}
