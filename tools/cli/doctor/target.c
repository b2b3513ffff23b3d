// SPDX-License-Identifier: GPL-2.0
#include <libmount/libmount.h>
#include <stdlib.h>
#include <unistd.h>

#include "target.h"

#define MOUNT_TABLE	"/proc/self/mountinfo"
#define MAX_EXPORT	1024	/* This is the longest path in the MOUNT protocol. */

/*
 * Appends @path to the absolute path in @result, by its text alone. Looking at any folder could
 * wait for a dead server.
 */
static void append_path(char result[PATH_MAX], const char *path)
{
	size_t used = streq(result, "/") ? 0 : strlen(result);

	for (size_t length; *path; path += length + !!path[length]) {
		length = strcspn(path, "/");
		if (length == 2 && !strncmp(path, "..", 2)) {
			while (used && result[--used] != '/')
				continue;
		} else if (length > 1 || (length && *path != '.')) {
			if (used + 1 + length >= PATH_MAX)
				die(EXIT_USAGE, "the path is too long");
			used += sprintf(result + used, "/%.*s", (int)length, path);
		}
	}
	strcpy(result + used, used ? "" : "/");
}

static bool is_within(const char *path, const char *folder)
{
	size_t length = strlen(folder);

	return streq(folder, "/") ||
	       (!strncmp(path, folder, length) && (!path[length] || path[length] == '/'));
}

/*
 * Returns the NFS mount that holds @path. There is none if another kind of file system is mounted
 * on top of it there.
 */
static const struct mount_health *find_mount(const char *path, const struct healths *healths)
{
	struct libmnt_table *table = mnt_new_table_from_file(MOUNT_TABLE);
	struct libmnt_iter *iterator = need(mnt_new_iter(MNT_ITER_FORWARD));
	const struct mount_health *found = NULL;
	struct libmnt_fs *fs, *top = NULL;

	if (!table)
		die(EXIT_UNKNOWN, "cannot read " MOUNT_TABLE ": %m");
	while (!mnt_table_next_fs(table, iterator, &fs))
		if (is_within(path, mnt_fs_get_target(fs)) &&
		    (!top || is_within(mnt_fs_get_target(fs), mnt_fs_get_target(top))))
			top = fs;
	if (top && mnt_fs_match_fstype(top, "nfs,nfs4"))
		for_each_health(health, healths)
			if (health->mount && streq(health->mount->folder, mnt_fs_get_target(top)))
				found = health;
	mnt_free_iter(iterator);
	mnt_unref_table(table);
	return found;
}

static void split_export(struct doctor_target *target, const char *source)
{
	const char *path = strstr(source, ":/");

	snprintf(target->host, sizeof(target->host), "%.*s",
		 (int)(path ? path - source : (ptrdiff_t)strlen(source)), source);
	if (path)
		append_path(target->export, path + 1);
}

static void parse_export(struct doctor_target *target, const char *source, u16 port)
{
	const char *path = strstr(source, ":/");

	if (path == source || !strncmp(path, "://", 3) || memchr(source, '/', path - source))
		die(EXIT_USAGE, "give the export as HOST:/EXPORT, not '%s'", source);
	if (path - source >= NI_MAXHOST || strlen(path) > MAX_EXPORT)
		die(EXIT_USAGE, "HOST:/EXPORT is too long");
	split_export(target, source);
	target->unresolved = address_resolve(&target->server, target->host, port);
}

static u16 port_of(const struct mount_health *health, u16 otherwise)
{
	const char *colon = NULL;

	if (health->xprt_count)
		colon = strrchr(record_text(health->xprts[0], SERVER), ':');
	if (colon)
		return atoi(colon + 1);
	return is_over_rdma(health->mount) && health->mount->port ? health->mount->port : otherwise;
}

static void parse_mount(struct doctor_target *target, const char *folder, u16 port,
			const struct healths *healths)
{
	const struct mount_health *health;

	if (*folder != '/' && !getcwd(target->folder, sizeof(target->folder)))
		die(EXIT_UNKNOWN, "cannot tell the working folder: %m");
	append_path(target->folder, folder);
	health = find_mount(target->folder, healths);
	if (!health)
		return;

	target->mount = health->mount;
	target->health = health;
	split_export(target, health->mount->source);
	port = port_of(health, port);
	/*
	 * A mount that shares an earlier mount's TCP connection shows that connection's address,
	 * which may not be the one that it was given.
	 */
	if (is_over_rdma(health->mount) || address_resolve(&target->server, target->host, port))
		target->unresolved = address_resolve(&target->server, health->mount->server.text,
						     port);
}

/*
 * Fills @target from @operand, and ends the command if that is wrong. @target then points into
 * @healths.
 */
void doctor_target_parse(struct doctor_target *target, const char *operand, u16 port,
			 const struct healths *healths)
{
	*target = (struct doctor_target){ TARGET_THIS_HOST };
	if (!operand)
		return;
	if (*operand == '/' || *operand == '.') {
		target->kind = TARGET_MOUNT;
		parse_mount(target, operand, port, healths);
	} else if (strstr(operand, ":/")) {
		target->kind = TARGET_EXPORT;
		parse_export(target, operand, port);
	} else if (strchr(operand, '/')) {
		die(EXIT_USAGE, "give a HOST, a HOST:/EXPORT, or a folder that starts with '/' or "
		    "'./', not '%s'", operand);
	} else {
		target->kind = TARGET_SERVER;
		target->unresolved = address_resolve(&target->server, operand, port);
		snprintf(target->host, sizeof(target->host), "%s", operand);
	}
}

/*
 * Returns whether the target's server should answer over RDMA. A pNFS metadata server need not, if
 * it is mounted over TCP and its data servers use RDMA.
 */
bool target_needs_rdma_server(const struct doctor_target *target)
{
	return target->kind != TARGET_THIS_HOST &&
	       !(target->health && has_only_data_on_rdma(target->health));
}

/*
 * Returns whether doctor was asked about @server, which is an address with or without a port. A
 * question about a pNFS mount is also one about its data servers.
 */
bool target_covers(const struct doctor_target *target, const char *server)
{
	if (target->health)
		for_each_data_server(data_server, target->health)
			if (streq(format_ip(server).text, format_ip(data_server->server.text).text))
				return true;
	return target->kind == TARGET_THIS_HOST ||
	       streq(format_ip(server).text, format_ip(format_host(&target->server).text).text);
}

bool target_covers_mount(const struct doctor_target *target, const struct nfs_mount *mount)
{
	size_t length = strlen(target->host);

	if (target->kind == TARGET_MOUNT)
		return mount == target->mount;
	return target_covers(target, mount->server.text) ||
	       (!strncmp(mount->source, target->host, length) &&
		!strncmp(mount->source + length, ":/", 2));
}
