// SPDX-License-Identifier: GPL-2.0
/*
 * Finds who keeps the transport modules loaded. It reads only the kernel's tables, so a dead server
 * cannot make it hang.
 */
#include <glob.h>
#include <libmount/libmount.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "kernel/modules.h"
#include "switch.h"

#define for_each_match(each, found) \
	for (char **each = (found).gl_pathv; each && *each; each++)

/* A set of the namespaces or file systems that have been visited, by their numbers. */
struct seen {
	u64 *all;
	size_t count;
};

struct search {
	struct seen namespaces, servers;
	const char *process;	/* The process's folder in /proc. */
	struct strbuf where;
	unsigned int count;
};

static bool is_new(struct seen *seen, u64 number)
{
	for (size_t i = 0; i < seen->count; i++)
		if (seen->all[i] == number)
			return false;
	seen->all = need(reallocarray(seen->all, seen->count + 1, sizeof(*seen->all)));
	seen->all[seen->count++] = number;
	return true;
}

static glob_t find(const char *pattern)
{
	glob_t found = {};

	glob(pattern, 0, NULL, &found);
	return found;
}

static bool is_transport(const char *name)
{
	for (int i = 0; i < TRANSPORT_MODULES; i++)
		if (streq(name, transport_module_names[i]))
			return true;
	return false;
}

/*
 * Returns the references to the module @name, without those of the other transport modules, which
 * are unloaded first.
 */
static long references(const char *name)
{
	glob_t holders = find(strf("/sys/module/%s/holders/*", name).text);
	long count = atol(read_first_line("/sys/module/%s/refcnt", name).text);

	for_each_match(holder, holders)
		count -= is_transport(basename(*holder));
	globfree(&holders);
	return count;
}

bool transports_are_in_use(void)
{
	for (int i = 0; i < TRANSPORT_MODULES; i++)
		if (references(transport_module_names[i]) > 0)
			return true;
	return false;
}

static void name_holders(struct search *search, const char *name)
{
	glob_t holders = find(strf("/sys/module/%s/holders/*", name).text);

	for_each_match(holder, holders) {
		if (is_transport(basename(*holder)))
			continue;
		printf("  the module %s uses %s: unload it\n", basename(*holder), name);
		search->count++;
	}
	globfree(&holders);
}

/* nvidia-fs takes its references by symbol, so it is not among the module's holders. */
static void name_gpu_provider(struct search *search)
{
	if (!streq(gpu_provider_state().text, "registered"))
		return;
	puts("  nvidia-fs holds xprtrdma: stop the programs that have /dev/nvidia-fs* open");
	search->count++;
}

static void name_mount(struct search *search, struct libmnt_fs *fs)
{
	size_t length;
	char *proto;

	if (mnt_fs_get_option(fs, "proto", &proto, &length) || !proto || strncmp(proto, "rdma", 4))
		return;
	fputs("  ", stdout);
	put_text(stdout, mnt_fs_get_source(fs) ?: "");
	fputs(" is mounted on ", stdout);
	put_text(stdout, mnt_fs_get_target(fs));
	put_text(stdout, search->where.text);
	puts(": unmount it");
	search->count++;
}

/* Each network namespace has an nfsd of its own, and a file system that controls it. */
static void name_listener(struct search *search, struct libmnt_fs *fs)
{
	char path[PATH_MAX], line[BUFSIZ];
	int port = 0;
	FILE *list;

	snprintf(path, sizeof(path), "%s/root%s/portlist", search->process, mnt_fs_get_target(fs));
	list = fopen(path, "re");
	if (!list)
		return;
	while (fgets(line, sizeof(line), list) && sscanf(line, "rdma %d", &port) != 1)
		continue;
	fclose(list);
	if (!port || !is_new(&search->servers, mnt_fs_get_devno(fs)))
		return;
	printf("  nfsd listens for RDMA on port %d", port);
	put_text(stdout, search->where.text);
	puts(": stop it, as with 'systemctl stop nfs-server'");
	search->count++;
}

static void search_namespace(struct search *search, const char *process)
{
	struct libmnt_table *table;
	struct libmnt_iter *iterator;
	struct libmnt_fs *fs;
	struct stat namespace;

	if (stat(strf("%s/ns/mnt", process).text, &namespace) ||
	    !is_new(&search->namespaces, namespace.st_ino))
		return;
	search->process = process;
	if (search->namespaces.count > 1)
		search->where = strf(" in the namespace of process %s (%s)", basename(process),
				     read_first_line("%s/comm", process).text);

	table = mnt_new_table_from_file(strf("%s/mountinfo", process).text);
	iterator = need(mnt_new_iter(MNT_ITER_FORWARD));
	while (table && !mnt_table_next_fs(table, iterator, &fs)) {
		if (mnt_fs_match_fstype(fs, "nfs,nfs4"))
			name_mount(search, fs);
		else if (mnt_fs_match_fstype(fs, "nfsd"))
			name_listener(search, fs);
	}
	mnt_free_iter(iterator);
	mnt_unref_table(table);
}

/*
 * Prints a line for each mount, listener or module that uses a transport module. Returns how many
 * it found.
 */
unsigned int name_users(void)
{
	glob_t processes = find("/proc/[0-9]*");
	struct search search = {};

	search_namespace(&search, "/proc/self");
	for_each_match(process, processes)
		search_namespace(&search, *process);
	for (int i = 0; i < TRANSPORT_MODULES; i++)
		name_holders(&search, transport_module_names[i]);
	name_gpu_provider(&search);
	globfree(&processes);
	free(search.namespaces.all);
	free(search.servers.all);
	return search.count;
}

/*
 * Prints the transports that sunrpc lists, which covers all namespaces. This is for references that
 * name_users() cannot explain.
 */
void name_unseen_users(void)
{
	glob_t transports = find("/sys/kernel/sunrpc/xprt-switches/*/xprt-*-rdma/dstaddr");

	for_each_match(address, transports)
		printf("  an RDMA transport to %s has no mount in sight: look for one that was "
		       "unmounted lazily, is still being made, or is in a namespace with no process\n",
		       read_first_line("%s", *address).text);
	for (int i = 0; !transports.gl_pathc && i < TRANSPORT_MODULES; i++)
		if (references(transport_module_names[i]) > 0)
			printf("  %s is in use, by no mount or nfsd in sight: see 'nfsrdma status'\n",
			       transport_module_names[i]);
	globfree(&transports);
}
