// SPDX-License-Identifier: GPL-2.0
/* The command line that mount(8) gives its helpers. */
#include <getopt.h>
#include <stdlib.h>
#include <unistd.h>

#include <nfsrdma/version.h>

#include "helper.h"

#define USAGE	"mount.nfsrdma SERVER:/EXPORT FOLDER [-fnrsvw] [-o OPTIONS]"

static void show_help(void)
{
	puts("Usage: " USAGE "\n"
	     "Mount NFS over RDMA if both ends can, and otherwise over TCP.\n\n"
	     "  -f  only check the options; with -v, print the paths\n"
	     "  -n  leave /run/mount/utab alone\n"
	     "  -r  read-only\n"
	     "  -s  pass over unknown options\n"
	     "  -v  say more\n"
	     "  -w  read and write\n\n"
	     "Options: proto=rdma, port=PORT, rdmawait=SECONDS, remoteports=LIST|dns, localports=LIST,\n"
	     "and those of nfs(5). See mount.nfsrdma(8).");
}

/* Returns the mount options of all -o flags, joined by commas, or NULL if there are none. */
static char *parse_flags(struct request *request, int argc, char **argv)
{
	static const struct option names[] = {
		{ "help", .val = 'h' }, { "version", .val = 'V' }, {}
	};
	char *options = NULL;
	int letter;

	while ((letter = getopt_long(argc, argv, "fhno:rst:vVw", names, NULL)) != -1) {
		const char *more = letter == 'o' ? optarg : letter == 'r' ? "ro" :
				   letter == 'w' ? "rw" : NULL;

		if (letter == '?')
			die(MNT_EX_USAGE, "write " USAGE);
		if (letter == 'h')
			show_help();
		if (letter == 'V')
			puts("mount.nfsrdma " NFSRDMA_RELEASE);
		if (letter == 'h' || letter == 'V')
			exit(MNT_EX_SUCCESS);
		if (more && mnt_optstr_append_option(&options, more, NULL))
			die(MNT_EX_SYSERR, "out of memory");
		request->fake |= letter == 'f';
		request->no_utab |= letter == 'n';
		request->sloppy |= letter == 's';
		request->verbose |= letter == 'v';
	}
	return options;
}

static void parse_source(struct request *request, const char *source)
{
	const char *colon = *source == '[' ? strstr(source, "]:") : strchr(source, ':');
	struct objection objection;
	char *host;

	if (colon && *colon == ']')
		colon++;
	if (!colon || colon == source || !colon[1] || (colon[1] != '/' && strchr(colon + 1, ':')))
		die(MNT_EX_USAGE, "'%s' is not SERVER:/EXPORT; an IPv6 address goes in brackets, and a port in port=",
		    source);
	host = need(strndup(source, colon - source));
	if (!rule_parse_server(&request->server, host, &objection))
		die(MNT_EX_USAGE, "%s", objection.text);
	free(host);
	request->source = source;
}

static void find_folder(struct request *request, const char *folder)
{
	request->folder = realpath(folder, NULL);
	if (!request->folder)
		die(MNT_EX_FAIL, "cannot mount on %s: %m", folder);
}

int main(int argc, char **argv)
{
	static struct request request;
	char *options = parse_flags(&request, argc, argv);

	if (argc - optind != 2)
		die(MNT_EX_USAGE, "write " USAGE);
	parse_source(&request, argv[optind]);
	find_folder(&request, argv[optind + 1]);
	options_parse(&request, options);
	if (geteuid() && !request.fake)
		die(MNT_EX_USAGE, "only root can mount the type nfsrdma; for 'user' in fstab, use the type nfs");
	return request.remount ? mount_again(&request) : mount_afresh(&request);
}
