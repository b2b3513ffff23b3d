// SPDX-License-Identifier: GPL-2.0
#include <dirent.h>
#include <limits.h>
#include <stdlib.h>

#include <nfsrdma/wire.h>

#include "mounts.h"

/* mountinfo writes blanks and backslashes as a backslash and three octal digits. */
static char *unescape(const char *text)
{
	char *result = need(strdup(text)), *to = result;

	while (*text) {
		if (*text == '\\' && strspn(text + 1, "01234567") >= 3) {
			*to++ = (text[1] - '0') << 6 | (text[2] - '0') << 3 | (text[3] - '0');
			text += 4;
		} else {
			*to++ = *text++;
		}
	}
	*to = 0;
	return result;
}

static void add_mount(struct mounts *mounts, const char *folder, struct label route)
{
	mounts->all = need(reallocarray(mounts->all, mounts->count + 1, sizeof(*mounts->all)));
	mounts->all[mounts->count++] = (struct mount){ unescape(folder), route };
}

/* Newer kernels link each superblock to its transports; 6.1 does not. */
static bool add_by_transport(struct mounts *mounts, const char *folder, const char *sysfs,
			     const char *device)
{
	char path[PATH_MAX];
	struct dirent *entry;
	unsigned int id;
	DIR *transports;

	snprintf(path, sizeof(path), "%s/fs/nfs/%s/nfs_client/switch", sysfs, device);
	transports = opendir(path);
	if (!transports)
		return false;
	while ((entry = readdir(transports)))
		if (sscanf(entry->d_name, "xprt-%u-", &id) == 1)
			add_mount(mounts, folder, label("%u", id));
	closedir(transports);
	return true;
}

static struct label option_value(const char *options, const char *name)
{
	const char *at = strstr(options, label(",%s=", name).text);

	at = at ? at + strlen(name) + 2 : "";
	return label("%.*s", (int)strcspn(at, ",\n"), at);
}

static void add_by_address(struct mounts *mounts, const char *folder, const char *options)
{
	struct label address = option_value(options, "addr");
	int port = atoi(option_value(options, "port").text) ?: NFSRDMA_PORT;

	add_mount(mounts, folder,
		  label(strchr(address.text, ':') ? "[%s]:%d" : "%s:%d", address.text, port));
}

/* "ID PARENT DEVICE ROOT FOLDER OPTIONS [TAG]... - TYPE SOURCE OPTIONS" */
static void parse_mount(struct mounts *mounts, char *line, const char *sysfs)
{
	char *rest = strstr(line, " - nfs "), *options = strrchr(line, ' '), *fields[5];

	rest = rest ?: strstr(line, " - nfs4 ");
	if (!rest || strncmp(option_value(options, "proto").text, "rdma", 4))
		return;
	*rest = 0;
	for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
		fields[i] = strsep(&line, " ");
	if (fields[4] && !add_by_transport(mounts, fields[4], sysfs, fields[2]))
		add_by_address(mounts, fields[4], options);
}

static int compare_mounts(const void *a, const void *b)
{
	const struct mount *first = a, *second = b;

	return strcmp(first->route.text, second->route.text) ?:
	       strcmp(first->folder, second->folder);
}

/* Only reads tables, so it does not wait for a server that is down. */
void mounts_read(struct mounts *mounts, const char *mountinfo, const char *sysfs)
{
	FILE *table = fopen(mountinfo, "re");
	char *line = NULL;
	size_t room = 0;

	*mounts = (struct mounts){};
	if (!table)
		return;
	while (getline(&line, &room, table) > 0)
		parse_mount(mounts, line, sysfs);
	free(line);
	fclose(table);
	if (mounts->count)
		qsort(mounts->all, mounts->count, sizeof(*mounts->all), compare_mounts);
}

void mounts_free(struct mounts *mounts)
{
	for (size_t i = 0; i < mounts->count; i++)
		free(mounts->all[i].folder);
	free(mounts->all);
}

static const struct mount *first_on_route(const struct mounts *mounts, const char *route)
{
	size_t low = 0, high = mounts->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (strcmp(mounts->all[middle].route.text, route) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	if (low == mounts->count || !streq(mounts->all[low].route.text, route))
		return NULL;
	return &mounts->all[low];
}

const struct mount *next_mount(const struct mounts *mounts, const struct record *conn,
			       const struct mount *previous)
{
	if (!streq(record_text(conn, ROLE), "client"))
		return NULL;
	if (!previous)
		return first_on_route(mounts, record_text(conn, XPRT)) ?:
		       first_on_route(mounts, record_text(conn, PEER));
	if (previous + 1 < mounts->all + mounts->count &&
	    streq(previous[1].route.text, previous->route.text))
		return previous + 1;
	return NULL;
}
