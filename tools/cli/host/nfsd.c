// SPDX-License-Identifier: GPL-2.0
#include <netdb.h>
#include <stdlib.h>
#include <unistd.h>

#include "nfsd.h"

#define STATISTICS "/proc/net/rpc/nfsd"

/* Returns the first number of the line that starts with @word, or zero. */
static u64 statistic(const char *word)
{
	FILE *statistics = fopen(STATISTICS, "re");
	char line[BUFSIZ];
	u64 number = 0;

	if (!statistics)
		return 0;
	while (fgets(line, sizeof(line), statistics))
		if (!strncmp(line, word, strlen(word)))
			number = strtoull(line + strlen(word), NULL, 10);
	fclose(statistics);
	return number;
}

u32 nfsd_threads(void)
{
	return statistic("th ");
}

/* Returns how many Calls nfsd's threads have begun, over any transport. The count may wrap. */
u64 nfsd_calls_taken(void)
{
	return statistic("rpc ");
}

static struct strbuf first_line_of(const char *command)
{
	struct strbuf line = {};
	char script[BUFSIZ];
	FILE *answer;

	snprintf(script, sizeof(script), "PATH=/usr/sbin:/sbin:/usr/bin:/bin; %s 2>/dev/null",
		 command);
	answer = popen(script, "re");
	if (!answer)
		return line;
	if (fgets(line.text, sizeof(line.text), answer))
		line.text[strcspn(line.text, "\n")] = 0;
	pclose(answer);
	return line;
}

/*
 * Returns a setting of [nfsd] in nfs.conf. It asks nfs-utils' own program, so that it reads the
 * files exactly as nfsd's start does.
 */
struct strbuf nfsd_setting(const char *name)
{
	return first_line_of(strf("nfsconf --get nfsd %s", name).text);
}

bool means_yes(const char *value)
{
	static const char *const words[] = { "1", "t", "true", "y", "yes", "on" };

	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		if (!strcasecmp(value, words[i]))
			return true;
	return false;
}

/*
 * Returns whether nfs.conf asks for RDMA. A value of "rdma" that is neither yes nor no is the port
 * itself.
 */
bool nfsd_is_configured_for_rdma(void)
{
	struct strbuf value = nfsd_setting("rdma");
	u64 port;

	return means_yes(value.text) || (parse_number(value.text, &port) && port) ||
	       getservbyname(value.text, "tcp");
}

/*
 * Returns whether this host is meant to be a server. rdma=y does not show that, as some
 * distributions ship it to every client.
 */
bool nfsd_should_run(void)
{
	struct strbuf unit = first_line_of("systemctl is-enabled nfs-server");

	return *first_line_of("command -v rpc.nfsd").text && !streq(unit.text, "disabled") &&
	       !streq(unit.text, "masked");
}

/*
 * Returns whether this host should have an RDMA listener: it is a server, and has had a listener
 * since the modules were loaded, or has one in nfs.conf. A host that has not even loaded nfsd is no
 * server, which spares a client the programs that read the configuration.
 */
bool nfsd_should_listen(const struct snapshot *snapshot)
{
	return !access(STATISTICS, F_OK) &&
	       (snapshot->of[NFSD_RECORD].count || nfsd_is_configured_for_rdma()) &&
	       (nfsd_threads() || nfsd_should_run());
}
