// SPDX-License-Identifier: GPL-2.0
/* One mount's part of /proc/self/mountstats. */
#include <inttypes.h>
#include <libmount/libmount.h>

#include "worker.h"

#define MOUNTSTATS "/proc/self/mountstats"

static struct strbuf option(char *options, const char *name)
{
	size_t length;
	char *value;

	if (mnt_optstr_get_option(options, name, &value, &length) || !value)
		return strf("%s", "");
	return strf("%.*s", (int)length, value);
}

static void parse_options(struct mount_facts *facts, char *options)
{
	facts->version = option(options, "vers");
	facts->security = option(options, "sec");
	facts->transport = option(options, "proto");
	facts->rsize = atoi(option(options, "rsize").text);
	facts->wsize = atoi(option(options, "wsize").text);
}

static void add_op(struct op_stats *sum, const char *fields)
{
	struct op_stats op;

	if (sscanf(fields, "%" SCNu64 " %*s %*s %" SCNu64 " %" SCNu64 " %*s %" SCNu64, &op.ops,
		   &op.sent, &op.received, &op.rtt_ms) != 4)
		return;
	sum->ops += op.ops;
	sum->sent += op.sent;
	sum->received += op.received;
	sum->rtt_ms += op.rtt_ms;
}

static void parse_line(struct mount_stats *stats, char *line)
{
	char *rest, *name = strtok_r(line, " \t\n", &rest), *fields = strtok_r(NULL, "\t\n", &rest);

	if (!name || !fields)
		return;
	if (streq(name, "opts:")) {
		parse_options(&stats->facts, fields);
	} else if (streq(name, "xprt:")) {
		stats->transports++;
		stats->rdma_transports += !strncmp(fields, "rdma ", strlen("rdma "));
	} else if (streq(name, "READ:") || streq(name, "READ_PLUS:")) {
		add_op(&stats->reads, fields);
	} else if (streq(name, "WRITE:")) {
		add_op(&stats->writes, fields);
	} else if (streq(name, "READDIR:") || streq(name, "READDIRPLUS:")) {
		add_op(&stats->listings, fields);
	}
}

/*
 * Reads the mount's statistics from /proc/self/mountstats. @stats is zeroed if the mount is not
 * listed. @mount_point must have no character that the file would escape.
 */
void mountstats_read(struct mount_stats *stats, const char *mount_point)
{
	struct strbuf heading = strf(" mounted on %s with ", mount_point);
	FILE *file = fopen(MOUNTSTATS, "re");
	bool ours = false;
	char *line = NULL;
	size_t size;

	*stats = (struct mount_stats){};
	if (!file)
		return;
	while (getline(&line, &size, file) > 0) {
		if (!strncmp(line, "device ", strlen("device ")))
			ours = strstr(line, heading.text);
		else if (ours)
			parse_line(stats, line);
	}
	free(line);
	fclose(file);
}
