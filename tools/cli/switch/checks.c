// SPDX-License-Identifier: GPL-2.0
/*
 * Checks whether the kernel would take the installed modules. An upgrade has overwritten the files
 * of the loaded ones, so once those are unloaded there is no way back.
 */
#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <unistd.h>

#include "switch.h"

/* A build ID follows its note's header and the name "GNU". */
#define BUILD_ID_OFFSET	(sizeof(Elf64_Nhdr) + sizeof(ELF_NOTE_GNU))

const char *const transport_module_names[TRANSPORT_MODULES] = {
	[XPRTRDMA] = "xprtrdma",
	[SVCRDMA] = "svcrdma",
	[RPCRDMA] = "rpcrdma",
	[NFSRDMA_CORE] = "nfsrdma_core",
};

enum likeness { SAME, OTHER, NO_TELLING };

/* Compares the build ID of @file with @id. libdw reads it, even from a compressed module. */
static enum likeness compare_with_file(const char *file, const void *id, size_t length)
{
	int fd = open(file, O_RDONLY | O_CLOEXEC);
	enum likeness likeness = NO_TELLING;
	const void *installed;
	ssize_t size;
	Elf *elf;

	if (fd < 0)
		return NO_TELLING;
	elf_version(EV_CURRENT);
	elf = dwelf_elf_begin(fd);
	size = elf ? dwelf_elf_gnu_build_id(elf, &installed) : -1;
	if (size >= 0)
		likeness = (size_t)size == length && !memcmp(installed, id, length) ? SAME : OTHER;
	elf_end(elf);
	close(fd);
	return likeness;
}

/*
 * Compares @module with the loaded one of its name. It goes by the linker's build ID, as two builds
 * of one version may differ in their source or their RDMA stack.
 */
static enum likeness compare_builds(struct kmod_module *module)
{
	const char *name = kmod_module_get_name(module);
	FILE *notes = fopen(strf("/sys/module/%s/notes/.note.gnu.build-id", name).text, "re");
	char note[128];
	size_t length;

	if (!notes)
		return NO_TELLING;
	length = fread(note, 1, sizeof(note), notes);
	fclose(notes);
	if (length <= BUILD_ID_OFFSET)
		return NO_TELLING;
	return compare_with_file(kmod_module_get_path(module), note + BUILD_ID_OFFSET,
				 length - BUILD_ID_OFFSET);
}

/*
 * Returns whether the loaded module is the very build that is installed. @module is the installed
 * one, or NULL.
 */
bool module_is_loaded_build(struct kmod_module *module)
{
	return module && compare_builds(module) == SAME;
}

/*
 * Prints why the kernel would refuse @module, and returns whether it would. It tries to insert the
 * module while its name is taken, which changes nothing, as the kernel checks the signature and the
 * release before the name.
 */
static bool name_refusal(struct kmod_module *module)
{
	const char *name = kmod_module_get_name(module);
	int error = module_is_loaded(name) ? kmod_module_insert_module(module, 0, NULL) : 0;

	if (!error || error == -EEXIST)
		return false;
	printf("  the kernel refuses the installed %s: %s\n", name, strerror(-error));
	return true;
}

/* Returns the first of @imports that @exporter exports in another version, or NULL. */
static const char *find_wrong_symbol(struct kmod_list *imports, struct kmod_module *exporter)
{
	struct kmod_list *exports = NULL, *export, *import;
	const char *wrong = NULL;

	kmod_module_get_symbols(exporter, &exports);
	kmod_list_foreach(import, imports) {
		const char *symbol = kmod_module_version_get_symbol(import);
		u32 wanted = kmod_module_version_get_crc(import);

		kmod_list_foreach(export, exports) {
			u32 offered = kmod_module_symbol_get_crc(export);

			/* An old libkmod gives zero where it cannot read a version. */
			if (offered && offered != wanted &&
			    streq(kmod_module_symbol_get_symbol(export), symbol))
				wrong = wrong ?: symbol;
		}
	}
	kmod_module_symbols_free_list(exports);
	return wrong;
}

static bool name_wrong_symbol(struct kmod_module *module, const struct module_plan *plan)
{
	struct kmod_list *imports = NULL;
	const char *symbol = NULL;
	bool wrong;

	kmod_module_get_versions(module, &imports);
	for (size_t i = 0; i < plan->count && !symbol; i++)
		symbol = find_wrong_symbol(imports, plan->modules[i]);
	wrong = symbol;
	if (wrong)
		printf("  the installed %s was built for another version of %s: build it again\n",
		       kmod_module_get_name(module), symbol);
	kmod_module_versions_free_list(imports);
	return wrong;
}

/*
 * Complains if the loaded RDMA stack is not the installed one. The kernel's own stack is exempt, as
 * all its builds for one release have the same symbols.
 */
static bool name_stale_stack(const struct module_plan *plan)
{
	struct kmod_module *core = module_plan_find(plan, "ib_core");
	const char *file;

	if (!core || !module_is_loaded("ib_core"))
		return false;
	file = kmod_module_get_path(core);
	if (strstr(file, "/kernel/drivers/") &&
	    !strchr(read_first_line("/sys/module/ib_core/taint").text, 'O'))
		return false;
	if (compare_builds(core) != OTHER)
		return false;
	printf("  the loaded RDMA stack is not the installed one, %s: reboot\n", file);
	return true;
}

/* Prints a line for each reason why the plan would not load, and counts them. */
unsigned int name_load_faults(const struct module_plan *plan)
{
	unsigned int count = name_stale_stack(plan);

	for (int i = 0; i < TRANSPORT_MODULES; i++) {
		struct kmod_module *module = module_plan_find(plan, transport_module_names[i]);

		count += module && (name_wrong_symbol(module, plan) || name_refusal(module));
	}
	return count;
}
