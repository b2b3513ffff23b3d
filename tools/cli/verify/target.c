// SPDX-License-Identifier: GPL-2.0
/* What nfsrdma verify is to mount, and how, from its command line. */
#include <inttypes.h>
#include <stdlib.h>
#include <sys/random.h>

#include "verify.h"

#define VALUE_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789.:%"
#define MAX_OPTIONS	256
#define MAX_PATH	1024	/* This is the longest path in the MOUNT protocol. */

/*
 * nosharecache gives the mount its own cache and statistics. nolock starts no rpc.statd. With
 * soft, the kernel lets go of a dead server, but only after we have given up on it.
 */
#define OWN_OPTIONS	"rw,fg,retry=0,nosharecache,nolock,nosuid,nodev,noexec,soft,retrans=1"

/*
 * Only these mount options are allowed. Any other could make the run hang, leave something behind,
 * or prove nothing.
 */
static const char *const allowed[] = {
	"vers=", "nfsvers=", "minorversion=", "sec=", "port=", "nconnect=", "rsize=", "wsize=",
	"resvport", "noresvport", "clientaddr=", "mountport=", "mountproto=", "mountvers=",
};

/* Returns whether @option is @name. If @name ends in '=', any value may follow. */
static bool is_option(const char *option, const char *name)
{
	return strchr(name, '=') ? !strncmp(option, name, strlen(name)) : streq(option, name);
}

static void check_option(const char *option)
{
	const char *value = strchr(option, '=');
	char list[MAX_OPTIONS] = "";

	for (size_t i = 0; i < ARRAY_SIZE(allowed); i++) {
		strcat(strcat(list, " "), allowed[i]);
		if (!is_option(option, allowed[i]))
			continue;
		if (value && (!value[1] || value[1 + strspn(value + 1, VALUE_CHARACTERS)]))
			die(EXIT_USAGE, "the mount option '%s' has a bad value", option);
		return;
	}
	die(EXIT_USAGE, "verify mounts over RDMA with options of its own, and cannot take '%s'; "
	    "it takes%s", option, list);
}

/*
 * Copies the user's mount options to @kept, except those for the transport and the port. Returns
 * the port.
 */
static u16 filter_options(char kept[MAX_OPTIONS], const struct verify_options *options)
{
	const char *given = options->mount_options ?: "";
	char copy[MAX_OPTIONS], *rest = copy, *option;
	u64 port = options->port;

	if (strlen(given) >= MAX_OPTIONS)
		die(EXIT_USAGE, "the mount options are too long");
	strcpy(copy, given);
	*kept = 0;
	while ((option = strsep(&rest, ","))) {
		if (!*option || streq(option, "rdma") || streq(option, "proto=rdma") ||
		    streq(option, "proto=rdma6"))
			continue;
		check_option(option);
		if (!is_option(option, "port="))
			strcat(strcat(kept, ","), option);
		else if (!parse_number(option + strlen("port="), &port) || !port ||
			 port > UINT16_MAX)
			die(EXIT_USAGE, "'%s' is no port from 1 to 65535", option);
	}
	return port;
}

static void split_source(struct verify_target *target, const char *source)
{
	const char *path = strstr(source, ":/");

	if (!path || path == source || *source == '-' || memchr(source, '/', path - source) ||
	    !strncmp(path, "://", 3))
		die(EXIT_USAGE, "give the export as HOST:/EXPORT, not '%s'", source);
	if (path - source >= NI_MAXHOST || strlen(path) > MAX_PATH)
		die(EXIT_USAGE, "HOST:/EXPORT is too long");
	if (*source != '[' ? memchr(source, ':', path - source) != NULL : path[-1] != ']')
		die(EXIT_USAGE, "put an IPv6 address in brackets, and give a port with --port: '%s'",
		    source);
	snprintf(target->host, sizeof(target->host), "%.*s", (int)(path - source), source);
}

static void check_folder(const char *folder)
{
	if (!*folder || strlen(folder) > MAX_PATH)
		die(EXIT_USAGE, "--folder is %s", *folder ? "too long" : "empty");
	for (const char *part = folder; *part; part += strcspn(part, "/"), part += !!*part)
		if (*folder == '/' || streq(part, "..") || !strncmp(part, "../", 3))
			die(EXIT_USAGE, "--folder takes a path below the export, with no '/' in "
			    "front and no '..', not '%s'", folder);
}

static u64 unpredictable(void)
{
	u64 number;

	if (getrandom(&number, sizeof(number), 0) != sizeof(number))
		die(EXIT_UNKNOWN, "cannot get a random number: %m");
	return number;
}

/* Fills @target from the command line, and ends the command if that is wrong. */
void verify_target_parse(struct verify_target *target, const struct verify_options *options)
{
	char kept[MAX_OPTIONS];
	u16 port;

	*target = (struct verify_target){
		.options = options,
		.folder = options->folder ?: ".",
		.scratch = strf("nfsrdma-verify-%016" PRIx64, unpredictable()),
		.seed = options->seed ?: unpredictable() % U32_MAX + 1,
	};
	split_source(target, options->host);
	check_folder(target->folder);
	port = filter_options(kept, options);
	target->unresolved = address_resolve(&target->server, target->host, port);
	snprintf(target->mount_options, sizeof(target->mount_options),
		 "proto=%s,port=%u," OWN_OPTIONS ",timeo=%.0f%s",
		 target->server.any.sa_family == AF_INET6 ? "rdma6" : "rdma", port,
		 10 * max(options->timeout, 1), kept);
}
