// SPDX-License-Identifier: GPL-2.0
#include "modules.h"
#include "versions.h"

/*
 * Returns the text to show for a module's @release. That is "none" if the module is @absent, and
 * "unknown" if it states no release.
 */
static struct strbuf release_word(bool absent, struct strbuf release)
{
	return absent ? strf("none") : *release.text ? release : strf("unknown");
}

/*
 * Returns whether the loaded module @name differs from the installed one. It compares srcversion, a
 * checksum of the source, which tells two builds of one release apart.
 */
static bool loaded_differs(const char *name)
{
	struct kmod_module *module = module_is_loaded(name) ? module_installed(name) : NULL;
	bool differs = module && !streq(read_first_line("/sys/module/%s/srcversion", name).text,
					module_info(module, "srcversion").text);

	kmod_module_unref(module);
	return differs;
}

struct versions versions_read(void)
{
	struct kmod_module *core = module_installed("nfsrdma_core");
	bool loaded = module_is_loaded("nfsrdma_core");
	struct versions versions = {
		.loaded = release_word(!loaded,
				       read_first_line("/sys/module/nfsrdma_core/version")),
		.installed = release_word(!core, core ? module_info(core, "version") : strf("-")),
		.differ = loaded && core &&
			  (loaded_differs("nfsrdma_core") || loaded_differs("xprtrdma") ||
			   loaded_differs("svcrdma")),
	};

	kmod_module_unref(core);
	return versions;
}
