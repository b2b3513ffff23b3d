// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <unistd.h>

#include "versions.h"

#define MODULES	"nfsrdma_core xprtrdma svcrdma"

/* srcversion is a checksum of a module's source, so it tells two builds of one release apart. */
static bool differs(const char *module, const char *srcversion)
{
	return !access(strf("/sys/module/%s", module).text, F_OK) &&
	       !streq(read_first_line("/sys/module/%s/srcversion", module).text, srcversion);
}

static void read_installed(struct versions *versions)
{
	FILE *facts = popen("PATH=/usr/sbin:/sbin modinfo " MODULES " 2>/dev/null", "re");
	struct strbuf value, release = {}, srcversion = {};
	char *line = NULL;
	size_t room = 0;

	/* Of each module, modinfo prints the name after the other two. */
	while (facts && getline(&line, &room, facts) > 0) {
		if (sscanf(line, "version: %79s", value.text) == 1) {
			release = value;
		} else if (sscanf(line, "srcversion: %79s", value.text) == 1) {
			srcversion = value;
		} else if (sscanf(line, "name: %79s", value.text) == 1) {
			if (streq(value.text, "nfsrdma_core"))
				versions->installed = *release.text ? release : strf("unknown");
			versions->differ |= differs(value.text, srcversion.text);
			release = srcversion = (struct strbuf){};
		}
	}
	free(line);
	if (facts)
		pclose(facts);
}

struct versions versions_read(void)
{
	struct versions versions = {
		.loaded = read_first_line("/sys/module/nfsrdma_core/version"),
		.installed = strf("none"),
	};

	if (!*versions.loaded.text)
		versions.loaded = strf(access("/sys/module/nfsrdma_core", F_OK) ? "none" :
										  "unknown");
	read_installed(&versions);
	versions.differ &= !streq(versions.loaded.text, "none") &&
			   !streq(versions.installed.text, "none");
	return versions;
}
