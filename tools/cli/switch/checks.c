// SPDX-License-Identifier: GPL-2.0
/*
 * What is loaded, what is installed, and whether the kernel would take the latter. An upgrade
 * has overwritten the files of the loaded modules, so once those are unloaded there is no way back.
 */
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include "command.h"
#include "switch.h"

#define LOAD_LINE	"insmod "

const char *const transport_module_names[TRANSPORT_MODULES] = {
	[XPRTRDMA] = "xprtrdma",
	[SVCRDMA] = "svcrdma",
	[RPCRDMA] = "rpcrdma",
	[NFSRDMA_CORE] = "nfsrdma_core",
};

bool module_is_loaded(const char *name)
{
	return !access(strf("/sys/module/%s/initstate", name).text, F_OK);
}

static struct program_output read_module(const char *file)
{
	const char *suffix = strrchr(file, '.') ?: "";

	if (streq(suffix, ".xz"))
		return RUN_PROGRAM("xz", "-dc", file);
	if (streq(suffix, ".zst"))
		return RUN_PROGRAM("zstd", "-dc", file);
	if (streq(suffix, ".gz"))
		return RUN_PROGRAM("gzip", "-dc", file);
	return RUN_PROGRAM("cat", file);
}

enum likeness { SAME, OTHER, NO_TELLING };

/* By the linker's build ID, as two builds of one version may differ in source or RDMA stack. */
static enum likeness compare_builds(const char *name, const char *file)
{
	FILE *notes = fopen(strf("/sys/module/%s/notes/.note.gnu.build-id", name).text, "re");
	enum likeness likeness = NO_TELLING;
	struct program_output module;
	char note[128];
	size_t length;

	if (!notes)
		return NO_TELLING;
	length = fread(note, 1, sizeof(note), notes);
	fclose(notes);
	module = read_module(file);
	if (module.succeeded && length)
		likeness = memmem(module.text, module.length, note, length) ? SAME : OTHER;
	free(module.text);
	return likeness;
}

bool module_came_from(const char *name, const char *file)
{
	return file && compare_builds(name, file) == SAME;
}

const char *module_plan_file(const struct module_plan *plan, const char *name)
{
	for (size_t i = 0; i < plan->count; i++)
		if (strstr(plan->files[i], strf("/%s.ko", name).text))
			return plan->files[i];
	return NULL;
}

static void add_file(struct module_plan *plan, const char *file)
{
	for (size_t i = 0; i < plan->count; i++)
		if (streq(plan->files[i], file))
			return;
	plan->files = need(reallocarray(plan->files, plan->count + 1, sizeof(*plan->files)));
	plan->files[plan->count++] = need(strdup(file));
}

/* Only modprobe knows what its aliases and blacklists add up to. */
void module_plan_read(struct module_plan *plan)
{
	struct program_output answer = RUN_PROGRAM("modprobe", "--ignore-install", "--show-depends",
						   "rpcrdma");
	char *rest = answer.text, *line;

	if (!answer.succeeded)
		die(EXIT_FAULT, "there is nothing to switch to, so nothing was changed: %s",
		    strsep(&rest, "\n"));
	*plan = (struct module_plan){};
	while ((line = strsep(&rest, "\n"))) {
		if (strncmp(line, LOAD_LINE, strlen(LOAD_LINE)))
			continue;
		line += strlen(LOAD_LINE);
		add_file(plan, strsep(&line, " "));
	}
	free(answer.text);
}

void module_plan_free(struct module_plan *plan)
{
	for (size_t i = 0; i < plan->count; i++)
		free(plan->files[i]);
	free(plan->files);
}

/* The kernel checks a module's signature and release before it finds that the name is taken. */
static bool name_refusal(const char *name, const char *file)
{
	struct program_output trial;
	bool refused;

	if (!module_is_loaded(name))
		return false;
	trial = RUN_PROGRAM("insmod", file);
	refused = !trial.succeeded && !strstr(trial.text, "File exists");
	if (refused)
		printf("  the kernel refuses the installed %s: %.*s\n", name,
		       (int)strcspn(trial.text, "\n"), trial.text);
	free(trial.text);
	return refused;
}

/* Lines of "VERSION\tSYMBOL", for all that the plan's modules export. */
static void list_exports(const struct module_plan *plan, FILE *list)
{
	fputc('\n', list);
	for (size_t i = 0; i < plan->count; i++) {
		struct program_output exports = RUN_PROGRAM("modprobe", "--show-exports",
							    plan->files[i]);

		if (exports.succeeded)
			fputs(exports.text, list);
		free(exports.text);
	}
}

static bool versions_disagree(const char *exports, const char *symbol, unsigned int wanted)
{
	const char *line = strstr(exports, strf("\t%s\n", symbol).text);
	unsigned int offered;

	if (!line)
		return false;
	while (line[-1] != '\n')
		line--;
	/* An old kmod prints zero where it cannot read a version. */
	return sscanf(line, "%x", &offered) == 1 && offered && offered != wanted;
}

static bool name_wrong_symbol(const char *name, const char *file, const char *exports)
{
	struct program_output imports = RUN_PROGRAM("modprobe", "--dump-modversions", file);
	char *rest = imports.succeeded ? imports.text : NULL, *line, symbol[64];
	unsigned int version;
	bool wrong = false;

	while (!wrong && (line = strsep(&rest, "\n")))
		wrong = sscanf(line, "%x %63s", &version, symbol) == 2 &&
			versions_disagree(exports, symbol, version);
	if (wrong)
		printf("  the installed %s was built for another version of %s: build it again\n",
		       name, symbol);
	free(imports.text);
	return wrong;
}

/* Two builds of the kernel's own stack for one release have the same symbols. */
static bool name_stale_stack(const struct module_plan *plan)
{
	const char *file = module_plan_file(plan, "ib_core");

	if (!file || !module_is_loaded("ib_core"))
		return false;
	if (strstr(file, "/kernel/drivers/") &&
	    !strchr(read_first_line("/sys/module/ib_core/taint").text, 'O'))
		return false;
	if (compare_builds("ib_core", file) != OTHER)
		return false;
	printf("  the loaded RDMA stack is not the installed one, %s: reboot\n", file);
	return true;
}

/* Prints a line for each reason why the plan would not load, and counts them. */
unsigned int name_load_faults(const struct module_plan *plan)
{
	unsigned int count = name_stale_stack(plan);
	char *exports;
	size_t length;
	FILE *list = need(open_memstream(&exports, &length));

	list_exports(plan, list);
	fclose(list);
	for (int i = 0; i < TRANSPORT_MODULES; i++) {
		const char *name = transport_module_names[i], *file = module_plan_file(plan, name);

		count += file &&
			 (name_wrong_symbol(name, file, exports) || name_refusal(name, file));
	}
	free(exports);
	return count;
}
